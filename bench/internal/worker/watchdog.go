package worker

import (
	"errors"
	"fmt"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// The bubble ticks once a tickPeriod of virtual time, and is looked at once a lookPeriod of real time.
	tickPeriod = 20 * time.Millisecond
	lookPeriod = 100 * time.Millisecond
	// A trial is blocked if idleLooks pass with no tick and under idleCPU of work.
	// Counting looks and CPU time, not real time, allows for a busy or suspended host.
	idleLooks = 30
	idleCPU   = 20 * time.Millisecond
	// A trial spins if it uses this much CPU time between two ticks.
	spinningCPU = 30 * time.Second
	// shownGoroutines bounds an error's length.
	shownGoroutines = 3
)

// A watchdog stands outside the bubble, and ends a trial whose clock has stopped.
// The clock stops while any goroutine computes, or waits for a mutex, a file or a
// real socket.
type watchdog struct {
	ticks   atomic.Int64
	stopped chan struct{}
}

// watch calls fail, and then exits, if the clock stops.
func watch(fail func(error)) *watchdog {
	w := &watchdog{stopped: make(chan struct{})}
	go func() {
		if err := w.run(); err != nil {
			fail(fmt.Errorf("%w:\n%s", err, stuckGoroutines()))
			syscall.Exit(1)
		}
	}()
	return w
}

func (w *watchdog) stop() { close(w.stopped) }

// followClock must be called inside the bubble.
func (w *watchdog) followClock() (stop func()) {
	var timer atomic.Pointer[time.Timer]
	timer.Store(time.AfterFunc(tickPeriod, func() {
		w.ticks.Add(1)
		timer.Load().Reset(tickPeriod)
	}))
	return func() { timer.Load().Stop() }
}

func (w *watchdog) run() error {
	looks := time.NewTicker(lookPeriod)
	defer looks.Stop()
	var ticks int64
	ticked, worked, idle := cpuTime(), cpuTime(), 0
	for {
		select {
		case <-w.stopped:
			return nil
		case <-looks.C:
		}
		now := cpuTime()
		if latest := w.ticks.Load(); latest != ticks {
			ticks, ticked = latest, now
		}
		if idle++; ticked == now || now-worked > idleCPU {
			worked, idle = now, 0
		}
		switch {
		case idle >= idleLooks:
			return errors.New("virtual time stopped, because a goroutine waits for something real, such as a mutex, a file or the host's network")
		case now-ticked >= spinningCPU:
			return fmt.Errorf("virtual time stopped, because nodes computed for %s without waiting: look for an endless loop, or give the links a delay", spinningCPU)
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // Only bad arguments fail.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// stuckGoroutines shows those of the bubble that are not blocked on its own events.
func stuckGoroutines() string {
	var dump strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&dump, 2) // A Builder takes everything.
	var stuck []string
	for goroutine := range strings.SplitSeq(dump.String(), "\n\n") {
		state, _, _ := strings.Cut(goroutine, "\n")
		if strings.Contains(state, "synctest bubble") && !strings.Contains(state, "durable") && len(stuck) < shownGoroutines {
			stuck = append(stuck, goroutine)
		}
	}
	return strings.Join(stuck, "\n\n")
}
