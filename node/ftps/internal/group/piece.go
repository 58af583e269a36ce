package group

import (
	"math"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// pieceBytes is the most of a batch that one message holds. Only a whole
// message is a sign of life, and on a slow link a whole batch could take longer
// than the suspicion timeout.
const pieceBytes = 16 << 10

// sendPieces sends a logged batch to those of some peers that are still members.
func (g *Group) sendPieces(kind node.Kind, origin, number int, to []peer) {
	h, log := g.hub, &g.peers[origin].log
	g.out.portion = g.pace(to)
	b, piece := log.at(number), min(pieceBytes, g.out.portion)
	h.out = message{
		group: g.id, view: g.view.ID, origin: origin, number: number,
		stable: log.released, isOrder: b.isOrder, wantsAck: b.wantsAck, size: len(b.body),
	}
	for m := &h.out; m.offset < m.size; m.offset += piece {
		m.kind, m.body = kind, b.body[m.offset:]
		if len(m.body) > piece {
			m.kind, m.body = wire.Piece, m.body[:piece]
		}
		h.piece = h.Encode(h.piece[:0], m)
		for i := range to {
			if p := &to[i]; p.Node != h.self.Node && !p.suspected {
				h.Transmit(p.Node, m.kind, g.id, h.piece)
			}
		}
	}
}

// pace returns the size of message that the links to all of some peers can take.
func (g *Group) pace(peers []peer) int {
	h, portion := g.hub, math.MaxInt
	for i := range peers {
		if p := &peers[i]; p.Node != h.self.Node && !p.suspected {
			portion = min(portion, h.Pace(p.Node, g.id, (len(g.peers)-1)*len(h.groups)))
		}
	}
	return portion
}

// onPiece puts a batch together. A peer sends the pieces of one batch in a row,
// so any other piece shows that the link lost some.
func (g *Group) onPiece(from int, m *message) {
	if m.origin >= len(g.peers) || m.origin == g.rank {
		return
	}
	p := &g.peers[from]
	id := batchID{m.origin, m.number, m.size}
	if m.offset == 0 && p.partial == nil {
		p.partial, p.partialOf = g.hub.buffers.get(m.size), id
	}
	if m.offset != len(p.partial) || id != p.partialOf {
		g.accuse(from)
		return
	}
	if p.partial = append(p.partial, m.body...); len(p.partial) == m.size {
		body := p.partial
		p.partial = nil
		g.onBatch(from, m, body)
	}
}

type batchID struct{ origin, number, size int }
