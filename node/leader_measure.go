package node

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/reports"
)

// A claim is a node's starting or ceasing to take itself for the leader.
type claim struct {
	node        ID
	incarnation int
	at          time.Duration
	leads       bool
}

// A doubt is a node's giving up on others, after listening for them since from.
type doubt struct {
	by       ID
	of       []ID
	from, at time.Duration
}

// measure needs every component to follow its rightful leader.
func (c *LeaderChecker) measure() Outcome {
	outcome := Outcome{FalseSuspicions: new(c.countFalse(c.suspicions)), Election: &reports.Election{
		Leader:        int(c.rightful(c.components[0])),
		FalseTimeouts: c.countFalse(c.timeouts),
	}}
	var last belief
	for _, members := range c.components {
		if len(c.components) > 1 {
			outcome.Leaders = append(outcome.Leaders, int(c.rightful(members)))
		}
		for _, id := range members {
			if b := c.beliefs[id]; last.leader == 0 || cmp.Or(cmp.Compare(b.since, last.since), b.hops-last.hops) > 0 {
				last = b
			}
		}
	}
	origin := max(c.trial.Started(), c.eras.Last().From)
	agreed := max(origin, last.since)
	c.measureReigns(outcome.Election, agreed)
	if c.eras.Faulted() {
		outcome.Detection, outcome.Outages = c.detection(), c.outages()
	}
	if last.since < origin && c.eras.Faulted() {
		return outcome // The last fault left every node right, so there was no election to time.
	}
	outcome.Latency, outcome.Hops = new(agreed-origin), last.hops
	if c.eras.Faulted() {
		outcome.Failover = new(agreed - origin)
		if outcome.Detection != nil && *outcome.Detection <= *outcome.Failover {
			outcome.Reelection = new(*outcome.Failover - *outcome.Detection)
		}
	}
	return outcome
}

// detection finds the first suspicion of a node that the last fault put out of touch.
func (c *LeaderChecker) detection() *time.Duration {
	before, after := c.eras[len(c.eras)-2], c.eras.Last()
	var first *time.Duration
	for _, s := range c.suspicions {
		caused := s.at >= after.From && before.Joins(s.by, s.of[0]) && !after.Joins(s.by, s.of[0])
		if caused && (first == nil || s.at-after.From < *first) {
			first = new(s.at - after.From)
		}
	}
	return first
}

func (c *LeaderChecker) countFalse(doubts []doubt) int {
	count := 0
	for _, d := range doubts {
		eras := c.eras.During(d.from, d.at)
		inTouch := func(peer ID) bool { return eras.InTouch(d.by, peer) }
		if slices.ContainsFunc(d.of, inTouch) || len(d.of) == 0 && len(eras) == 1 {
			count++
		}
	}
	return count
}

// measureReigns replays claims and faults in order of time. It stops at the
// final agreement, or a lasting split would measure how long the trial was watched.
func (c *LeaderChecker) measureReigns(election *reports.Election, agreed time.Duration) {
	claims := slices.Clone(c.claims)
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.at, b.at) })
	var (
		current, coming = c.eras[0], c.eras[1:]
		standing        = map[ID]int{} // the incarnation that claims, by node
		leading         []ID
		latest          ID
		now             time.Duration
	)
	passTo := func(at time.Duration) {
		switch span := min(at, agreed) - min(now, agreed); {
		case len(leading) > 1:
			election.TwoLeaders += span
		case len(leading) == 0 && latest != 0:
			election.Leaderless += span
		}
		now = at
	}
	for len(claims) > 0 || len(coming) > 0 {
		var at time.Duration
		if len(claims) == 0 || len(coming) > 0 && coming[0].From <= claims[0].at {
			current, coming = coming[0], coming[1:]
			at = current.From
		} else {
			next := claims[0]
			claims, at = claims[1:], next.at
			if delete(standing, next.node); next.leads {
				standing[next.node] = next.incarnation
			}
		}
		passTo(at)
		before := leading
		leading = nil
		for id, incarnation := range standing {
			if current.Running[id] && current.Incarnations[id] == incarnation {
				leading = append(leading, id)
			}
		}
		slices.Sort(leading)
		for _, id := range leading {
			if id != latest && !holds(before, id) {
				if latest != 0 {
					election.LeaderChanges++
				}
				latest = id
			}
		}
	}
	passTo(agreed)
}
