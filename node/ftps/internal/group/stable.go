package group

import (
	"encoding/binary"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	// maxBatchBytes holds a nearly full batch and then the largest multicast.
	maxBatchBytes = 2 * wire.MaxPayload
	// minShare keeps a sender going when very many share the window.
	minShare = 64 << 10
)

// An outbox is a member's sending state in one view.
type outbox struct {
	batch []byte
	// multicasts is how many the batch holds, and sent how many the view has had.
	multicasts, sent int
	// share is this member's part of the window.
	share int
	// portion keeps a batch on a slow link from taking long, since it is delivered whole.
	portion int
	// unasked counts the bytes sent since the last request for acks.
	unasked int
	// spoke is the tick in which a batch last went out.
	spoke              int
	congested, refused bool
}

// Multicast sends head and body as one message, in the current view, to all
// members and this one. They must not be much over [wire.MaxPayload]. If it
// returns false nothing was sent, and [Application.Writable] will follow.
func (g *Group) Multicast(head, body []byte) bool {
	if !g.open() {
		g.out.refused = true
		return false
	}
	g.out.batch = binary.AppendUvarint(g.out.batch, uint64(len(head)+len(body)))
	g.out.batch = append(append(g.out.batch, head...), body...)
	g.out.multicasts++
	g.out.sent++
	if len(g.out.batch) >= min(g.stack.Batch, g.out.share/4, g.out.portion) {
		g.sendBatch()
	}
	g.wake()
	return true
}

// Sent counts this member's multicasts in this view.
func (g *Group) Sent() int { return g.out.sent }

// Unstable counts this member's latest multicasts in this view, which some
// member has yet to acknowledge.
func (g *Group) Unstable() int { return g.out.multicasts + g.peers[g.rank].log.multicasts }

func (g *Group) open() bool {
	return !g.blocked && !g.leaving && !g.out.congested && g.peers[g.rank].log.bytes < g.out.share
}

func (g *Group) reopen() {
	if g.out.refused && g.open() {
		g.out.refused = false
		g.app.Writable()
	}
}

func (g *Group) sendBatch() {
	if len(g.out.batch) > 0 {
		g.emit(wire.Data, g.layers.encode(g.out.batch), g.out.multicasts)
		g.out.batch, g.out.multicasts = g.out.batch[:0], 0
	}
}

// emit logs a batch of this member's and sends it to the others.
func (g *Group) emit(kind node.Kind, body []byte, multicasts int) {
	senders := 1
	for rank := range g.peers {
		if rank != g.rank && g.peers[rank].log.bytes > 0 {
			senders++
		}
	}
	g.out.share = max(g.stack.Window/senders, min(g.stack.Window, minShare))
	g.out.spoke = g.hub.Ticks
	// Acks ride on heartbeats, unless the window would close before those come.
	g.out.unasked += len(body) + batchOverhead
	wantsAck := g.out.unasked >= g.out.share/4
	if wantsAck {
		g.out.unasked = 0
	}

	log := &g.peers[g.rank].log
	kept := append(g.hub.buffers.get(len(body)), body...)
	log.append(batch{body: kept, isOrder: kind == wire.Order, wantsAck: wantsAck, multicasts: multicasts, tick: g.hub.Ticks})
	// The sequencer is first, and so is served first.
	g.sendPieces(kind, g.rank, log.received(), g.peers)
	g.checkLinks()
}

func (g *Group) checkLinks() {
	g.out.congested = slices.ContainsFunc(g.view.Members, func(m wire.Member) bool {
		return m != g.hub.self && g.hub.Congested(m.Node, g.id)
	})
}

// onBatch takes over body, a buffer of the pool's.
func (g *Group) onBatch(from int, m *message, body []byte) {
	log := &g.peers[m.origin].log
	// No sender that heeds the window comes near this bound.
	flooded := log.bytes > 4*g.stack.Window+wire.MaxMembers*minShare
	if m.number != log.received()+1 || flooded {
		g.hub.buffers.put(body)
		if m.number > log.received() { // or else a repair crossed the original
			g.accuse(from)
		}
		return
	}
	log.release(min(m.stable, log.delivered), &g.hub.buffers)
	log.append(batch{body: body, isOrder: m.isOrder, wantsAck: m.wantsAck})
	if g.blocked {
		g.checkReady()
		return
	}
	g.layers.arrived(m.origin)
}

// deliverNext hands over the multicasts of origin's next batch. Only delivered
// batches are acknowledged, so the window also bounds what waits for its order.
func (g *Group) deliverNext(origin int) {
	p := &g.peers[origin]
	p.log.delivered++
	b := p.log.at(p.log.delivered)
	if b.tick = g.hub.Ticks; b.wantsAck && origin != g.rank {
		p.asked = p.log.delivered
	}
	if !g.hub.ManualAcks {
		g.consume(origin, p.log.delivered)
	}
	if b.isOrder {
		return
	}
	p.published += len(b.body)
	for rest := g.layers.decode(b.body, origin); len(rest) > 0; {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n) {
			return
		}
		end := n + int(size)
		g.app.Deliver(p.Member, rest[n:end:end])
		rest = rest[end:]
	}
}

func (g *Group) sendHeartbeat(to int, kind node.Kind) {
	p, own := &g.peers[to], &g.peers[g.rank].log
	p.told = p.consumed
	g.send(p.Node, message{kind: kind, number: own.received(), stable: own.released, delivered: p.told})
}

func (g *Group) onHeartbeat(from int, m *message) {
	p := &g.peers[from]
	if m.number > p.log.received() {
		g.accuse(from) // the link lost a tail
		return
	}
	p.log.release(min(m.stable, p.log.delivered), &g.hub.buffers)
	if m.delivered > p.acked {
		p.acked = m.delivered
		g.releaseStable()
	}
}

func (g *Group) releaseStable() {
	own := &g.peers[g.rank].log
	stable := own.delivered
	for rank := range g.peers {
		if rank != g.rank {
			stable = min(stable, g.peers[rank].acked)
		}
	}
	if stable > own.released {
		own.release(stable, &g.hub.buffers)
		if g.out.refused || g.leaving {
			g.wake()
		}
	}
}

// watchWindow evicts the members that have kept a batch unstable for too long.
// Nobody can deliver a batch before it has its place in the order, so that wait
// counts only against the member that the order awaits, such as the sequencer.
func (g *Group) watchWindow() {
	own := &g.peers[g.rank].log
	overdue := func(number int) bool { return g.hub.Ticks-own.at(number).tick > g.evictionTicks() }
	// Orders are left out: their acks may be queued behind the very batches
	// that they order, whose senders know better who is slow.
	oldest := own.released + 1
	for oldest <= own.delivered && own.at(oldest).isOrder {
		oldest++
	}
	switch awaited := g.layers.awaited(); {
	case g.doomed || g.blocked:
	case awaited >= 0 && own.delivered < own.received() && g.peers[awaited].acked <= own.delivered && overdue(own.delivered+1):
		g.evict(awaited)
	case oldest <= own.delivered && overdue(oldest):
		var behind []int
		for rank := range g.peers {
			if g.peers[rank].acked < oldest {
				behind = append(behind, rank)
			}
		}
		g.evict(behind...)
	}
}

// evictionTicks outlasts a suspicion, so that a member is not blamed for
// waiting on a dead one.
func (g *Group) evictionTicks() int {
	return max(g.hub.Timing.Ticks(g.stack.EvictAfter), 2*g.hub.TimeoutTicks)
}
