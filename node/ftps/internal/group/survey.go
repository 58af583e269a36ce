package group

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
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
	if !slices.ContainsFunc(other.Members, g.backingOff) {
		g.startSurvey(other)
	}
}

func (g *Group) startSurvey(other wire.View) {
	if !g.settled() || overlap(g.view, other.Members) {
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
