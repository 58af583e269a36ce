// Package rig is a network for tests, turned by hand. Unlike the simulator it
// can hold back a chosen message, and so stage one exact interleaving.
package rig

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/sealed"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Hop is the time that a message takes, and the grain of the clock.
const Hop = time.Millisecond

// Timing suits the network's speed.
var Timing = wire.Timing{Heartbeat: 10 * Hop, Timeout: 50 * Hop}

// A Protocol is what runs on a node.
type Protocol interface {
	node.Protocol
	node.TimerHandler
	node.LinkHandler
}

// A Packet is a message on its way, or word of a broken link.
type Packet struct {
	From, To node.ID
	node.Message
	broken bool
}

// A Net starts with no nodes. Its links are never congested.
type Net struct {
	// Hold keeps a packet back for as long as it says so, and all that follow
	// it on its link.
	Hold func(Packet) bool
	// Delivered is told of each packet, before its receiver is.
	Delivered func(Packet)

	now     time.Duration
	hosts   []*host
	flying  []Packet
	started int
}

// Now is the time since the start.
func (n *Net) Now() time.Duration { return n.now }

// Start runs a new incarnation of a node that is not running.
func (n *Net) Start(id node.ID, p Protocol) {
	h := &host{net: n, id: id, protocol: p, incarnation: n.started, timers: map[node.TimerID]time.Duration{}}
	h.random = rand.New(rand.NewPCG(uint64(id), uint64(n.started)))
	n.hosts, n.started = append(n.hosts, h), n.started+1
	p.Start(h)
}

func (n *Net) host(id node.ID) *host {
	if i := slices.IndexFunc(n.hosts, func(h *host) bool { return h.id == id }); i >= 0 {
		return n.hosts[i]
	}
	return nil
}

// Kill ends a node, and loses what is on its way to and from it.
func (n *Net) Kill(id node.ID) {
	n.hosts = slices.DeleteFunc(n.hosts, func(h *host) bool { return h.id == id })
	for _, h := range n.hosts {
		n.Break(id, h.id)
	}
}

// Break ends a connection, loses what is on it, and tells both ends.
func (n *Net) Break(a, b node.ID) {
	n.flying = slices.DeleteFunc(n.flying, func(p Packet) bool { return p.From == a && p.To == b || p.From == b && p.To == a })
	n.flying = append(n.flying, Packet{From: a, To: b, broken: true}, Packet{From: b, To: a, broken: true})
}

// Pause stops a node, or lets it go on.
func (n *Net) Pause(id node.ID, paused bool) { n.host(id).paused = paused }

// Inject sends a packet that no protocol has.
func (n *Net) Inject(p Packet) { n.flying = append(n.flying, p) }

// Queued is the number of bytes on their way to a node.
func (n *Net) Queued(to node.ID) (bytes int) {
	for _, p := range n.flying {
		if p.To == to {
			bytes += len(p.Data)
		}
	}
	return bytes
}

// Run lets time pass.
func (n *Net) Run(d time.Duration) { n.Until(d, func() bool { return false }) }

// Until lets time pass until a condition holds, and says if it did within a limit.
func (n *Net) Until(limit time.Duration, done func() bool) bool {
	for end := n.now + limit; !done(); n.step() {
		if n.now >= end {
			return false
		}
	}
	return true
}

func (n *Net) step() {
	n.now += Hop
	var held []Packet
	var stopped map[[2]node.ID]bool
	arriving := n.flying
	n.flying = nil
	for _, p := range arriving {
		link, to := [2]node.ID{p.From, p.To}, n.host(p.To)
		switch {
		case stopped[link] || to != nil && to.paused || !p.broken && n.Hold != nil && n.Hold(p):
			if stopped == nil {
				stopped = map[[2]node.ID]bool{}
			}
			held, stopped[link] = append(held, p), true
		case to != nil:
			to.take(p)
		case !p.broken:
			n.Inject(Packet{From: p.To, To: p.From, broken: true})
		}
	}
	n.flying = append(held, n.flying...)
	for _, h := range n.hosts {
		for more := !h.paused; more; {
			more = h.fireTimer()
		}
	}
}

// A host is one incarnation of a node, and its [node.Env].
type host struct {
	sealed.Seal
	net         *Net
	id          node.ID
	incarnation int
	protocol    Protocol
	random      *rand.Rand
	timers      map[node.TimerID]time.Duration
	paused      bool
}

func (h *host) take(p Packet) {
	if p.broken {
		h.protocol.PeerDown(h, p.From)
		if h.net.host(p.From) != nil {
			h.protocol.PeerUp(h, p.From)
		}
		return
	}
	if h.net.Delivered != nil {
		h.net.Delivered(p)
	}
	h.protocol.PeerUp(h, p.From)
	h.protocol.Receive(h, p.From, p.Message)
	clear(p.Data) // a protocol must not keep it
}

// fireTimer fires the lowest of the timers that are due, if any is.
func (h *host) fireTimer() bool {
	first, found := node.TimerID(0), false
	for id, due := range h.timers {
		if due <= h.net.now && (!found || id < first) {
			first, found = id, true
		}
	}
	if found {
		delete(h.timers, first)
		h.protocol.Timer(h, first)
	}
	return found
}

func (h *host) Self() node.ID      { return h.id }
func (h *host) Incarnation() int   { return h.incarnation }
func (h *host) Now() time.Duration { return h.net.now }
func (h *host) Rand() *rand.Rand   { return h.random }

// Send panics where a real process would.
func (h *host) Send(to node.ID, m node.Message) {
	if to < 1 || to == h.id || len(m.Data) > node.MaxMessageSize {
		panic(fmt.Sprintf("node %d sent %d bytes to node %d", h.id, len(m.Data), to))
	}
	m.Data = slices.Clone(m.Data)
	h.net.Inject(Packet{From: h.id, To: to, Message: m})
}

func (h *host) SetTimer(id node.TimerID, after time.Duration) { h.timers[id] = h.net.now + after }
func (h *host) StopTimer(id node.TimerID)                     { delete(h.timers, id) }

func (*host) Congested(node.ID) bool { return false }
func (*host) Connect(node.ID)        {}
func (*host) Disconnect(node.ID)     {}
func (*host) Observe(string, []byte) {}
func (*host) Save([]byte)            {}
func (*host) Saved() []byte          { return nil }
