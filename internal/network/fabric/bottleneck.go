package fabric

import (
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/reports"
)

// A default queue holds a round trip's worth, but no less than either of these.
const (
	minQueueTime    = 10 * time.Millisecond
	minQueuePackets = 64
)

// A bottleneck sends one packet after another, behind a drop-tail queue. Only the
// first packet has a time of departure, so a new rate holds for all that wait.
// Its times are nanoseconds, with fractions so that rounding does not add up.
type bottleneck struct {
	// perByte is 0 if there is no limit.
	perByte    float64
	queueBytes float64

	// queue[first] is being sent, until sentAt. The rest hold waitingBytes.
	queue        []packet
	first        int
	sentAt       float64
	waitingBytes int

	// departures is shared by all bottlenecks. Of this one's entries there,
	// only that with the order departure is current.
	departures *schedule
	departure  uint64
}

func (b *bottleneck) idle() bool { return len(b.queue) == 0 }

// limits says whether a packet that came now would be held up.
func (b *bottleneck) limits() bool { return b.perByte > 0 || !b.idle() }

// unsent is how many bytes of the first packet are still to be sent.
func (b *bottleneck) unsent(now time.Duration) float64 {
	if b.idle() || b.perByte == 0 {
		return 0
	}
	return max(b.sentAt-float64(now), 0) / b.perByte
}

// configure drops nothing, even if the queue is now too long.
func (b *bottleneck) configure(m link.Model, mtu int, now time.Duration) {
	unsent := b.unsent(now)
	b.perByte, b.queueBytes = 0, float64(m.Queue)
	if m.Rate > 0 {
		b.perByte = 8 * float64(time.Second) / float64(m.Rate)
		if m.Queue == 0 {
			b.queueBytes = max(float64(max(2*m.Delay, minQueueTime))/b.perByte, float64(minQueuePackets*mtu))
		}
	}
	if !b.idle() {
		b.sendFirst(float64(now), unsent)
	}
}

func (b *bottleneck) sendFirst(start, bytes float64) {
	b.sentAt = start + bytes*b.perByte
	b.departure = b.departures.push(packet{due: time.Duration(b.sentAt), leaving: b})
}

// push says whether the queue had room.
func (b *bottleneck) push(p packet, now time.Duration) bool {
	size := len(p.frame.ip())
	if b.perByte > 0 && b.unsent(now)+float64(b.waitingBytes+size) > b.queueBytes {
		return false
	}
	if b.queue = append(b.queue, p); len(b.queue) == 1 {
		b.sendFirst(float64(now), float64(size))
	} else {
		b.waitingBytes += size
	}
	return true
}

// pop returns the packet that has been sent, and starts on the next.
func (b *bottleneck) pop() packet {
	sent := b.queue[b.first]
	if b.first++; 2*b.first >= len(b.queue) {
		b.queue, b.first = append(b.queue[:0], b.queue[b.first:]...), 0
	}
	if !b.idle() {
		size := len(b.queue[b.first].frame.ip())
		b.waitingBytes -= size
		b.sendFirst(b.sentAt, float64(size))
	}
	return sent
}

// advance moves packets out of the bottlenecks, each at its own time, up to now.
// It must precede anything that looks at a queue or changes a rate.
func (f *Fabric) advance(now time.Duration) {
	for departures := f.paths.departures; departures.Next() <= now; {
		event := departures.Pop()
		if b := event.leaving; event.order == b.departure {
			f.forward(b.pop(), b, event.due)
		}
	}
}

// forward takes a wire packet to the next stage of its path: the node's uplink,
// the link's own limit, and then the delay. At the start, left is nil.
func (f *Fabric) forward(p packet, left *bottleneck, now time.Duration) {
	var next *bottleneck
	switch path := p.path; {
	case left == nil && path.uplink.limits():
		next = path.uplink
	case left != &path.limit && path.limit.limits():
		next = &path.limit
	default:
		f.launch(p, now)
		return
	}
	if !next.push(p, now) {
		f.drop(p, &f.stats.Packets.QueueDrops, reports.DropQueue, now)
	}
}
