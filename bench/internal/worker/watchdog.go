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
	"github.com/lossybench/lossybench/orchestrator"
)

const (
	// The bubble ticks once a tickPeriod of virtual time, and is looked at once a lookPeriod of real time.
	tickPeriod = 20 * time.Millisecond
	lookPeriod = 100 * time.Millisecond
	// A trial is blocked if idleLooks pass with no tick and under idleCPU of work.
	// Counting looks and CPU time, not real time, allows for a busy or suspended host.
	idleLooks = 30
	idleCPU   = 20 * time.Millisecond
	// Programs may have to wait for the host's disk.
	idleLooksWithPrograms = 10 * idleLooks
	// shownGoroutines bounds an error's length.
	shownGoroutines = 3
)

// A timeout is in the trial's own time and may be short, so the limits that derive
// from it have a floor, and room for the work on each node and link.
const (
	leastSimulatedStall, simulatedStallPerPart = time.Second, 20 * time.Microsecond
	leastVirtualStall, virtualStallPerPart     = 5 * time.Second, 10 * time.Millisecond
	longestVirtualStall                        = 30 * time.Second
	// All programs may start at one instant.
	stallPerProgram = time.Second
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
	// busy is nil unless the trial has programs. It names the one that runs.
	busy func() string
}

func simulatorLimits(spec trial.Spec, memory int64) limits {
	stall := max(spec.Timeout, leastSimulatedStall) + perPart(spec, simulatedStallPerPart)
	return limits{clock: "simulated time", stall: stall, total: stallsPerSimulation * stall, memory: memory}
}

func virtualLimits(spec trial.Spec) limits {
	stall := max(spec.Timeout, leastVirtualStall) + perPart(spec, virtualStallPerPart)
	return limits{clock: "virtual time", stall: min(stall, longestVirtualStall)}
}

// programLimits let a program compute for as long as it could in real time.
func programLimits(timeout time.Duration, nodes int, busy func() string) limits {
	return limits{clock: "virtual time", stall: max(timeout, leastVirtualStall) + time.Duration(nodes)*stallPerProgram, busy: busy}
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
	// excuses counts the waits that are not the trial's.
	excuses  atomic.Int64
	programs programWork
}

// watch calls fail, and then exits, if the trial passes a limit.
func watch(first limits, fail func(error)) *watchdog {
	w := &watchdog{stopped: make(chan struct{})}
	w.enforce(first)
	go func() {
		if err := w.run(); err != nil {
			fail(err)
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

// excuse lets the clock stand still until the function that it returns is called.
func (w *watchdog) excuse() (end func()) {
	w.excuses.Add(1)
	return func() { w.excuses.Add(-1) }
}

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
		if w.excuses.Load() > 0 {
			w.tick()
		}
		now, bounds := w.look(), *w.limits.Load()
		if bounds.busy != nil {
			w.programs.addTo(&now)
		}
		used.add(*cmp.Or(before, &now), now)
		before = &now
		err := used.check(bounds)
		switch {
		case err == nil:
		case bounds.busy != nil && w.programs.running:
			return fmt.Errorf("%s never waits, so virtual time stopped for %s of CPU time: make it sleep or block, give the links a delay, "+
				"or raise --timeout if it only computes for long", bounds.busy(), bounds.stall)
		default:
			return fmt.Errorf("%w:\n%s", err, stuckGoroutines())
		}
	}
}

// programWork is the CPU time that programs have used while the clock stood still.
type programWork struct {
	// looks counts those that saw the same number of ticks.
	ticks, looks   int64
	reading, total time.Duration
	running        bool
}

func (p *programWork) addTo(now *look) {
	// A reading is slow, since there may be thousands of processes.
	const looksPerReading = 10
	if now.ticks != p.ticks {
		*p = programWork{ticks: now.ticks, total: p.total}
	}
	p.looks++
	if p.looks%looksPerReading == 0 {
		reading := orchestrator.ProgramsCPU()
		work := max(reading-cmp.Or(p.reading, reading), 0)
		p.reading, p.total, p.running = reading, p.total+work, work > 0
	}
	// The worker waits whenever a program computes, which says nothing of the trial.
	now.cpu, now.waiting = now.cpu+p.total, false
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
	blockedAfter := idleLooks
	if l.busy != nil {
		blockedAfter = idleLooksWithPrograms
	}
	switch {
	case u.idle >= blockedAfter || u.stalled >= l.stall && time.Duration(u.idle)*lookPeriod > l.stall/2:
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
