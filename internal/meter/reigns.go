package meter

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/reports"
)

// A Claim is a node's starting or ceasing to take itself for the leader.
type Claim[ID ~int] struct {
	Node        ID
	Incarnation int
	At          time.Duration
	Leads       bool
}

// Reigns replays claims and faults in order of time. It counts the changes of leader,
// and the times before until in which no node led, or several did.
func Reigns[ID ~int](claims []Claim[ID], eras era.Log[ID], until time.Duration) (election reports.Election) {
	claims = slices.Clone(claims)
	slices.SortStableFunc(claims, func(a, b Claim[ID]) int { return cmp.Compare(a.At, b.At) })
	var (
		current, coming = eras[0], eras[1:]
		standing        = map[ID]int{} // the incarnation that claims, by node
		leading         []ID
		latest          ID
		now             time.Duration
	)
	passTo := func(at time.Duration) {
		switch span := min(at, until) - min(now, until); {
		case len(leading) > 1:
			election.TwoLeaders += span
		case len(leading) == 0 && latest != 0:
			election.Leaderless += span
		}
		now = at
	}
	for len(claims) > 0 || len(coming) > 0 {
		var at time.Duration
		if len(claims) == 0 || len(coming) > 0 && coming[0].From <= claims[0].At {
			current, coming = coming[0], coming[1:]
			at = current.From
		} else {
			next := claims[0]
			claims, at = claims[1:], next.At
			delete(standing, next.Node)
			if next.Leads {
				standing[next.Node] = next.Incarnation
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
			if id != latest && !slices.Contains(before, id) {
				if latest != 0 {
					election.LeaderChanges++
				}
				latest = id
			}
		}
	}
	passTo(until)
	return election
}
