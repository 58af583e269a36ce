package worker

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/metrics"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/engine/trial"
)

const (
	// The bubble ticks once a tickPeriod of virtual time, and is looked at once a lookPeriod of real time.
	tickPeriod = 20 * time.Millisecond
	lookPeriod = 100 * time.Millisecond
	// A trial is blocked if idleLooks pass with no tick and under idleCPU of work.
	// Counting looks and CPU time, not real time, allows for a busy or suspended host.
	idleLooks = 30
	idleCPU   = 20 * time.Millisecond
	// shownGoroutines bounds an error's length.
	shownGoroutines = 3
)

// A timeout is in the trial's own time and may be short, so the limits that derive
// from it have a floor, and room for the work on each node and link.
const (
	leastSimulatedStall, simulatedStallPerPart = time.Second, 20 * time.Microsecond
	leastVirtualStall, virtualStallPerPart     = 5 * time.Second, 10 * time.Millisecond
	longestVirtualStall                        = 30 * time.Second
	// A whole simulation may take as long as this many stalls.
	stallsPerSimulation = 10
)

// limits bound a phase of a job in real time, without the waits for a core. Zero is no bound.
type limits struct {
	// clock names what stops when the phase stalls.
	clock string
	// stall is the time between two ticks, and total that of the whole phase.
	stall, total time.Duration
	memory       int64
}

func simulatorLimits(spec trial.Spec, memory int64) limits {
	stall := max(spec.Timeout, leastSimulatedStall) + perPart(spec, simulatedStallPerPart)
	return limits{clock: "simulated time", stall: stall, total: stallsPerSimulation * stall, memory: memory}
}

func virtualLimits(spec trial.Spec) limits {
	stall := max(spec.Timeout, leastVirtualStall) + perPart(spec, virtualStallPerPart)
	return limits{clock: "virtual time", stall: min(stall, longestVirtualStall)}
}

func perPart(spec trial.Spec, cost time.Duration) time.Duration {
	return cost * time.Duration(spec.Plan.Processes+len(spec.Plan.Links))
}

// A watchdog stands outside the trial, and ends one whose clock has stopped. The clock
// stops while any goroutine computes, or waits for a mutex, a file or a real socket.
type watchdog struct {
	limits  atomic.Pointer[limits]
	ticks   atomic.Int64
	stopped chan struct{}
}

// watch calls fail, and then exits, if the trial passes a limit.
func watch(first limits, fail func(error)) *watchdog {
	w := &watchdog{stopped: make(chan struct{})}
	w.enforce(first)
	go func() {
		if err := w.run(); err != nil {
			fail(fmt.Errorf("%w:\n%s", err, stuckGoroutines()))
			syscall.Exit(1)
		}
	}()
	return w
}

func (w *watchdog) enforce(l limits) {
	w.tick()
	w.limits.Store(&l)
}

func (w *watchdog) tick() { w.ticks.Add(1) }

func (w *watchdog) stop() { close(w.stopped) }

// followClock must be called inside the bubble.
func (w *watchdog) followClock() (stop func()) {
	var timer atomic.Pointer[time.Timer]
	timer.Store(time.AfterFunc(tickPeriod, func() {
		w.tick()
		timer.Load().Reset(tickPeriod)
	}))
	return func() { timer.Load().Stop() }
}

func (w *watchdog) run() error {
	looks := time.NewTicker(lookPeriod)
	defer looks.Stop()
	var used usage
	// Most simulations end before the first look, and so pay for none.
	var before *look
	for {
		select {
		case <-w.stopped:
			return nil
		case <-looks.C:
		}
		now := w.look()
		used.add(*cmp.Or(before, &now), now)
		before = &now
		if err := used.check(*w.limits.Load()); err != nil {
			return err
		}
	}
}

// A look is the state of the worker at one moment.
type look struct {
	ticks  int64
	cpu    time.Duration
	memory int64
	// waiting says that the trial has no use for a core.
	waiting bool
}

func (w *watchdog) look() look {
	var process syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &process) // Only bad arguments fail.
	// The worker has one thread, so a trial that computes is runnable while the watchdog runs.
	samples := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return look{
		ticks: w.ticks.Load(), cpu: time.Duration(process.Utime.Nano() + process.Stime.Nano()),
		waiting: samples[0].Value.Uint64() == 0, memory: int64(samples[1].Value.Uint64()),
	}
}

// usage is what a job has taken so far.
type usage struct {
	stalled, total time.Duration
	memory         int64
	// idle counts the latest looks, which together saw idleWork.
	idle     int
	idleWork time.Duration
}

func (u *usage) add(before, now look) {
	work := now.cpu - before.cpu
	spent := work
	if now.waiting {
		spent = max(work, lookPeriod)
	}
	u.stalled += spent
	u.total += spent
	u.memory = now.memory
	u.idle++
	u.idleWork += work
	ticked := now.ticks != before.ticks
	if ticked {
		u.stalled = 0
	}
	if ticked || u.idleWork > idleCPU {
		u.idle, u.idleWork = 0, 0
	}
}

func (u *usage) check(l limits) error {
	switch {
	case u.idle >= idleLooks || u.stalled >= l.stall && time.Duration(u.idle)*lookPeriod > l.stall/2:
		return errors.New(l.clock + " stopped, because a goroutine waits for something real, such as a mutex, a file or the host's network. " +
			"If the code has to, as net/http's HTTP/2 does, build it as a program and run that under programs: in a scenario")
	case u.stalled >= l.stall:
		return fmt.Errorf("%s stopped for %s of real time: look for an endless loop, give the links a delay, or raise --timeout", l.clock, l.stall.Round(lookPeriod))
	case l.total > 0 && u.total >= l.total:
		return fmt.Errorf("the simulator had not reached the timeout after %s of real time: look for a very short timer, or raise --timeout", l.total.Round(lookPeriod))
	case l.memory > 0 && u.memory > l.memory:
		return fmt.Errorf("the simulator is out of memory at %.1f GiB: look for messages that multiply, or use fewer nodes", float64(l.memory)/(1<<30))
	}
	return nil
}

// stuckGoroutines shows those of the trial that are not blocked on a bubble's own events.
func stuckGoroutines() string {
	var dump strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&dump, 2) // A Builder takes everything.
	var stuck []string
	for goroutine := range strings.SplitSeq(dump.String(), "\n\n") {
		state, _, _ := strings.Cut(goroutine, "\n")
		ofTrial := strings.Contains(state, "synctest bubble") || strings.Contains(goroutine, "worker.(*server).run")
		if ofTrial && !strings.Contains(state, "durable") && len(stuck) < shownGoroutines {
			stuck = append(stuck, goroutine)
		}
	}
	return strings.Join(stuck, "\n\n")
}
