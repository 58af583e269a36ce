package group

import (
	"encoding/binary"
	"slices"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	// maxBatchBytes holds a nearly full batch and then the largest multicast.
	maxBatchBytes  = node.MaxMessageSize - maxHeaderBytes
	maxHeaderBytes = 80
	// minShare keeps a sender going when very many share the window.
	minShare = 64 << 10
)

// An outbox is a member's sending state in one view.
type outbox struct {
	batch []byte
	// share is this member's part of the window.
	share int
	// unasked counts the bytes sent since the last request for acks.
	unasked int
	// lastData is the number of the last batch that held multicasts.
	lastData int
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
	if len(g.out.batch) >= min(g.stack.Batch, g.out.share/4) {
		g.sendBatch()
	}
	g.wake()
	return true
}

// Stable says that every member has delivered this one's multicasts.
func (g *Group) Stable() bool {
	return len(g.out.batch) == 0 && g.peers[g.rank].log.released >= g.out.lastData
}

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
		g.emit(wire.Data, g.out.batch)
		g.out.batch = g.out.batch[:0]
		g.out.lastData = g.peers[g.rank].log.received()
	}
}

// emit logs a batch of this member's and sends it to the others.
func (g *Group) emit(kind node.Kind, body []byte) {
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
	m := &g.hub.out
	*m = message{
		kind: kind, group: g.id, view: g.view.ID, origin: g.rank, number: log.received() + 1,
		stable: log.released, isOrder: kind == wire.Order, wantsAck: wantsAck, body: body,
	}
	raw := g.hub.Encode(g.hub.buffers.get(maxHeaderBytes+len(body)), m)
	log.append(batch{raw: raw, body: raw[len(raw)-len(body):], isOrder: m.isOrder, tick: g.hub.Ticks})
	// The sequencer is first, and so is served first.
	for rank := range g.peers {
		if rank != g.rank && !g.peers[rank].suspected {
			g.sendRaw(rank, kind, raw)
		}
	}
	g.checkLinks()
}

func (g *Group) sendRaw(to int, kind node.Kind, raw []byte) {
	g.hub.Env.Send(g.peers[to].Node, node.Message{Kind: kind, Stream: g.id.Number(), Data: raw})
}

func (g *Group) checkLinks() {
	g.out.congested = slices.ContainsFunc(g.view.Members, func(m wire.Member) bool {
		return m != g.hub.self && g.hub.Env.Congested(m.Node)
	})
}

func (g *Group) onBatch(from int, m *message) {
	if m.origin >= len(g.peers) || m.origin == g.rank {
		return
	}
	log := &g.peers[m.origin].log
	if m.number <= log.received() {
		return // a repair crossed the original
	}
	// No sender that heeds the window comes near this bound.
	flooded := log.bytes > 4*g.stack.Window+wire.MaxMembers*minShare
	if m.number > log.received()+1 || flooded {
		g.detect(from)
		return
	}
	log.release(min(m.stable, log.delivered), &g.hub.buffers)
	raw := append(g.hub.buffers.get(len(m.raw)), m.raw...)
	log.append(batch{raw: raw, body: raw[len(raw)-len(m.body):], isOrder: m.isOrder, wantsAck: m.wantsAck})
	if g.blocked {
		g.checkReady()
		return
	}
	g.order.arrived(g, m.origin)
	g.deliver(m.origin)
}

// deliver hands over what a new batch from origin has made deliverable.
func (g *Group) deliver(origin int) {
	own := &g.peers[g.rank].log
	before := own.delivered
	g.order.deliver(g, origin)
	if own.delivered > before {
		g.releaseStable()
	}
}

// deliverNext hands over the multicasts of origin's next batch. Only delivered
// batches are acknowledged, so the window also bounds what waits for its order.
func (g *Group) deliverNext(origin int) {
	p := &g.peers[origin]
	p.log.delivered++
	b := p.log.at(p.log.delivered)
	if b.wantsAck && !g.blocked {
		g.sendHeartbeat(origin, wire.Ack)
	}
	for rest := b.body; len(rest) > 0 && !b.isOrder; {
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
	p.told = p.log.delivered
	g.send(p.Node, message{kind: kind, number: own.received(), stable: own.released, delivered: p.told})
}

func (g *Group) onHeartbeat(from int, m *message) {
	p := &g.peers[from]
	if m.number > p.log.received() {
		g.detect(from) // the link lost a tail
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
func (g *Group) watchWindow() {
	own := &g.peers[g.rank].log
	if g.doomed || g.blocked || own.released == own.delivered {
		return
	}
	if g.hub.Ticks-own.at(own.released+1).tick <= g.evictionTicks() {
		return
	}
	for rank := range g.peers {
		if g.peers[rank].acked <= own.released {
			g.detect(rank)
		}
	}
}

// evictionTicks outlasts a suspicion, so that a member is not blamed for
// waiting on a dead one.
func (g *Group) evictionTicks() int {
	return max(g.hub.Timing.Ticks(g.stack.EvictAfter), 2*g.hub.Patience)
}
