package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A suspicion is a member's giving up on another of its view, on its own evidence.
type suspicion struct {
	by *stay
	at time.Duration
}

// evidenceFrom is the earliest moment at which a fault can explain what a node
// decided. A node notices nothing while it is paused, so that time is not counted.
func (c *Checker) evidenceFrom(id node.ID, decided time.Duration) time.Duration {
	left := c.settlingTime()
	for i := c.eras.Index(decided); ; i-- {
		e := c.eras[i]
		if i == 0 || e.Running[id] && decided-left >= e.From {
			return decided - left
		}
		if e.Running[id] {
			left -= decided - e.From
		}
		decided = e.From
	}
}

// healthy says that through a span of time a member ran, had no cut between itself
// and a node, and did not leave the group.
func (c *Checker) healthy(m wire.Member, group wire.Group, seenBy node.ID, from, to time.Duration) bool {
	eras := c.eras.During(from, to)
	return eras.InTouch(seenBy, m.Node) &&
		!slices.ContainsFunc(eras, func(e era.Era[node.ID]) bool { return e.Incarnations[m.Node] != m.Incarnation }) &&
		!slices.ContainsFunc(c.process(m).departures, func(s *stay) bool { return s.view.group == group && s.ended >= from && s.ended <= to })
}

// falseSuspicions gives each suspicion the benefit of the doubt. The history does
// not name the suspect, so each member that deserved a suspicion excuses one.
func (c *Checker) falseSuspicions() (count int) {
	type excuse struct {
		by   *stay
		rank int
	}
	used := map[excuse]bool{}
	for _, s := range c.suspicions {
		v, self := s.by.view, s.by.process.Node
		from, excused := c.evidenceFrom(self, s.at), false
		for rank, m := range v.members {
			if excused || m.Node == self || used[excuse{s.by, rank}] {
				continue
			}
			other := v.stays[rank]
			gone := other != nil && other.next != nil && other.ended < s.at && !slices.Contains(other.next.members, s.by.process.Member)
			if gone || !c.healthy(m, v.group, self, from, s.at) {
				used[excuse{s.by, rank}], excused = true, true
			}
		}
		if !excused {
			count++
		}
	}
	return count
}

// falseEvictions counts the healthy members that a view's main successor left out.
// An evicted member also goes on without the others, which evicts none of them.
func (c *Checker) falseEvictions() (count int) {
	for _, v := range c.viewList {
		survivors := v.survivors()
		if survivors == nil {
			continue
		}
		for _, m := range v.members {
			blames := func(s *stay) bool {
				id := s.process.Node
				from := c.evidenceFrom(id, min(s.ended, cmp.Or(s.blocked, never)))
				return !c.healthy(m, v.group, id, from, s.ended)
			}
			if !slices.Contains(survivors[0].next.members, m) && !slices.ContainsFunc(survivors, blames) {
				count++
			}
		}
	}
	return count
}

// survivors returns the largest set of members that went on to one view, and of
// two such sets the one that went first.
func (v *view) survivors() (best []*stay) {
	together := map[*view][]*stay{}
	for _, s := range v.stays {
		if s == nil || s.next == nil {
			continue
		}
		set := append(together[s.next], s)
		if together[s.next] = set; len(set) > len(best) || len(set) == len(best) && set[0].ended < best[0].ended {
			best = set
		}
	}
	return best
}
