// Package nodetest runs protocols in a unit test, without processes, sockets or
// real time. Unlike the simulator, a [Network] can hold back a chosen message,
// and so stage one exact interleaving.
package nodetest

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// timersInAStep lets time pass for a protocol that always has a timer due.
const timersInAStep = 1000

// A Packet is a message on its way.
type Packet struct {
	From, To node.ID
	node.Message
	hops int
	// broken marks the news that a connection has ended.
	broken bool
}

// A Network is ready to use, and has no nodes at first. Time passes in steps. Each
// step delivers the packets sent before it, and then fires the timers that are
// due. Links keep their order and are never congested. A node gets PeerUp before
// the first message from a peer. Only the test breaks links: Connect and Disconnect
// do nothing.
type Network struct {
	// Step is the time that a message takes, and the grain of the clock. The
	// default is a millisecond.
	Step time.Duration
	// Hold, if set, keeps a packet back for as long as it returns true. Later
	// packets on the same link wait too.
	Hold func(Packet) bool
	// Delivered, if set, sees each packet just before its receiver does. The
	// packet's data is valid only during the call.
	Delivered func(Packet)
	// Observed, if set, gets what nodes pass to [node.Env.Observe].
	Observed func(node.Observation)

	now     time.Duration
	running []*host
	// latest holds each node's last incarnation, running or not.
	latest map[node.ID]*host
	// flying and arriving swap their memory in each step, and spare recycles that of data.
	flying, arriving []Packet
	spare            [][]byte
}

// Now is the time since the start.
func (n *Network) Now() time.Duration { return n.now }

// Start runs a protocol as a node. If the node ran before, Start kills it, and
// the new incarnation gets what the old one saved.
func (n *Network) Start(id node.ID, protocol node.Protocol) {
	if n.latest == nil {
		n.latest = map[node.ID]*host{}
	}
	if n.host(id) != nil {
		n.Kill(id)
	}
	h := newHost(n, id, protocol, n.latest[id])
	n.running, n.latest[id] = append(n.running, h), h
	protocol.Start(h)
}

func (n *Network) host(id node.ID) *host {
	if h := n.latest[id]; h != nil && !h.killed {
		return h
	}
	return nil
}

func (n *Network) mustHost(id node.ID) *host {
	h := n.host(id)
	if h == nil {
		panic(fmt.Sprintf("nodetest: node %d is not running", id))
	}
	return h
}

// Kill ends a node if it is running, and breaks all its connections.
func (n *Network) Kill(id node.ID) {
	if h := n.host(id); h != nil {
		h.killed = true
	}
	n.running = slices.DeleteFunc(slices.Clone(n.running), func(h *host) bool { return h.killed })
	for _, h := range n.running {
		n.Break(id, h.Self())
	}
}

// Break ends the connection between two nodes, and loses the packets on it. Both
// nodes get PeerDown in the next step, and then PeerUp if the other is running.
func (n *Network) Break(a, b node.ID) {
	n.lose(a, b)
	n.flying = append(n.flying, Packet{From: a, To: b, broken: true}, Packet{From: b, To: a, broken: true})
}

func (n *Network) lose(a, b node.ID) {
	n.flying = slices.DeleteFunc(n.flying, func(p Packet) bool { return p.From == a && p.To == b || p.From == b && p.To == a })
}

// Pause stops a running node, or lets it go on. Its packets and timers wait.
func (n *Network) Pause(id node.ID, paused bool) { n.mustHost(id).paused = paused }

// Input calls the [node.InputHandler] of a running node at once.
func (n *Network) Input(to node.ID, data []byte) {
	h := n.mustHost(to)
	h.Spontaneous()
	h.handlers.Input(h, data)
}

// Inject sends a copy of a packet, as if its sender had. The sender need not exist.
func (n *Network) Inject(p Packet) {
	var buffer []byte
	if last := len(n.spare) - 1; last >= 0 {
		buffer, n.spare = n.spare[last], n.spare[:last]
	}
	p.Data = append(buffer[:0], p.Data...)
	n.flying = append(n.flying, p)
}

// InFlight yields the packets that are on their way or held, between steps.
func (n *Network) InFlight() iter.Seq[Packet] {
	return func(yield func(Packet) bool) {
		for _, p := range n.flying {
			if !p.broken && !yield(p) {
				return
			}
		}
	}
}

// Run lets time pass.
func (n *Network) Run(d time.Duration) { n.Until(d, func() bool { return false }) }

// Until lets time pass until done returns true, and says whether it did so within the limit.
func (n *Network) Until(limit time.Duration, done func() bool) bool {
	for end := n.now + limit; !done(); n.step() {
		if n.now >= end {
			return false
		}
	}
	return true
}

func (n *Network) step() {
	n.now += cmp.Or(n.Step, time.Millisecond)
	var held []Packet
	var stopped map[node.Link]bool
	n.flying, n.arriving = n.arriving[:0], n.flying
	for _, p := range n.arriving {
		link, to := node.Link{A: p.From, B: p.To}, n.host(p.To)
		switch {
		case stopped[link] || to != nil && to.paused || !p.broken && n.Hold != nil && n.Hold(p):
			if stopped == nil {
				stopped = map[node.Link]bool{}
			}
			held, stopped[link] = append(held, p), true
			continue
		case to != nil:
			to.take(p)
		case !p.broken:
			n.flying = append(n.flying, Packet{From: p.To, To: p.From, broken: true})
		}
		if p.Data != nil {
			clear(p.Data) // a protocol must not keep it
			n.spare = append(n.spare, p.Data)
		}
	}
	n.flying = slices.Insert(n.flying, 0, held...)
	for _, h := range n.running {
		h.fireTimers()
	}
}
