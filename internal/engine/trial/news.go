package trial

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

const (
	// One cause often makes a checker complain of every later observation.
	complaintsPerPeriod, complaintPeriod = 5, time.Minute
	// maxCheckerBytes is how far the heap may grow in an endless trial. A user's checker may keep all that it hears.
	maxCheckerBytes = 512 << 20
)

// news is what a console has told of so far.
type news struct {
	// started says that all nodes have, open that orders are taken, and ready that set-up is over.
	started, open, ready bool
	// agreedAt is the moment that a schedule calls ready, once agreed is set.
	agreed    bool
	agreedAt  time.Duration
	loadEnded bool
	holders   map[string]node.ID
	nextLook  time.Duration

	violation error
	// complaints are those of the period that began at complainedAt.
	complaints   []string
	complainedAt time.Duration

	// heapLimit is 0 while nothing is watched. heapGrowth is [maxCheckerBytes], except in tests.
	heapLimit, heapGrowth uint64
}

func newNews() news { return news{holders: map[string]node.ID{}, heapGrowth: maxCheckerBytes} }

// Violation is the first that a checker found, if any. The trial must be over.
func (c *Console) Violation() error { return c.violation }

func (c *Console) sayf(format string, args ...any) { c.Say(fmt.Sprintf(format, args...)) }

func (c *Console) follow(l *loop) {
	c.started = true
	c.followSetUp(l)
	c.tellFaults(l)
	if !c.open || l.Now() < c.nextLook {
		return
	}
	c.nextLook = l.Now() + livePeriod
	c.tellHolders(l)
	c.tellEndOfLoad(l)
	c.limitChecker(l)
}

// followSetUp also opens a cluster that is late, so that its user can look for the cause.
func (c *Console) followSetUp(l *loop) {
	if !c.started || c.agreed {
		return
	}
	first := l.checkers.judges[0]
	_, setsUp := first.Checker.(node.LoadChecker)
	c.agreed = first.agreed()
	if c.agreed {
		c.agreedAt = l.last.At
		l.Agreed(c.agreedAt)
	}
	switch {
	case !c.ready && (c.agreed || !setsUp):
		c.open, c.ready = true, true
		c.Say("the cluster is up")
	case !c.open && l.Now() >= l.started+l.spec.Timeout:
		c.open = true
		c.sayf("warning: set-up is not over after %s (%s still waiting), but faults and shells work from now on", l.spec.Timeout, nodesText(l.checkers.waiting()))
	}
	if c.open && c.heapLimit == 0 {
		c.heapLimit = liveHeap() + c.heapGrowth
	}
}

func (c *Console) tellHolders(l *loop) {
	for _, name := range l.spec.Workload.Roles {
		holder := l.checkers.Holder(name)
		if holder != 0 && holder != c.holders[name] {
			c.holders[name] = holder
			c.sayf("%s: the %s is node %d", c.timeOf(l, l.Now()), name, holder)
		}
	}
}

func (c *Console) tellEndOfLoad(l *loop) {
	plan := l.spec.Plan
	sent := plan.LoadLength > 0 && l.Now() > c.agreedAt+plan.LoadLength
	// Each program's end is news of its own.
	worked := plan.Finite && l.spec.workloadProcesses() > 0 && len(l.checkers.waiting()) == 0
	if c.agreed && !c.loadEnded && (sent || worked) {
		c.loadEnded = true
		c.sayf("%s: the load has ended, and the nodes stay up", c.timeOf(l, l.Now()))
	}
}

// limitChecker keeps memory bounded, whatever a workload's checker does.
func (c *Console) limitChecker(l *loop) {
	first := &l.checkers.judges[0]
	if first.Checker == (retired{}) || liveHeap() < c.heapLimit {
		return
	}
	first.Checker, l.conductor = retired{}, nil
	c.sayf("warning: the checker has taken %d MiB of memory, so it stops. The nodes stay up, but faults must now name them by id", c.heapGrowth>>20)
}

// liveHeap is as of the last collection.
func liveHeap() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

// retired takes the place of a checker.
type retired struct{}

func (retired) Observe(node.Observation) error { return nil }
func (retired) Waiting() []node.ID             { return nil }
func (retired) Outcome() (node.Outcome, error) { return node.Outcome{}, nil }

// complain tells of a checker's error. That ends the trial only during set-up: later, the user will want to look around.
func (c *Console) complain(l *loop, err error) error {
	c.followSetUp(l)
	if !c.open {
		return err
	}
	text := err.Error()
	if statusOf(err) == reports.StatusViolation {
		c.violation, text = cmp.Or(c.violation, err), "violation: "+text
	}
	if l.Now() >= c.complainedAt+complaintPeriod {
		c.complaints, c.complainedAt = nil, l.Now()
	}
	// A node's program ends only once, and that must be known.
	if errors.As(err, new(program.Ended)) {
		c.sayf("%s: %s", c.timeOf(l, l.Now()), text)
		return nil
	}
	if len(c.complaints) < complaintsPerPeriod && !slices.Contains(c.complaints, text) {
		c.complaints = append(c.complaints, text)
		c.sayf("%s: %s", c.timeOf(l, l.Now()), text)
	}
	return nil
}

// timeOf writes a moment as a schedule does.
func (c *Console) timeOf(l *loop, at time.Duration) string {
	if !c.agreed || at < c.agreedAt {
		return (at - l.started).Truncate(time.Millisecond).String()
	}
	return "ready+" + (at - c.agreedAt).Truncate(time.Millisecond).String()
}

// A consoleWatcher passes the checkers' errors to a console.
type consoleWatcher struct {
	*panel
	loop *loop
}

func (w consoleWatcher) Observe(o node.Observation) error {
	if err := w.panel.Observe(o); err != nil {
		return w.loop.spec.Console.complain(w.loop, err)
	}
	return nil
}
