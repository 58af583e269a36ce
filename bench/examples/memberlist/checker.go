package main

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lossybench/lossybench/node"
)

const (
	metricFirstRemoval    = "first_removal_ns"
	metricFalseSuspicions = "false_suspicion_rate"
	metricFalseRemovals   = "false_removal_rate"
)

// leastRounds is how many probe intervals the cluster must be whole for a rate of mistakes.
const leastRounds = 10

// A checker follows each node's list of members, its view. A view is right when it
// holds exactly the running nodes that its node can reach, directly or through others.
//
// The trial's latency runs from the last fault, or from the start, until every view has
// been right. Mistakes are counted while the cluster is whole: from when it has formed
// until the first fault. Every suspicion in that time is false.
type checker struct {
	trial node.Trial
	// All slices are indexed by id. Nodes that can reach each other share a side,
	// and the side of a node that is not running is 0.
	views []view
	sides []node.ID
	// since is the time of the last fault, and rightAt that at which the latest view became right.
	since, rightAt time.Duration
	// formedAt and firstFaultAt are 0 until then.
	formedAt, firstFaultAt time.Duration
	// These hold the times of all suspicions and removals, and of the first true one after the last fault.
	suspicions, removals         []time.Duration
	firstSuspicion, firstRemoval *time.Duration
}

type view struct {
	incarnation int
	members     []bool
	// wrong counts the nodes that it holds or lacks wrongly.
	wrong int
	// wasRight stays set, so that a later mistake does not count as slow detection.
	wasRight bool
}

func newChecker(trial node.Trial) node.Checker {
	c := &checker{trial: trial, views: make([]view, trial.Setup().Nodes+1)}
	c.survey()
	return c
}

// survey judges every view against the cluster as it is now.
func (c *checker) survey() {
	c.sides = make([]node.ID, len(c.views))
	unplaced := func(id node.ID) bool { return c.sides[id] == 0 && c.trial.Alive(id) && !c.trial.Paused(id) }
	var spread func(id, side node.ID)
	spread = func(id, side node.ID) {
		c.sides[id] = side
		for peer := range c.nodes {
			if unplaced(peer) && c.trial.Reaches(id, peer) && c.trial.Reaches(peer, id) {
				spread(peer, side)
			}
		}
	}
	for id := range c.nodes {
		if unplaced(id) {
			spread(id, id)
		}
	}
	for id := range c.nodes {
		v := &c.views[id]
		if v.members == nil || v.incarnation != c.trial.Incarnation(id) {
			*v = view{incarnation: c.trial.Incarnation(id), members: make([]bool, len(c.views))}
		}
		v.wrong = 0
		for peer := range c.nodes {
			if v.members[peer] != c.together(id, peer) {
				v.wrong++
			}
		}
		v.wasRight = v.wrong == 0 || c.sides[id] == 0
	}
}

func (c *checker) nodes(yield func(node.ID) bool) {
	for id := node.ID(1); int(id) < len(c.views); id++ {
		if !yield(id) {
			return
		}
	}
}

func (c *checker) together(a, b node.ID) bool { return c.sides[a] == c.sides[b] }

func (c *checker) Fault(fault node.Fault) {
	if c.firstFaultAt == 0 {
		c.firstFaultAt = fault.At
	}
	c.since, c.rightAt, c.firstSuspicion, c.firstRemoval = fault.At, fault.At, nil, nil
	c.survey()
	c.noteFormation()
}

func (c *checker) Observe(o node.Observation) error {
	number, err := strconv.Atoi(string(o.Data))
	if err != nil || number < 1 || number >= len(c.views) {
		return fmt.Errorf("node %d knows a member named %q, which is not a node", o.Node, o.Data)
	}
	peer, v := node.ID(number), &c.views[o.Node]
	if o.Incarnation != v.incarnation {
		return nil
	}
	note := func(all *[]time.Duration, first **time.Duration) {
		*all = append(*all, o.At)
		if after := o.At - c.since; !c.together(o.Node, peer) && after >= 0 && (*first == nil || after < **first) {
			*first = &after
		}
		c.trial.Mark(o.Node, o.At, fmt.Sprint(o.Topic, " ", peer))
	}
	switch o.Topic {
	case topicSuspected:
		note(&c.suspicions, &c.firstSuspicion)
		return nil
	case topicRemoved:
		note(&c.removals, &c.firstRemoval)
	}
	if member := o.Topic == topicAdded; member != v.members[peer] {
		if v.members[peer] = member; member == c.together(o.Node, peer) {
			v.wrong--
		} else {
			v.wrong++
		}
	}
	if v.wrong == 0 && !v.wasRight {
		v.wasRight, c.rightAt = true, max(c.rightAt, o.At)
		c.noteFormation()
	}
	return nil
}

func (c *checker) noteFormation() {
	if c.formedAt == 0 && len(c.lagging()) == 0 {
		c.formedAt = c.rightAt
	}
}

func (c *checker) lagging() []node.ID {
	return slices.DeleteFunc(slices.Collect(c.nodes), func(id node.ID) bool { return c.views[id].wasRight })
}

// Progress makes faults at `elected+` count from when the cluster has formed.
func (c *checker) Progress() node.Progress { return node.Progress{Began: c.formedAt != 0} }

// wholeUntil is the end of the time in which mistakes are counted.
func (c *checker) wholeUntil() time.Duration {
	if setup := c.trial.Setup(); !setup.Faults {
		return c.formedAt + setup.Params.Duration(paramWatch)
	}
	return c.firstFaultAt
}

func (c *checker) Waiting() []node.ID {
	running := slices.DeleteFunc(slices.Collect(c.nodes), func(id node.ID) bool { return c.sides[id] == 0 })
	if len(running) == 0 || c.formedAt != 0 && c.trial.Now() < c.wholeUntil() {
		return slices.Collect(c.nodes)
	}
	return c.lagging()
}

func (c *checker) Outcome() (node.Outcome, error) {
	latency := c.rightAt - max(c.since, c.trial.Started())
	outcome := node.Outcome{Latency: &latency, Detection: c.firstSuspicion, Extra: map[string]float64{}}
	if c.firstFaultAt != 0 {
		outcome.Failover = &latency
	}
	if c.firstRemoval != nil {
		outcome.Extra[metricFirstRemoval] = float64(*c.firstRemoval)
	}
	// A rate from a few rounds of probes would be noise.
	if whole := c.wholeUntil() - c.formedAt; whole >= leastRounds*c.trial.Plan().Heartbeat {
		perNodeHour := func(times []time.Duration) float64 {
			within := slices.DeleteFunc(times, func(at time.Duration) bool { return at < c.formedAt || at >= c.formedAt+whole })
			return float64(len(within)) / float64(c.trial.Setup().Nodes) / whole.Hours()
		}
		outcome.Extra[metricFalseSuspicions], outcome.Extra[metricFalseRemovals] = perNodeHour(c.suspicions), perNodeHour(c.removals)
	}
	return outcome, nil
}
