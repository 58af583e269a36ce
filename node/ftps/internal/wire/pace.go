package wire

import (
	"math"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// A transport fills a slow link's queue until packets are lost, and then delivers
// nothing for several long round trips, which looks like a dead sender. So a port
// hands it no more than the link has lately carried in a round trip and a short
// wait. It learns how much that is from marks, which the peer echoes.

const (
	// messageOverhead stands for the headers below a message.
	messageOverhead = 64
	// These keep pieces and marks from being mostly overhead.
	leastPortion, leastAllowance = 1 << 10, 2 << 10
	// stalledAllowances may wait for a peer that echoes nothing, before senders wait too.
	// That outlasts a suspicion, so a dead member holds up nobody.
	stalledAllowances, maxStalledBytes = 8, 512 << 10
	// longestQueueing is short of the 200 ms after which TCP resends what is only late.
	longestQueueing = 150 * time.Millisecond
)

// A route is one group's way to one peer.
type route struct {
	to    node.ID
	group Group
}

// A pacedRoute holds messages back, and keeps their order. Positions count bytes.
type pacedRoute struct {
	route
	queue  []node.Message
	queued int

	sent, marked, echoed int
	// recent are the echoes within the horizon, and before is the position at its start.
	recent []echo
	before int
	// least is this route's part of what any link is trusted to carry.
	least     int
	roundTrip time.Duration // the shortest
}

type echo struct {
	position int
	at       time.Duration
}

// A mark is the body of [Mark] and [Echo].
type mark struct {
	group    Group
	position int
	sentAt   time.Duration
}

func (m *mark) Code(c *Codec) {
	Int(c, &m.group)
	Int(c, &m.position)
	c.Time(&m.sentAt)
}

// allowance is how many bytes may be on their way.
func (r *pacedRoute) allowance() int { return max(r.least, r.echoed-r.before) }

func (r *pacedRoute) hasRoom() bool { return r.sent-r.echoed < r.allowance() }

func (r *pacedRoute) congested() bool {
	if len(r.recent) == 0 {
		return r.queued > min(stalledAllowances*max(r.allowance(), r.sent-r.echoed), maxStalledBytes)
	}
	return r.queued > r.allowance()
}

// forget drops the echoes that have passed the horizon.
func (r *pacedRoute) forget(now, queueing time.Duration) {
	for len(r.recent) > 0 && now-r.recent[0].at > r.roundTrip+queueing {
		r.before, r.recent = r.recent[0].position, r.recent[1:]
	}
}

// queueing is how long a message may wait in the network.
func (p *Port) queueing() time.Duration { return min(p.Timing.Timeout/4, longestQueueing) }

// Pace has a route paced from now on, as one of so many that share [Timing.MinRate].
// It returns the size of message that the route can take without a long silence.
func (p *Port) Pace(to node.ID, group Group, routes int) (portion int) {
	if p.Timing.MinRate == 0 {
		return math.MaxInt
	}
	r := p.pacedOf[route{to, group}]
	if r == nil {
		r = &pacedRoute{route: route{to, group}}
		p.pacedOf[r.route], p.paced = r, append(p.paced, r)
	}
	bytesPerSecond := float64(p.Timing.MinRate) / 8 / float64(max(routes, 1))
	r.least = max(leastAllowance, int(bytesPerSecond*(r.roundTrip+p.queueing()).Seconds()))
	return max(leastPortion, r.allowance()/6)
}

// Congested says that a sender should wait. It may go on after a tick, after
// [Port.Echoes], or when the link is writable.
func (p *Port) Congested(to node.ID, group Group) bool {
	r := p.pacedOf[route{to, group}]
	return p.Env.Congested(to) || r != nil && r.congested()
}

// Transmit sends an encoded message after all earlier ones of its route.
func (p *Port) Transmit(to node.ID, kind node.Kind, group Group, data []byte) {
	m := node.Message{Kind: kind, Stream: group.Number(), Data: data}
	switch r := p.pacedOf[route{to, group}]; {
	case r == nil:
		p.Env.Send(to, m)
	case len(r.queue) == 0 && r.hasRoom():
		p.pass(r, m)
	default:
		m.Data = slices.Clone(data)
		r.queue, r.queued = append(r.queue, m), r.queued+len(data)+messageOverhead
	}
}

func (p *Port) pass(r *pacedRoute, m node.Message) {
	p.Env.Send(r.to, m)
	r.sent += len(m.Data) + messageOverhead
	if r.sent-r.marked >= max(leastPortion, r.allowance()/4) {
		p.sendMark(r)
	}
}

func (p *Port) sendMark(r *pacedRoute) {
	r.marked = r.sent
	p.marking = p.Encode(p.marking[:0], &mark{group: r.group, position: r.sent, sentAt: p.Env.Now()})
	p.Env.Send(r.to, node.Message{Kind: Mark, Stream: r.group.Number(), Data: p.marking})
}

// Echoes handles a [Mark] or an [Echo], and returns false for any other message.
func (p *Port) Echoes(from node.ID, raw node.Message) bool {
	if raw.Kind != Mark && raw.Kind != Echo {
		return false
	}
	var m mark
	switch {
	case from == p.Env.Self() || !p.Decode(raw.Data, &m):
	case raw.Kind == Mark:
		p.Env.Send(from, node.Message{Kind: Echo, Stream: m.group.Number(), Data: raw.Data})
	default:
		p.onEcho(p.pacedOf[route{from, m.group}], m)
	}
	return true
}

func (p *Port) onEcho(r *pacedRoute, m mark) {
	if r == nil || m.position <= r.echoed || m.position > r.sent {
		return
	}
	now := p.Env.Now()
	if r.echoed == 0 || now-m.sentAt < r.roundTrip {
		r.roundTrip = now - m.sentAt
	}
	r.echoed, r.recent = m.position, append(r.recent, echo{m.position, now})
	p.drain(r)
}

func (p *Port) drain(r *pacedRoute) {
	r.forget(p.Env.Now(), p.queueing())
	for len(r.queue) > 0 && r.hasRoom() {
		m := r.queue[0]
		r.queue[0] = node.Message{}
		r.queue, r.queued = r.queue[1:], r.queued-len(m.Data)-messageOverhead
		p.pass(r, m)
	}
	// An allowance that has shrunk may be used up by what no mark has followed.
	if !r.hasRoom() && r.marked < r.sent {
		p.sendMark(r)
	}
}

// dropPaced loses what waits for a peer, as the tail of its connection.
func (p *Port) dropPaced(peer node.ID) {
	p.paced = slices.DeleteFunc(p.paced, func(r *pacedRoute) bool {
		if r.to == peer {
			delete(p.pacedOf, r.route)
		}
		return r.to == peer
	})
}
