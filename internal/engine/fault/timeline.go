package fault

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

// Never is the time of what is not due.
const Never = time.Duration(math.MaxInt64)

// StopGrace is how long a stopped node may take to end, as in Docker.
const StopGrace = 10 * time.Second

// ErrVacant says that a fault cannot be done now, but may be later.
var ErrVacant = errors.New("no live node holds that role at the moment")

// A Cluster is what faults are done to.
type Cluster interface {
	// Now reads the nodes' clock.
	Now() time.Duration
	// SnapshotCounters is the last chance to read what these nodes have counted.
	SnapshotCounters(ids []node.ID)
	// Kill ends a node. If silent, nothing more leaves its network stack.
	Kill(id node.ID, silent bool)
	// Stop asks a node to end by itself, and kills it after [StopGrace] or when it is respawned.
	Stop(id node.ID)
	// Respawn makes a dead node's next incarnation ready, and Rejoin starts it.
	Respawn(id node.ID, incarnation int) error
	Rejoin(id node.ID)
	Pause(id node.ID)
	Resume(id node.ID)
	// Skew puts a node's wall clock ahead of the true time, in this and later incarnations.
	Skew(id node.ID, ahead time.Duration)
	Cut(from, to node.ID, cut bool)
	// CutPort is Cut for the TCP and UDP packets that come from one port or go to it.
	CutPort(from, to node.ID, port uint16, cut bool)
	// Reset ends the TCP connections between two nodes that have the port, or all if it is 0.
	Reset(a, b node.ID, port uint16)
	SetLink(from, to node.ID, model link.Model)
	// SetGraph gives the edges the state that they have in actual, and the routes that they have in known.
	SetGraph(actual, known *link.Graph)
}

// Config is what a timeline runs on.
type Config struct {
	Schedule  []Fault
	Cluster   Cluster
	Processes int
	// Spared lists the nodes that no fault touches.
	Spared  []node.ID
	Network link.Network
	Seed    uint64
	// Heartbeat bounds the seeded offset of the faults that follow the first agreement.
	Heartbeat time.Duration
	// Endless says that more faults may be injected at any time, so that the timeline is never done.
	Endless bool
	// Holder returns the live node that holds a role, or 0.
	Holder func(role string) node.ID
	// Applied is told of each fault once the timeline reflects it.
	Applied func(text string, happened node.Fault)
}

// A Timeline applies a schedule as time passes, and knows the damage so far.
type Timeline struct {
	config Config
	random *rand.Rand
	offset time.Duration
	agreed bool
	// began and agreedAt are the two times that faults count from.
	began, agreedAt time.Duration
	// happened counts the calls of Applied.
	happened int
	replay   []Fault
	pending  []step
	nodes    []nodeState // by id
	targets  []node.ID
	links    linkState
	// graph is zero until a fault has changed an edge.
	graph graphState
}

type nodeState struct {
	dead, paused bool
	incarnation  int
	skew         time.Duration
	// changes counts its pauses and restarts.
	changes int
}

// A step is a fault still to come, or the end of one that had a length.
type step struct {
	Fault
	due time.Duration
	// undo is the change to the links that this step takes back.
	undo *linkChange
	// routes is set for the step at which the routes adapt to that state of the graph.
	routes *link.Graph
	// changes holds each node's count as of the death or pause that this step ends.
	changes map[node.ID]int
	// formerHolders is nil until the step is due. It then has the nodes that a role must pass from.
	formerHolders map[string]node.ID
	// repeats counts the times that the step has already come due.
	repeats int
	// ends says that the step is the end of a fault that has begun.
	ends bool
	// injected says that the step is no part of the schedule, and so gets no offset.
	injected bool
}

// NewTimeline returns a timeline on which nothing is due until Begin.
func NewTimeline(c Config) *Timeline {
	t := &Timeline{
		config: c,
		random: seed.Rand(c.Seed, "faults"),
		nodes:  make([]nodeState, c.Processes+1),
		links:  newLinkState(c.Cluster, c.Network),
	}
	for id := node.ID(1); int(id) <= c.Processes; id++ {
		if !slices.Contains(c.Spared, id) {
			t.targets = append(t.targets, id)
		}
	}
	if c.Heartbeat > 0 {
		t.offset = time.Duration(t.random.Int64N(int64(c.Heartbeat)))
	}
	for _, f := range c.Schedule {
		t.pending = append(t.pending, step{Fault: f, due: Never})
	}
	return t
}

// Begin sets the trial's start.
func (t *Timeline) Begin(at time.Duration) {
	t.began = at
	for i, s := range t.pending {
		if !s.AfterAgreement && !s.injected && !s.ends {
			t.pending[i].due = at + s.At
		}
	}
}

// Agreed sets the time of the first agreement. Later calls do nothing.
//
// Only the faults after it get the offset. An earlier one is aimed at the
// first election, which an offset could make it miss.
func (t *Timeline) Agreed(at time.Duration) {
	if t.agreed {
		return
	}
	t.agreed, t.agreedAt = true, at
	for i, s := range t.pending {
		switch {
		case s.ends, s.injected:
		case s.AfterAgreement:
			t.pending[i].due = at + s.At + t.offset
		case s.due > at:
			t.pending[i].due += t.offset
		}
	}
}

// Inject adds a fault whose time counts from now.
func (t *Timeline) Inject(f Fault) {
	t.pending = append(t.pending, step{Fault: f, due: t.config.Cluster.Now() + f.At, injected: true})
}

// Do applies an injected fault before it returns, unless the fault has a later time. Unlike a
// scheduled one, it does not wait for a role's holder. A heal also ends the repeats of
// injected faults. If the links cannot take a fault's settings, they stay as they were.
func (t *Timeline) Do(f Fault) error {
	if f.At == 0 && f.succeededRoles() == nil && !t.rolesHeld(step{Fault: f}) {
		return fmt.Errorf("fault %q: %w", f.Text, ErrVacant)
	}
	t.Inject(f)
	_, err := t.ApplyDue()
	return err
}

// Heal makes the end of every partition, cut, link fault and pause due at once.
func (t *Timeline) Heal(text string) {
	t.Inject(Fault{Text: text, Action: node.FaultHeal})
	if slices.ContainsFunc(t.nodes, func(n nodeState) bool { return n.paused }) {
		t.Inject(Fault{Text: text, Action: node.FaultResume, Targets: []Target{{Word: All}}})
	}
}

// Targets lists the nodes that faults may touch. The caller must not change it.
func (t *Timeline) Targets() []node.ID { return t.targets }

// Pending lists the faults still to come.
func (t *Timeline) Pending() []string {
	var texts []string
	for _, s := range t.pending {
		texts = append(texts, s.Text)
	}
	return texts
}

// CheckAllBegun names the first fault that has not begun, and says what it waits for.
func (t *Timeline) CheckAllBegun() error {
	for _, s := range t.pending {
		switch {
		case s.ends, s.repeats > 0, s.givesUp() != Never && s.due <= t.config.Cluster.Now():
		case s.due <= t.config.Cluster.Now() && !t.rolesHeld(s):
			return fmt.Errorf("the fault %q never happened, because no node was seen to hold the role that it names", s.Text)
		default:
			return fmt.Errorf("the trial ended before the fault %q: make the fault earlier, or the load longer", s.Text)
		}
	}
	return nil
}

// Done says that no fault is still to come.
func (t *Timeline) Done() bool { return len(t.pending) == 0 && !t.config.Endless }

// RestartPending says that a restart is still to come.
func (t *Timeline) RestartPending() bool {
	return slices.ContainsFunc(t.pending, func(s step) bool { return s.Action == node.FaultRestart })
}

// Alive says that the node is not killed, crashed or stopped.
func (t *Timeline) Alive(id node.ID) bool { return !t.nodes[id].dead }

// Paused says that a live node is paused.
func (t *Timeline) Paused(id node.ID) bool { return t.nodes[id].paused }

// Incarnation is the node's latest.
func (t *Timeline) Incarnation(id node.ID) int { return t.nodes[id].incarnation }

// Reaches says that no partition or cut stops packets from one node to the other, on any port.
func (t *Timeline) Reaches(from, to node.ID) bool {
	return t.links.cuts[pair{from, to}] == 0 && t.graph.reaches(from, to)
}

// ApplyDue applies what is due, and returns when to call it again. A fault that
// waits for a role's holder holds up no other.
func (t *Timeline) ApplyDue() (next time.Duration, err error) {
	t.pending = slices.DeleteFunc(t.pending, t.expired)
	for {
		t.watchRoles()
		first := -1
		for i, s := range t.pending {
			if s.due != Never && (first < 0 || s.due < t.pending[first].due) && t.rolesHeld(s) {
				first = i
			}
		}
		if first < 0 {
			return t.nextWatch(), nil
		}
		s := t.pending[first]
		if s.due > t.config.Cluster.Now() {
			return min(s.due, t.nextWatch()), nil
		}
		t.pending = slices.Delete(t.pending, first, first+1)
		err := t.apply(s)
		if err == nil {
			err = t.repeat(s)
		}
		if err != nil {
			return Never, fmt.Errorf("fault %q: %w", s.Text, err)
		}
	}
}
