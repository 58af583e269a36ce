package node

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/meter"
)

const defaultSettleHeartbeats = 10

// A LeaderChecker judges and measures an election from the calls that nodes
// make to [ReportLeader], [ReportSuspicion] and [ReportTimeout]. It ignores
// other topics, so a checker with rules of its own can embed it.
type LeaderChecker struct {
	trial Trial
	rule  LeaderRule
	nodes int

	eras era.Log[ID]
	// neighbours is by id, and nil unless the rule is [LeaderRule.OverLinks].
	neighbours [][]ID
	// components are those of the last era that need a leader.
	components [][]ID

	beliefs    []belief // by id
	changes    []belief // all that were ever held
	lastChange time.Duration
	claims     []meter.Claim[ID]
	suspicions []doubt
	timeouts   []doubt
	// undecided lists the nodes that follow nobody, while no fault has happened. It is
	// empty unless all nodes need the same leader.
	undecided []ID
	// answer is the copy of undecided that Waiting hands out. A new one for each observation would swell the heap.
	answer []ID
}

// A belief is whom a node follows, and since when.
type belief struct {
	node        ID
	leader      ID
	incarnation int
	since       time.Duration
	hops        int
}

// NewLeaderChecker returns a checker for [Workload.Check].
func NewLeaderChecker(trial Trial, rule LeaderRule) *LeaderChecker {
	plan := trial.Plan()
	if rule.Settle == 0 {
		rule.Settle = defaultSettleHeartbeats * plan.Heartbeat
	}
	c := &LeaderChecker{trial: trial, rule: rule, nodes: plan.Processes, beliefs: make([]belief, plan.Processes+1)}
	if rule.OverLinks {
		c.neighbours = make([][]ID, c.nodes+1)
		for _, l := range plan.Links {
			c.neighbours[l.A] = append(c.neighbours[l.A], l.B)
			c.neighbours[l.B] = append(c.neighbours[l.B], l.A)
		}
	}
	c.eras = era.NewLog[ID](c.nodes)
	c.components = c.componentsOf(c.eras.Last())
	if len(c.components) == 1 && len(c.components[0]) == c.nodes {
		c.undecided = slices.Clone(c.components[0])
	}
	return c
}

// Fault implements [FaultChecker].
func (c *LeaderChecker) Fault(fault Fault) {
	c.eras = c.eras.After(string(fault.Action), fault.Ends, fault.At, c.trial)
	c.undecided = nil
	c.components = c.componentsOf(c.eras.Last())
	for id := 1; id <= c.nodes; id++ {
		if incarnation := c.eras.Last().Incarnations[id]; c.beliefs[id].incarnation < incarnation {
			c.beliefs[id] = belief{incarnation: incarnation}
		}
	}
}

// componentsOf returns the components that need a leader.
func (c *LeaderChecker) componentsOf(e era.Era[ID]) [][]ID {
	return slices.DeleteFunc(e.Components(c.neighbours), func(members []ID) bool { return c.rule.Majority && 2*len(members) <= c.nodes })
}

// Observe implements [Checker].
func (c *LeaderChecker) Observe(o Observation) error {
	if o.Topic != topicLeader && o.Topic != topicSuspicion && o.Topic != topicTimeout {
		return nil
	}
	numbers := Varints[int64](o.Data)
	if len(numbers) == 0 || len(numbers) > 1 && o.Topic != topicTimeout {
		return fmt.Errorf("node %d observed %q itself: that topic belongs to node.ReportLeader and related functions", o.Node, o.Topic)
	}
	waited := c.rule.Settle
	if o.Topic == topicTimeout {
		waited, numbers = time.Duration(numbers[0]), numbers[1:]
	}
	named := make([]ID, len(numbers))
	for i, id := range numbers {
		if id < 0 || id > int64(c.nodes) || id == 0 && o.Topic != topicLeader {
			return fmt.Errorf("node %d named %d in a %s report, but the nodes are 1..%d", o.Node, id, o.Topic, c.nodes)
		}
		named[i] = ID(id)
	}
	switch o.Topic {
	case topicLeader:
		c.follow(o, named[0])
	case topicSuspicion:
		c.suspicions = append(c.suspicions, doubt{by: o.Node, of: named, from: o.At - waited, at: o.At})
		c.trial.Mark(o.Node, o.At, fmt.Sprintf("suspects %d", named[0]))
	case topicTimeout:
		c.timeouts = append(c.timeouts, doubt{by: o.Node, of: named, from: o.At - waited, at: o.At})
		c.trial.Mark(o.Node, o.At, "timeout")
	}
	return nil
}

func (c *LeaderChecker) follow(o Observation, leader ID) {
	held := &c.beliefs[o.Node]
	if o.Incarnation == held.incarnation && leader == held.leader {
		return
	}
	if leader == o.Node || held.leader == o.Node || o.Incarnation < held.incarnation {
		c.claims = append(c.claims, meter.Claim[ID]{Node: o.Node, Incarnation: o.Incarnation, At: o.At, Leads: leader == o.Node})
	}
	change := belief{node: o.Node, leader: leader, incarnation: o.Incarnation, since: o.At, hops: o.Hops}
	c.changes = append(c.changes, change)
	if i, found := slices.BinarySearch(c.undecided, o.Node); found && leader != 0 {
		c.undecided = slices.Delete(c.undecided, i, i+1)
	}
	// The last words of a dead incarnation are history, not a belief.
	if o.Incarnation >= held.incarnation {
		*held = change
		c.lastChange = max(c.lastChange, o.At)
	}
	label := "no leader"
	if leader != 0 {
		label = fmt.Sprintf("leader %d", leader)
	}
	c.trial.Mark(o.Node, o.At, label)
}

// Holder implements [RoleChecker]. Of the live nodes that take themselves for
// the leader, it picks the one with the most running followers.
func (c *LeaderChecker) Holder(role string) ID {
	if role != RoleLeader {
		return 0
	}
	return c.mostFollowed(c.eras.Last().RunningNodes(), c.trial.Alive)
}

func (c *LeaderChecker) mostFollowed(followers []ID, eligible func(ID) bool) ID {
	votes := map[ID]int{}
	var best ID
	for _, id := range followers {
		leader := c.beliefs[id].leader
		if leader != 0 && c.beliefs[leader].leader == leader && eligible(leader) {
			if votes[leader]++; votes[leader] > votes[best] {
				best = leader
			}
		}
	}
	return best
}

// rightful is whom a component should follow, or 0 if anyone may lead and no one does.
func (c *LeaderChecker) rightful(members []ID) ID {
	switch c.rule.Winner {
	case HighestID:
		return members[len(members)-1]
	case LowestID:
		return members[0]
	default:
		return c.mostFollowed(members, func(id ID) bool { return holds(members, id) })
	}
}

func holds(sorted []ID, id ID) bool {
	_, found := slices.BinarySearch(sorted, id)
	return found
}

// appendAstray adds the members that do not follow their rightful leader.
func (c *LeaderChecker) appendAstray(astray, members []ID) []ID {
	leader := c.rightful(members)
	for _, id := range members {
		if leader == 0 || c.beliefs[id].leader != leader {
			astray = append(astray, id)
		}
	}
	return astray
}

// decided says that a component has an answer, right or wrong. After a fault,
// disagreement is no answer: a transport may take any time to recover.
func (c *LeaderChecker) decided(members []ID) bool {
	first := c.beliefs[members[0]].leader
	return !slices.ContainsFunc(members, func(id ID) bool {
		leader := c.beliefs[id].leader
		return leader == 0 || c.eras.Faulted() && (leader != first || !holds(members, leader))
	})
}

// Waiting implements [Checker]. It is also empty when a wrong result has stood
// for [LeaderRule.Settle], so that Outcome can report it once messages have drained.
// The next call may overwrite the list.
func (c *LeaderChecker) Waiting() []ID {
	// In a large cluster, this is far cheaper than what follows.
	if len(c.undecided) > 0 {
		c.answer = append(c.answer[:0], c.undecided...)
		return c.answer
	}
	if len(c.components) == 0 {
		if running := c.eras.Last().RunningNodes(); len(running) > 0 {
			return running
		}
		return c.eras[0].RunningNodes()
	}
	now, last := c.trial.Now(), !c.trial.FaultsPending()
	settled := !c.eras.Faulted() || now >= c.eras.Last().From+c.rule.Settle
	final := last && settled && now >= c.lastChange+c.rule.Settle
	if !settled {
		c.trial.AskAgainAt(c.eras.Last().From + c.rule.Settle)
	} else if !final {
		c.trial.AskAgainAt(c.lastChange + c.rule.Settle)
	}
	var waiting []ID
	for _, members := range c.components {
		if !final || !c.decided(members) {
			waiting = c.appendAstray(waiting, members)
		}
	}
	if len(waiting) == 0 && last && !settled {
		// The nodes may agree only because none has noticed the fault yet.
		waiting = slices.Concat(c.components...)
	}
	slices.Sort(waiting)
	return waiting
}

// Outcome implements [Checker].
func (c *LeaderChecker) Outcome() (Outcome, error) {
	if len(c.components) == 0 {
		return Outcome{}, fmt.Errorf("too few of the %d nodes are running and connected to have a leader", c.nodes)
	}
	for _, members := range c.components {
		if astray := c.appendAstray(nil, members); len(astray) > 0 {
			return Outcome{}, c.violation(members, astray)
		}
	}
	return c.measure(), nil
}

func (c *LeaderChecker) violation(members, astray []ID) error {
	id := astray[0]
	wrong := fmt.Sprintf("%d of %d nodes ended with the wrong leader: node %d follows %d", len(astray), len(members), id, c.beliefs[id].leader)
	if leader := c.rightful(members); leader != 0 {
		return fmt.Errorf("%s, but the leader should be %d", wrong, leader)
	}
	return fmt.Errorf("%s, and none of them considers itself the leader", wrong)
}
