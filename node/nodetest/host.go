package nodetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
)

// A host is one incarnation of a node, and its [node.Env].
type host struct {
	eventloop.Core
	network        *Network
	handlers       eventloop.Handlers
	timers         eventloop.Timers
	connected      map[node.ID]bool
	disk           eventloop.Disk
	paused, killed bool
}

func newHost(n *Network, id node.ID, protocol node.Protocol, earlier *host) *host {
	h := &host{network: n, handlers: eventloop.HandlersOf(protocol), connected: map[node.ID]bool{}}
	config := eventloop.Config{Self: id, Now: n.Now}
	if earlier != nil {
		config.Incarnation, h.disk = earlier.Incarnation()+1, earlier.disk
	}
	h.Core = eventloop.NewCore(config)
	return h
}

func (h *host) take(p Packet) {
	h.Spontaneous()
	if p.broken {
		h.connected[p.From] = false
		h.handlers.PeerDown(h, p.From)
		if h.network.host(p.From) != nil {
			h.linkUp(p.From)
		}
		return
	}
	if h.network.Delivered != nil {
		h.network.Delivered(p)
	}
	h.linkUp(p.From)
	h.Receiving(eventloop.Stamp{Hops: p.hops})
	h.handlers.Receive(h, p.From, p.Message)
}

func (h *host) linkUp(peer node.ID) {
	if !h.connected[peer] {
		h.connected[peer] = true
		h.handlers.PeerUp(h, peer)
	}
}

func (h *host) fireTimers() {
	for fired := 0; fired < timersInAStep && !h.paused && !h.killed && h.timers.Next() <= h.Now(); fired++ {
		h.Spontaneous()
		h.handlers.Timer(h, h.timers.Pop())
	}
}

func (h *host) Now() time.Duration { return h.network.now }

func (h *host) Send(to node.ID, m node.Message) {
	h.network.Inject(Packet{From: h.Self(), To: to, Message: m, hops: h.Sending(to, m).Hops})
}

func (h *host) Congested(peer node.ID) bool {
	h.CheckPeer(peer)
	return false
}

// Connect and Disconnect only check the peer: the test decides when links break.
func (h *host) Connect(peer node.ID)    { h.CheckPeer(peer) }
func (h *host) Disconnect(peer node.ID) { h.CheckPeer(peer) }

func (h *host) SetTimer(id node.TimerID, after time.Duration) {
	h.timers.Set(id, h.Now()+max(after, 0))
}

func (h *host) StopTimer(id node.TimerID) { h.timers.Stop(id) }

func (h *host) Observe(topic string, data []byte) {
	// There is no trial to end, and the test must not pass.
	if topic == eventloop.TopicRefused {
		panic(fmt.Sprintf("node %d %s", h.Self(), data))
	}
	if o := h.Observing(topic, data).Observation; h.network.Observed != nil {
		o.Data = slices.Clone(data)
		h.network.Observed(o)
	}
}

func (h *host) Save(state []byte)    { h.disk.Save(h, state) }
func (h *host) Saved() []byte        { return h.disk.Saved() }
func (h *host) Append(record []byte) { h.disk.Append(h, record) }
func (h *host) Appended() [][]byte   { return h.disk.Appended() }
