package group

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A Hub is the bottom layer of all the groups of one process. It owns
// [wire.TickTimer] and the timers from 1<<32 up.
type Hub struct {
	*wire.Port
	// ManualAcks makes a delivery count toward stability only once the
	// application calls [Receipt.Acknowledge], so that it can slow the senders.
	ManualAcks bool

	self   wire.Member
	gossip node.ID
	groups []*Group
	// counter is the highest view counter seen. It outlives a leave, so that a
	// member that comes back never makes the same id twice.
	counter int
	// heard holds the members heard from in this tick, in any group: one
	// group's heartbeats may be queued behind another's data.
	heard   map[node.ID]bool
	buffers pool
	// in and out keep the message at hand off the heap.
	in, out message
	piece   []byte
}

const firstWorkTimer, firstLayerTimer node.TimerID = 1 << 32, 2 << 32

func workTimer(id wire.Group) node.TimerID { return firstWorkTimer + node.TimerID(id) }

func layerTimer(id wire.Group) node.TimerID { return firstLayerTimer + node.TimerID(id) }

// NewHub starts a process's group layers.
func NewHub(env node.Env, timing wire.Timing, gossip node.ID) *Hub {
	return &Hub{
		Port:   wire.Open(env, timing),
		self:   wire.Member{Node: env.Self(), Incarnation: env.Incarnation()},
		gossip: gossip,
		heard:  map[node.ID]bool{},
	}
}

// Self is this process.
func (h *Hub) Self() wire.Member { return h.self }

// Join enters a group that the process is not in. It calls app only later:
// first with a view of one, and with [wire.Joined] once that has merged. The
// caller must have checked that the program has the stack's layers.
func (h *Hub) Join(id wire.Group, s stack.Stack, app Application) *Group {
	named, err := s.Layers()
	if err != nil {
		panic(err)
	}
	g := &Group{hub: h, id: id, stack: s, named: named, app: app, blocked: true, heal: healer{joining: &join{}}}
	h.groups = append(h.groups, g)
	g.wake()
	return g
}

// find returns a group that has a view, or nil.
func (h *Hub) find(id wire.Group) *Group {
	for _, g := range h.groups {
		if g.id == id && g.peers != nil {
			return g
		}
	}
	return nil
}

// each visits the groups that have a view. Visiting may join others.
func (h *Hub) each(visit func(*Group)) {
	for _, g := range h.groups {
		if g.peers != nil {
			visit(g)
		}
	}
}

// ResumeAfter has a process whose state outlives it make only views with higher
// counters than one that it installed before.
func (h *Hub) ResumeAfter(counter int) { h.counter = max(h.counter, counter) }

func (h *Hub) nextViewID(above int) wire.ViewID {
	h.counter = max(h.counter, above) + 1
	return wire.ViewID{Counter: h.counter, Creator: h.self}
}

func (h *Hub) send(to node.ID, m message) {
	h.out = m
	if m.repeats() {
		h.Repeat(to, m.kind, m.group, &h.out)
	} else {
		h.Send(to, m.kind, m.group, &h.out)
	}
}

// Receive takes any message, and drops those that are not for a group.
func (h *Hub) Receive(from node.ID, raw node.Message) {
	if raw.Kind == wire.Hints {
		var hints gossip.Hints
		if from == h.gossip && h.Decode(raw.Data, &hints) && h.find(hints.Group) != nil {
			h.find(hints.Group).onHints(hints)
		}
		return
	}
	if h.Echoes(from, raw) {
		h.heard[from] = true
		h.Writable()
		return
	}
	m := &h.in
	*m = message{kind: raw.Kind}
	if from == h.self.Node || !h.Decode(raw.Data, m) {
		return
	}
	if !m.seeks() {
		h.heard[from] = true
	}
	if g := h.find(m.group); g != nil {
		g.receive(from, m)
	} else if m.kind != wire.Absent {
		h.Repeat(from, wire.Absent, m.group, &message{kind: wire.Absent, group: m.group, about: m.view, reason: left})
	}
}

// Timer takes any timer, and ignores those that are not the hub's.
func (h *Hub) Timer(id node.TimerID) {
	if id == wire.TickTimer {
		for _, peer := range h.Tick() {
			h.lose(peer)
		}
		h.Writable()
		h.each((*Group).tick)
		clear(h.heard)
	} else if i := slices.IndexFunc(h.groups, func(g *Group) bool { return workTimer(g.id) == id || layerTimer(g.id) == id }); i >= 0 {
		h.groups[i].work()
	}
}

// Flush sends what was multicast now, and not in the next turn. An
// [Application]'s methods must not call it.
func (h *Hub) Flush() {
	for i := 0; i < len(h.groups); i++ {
		if g := h.groups[i]; len(g.out.batch) > 0 {
			h.Env.StopTimer(workTimer(g.id))
			g.work()
		}
	}
}

// PeerDown tells every group that messages to and from a peer may be lost.
func (h *Hub) PeerDown(peer node.ID) {
	h.Port.PeerDown(peer)
	h.lose(peer)
}

func (h *Hub) lose(peer node.ID) {
	h.each(func(g *Group) {
		if rank := g.view.Rank(peer); rank >= 0 {
			g.accuse(rank)
		}
		g.loseOutsider(peer)
	})
}

// Writable lets the groups that waited for a link go on.
func (h *Hub) Writable() {
	h.each(func(g *Group) {
		if g.out.congested {
			g.checkLinks()
			g.reopen()
		}
	})
}
