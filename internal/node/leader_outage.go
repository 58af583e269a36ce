package node

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/reports"
)

// A lapse is a time in which some component had no agreed leader.
type lapse struct{ from, to time.Duration }

// outages charges each fault with the lapses between it and the next.
func (c *LeaderChecker) outages() []reports.Outage {
	lapses := c.lapses()
	return meter.Outages(c.eras, c.trial.Started(), func(from, to time.Duration) (length time.Duration, unrecovered bool) {
		for _, l := range lapses {
			length += max(0, min(l.to, to)-max(l.from, from))
			unrecovered = unrecovered || l.to == to
		}
		return length, unrecovered
	})
}

// lapses replays what the nodes believed through each era after a fault.
func (c *LeaderChecker) lapses() (lapses []lapse) {
	changes := slices.Clone(c.changes)
	slices.SortStableFunc(changes, func(a, b belief) int { return cmp.Compare(a.since, b.since) })
	beliefs := make([]belief, c.nodes+1)
	for i := 1; i < len(c.eras); i++ {
		e, end := c.eras[i], c.eras.End(i)
		components := c.componentsOf(e)
		for now := e.From; ; {
			for ; len(changes) > 0 && changes[0].since <= now; changes = changes[1:] {
				beliefs[changes[0].node] = changes[0]
			}
			next := end
			if len(changes) > 0 {
				next = min(end, changes[0].since)
			}
			// The trial ended in agreement, so no lapse is open for ever.
			if next != era.Forever && !agreed(e, components, beliefs) {
				lapses = append(lapses, lapse{now, next})
			}
			if now = next; now == end {
				break
			}
		}
	}
	return lapses
}

// agreed says that each component follows one of its members, the right one or not.
func agreed(e era.Era[ID], components [][]ID, beliefs []belief) bool {
	for _, members := range components {
		leader := beliefs[members[0]].leader
		differs := func(id ID) bool { return beliefs[id].leader != leader || beliefs[id].incarnation != e.Incarnations[id] }
		if !holds(members, leader) || slices.ContainsFunc(members, differs) {
			return false
		}
	}
	return len(components) > 0
}
