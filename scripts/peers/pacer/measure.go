package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	subscribers   = 4
	payloadBytes  = 128
	period        = 100 * time.Microsecond
	warmUp, timed = 3000, 20000
	// probe numbers the lines that are sent until every subscriber has had one.
	probe    = -1
	patience = 30 * time.Second
)

var origin = time.Now()

func line(number int) []byte { return fmt.Appendf(nil, "%-*d\n", payloadBytes, number) }

// A reception is when one subscriber printed each line, or why it did not.
type reception struct {
	times []time.Duration
	err   error
}

func measure(pub, sub string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	var started []*exec.Cmd
	defer func() {
		cancel()
		for _, cmd := range started {
			_ = cmd.Wait() // it was killed
		}
	}()
	command := func(script string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "sh", "-c", "exec "+script)
		cmd.Stderr, started = os.Stderr, append(started, cmd)
		return cmd
	}

	var attending atomic.Int32
	receptions := make(chan reception, subscribers)
	for range subscribers {
		cmd := command(sub)
		out, err := cmd.StdoutPipe()
		if err != nil {
			return err
		}
		if err := cmd.Start(); err != nil {
			return err
		}
		go func() { receptions <- receive(out, &attending) }()
	}
	cmd := command(pub)
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	for ; attending.Load() < subscribers; time.Sleep(10 * time.Millisecond) {
		if _, err := in.Write(line(probe)); err != nil {
			return fmt.Errorf("waiting for the subscribers: %w", err)
		}
	}

	start, err := pace(in)
	if err != nil {
		return err
	}
	var latencies []time.Duration
	for range subscribers {
		r := <-receptions
		if r.err != nil {
			return r.err
		}
		for i := warmUp; i < len(r.times); i++ {
			latencies = append(latencies, r.times[i]-start-time.Duration(i)*period)
		}
	}
	slices.Sort(latencies)
	fmt.Printf("%.1f\n", 1e6*latencies[len(latencies)/2].Seconds())
	return nil
}

// pace writes line i at start plus i periods, or as soon after as it can. Go's
// own sleep is too coarse for that.
func pace(in io.Writer) (start time.Duration, err error) {
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	start = time.Since(origin)
	for i := range warmUp + timed {
		next, due := line(i), start+time.Duration(i)*period
		for left := due - time.Since(origin); left > 0; left = due - time.Since(origin) {
			_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(left))), nil) // a signal only cuts it short
		}
		if _, err := in.Write(next); err != nil {
			return 0, err
		}
	}
	return start, nil
}

func receive(out io.Reader, attending *atomic.Int32) reception {
	times := make([]time.Duration, 0, warmUp+timed)
	lines, probed := bufio.NewScanner(out), false
	for len(times) < cap(times) && lines.Scan() {
		now := time.Since(origin)
		switch number, err := strconv.Atoi(string(bytes.TrimSpace(lines.Bytes()))); {
		case number == probe && !probed:
			probed = true
			attending.Add(1)
		case number == probe:
		case err != nil || number != len(times):
			return reception{err: fmt.Errorf("a subscriber printed %.20q in place of line %d", lines.Text(), len(times))}
		default:
			times = append(times, now)
		}
	}
	if len(times) < cap(times) {
		return reception{err: fmt.Errorf("a subscriber printed only %d of %d lines", len(times), cap(times))}
	}
	return reception{times: times}
}
