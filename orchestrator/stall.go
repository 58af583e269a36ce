package orchestrator

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

const (
	// watchPeriod is how often the host is checked for stalls.
	watchPeriod = 100 * time.Millisecond
	// shortestStall keeps out the waits that any message has.
	shortestStall = 5 * time.Millisecond
	// A stall of shortestSuspension spoils a trial, whatever its cause.
	shortestSuspension = time.Second
)

// A stallWatch notices when this process does not run. The fabric stands still
// then, while the nodes' timers go on.
type stallWatch struct {
	stop, stopped chan struct{}
	stalls        []time.Duration
	// continued says that the process was stopped by a signal, as by Ctrl-Z.
	continued bool
}

func watchStalls() *stallWatch {
	w := &stallWatch{stop: make(chan struct{}), stopped: make(chan struct{})}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGCONT)
	last := time.Now()
	go func() {
		defer close(w.stopped)
		timer := time.NewTimer(watchPeriod)
		defer timer.Stop()
		for watching := true; watching; timer.Reset(watchPeriod) {
			select {
			case <-timer.C:
			case <-w.stop:
				watching = false
			}
			// The monotonic clock stands still while a laptop sleeps; the wall clock does not.
			now := time.Now()
			if late := max(now.Sub(last), now.Round(0).Sub(last.Round(0))) - watchPeriod; !isBrief(late) {
				w.stalls = append(w.stalls, late)
			}
			last = now
		}
		signal.Stop(signals)
		w.continued = len(signals) > 0
	}()
	return w
}

// end returns the stalls, and whether the process was suspended.
func (w *stallWatch) end() (stalls []time.Duration, suspended bool) {
	close(w.stop)
	<-w.stopped
	return w.stalls, w.continued || slices.ContainsFunc(w.stalls, func(d time.Duration) bool { return d >= shortestSuspension })
}

func isBrief(stall time.Duration) bool { return stall < shortestStall }

// tailDelay is the 99th percentile of the delay that stalls add to messages
// spread evenly over a span. A stall of length s delays by more than d those
// that fall in its first s − d.
func tailDelay(stalls []time.Duration, span time.Duration) (delay time.Duration) {
	slices.Sort(stalls)
	var longest time.Duration
	for i := range stalls {
		longest += stalls[len(stalls)-1-i]
		delay = max(delay, (longest-span/100)/time.Duration(i+1))
	}
	return delay
}
