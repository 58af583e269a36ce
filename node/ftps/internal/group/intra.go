package group

import (
	"cmp"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A change is a proposal as its leader sees it.
type change struct {
	view wire.View
	// parents are the views that it ends: the leader's own, then those that merge.
	parents      []parent
	participants []participant
	// awaited is the answer that is due from everyone: Report, then Ready.
	awaited node.Kind
	since   int
	// stale says that a participant was lost, so that it must start again.
	stale bool
}

type parent struct {
	wire.View
	dropped bool
}

type participant struct {
	wire.Member
	parent, rank int // which parent it comes from, and its rank there
	holds        []int
	answered     bool
	silentTicks  int
}

func (c *change) find(id node.ID) *participant {
	for i := range c.participants {
		if c.participants[i].Node == id {
			return &c.participants[i]
		}
	}
	return nil
}

// coordinate starts a change of view, if one is due and this member must lead it.
func (g *Group) coordinate() {
	if f := g.following; f != nil && f.foreign {
		if !g.doomed {
			return
		}
		g.abandon()
	}
	if first := g.coordinator(); first != g.rank {
		g.forwardOffers(g.peers[first].Node)
		return
	}
	if g.leading != nil && !g.leading.stale {
		return
	}
	if !g.doomed && g.surveys.passed == nil && (len(g.heal.offers) == 0 || g.heal.joining != nil) {
		return
	}
	if next := g.plan(); g.doomed || len(next.parents) > 1 {
		g.propose(next)
	}
}

// plan gathers the unsuspected members, and those of the views on offer.
func (g *Group) plan() *change {
	c := &change{awaited: wire.Report, since: g.hub.Ticks}
	add := func(view wire.View) {
		for rank, m := range view.Members {
			if len(c.parents) > 0 || !g.peers[rank].suspected {
				c.participants = append(c.participants, participant{Member: m, parent: len(c.parents), rank: rank})
				c.view.Members = append(c.view.Members, m)
			}
		}
		c.parents = append(c.parents, parent{View: view})
	}
	merge := func(view wire.View) {
		if !overlap(view, c.view.Members) && len(view.Members)+len(c.view.Members) <= wire.MaxMembers {
			add(view)
		}
	}
	add(g.view)
	if g.leading != nil {
		for _, p := range g.leading.parents[1:] {
			if !p.dropped {
				merge(p.View)
			}
		}
	}
	if passed := g.surveys.passed; passed != nil && g.leading == nil && !g.doomed {
		merge(*passed)
	}
	g.surveys.passed = nil
	// Two joiners that merged would take each other for the whole group.
	if g.heal.joining == nil {
		for _, offer := range g.heal.offers {
			merge(offer.view)
		}
		g.heal.offers = nil
	}
	// A server that joins goes last. Clients are sorted, so that who orders
	// messages, and hence their latency, does not depend on who came first.
	if g.id != wire.Servers {
		slices.SortFunc(c.view.Members, func(a, b wire.Member) int { return cmp.Compare(b.Node, a.Node) })
	}
	return c
}

func (g *Group) propose(c *change) {
	m := message{kind: wire.Propose}
	highest := 0
	for _, p := range c.parents {
		m.parents = append(m.parents, p.ID)
		highest = max(highest, p.ID.Counter)
	}
	c.view.ID = g.hub.nextViewID(highest)
	m.other = c.view
	g.leading = c
	if len(c.parents[0].Members) > 1 && g.doomed {
		// This tells the members why it falls to this one to lead.
		g.shareSuspicions()
	}
	for _, p := range c.participants {
		g.send(p.Node, m)
	}
}

func (g *Group) onAnswer(from node.ID, m *message) {
	c := g.leading
	if c == nil || c.stale || m.about != c.view.ID {
		return
	}
	p := c.find(from)
	if p == nil {
		return
	}
	parent := c.parents[p.parent]
	if m.kind != c.awaited || m.view != parent.ID || m.kind == wire.Report && len(m.counts) != len(parent.Members) {
		g.dropParticipant(p)
		return
	}
	p.holds, p.answered = m.counts, true
	if slices.ContainsFunc(c.participants, func(p participant) bool { return !p.answered }) {
		return
	}
	if c.awaited == wire.Report {
		g.sendCuts()
		return
	}
	g.install()
	for _, p := range c.participants {
		if p.Member != g.hub.self {
			g.send(p.Node, message{kind: wire.Install})
		}
	}
}

// sendCuts has the members from each view come to hold the same batches: all
// that any of them holds.
func (g *Group) sendCuts() {
	c := g.leading
	c.awaited, c.since = wire.Ready, g.hub.Ticks
	for index, parent := range c.parents {
		var survivors []*participant
		for i := range c.participants {
			if p := &c.participants[i]; p.parent == index {
				p.answered = false
				survivors = append(survivors, p)
			}
		}
		cut := make([]int, len(parent.Members))
		repairs := make([][]repair, len(parent.Members))
		for origin := range cut {
			holder := slices.MaxFunc(survivors, func(a, b *participant) int { return cmp.Compare(a.holds[origin], b.holds[origin]) })
			cut[origin] = holder.holds[origin]
			if slices.ContainsFunc(survivors, func(p *participant) bool { return p.rank == origin }) {
				continue // its own batches are on their way
			}
			for _, p := range survivors {
				if p.holds[origin] < cut[origin] {
					repairs[holder.rank] = append(repairs[holder.rank], repair{origin: origin, to: p.rank, after: p.holds[origin]})
				}
			}
		}
		for _, p := range survivors {
			g.send(p.Node, message{kind: wire.Cut, about: c.view.ID, counts: cut, repairs: repairs[p.rank]})
		}
	}
}

// dropParticipant goes on without a member of this view, or without the whole
// of another view.
func (g *Group) dropParticipant(p *participant) {
	if p.parent == 0 {
		g.evict(p.rank)
		return
	}
	g.release(p.parent)
	g.leading.stale = true
	g.doom()
}

// release tells the members of a view that their merge is off.
func (g *Group) release(index int) {
	parent := &g.leading.parents[index]
	if !parent.dropped {
		parent.dropped = true
		for _, m := range parent.Members {
			g.send(m.Node, message{kind: wire.Abort, about: g.leading.view.ID})
		}
	}
}

// resign ends the change that this member leads, if any.
func (g *Group) resign() {
	if g.leading != nil {
		for index := 1; index < len(g.leading.parents); index++ {
			g.release(index)
		}
		g.leading = nil
	}
}

// watchLeading drops those that do not answer. One that is still heard from may
// be working through a backlog, and gets longer.
func (g *Group) watchLeading() {
	c := g.leading
	if c == nil {
		return
	}
	overdue := g.hub.Ticks-c.since > g.evictionTicks()
	for i := range c.participants {
		p := &c.participants[i]
		if p.silentTicks++; g.hub.heard[p.Node] {
			p.silentTicks = 0
		}
		if p.answered || !overdue && (p.parent == 0 || p.silentTicks <= g.hub.TimeoutTicks*3/2) {
			continue
		}
		if p.parent > 0 && !c.parents[p.parent].dropped {
			g.countDrop(p.Member)
			g.withdrawOffer(p.Node)
		}
		g.dropParticipant(p)
	}
}

// onWaiting tells a member of another view whether its merge is still on.
func (g *Group) onWaiting(from node.ID, m *message) {
	if c := g.leading; c != nil && c.view.ID == m.about {
		g.send(from, message{kind: wire.Pong})
	} else {
		g.send(from, message{kind: wire.Abort, about: m.about})
	}
}
