package group

import "github.com/lossybench/lossybench/node/ftps/internal/wire"

// A Receipt stands for all that a group had delivered at some moment.
type Receipt struct {
	group     *Group
	view      wire.ViewID
	delivered []int // by rank
}

// Receipt is for an application that asked for [Hub.ManualAcks].
func (g *Group) Receipt() Receipt {
	r := Receipt{group: g, view: g.view.ID, delivered: make([]int, len(g.peers))}
	for rank := range g.peers {
		r.delivered[rank] = g.peers[rank].log.delivered
	}
	return r
}

// Group names the receipt's group.
func (r Receipt) Group() wire.Group { return r.group.id }

// Acknowledge says that the application is done with those deliveries.
func (r Receipt) Acknowledge() {
	if r.view == r.group.view.ID {
		for rank, delivered := range r.delivered {
			r.group.consume(rank, delivered)
		}
	}
}

// consume acknowledges origin's batches up to a number: at once if it asked,
// and otherwise with the next heartbeat.
func (g *Group) consume(origin, upTo int) {
	p := &g.peers[origin]
	if upTo <= p.consumed {
		return
	}
	if p.consumed = upTo; p.told < p.asked && !g.blocked {
		g.sendHeartbeat(origin, wire.Ack)
	}
}
