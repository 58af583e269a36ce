package group

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A proposal is a change of view as a participant sees it.
type proposal struct {
	view wire.View
	// foreign says that the leader is in another view, which this one merges into.
	foreign            bool
	since, silentTicks int
	cut                []int
	// suspected are the members excluded since this one was ready.
	suspected []wire.Member
}

func (p *proposal) leader() node.ID { return p.view.ID.Creator.Node }

func (g *Group) onPropose(from node.ID, m *message) {
	next := &proposal{view: m.other, foreign: m.view != g.view.ID, since: g.hub.Ticks}
	if !g.accepts(from, next) || !slices.Contains(m.parents, g.view.ID) {
		g.refuse(from, next.view.ID)
		return
	}
	if f := g.following; f != nil && f.leader() != from {
		g.refuse(f.leader(), f.view.ID)
	}
	g.following = next
	// The author of a suspicion may have died before it told the leader.
	if slices.ContainsFunc(g.peers, func(p peer) bool { return p.suspected && slices.Contains(next.view.Members, p.Member) }) {
		g.shareSuspicions()
	}
	if !g.blocked {
		g.sendBatch()
		g.blocked = true
		g.app.Notify(wire.Blocked)
	}
	holds := make([]int, len(g.peers))
	for rank := range g.peers {
		holds[rank] = g.peers[rank].log.received()
	}
	g.send(from, message{kind: wire.Report, about: next.view.ID, counts: holds})
}

// accepts puts this view's coordinator before any leader from outside, and
// among those the first to ask.
func (g *Group) accepts(from node.ID, p *proposal) bool {
	if p.leader() != from || p.view.ID.Counter <= g.view.ID.Counter || !slices.Contains(p.view.Members, g.hub.self) {
		return false
	}
	if !p.foreign {
		return g.peers[g.coordinator()].Node == from
	}
	return !g.doomed && g.leading == nil && (g.following == nil || g.following.leader() == from)
}

func (g *Group) refuse(leader node.ID, id wire.ViewID) {
	if leader != g.hub.self.Node {
		g.send(leader, message{kind: wire.Refuse, about: id})
	}
}

func (g *Group) onCut(from node.ID, m *message) {
	f := g.following
	if f == nil || f.leader() != from || f.view.ID != m.about || f.cut != nil || len(m.counts) != len(g.peers) {
		g.refuse(from, m.about)
		return
	}
	f.cut = m.counts
	sent := map[repair]bool{}
	for _, r := range m.repairs {
		pair := repair{origin: r.origin, to: r.to}
		if r.origin >= len(g.peers) || r.to >= len(g.peers) || r.to == g.rank || sent[pair] {
			continue
		}
		sent[pair] = true
		log := &g.peers[r.origin].log
		for had := max(r.after, log.released); had < min(f.cut[r.origin], log.received()); had++ {
			g.sendPieces(wire.Repair, r.origin, had+1, g.peers[r.to:r.to+1])
		}
	}
	g.checkReady()
}

func (g *Group) checkReady() {
	f := g.following
	if f == nil || f.cut == nil || f == g.prepared {
		return
	}
	for rank, last := range f.cut {
		if g.peers[rank].log.received() < last {
			return
		}
	}
	g.prepared = f
	g.send(f.leader(), message{kind: wire.Ready, about: f.view.ID})
}

// install ends the current view at the prepared cut, and starts the next.
func (g *Group) install() {
	next, old, oldPeers, oldRank := g.prepared, g.view, g.peers, g.rank
	g.layers.finish(next.cut)
	if g.leading != nil && g.leading.view.ID != next.view.ID {
		g.resign()
	}
	abandoned := g.following
	g.dropped = nil
	for i := range oldPeers {
		if p := &oldPeers[i]; !p.left && !slices.Contains(next.view.Members, p.Member) {
			g.dropped = append(g.dropped, p.Member)
		}
	}
	g.enter(next.view)
	if abandoned != nil && abandoned != next {
		g.refuse(abandoned.leader(), abandoned.view.ID)
	}
	for _, m := range g.dropped {
		if next.view.Rank(m.Node) < 0 {
			g.send(m.Node, message{kind: wire.Absent, about: old.ID, reason: evictedYou, other: next.view})
			g.remember(m)
		}
	}
	// A link that broke after this member was ready may have lost messages of the new view.
	var accused []wire.Member
	for _, rank := range oldPeers[oldRank].accuses {
		if !oldPeers[rank].suspected {
			accused = append(accused, oldPeers[rank].Member)
		}
	}
	g.exclude(g.ranksOf(next.suspected)...)
	g.sendAccusation(g.ranksOf(accused))
	g.finishJoin()
}

// ranksOf passes over those that are not in the view.
func (g *Group) ranksOf(members []wire.Member) (ranks []int) {
	for _, m := range members {
		if rank := slices.Index(g.view.Members, m); rank >= 0 {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func (g *Group) onAbort(from node.ID, m *message) {
	if f := g.following; f != nil && f.foreign && f.leader() == from && f.view.ID == m.about {
		g.abandon()
	}
}

// abandon gives up a merge. The view is blocked, so its own coordinator must
// replace it.
func (g *Group) abandon() {
	g.refuse(g.following.leader(), g.following.view.ID)
	g.following = nil
	g.doom()
	g.shareSuspicions()
}

// watchFollowing outwaits the leader's own time limits, and then gives up on it.
func (g *Group) watchFollowing() {
	f := g.following
	if f == nil {
		return
	}
	if f.silentTicks++; g.hub.heard[f.leader()] {
		f.silentTicks = 0
	}
	switch overdue := g.hub.Ticks-f.since > 3*g.evictionTicks(); {
	case f.foreign && (overdue || f.silentTicks > 2*g.hub.TimeoutTicks):
		g.abandon()
	case f.foreign && g.hub.Ticks-f.since > 1: // no heartbeats pass between views
		g.send(f.leader(), message{kind: wire.Waiting, about: f.view.ID})
	case overdue:
		g.evict(g.view.Rank(f.leader()))
	}
}
