package group

import (
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// watchPeers accuses the silent, and sends a heartbeat to each peer that is
// owed an acknowledgement or has had no batch in the last tick.
func (g *Group) watchPeers() {
	idle := g.out.spoke < g.hub.Ticks-1
	var silent []int
	for rank := range g.peers {
		p := &g.peers[rank]
		if rank == g.rank || p.suspected {
			continue
		}
		if p.silentTicks++; g.hub.heard[p.Node] {
			p.silentTicks = 0
		}
		if p.silentTicks >= g.hub.TimeoutTicks {
			silent = append(silent, rank)
		}
		if idle || p.told < p.consumed {
			g.sendHeartbeat(rank, wire.Heartbeat)
		}
	}
	g.accuse(silent...)
}

// evict excludes members that hold this one up, which no other member can check.
func (g *Group) evict(ranks ...int) {
	for _, rank := range ranks {
		if rank != g.rank && !g.peers[rank].suspected && !g.accuses(rank) {
			g.app.Notify(wire.Suspected)
		}
	}
	g.exclude(ranks...)
}

// exclude has the whole view give up on some members.
func (g *Group) exclude(ranks ...int) {
	news := false
	for _, rank := range ranks {
		news = g.suspect(rank) || news
	}
	if news {
		g.shareSuspicions()
	}
}

// suspect gives up on a member for the rest of the view, and says if that is news.
func (g *Group) suspect(rank int) bool {
	p := &g.peers[rank]
	if rank == g.rank || p.suspected {
		return false
	}
	p.suspected = true
	if g.prepared != nil {
		g.prepared.suspected = append(g.prepared.suspected, p.Member)
	}
	if f := g.following; f != nil && f.leader() == p.Node && !f.foreign {
		g.following = nil
	}
	if g.leading != nil {
		g.leading.stale = true
	}
	g.doom()
	return true
}

func (g *Group) doom() {
	g.doomed = true
	g.wake()
}

func (g *Group) shareSuspicions() {
	m := message{kind: wire.Suspect}
	for rank := range g.peers {
		if g.peers[rank].suspected {
			m.ranks = append(m.ranks, rank)
		}
	}
	g.sendToView(m)
}

func (g *Group) sendToView(m message) {
	for rank := range g.peers {
		if rank != g.rank && !g.peers[rank].suspected {
			g.send(g.peers[rank].Node, m)
		}
	}
}

func (g *Group) onSuspect(m *message) {
	before := g.coordinator()
	for _, rank := range m.ranks {
		if rank < len(g.peers) {
			g.suspect(rank)
		}
	}
	g.doom()
	// The sender may have died before it told the member that must now act.
	if now := g.coordinator(); now != before && now != g.rank {
		g.shareSuspicions()
	}
}

// coordinator returns the rank of the first member that is not suspected.
func (g *Group) coordinator() int {
	rank := 0
	for g.peers[rank].suspected {
		rank++
	}
	return rank
}

func (g *Group) onAbsent(from node.ID, m *message) {
	if m.reason == left {
		g.forget(from)
		g.loseOutsider(from)
	}
	rank := g.view.Rank(from)
	if rank < 0 || m.about != g.view.ID {
		return
	}
	g.peers[rank].left = m.reason == left
	if m.reason == evictedYou && !g.evicted {
		g.evicted, g.evictedBy = true, m.other
		g.app.Notify(wire.Evicted)
	}
	g.exclude(rank)
}

// loseOutsider stops waiting for a node of another view.
func (g *Group) loseOutsider(id node.ID) {
	if f := g.following; f != nil && f.foreign && f.leader() == id {
		g.abandon()
	}
	if g.leading != nil {
		if p := g.leading.find(id); p != nil && p.parent > 0 {
			g.dropParticipant(p)
		}
	}
	g.loseHint(id)
}
