package fabric

import (
	"cmp"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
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
	// perByte is 0 if there is no limit. Under a trace, it is the mean.
	perByte    float64
	queueBytes float64

	// trace is zero for a constant rate. tracePosition counts the bytes of its capacity
	// that are used or have gone by, up to the end of the first packet.
	trace         runningTrace
	tracePosition int64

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

// A runningTrace is a trace with the time at which it began.
type runningTrace struct {
	*link.Trace
	began time.Duration
}

func (b *bottleneck) idle() bool { return len(b.queue) == 0 }

// limits says whether a packet that came now would be held up.
func (b *bottleneck) limits() bool { return b.perByte > 0 || !b.idle() }

// unsent is how many bytes of the first packet are still to be sent.
func (b *bottleneck) unsent(now time.Duration) float64 {
	if b.idle() || b.perByte == 0 {
		return 0
	}
	if b.trace.Trace != nil {
		return float64(max(b.tracePosition-b.trace.BytesBefore(now-b.trace.began+1), 0))
	}
	return max(b.sentAt-float64(now), 0) / b.perByte
}

// configure drops nothing, even if the queue is now too long. With a trace, m has its mean rate.
func (b *bottleneck) configure(m link.Model, trace runningTrace, mtu int, now time.Duration) {
	unsent := b.unsent(now)
	if b.tracePosition -= int64(unsent); trace != b.trace {
		b.trace, b.tracePosition = trace, 0
	}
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
	if t := b.trace; t.Trace != nil {
		// Capacity that went by while the queue was empty is lost.
		b.tracePosition = max(b.tracePosition, t.BytesBefore(time.Duration(start)-t.began)) + int64(bytes)
		b.sentAt = max(start, float64(t.began+t.TimeFor(b.tracePosition)))
	}
	b.departure = b.departures.push(packet{due: time.Duration(b.sentAt), leaving: b})
}

// push says whether the queue had room.
func (b *bottleneck) push(p packet, now time.Duration) bool {
	size := len(p.frame.ip())
	excess := b.unsent(now) + float64(b.waitingBytes+size) - b.queueBytes
	if b.perByte > 0 && excess > 0 && excess > p.path.lateBytes(size) {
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
		if b := event.leaving; b == nil {
			f.enqueue(event, event.path.downlink, event.due)
		} else if event.order == b.departure {
			f.forward(b.pop(), b, event.due)
		}
	}
}

// forward takes a wire packet to the next stage of its path: the node's uplink,
// the link's own limit, the delay, and the receiver's downlink. At the start, left
// is nil.
func (f *Fabric) forward(p packet, left *bottleneck, now time.Duration) {
	var next *bottleneck
	switch path := p.path; {
	case left == path.downlink:
		if p.due = now; p.number != 0 {
			f.recorder.leaveDownlink(p)
		}
		f.schedule.push(p)
		return
	case left == nil && path.uplink.limits():
		next = path.uplink
	case left != &path.limit && path.limit.limits():
		next = &path.limit
	default:
		f.launch(p, now)
		return
	}
	f.enqueue(p, next, now)
}

func (f *Fabric) enqueue(p packet, b *bottleneck, now time.Duration) {
	if b.push(p, now) {
		return
	}
	f.drop(p, &f.stats.Packets.QueueDrops, reports.DropQueue, now)
	drain := time.Duration(b.queueBytes * b.perByte)
	f.stats.BriefestOverflow = min(cmp.Or(f.stats.BriefestOverflow, drain), drain)
}

// fly holds a packet until its delay is over. If a downlink is next, the packet waits
// among the departures, so that each queue sees its events in order of time.
func (f *Fabric) fly(p packet) {
	if p.path.downlink.limits() {
		f.paths.departures.push(p)
	} else {
		f.schedule.push(p)
	}
}
