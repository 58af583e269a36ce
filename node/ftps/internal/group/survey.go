package group

import (
	"slices"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Two views merge only when every member of one has had an answer from every
// member of the other. Otherwise a single broken link would have them merge and
// split for as long as it lasts. A survey blocks nobody, and each repeated Merge
// repeats what is missing of it.

// surveys is what a member knows of other views, while it is in one view.
type surveys struct {
	open []*survey
	// answered holds the outsiders that were pinged, and says which have answered.
	answered map[node.ID]bool
	// passed is a view that the coordinator can now merge with.
	passed *wire.View
}

type survey struct {
	other wire.View
	// owed says that the coordinator waits for this member's Vouch.
	owed bool
	// vouched is by rank. Only the coordinator fills it.
	vouched []bool
}

// surveyOf starts a survey if need be, in place of one of the same coordinator's earlier view.
func (g *Group) surveyOf(other wire.View) *survey {
	open := g.surveys.open
	if i := slices.IndexFunc(open, func(s *survey) bool { return s.other.ID == other.ID }); i >= 0 {
		return open[i]
	}
	open = slices.DeleteFunc(open, func(s *survey) bool { return s.other.Members[0].Node == other.Members[0].Node })
	if len(open) == wire.MaxMembers {
		open = open[1:]
	}
	s := &survey{other: other, vouched: make([]bool, len(g.peers))}
	g.surveys.open = append(open, s)
	return s
}

func (g *Group) onMerge(other wire.View) {
	if !g.settled() || overlap(g.view, other.Members) || slices.ContainsFunc(other.Members, g.backingOff) {
		return
	}
	for rank, vouched := range g.surveyOf(other).vouched {
		// Asking itself again has the coordinator retry a merge that did not start.
		if !vouched || rank == g.rank {
			g.send(g.peers[rank].Node, message{kind: wire.Survey, other: other})
		}
	}
}

func (g *Group) onSurvey(other wire.View) {
	if g.surveys.answered == nil || len(g.surveys.answered) > 4*wire.MaxMembers {
		g.surveys.answered = map[node.ID]bool{}
	}
	s := g.surveyOf(other)
	s.owed = true
	for _, m := range other.Members {
		if !g.surveys.answered[m.Node] {
			g.surveys.answered[m.Node] = false
			g.send(m.Node, message{kind: wire.Ping})
		}
	}
	g.vouch(s)
}

func (g *Group) onPong(from node.ID) {
	if j := g.heal.joining; j != nil && slices.Contains(j.hints, from) {
		j.waited = 0
	}
	if _, pinged := g.surveys.answered[from]; pinged {
		g.surveys.answered[from] = true
		for _, s := range g.surveys.open {
			g.vouch(s)
		}
	}
}

func (g *Group) vouch(s *survey) {
	if s.owed && !slices.ContainsFunc(s.other.Members, func(m wire.Member) bool { return !g.surveys.answered[m.Node] }) {
		s.owed = false
		g.send(g.peers[0].Node, message{kind: wire.Vouch, about: s.other.ID})
	}
}

func (g *Group) onVouch(from int, m *message) {
	for _, s := range g.surveys.open {
		if s.other.ID != m.about {
			continue
		}
		if s.vouched[from] = true; g.settled() && !slices.Contains(s.vouched, false) {
			g.surveys.passed = &s.other
			g.wake()
		}
	}
}

// A member that answers pings may still be too slow, or its link may come and
// go. So each time that it is dropped again, it waits longer to merge: 0, 1, 3
// and then 7 suspicion timeouts.
const maxDoublings = 3

// A dropRecord counts how often in a row a member was dropped from this one's view.
type dropRecord struct {
	member      wire.Member
	again, last int
}

func (g *Group) countDrop(m wire.Member) {
	// This outlasts the longest wait and the eviction that may follow it.
	memory := 2 * (g.hub.Patience<<maxDoublings + g.evictionTicks())
	drops := slices.DeleteFunc(g.heal.drops, func(r dropRecord) bool { return g.hub.Ticks-r.last > memory })
	if i := slices.IndexFunc(drops, func(r dropRecord) bool { return r.member == m }); i >= 0 {
		drops[i].again, drops[i].last = min(drops[i].again+1, maxDoublings), g.hub.Ticks
	} else if len(drops) < wire.MaxMembers {
		drops = append(drops, dropRecord{member: m, last: g.hub.Ticks})
	}
	g.heal.drops = drops
}

func (g *Group) backingOff(m wire.Member) bool {
	return slices.ContainsFunc(g.heal.drops, func(r dropRecord) bool {
		return r.member == m && g.hub.Ticks-r.last < g.hub.Patience*(1<<r.again-1)
	})
}
