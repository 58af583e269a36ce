package group

import (
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A member that answers pings may still be too slow, or its link may come and
// go. So each time that it is dropped again, it waits longer to merge: 0, 1, 3
// and then 7 suspicion timeouts.
const maxDoublings = 3

// A dropRecord says how often in a row a member was dropped from a view or a
// merge after the first time, and in which tick last.
type dropRecord struct {
	member      wire.Member
	again, last int
}

// expired leaves time for the longest wait, and for the eviction that may follow it.
func (g *Group) expired(r dropRecord) bool {
	return g.hub.Ticks-r.last > 2*(g.hub.TimeoutTicks<<maxDoublings+g.evictionTicks())
}

func (g *Group) dropRecordOf(m wire.Member) *dropRecord {
	for i, r := range g.heal.drops {
		if r.member == m && !g.expired(r) {
			return &g.heal.drops[i]
		}
	}
	return nil
}

func (g *Group) countDrop(m wire.Member) {
	h := &g.heal
	h.drops = slices.DeleteFunc(h.drops, g.expired)
	if r := g.dropRecordOf(m); r != nil {
		r.again, r.last = min(r.again+1, maxDoublings), g.hub.Ticks
	} else if len(h.drops) < wire.MaxMembers {
		h.drops = append(h.drops, dropRecord{member: m, last: g.hub.Ticks})
	}
}

func (g *Group) backingOff(m wire.Member) bool {
	r := g.dropRecordOf(m)
	return r != nil && g.hub.Ticks-r.last < g.hub.TimeoutTicks*(1<<r.again-1)
}
