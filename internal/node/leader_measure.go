package node

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/reports"
)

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
	// The reigns end at the final agreement, or a lasting split would measure how long the trial was watched.
	reigns := meter.Reigns(c.claims, c.eras, agreed)
	outcome.Leaderless, outcome.TwoLeaders, outcome.LeaderChanges = reigns.Leaderless, reigns.TwoLeaders, reigns.LeaderChanges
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
