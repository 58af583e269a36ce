package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// cleanupGrace is how long a command may take to stop after a signal.
	cleanupGrace = 10 * time.Second
	// sameRequest is the time within which signals count as one. A scheduler, or
	// timeout(1), signals both the process and its group.
	sameRequest = time.Second
)

// interrupts handles Ctrl-C, SIGTERM and hang-ups. The first asks the command to
// stop. The process ends at once on a later Ctrl-C, or when its grace is over;
// nodes then exit by themselves.
type interrupts struct {
	// repeated ends when a later signal comes.
	repeated context.Context
	// extraGrace is a time.Duration.
	extraGrace atomic.Int64
}

// watch returns a context that the first signal cancels.
func (i *interrupts) watch(parent context.Context) context.Context {
	ctx, cancel := context.WithCancel(parent)
	repeated, cancelRepeated := context.WithCancel(parent)
	i.repeated = repeated
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // Notify would undo nohup.
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		first := time.Now()
		cancel()
		for grace := cleanupGrace; time.Since(first) < grace; grace = cleanupGrace + time.Duration(i.extraGrace.Load()) {
			select {
			case s := <-signals:
				if time.Since(first) < sameRequest {
					continue
				}
				if cancelRepeated(); s == os.Interrupt {
					os.Exit(exitInterrupted)
				}
			case <-time.After(sameRequest):
			}
		}
		fmt.Fprintln(os.Stderr, "lossybench: gave up waiting for the command to stop")
		os.Exit(exitInterrupted)
	}()
	return ctx
}

// allow lengthens the grace, for work that a signal must not skip.
func (i *interrupts) allow(extra time.Duration) { i.extraGrace.Store(int64(extra)) }

// unlessCancelled abandons work when ctx ends. The work must need no cleaning up.
func unlessCancelled(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
