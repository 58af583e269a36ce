package trial

import (
	"context"
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// A Watcher follows what happens on a testbed.
type Watcher interface {
	// Observe takes what a node observed. [Testbed.Advance] returns its error.
	Observe(node.Observation) error
	node.FaultChecker
	node.RoleChecker
}

// A Testbed is the running nodes of one spec, real or simulated. Its caller sets it
// up and starts it, then injects faults, gives inputs and advances in any order, and
// at last finishes it. One goroutine uses it at a time.
type Testbed struct {
	// Timeline holds the faults still to come, and the damage so far.
	*fault.Timeline
	spec    Spec
	roles   role.Layout
	driver  Driver
	watcher Watcher
	// impairsLater leaves it to the checker of programs to start loss.
	impairsLater bool

	started time.Duration
	faults  []reports.Fault
	// stopping holds the stopped programs that end the trial and have yet to exit, with the end of their grace.
	stopping map[node.ID]time.Duration
	exited   map[node.ID]bool
	// last is the latest observation.
	last eventloop.Observation
	// askAgain is when a checker wants to be asked whether it still waits.
	askAgain time.Duration
	// marks and moments are empty unless the trial is traced. They are on the nodes' clock.
	marks   []reports.Mark
	moments []moment
}

// NewTestbed returns a testbed on which the spec's faults are scheduled.
func NewTestbed(driver Driver, spec Spec, watcher Watcher) *Testbed {
	b := &Testbed{spec: spec, roles: spec.Roles(), driver: driver, watcher: watcher, started: driver.Now()}
	b.stopping, b.exited = map[node.ID]time.Duration{}, map[node.ID]bool{}
	schedule := spec.Faults
	if !spec.Setup.Endless {
		schedule = fault.Bounded(schedule, spec.Plan)
	}
	b.Timeline = fault.NewTimeline(fault.Config{
		Schedule: schedule, Endless: spec.Setup.Endless, Cluster: driver, Processes: spec.Plan.Processes, Network: spec.Network,
		Spared: b.roles.Nodes(func(r role.Role) bool { return r.Spared }),
		Seed:   spec.Setup.Seed, Heartbeat: spec.Plan.Heartbeat, Holder: watcher.Holder, Applied: b.applied,
	})
	return b
}

// SetUp connects the nodes, and starts the programs that run beside a workload.
func (b *Testbed) SetUp(ctx context.Context) error {
	if err := fault.CheckTraces(b.spec.Faults, b.spec.Network); err != nil {
		return err
	}
	if err := b.driver.SetUp(ctx); err != nil {
		return err
	}
	if !b.impairsLater {
		b.driver.Impair()
	}
	companions := b.companions()
	if len(companions) > 0 {
		_, err := b.driver.Start(ctx, nil, companions)
		return err
	}
	return nil
}

// companions are the programs that start ahead of the initiators, because they are none themselves.
func (b *Testbed) companions() []node.ID {
	if b.spec.workloadProcesses() == 0 {
		return nil
	}
	return b.roles.Programs()
}

// Start starts the other nodes and then the initiators. Times count from the first of those.
func (b *Testbed) Start(ctx context.Context) error {
	initiates := map[node.ID]bool{}
	for _, id := range b.spec.Plan.Initiators {
		initiates[id] = true
	}
	var others []node.ID
	for id := node.ID(1); int(id) <= b.spec.workloadProcesses(); id++ {
		if !initiates[id] {
			others = append(others, id)
		}
	}
	started, err := b.driver.Start(ctx, others, b.spec.Plan.Initiators)
	if err != nil {
		return err
	}
	b.started, b.last.At = started, started
	b.Begin(started)
	return nil
}

// Now reads the nodes' clock.
func (b *Testbed) Now() time.Duration { return b.driver.Now() }

// Started is when the first initiator started.
func (b *Testbed) Started() time.Duration { return b.started }

// Input gives data to a node, unless it is dead.
func (b *Testbed) Input(to node.ID, data []byte) {
	if b.Alive(to) {
		b.driver.Input(to, data)
	}
}

// Mark labels a moment of a node in the trace.
func (b *Testbed) Mark(id node.ID, at time.Duration, label string) {
	if b.spec.Trace {
		b.marks = append(b.marks, reports.Mark{Node: int(id), At: at, Label: label})
	}
}

// Advance lets the nodes run until a time on their clock. It returns earlier once
// it has told the watcher of anything.
func (b *Testbed) Advance(ctx context.Context, until time.Duration) error {
	faultsBefore := len(b.faults)
	nextFault, err := b.ApplyDue()
	if err != nil || len(b.faults) > faultsBefore {
		return err
	}
	return b.hear(ctx, min(until, nextFault, b.nextGraceEnd()))
}

// hear waits for observations, and gives them to the watcher.
func (b *Testbed) hear(ctx context.Context, until time.Duration) error {
	observations, err := b.driver.Next(ctx, until)
	for _, o := range observations {
		if o.Topic == eventloop.TopicRefused {
			return fmt.Errorf("node %d %s", o.Node, o.Data)
		}
		b.remember(o)
		b.noteExit(o.Observation)
		if o.At >= b.last.At {
			b.last = o
		}
		if err := b.watcher.Observe(o.Observation); err != nil {
			return err
		}
	}
	return err
}

// Finish stops the nodes' code, and gathers all that they counted and traced.
func (b *Testbed) Finish(ctx context.Context) FinalStats { return b.driver.Finish(ctx) }

// Running says that a node is neither dead nor paused.
func (b *Testbed) Running(id node.ID) bool { return b.Alive(id) && !b.Paused(id) }

// open says that what one node sends another can arrive and be acknowledged.
func (b *Testbed) open(from, to node.ID) bool {
	return b.Running(from) && b.Running(to) && b.Reaches(from, to) && b.Reaches(to, from)
}

func (b *Testbed) applied(text string, happened node.Fault) {
	record := reports.Fault{Text: text, Action: string(happened.Action), At: happened.At - b.started}
	for _, id := range happened.Nodes {
		record.Nodes = append(record.Nodes, int(id))
	}
	b.faults = append(b.faults, record)
	b.noteStop(happened)
	b.watcher.Fault(happened)
}

// lastFault counts from the start.
func (b *Testbed) lastFault() time.Duration {
	if len(b.faults) == 0 {
		return 0
	}
	return b.faults[len(b.faults)-1].At
}
