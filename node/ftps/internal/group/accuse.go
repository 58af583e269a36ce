package group

import (
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A member that loses another cannot tell which of the two is at fault, so it
// only accuses it. A second member that has lost the accused too excludes it.
// If the accused is still heard, the link is at fault, and a judge chooses
// which end of it goes.

// accuse reports members that were silent for too long, or whose link lost messages.
func (g *Group) accuse(ranks ...int) {
	ranks = slices.DeleteFunc(ranks, func(rank int) bool { return rank == g.rank || g.peers[rank].suspected || g.accuses(rank) })
	for range ranks {
		g.app.Notify(wire.Suspected)
	}
	g.sendAccusation(ranks)
}

func (g *Group) accuses(rank int) bool { return slices.Contains(g.peers[g.rank].accuses, rank) }

func (g *Group) sendAccusation(ranks []int) {
	if len(ranks) == 0 {
		return
	}
	self := &g.peers[g.rank]
	self.accuses, self.accusedAt = append(self.accuses, ranks...), g.hub.Ticks
	g.weighAccusations()
	if len(self.accuses) > 0 {
		g.sendToView(message{kind: wire.Accuse, ranks: self.accuses})
	}
}

func (g *Group) onAccuse(from int, m *message) {
	p := &g.peers[from]
	p.accuses = slices.DeleteFunc(m.ranks, func(rank int) bool { return rank >= len(g.peers) || rank == from })
	p.accusedAt = g.hub.Ticks
	g.weighAccusations()
}

// weighAccusations decides those that can be decided by now.
func (g *Group) weighAccusations() {
	for accuser := range g.peers {
		if p := &g.peers[accuser]; len(p.accuses) > 0 && !p.suspected && accuser != g.rank {
			g.exclude(g.verdict(accuser)...)
		}
	}
	// With no judge to ask, or none that answers, a member goes by its own evidence.
	self := &g.peers[g.rank]
	if len(self.accuses) > 0 && (g.judge(g.rank) < 0 || g.hub.Ticks-self.accusedAt > 2*g.hub.TimeoutTicks) {
		g.exclude(self.accuses...)
	}
	self.accuses = g.unsuspected(self.accuses)
}

// verdict returns whom to exclude over another member's accusation, if anyone yet.
func (g *Group) verdict(accuser int) []int {
	p := &g.peers[accuser]
	if p.accuses = g.unsuspected(p.accuses); len(p.accuses) == 0 {
		return nil
	}
	// Half a timeout is longer than a live member is silent, and than a dead
	// one's last messages are on their way.
	half := (g.hub.TimeoutTicks + 1) / 2
	var lost []int
	allAlive := true
	for _, rank := range p.accuses {
		silent := g.peers[rank].silentTicks
		if silent >= half || g.accuses(rank) {
			lost = append(lost, rank)
		}
		allAlive = allAlive && g.hub.Ticks-silent >= p.accusedAt+half
	}
	switch {
	case len(lost) > 0 || !allAlive || g.judge(accuser) != g.rank:
		return lost
	case len(p.accuses) == 1 && g.peers[p.accuses[0]].published < p.published:
		return p.accuses // the others would miss more without the accuser
	}
	return []int{accuser}
}

// judge returns the first member that is no party to an accusation, or -1.
func (g *Group) judge(accuser int) int {
	for rank := range g.peers {
		if rank != accuser && !g.peers[rank].suspected && !slices.Contains(g.peers[accuser].accuses, rank) {
			return rank
		}
	}
	return -1
}

func (g *Group) unsuspected(ranks []int) []int {
	return slices.DeleteFunc(ranks, func(rank int) bool { return g.peers[rank].suspected })
}
