package fabric

import (
	"iter"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
)

// A default queue holds a round trip's worth, but no less than either of these.
const (
	minQueueTime    = 10 * time.Millisecond
	minQueuePackets = 64
)

// queues is what all the hops of a network share.
type queues struct {
	// events says when each busy hop will have sent its packet, when its cross traffic
	// comes next, and when each packet in flight reaches its next hop.
	events events
	mtu    int
	// spare holds the packet that a discipline is looking at.
	spare packet
	// discard takes a packet that a queue has dropped.
	discard func(h *hop, p packet, cause string, now time.Duration)
	// marks counts the packets that were marked in place of a drop.
	marks int64
	// hadCrossTraffic says that some hop has had any.
	hadCrossTraffic bool
	// salt varies which flows share a queue.
	salt uint64
	// meters are those of this generation, which began at resetAt.
	meters  []*meter
	resetAt time.Duration
	// missedQueue says that a packet met a rate limit that has no meter.
	missedQueue bool
}

// A discipline decides which of a hop's waiting packets is sent next, and which are dropped.
// It keeps the hop's waitingBytes. A waiting packet's due is when it came.
type discipline interface {
	push(h *hop, p *packet)
	// pop fills in the next packet to send, if there is one.
	pop(h *hop, into *packet, now time.Duration) bool
	all() iter.Seq[packet]
}

func newDiscipline(aqm link.AQM) discipline {
	switch aqm {
	case link.CoDel:
		return new(coDel)
	case link.FQCoDel:
		return &fqCoDel{flows: map[uint32]*flow{}}
	default:
		return new(fifo)
	}
}

// A bottleneck sends one packet after another. Only the packet that is being sent has
// a time of departure, so a new rate holds for all that wait.
// Its times are nanoseconds, with fractions so that rounding does not add up.
type bottleneck struct {
	*queues
	// perByte is 0 if there is no limit. Under a trace, it is the mean.
	perByte    float64
	queueBytes float64
	// capacity is the bytes that could have passed in this generation, until capacityTo.
	capacity   float64
	capacityTo time.Duration

	// trace is zero for a constant rate. tracePosition counts the bytes of its capacity
	// that are used or have gone by, up to the end of the packet that is being sent.
	trace         runningTrace
	tracePosition int64

	// While it is busy, sending leaves at sentAt. Of the hop's entries among
	// the events, only that with the order departure is current.
	busy      bool
	sending   *packet
	sentAt    float64
	departure uint64

	// waiting is nil until a packet has had to wait.
	waiting      discipline
	aqm          link.AQM
	waitingBytes int
}

// A runningTrace is a trace with the time at which it began.
type runningTrace struct {
	*link.Trace
	began time.Duration
}

// limits says whether a packet that came now would be held up.
func (h *hop) limits() bool { return h.perByte > 0 || h.busy }

// packets yields those of a busy hop.
func (b *bottleneck) packets() iter.Seq[packet] {
	return func(yield func(packet) bool) {
		if yield(*b.sending) && b.waiting != nil {
			b.waiting.all()(yield)
		}
	}
}

// unsent is how many bytes of the packet that is being sent are still to go.
func (b *bottleneck) unsent(now time.Duration) float64 {
	if !b.busy || b.perByte == 0 {
		return 0
	}
	if b.trace.Trace != nil {
		return float64(max(b.tracePosition-b.trace.BytesBefore(now-b.trace.began+1), 0))
	}
	return max(b.sentAt-float64(now), 0) / b.perByte
}

// capacityBetween is how many bytes the present limit lets pass between two times.
func (b *bottleneck) capacityBetween(from, to time.Duration) float64 {
	switch t := b.trace; {
	case t.Trace != nil:
		return float64(t.BytesBefore(to-t.began+1) - t.BytesBefore(from-t.began))
	case b.perByte > 0:
		return float64(to-from) / b.perByte
	}
	return 0
}

// configure drops nothing, even if the queue is now too long. With a trace, m has its mean rate.
func (h *hop) configure(m link.Model, trace runningTrace, now time.Duration) {
	h.addCapacity(now)
	unsent := h.unsent(now)
	h.tracePosition -= int64(unsent)
	if trace != h.trace {
		h.trace, h.tracePosition = trace, 0
	}
	h.perByte, h.queueBytes = 0, float64(m.Queue)
	if m.Rate > 0 {
		h.perByte = 8 * float64(time.Second) / float64(m.Rate)
		if m.Queue == 0 {
			h.queueBytes = max(float64(max(2*m.Delay, minQueueTime))/h.perByte, float64(minQueuePackets*h.mtu))
		}
	}
	h.setAQM(m.AQM)
	if h.busy {
		h.send(float64(now), unsent)
	}
}

// setAQM moves the waiting packets to another discipline.
func (h *hop) setAQM(aqm link.AQM) {
	if aqm == h.aqm {
		return
	}
	old, limit := h.waiting, h.queueBytes
	h.aqm, h.waiting, h.waitingBytes = aqm, nil, 0
	if old == nil {
		return
	}
	h.waiting, h.queueBytes = newDiscipline(aqm), maxInFlight
	for p := range old.all() {
		h.waiting.push(h, &p)
	}
	h.queueBytes = limit
}

func (h *hop) send(start, bytes float64) {
	h.sentAt = start + bytes*h.perByte
	if t := h.trace; t.Trace != nil {
		// Capacity that went by while the queue was empty is lost.
		h.tracePosition = max(h.tracePosition, t.BytesBefore(time.Duration(start)-t.began)) + int64(bytes)
		h.sentAt = max(start, float64(t.began+t.TimeFor(h.tracePosition)))
	}
	h.departure = h.events.push(&packet{due: time.Duration(h.sentAt), hop: h}, h.leastDelay)
}

// overflows says that a packet which comes now finds no room.
func (h *hop) overflows(p *packet, now time.Duration) bool {
	excess := h.unsent(now) + float64(h.waitingBytes+p.size()) - h.queueBytes
	if h.perByte == 0 || excess <= 0 {
		return false
	}
	// Cross traffic gets the same chance, or the nodes' packets would take most of the room that comes free.
	if p.isCrossTraffic() {
		return excess > lateBytes(&h.cross.phase, p.size())
	}
	return excess > lateBytes(&p.path.direct.phase, p.size())
}

// enqueue takes a wire packet into a hop that limits.
func (h *hop) enqueue(p packet, now time.Duration) {
	h.measure(now)
	p.due = now
	if h.sending == nil {
		h.sending = new(packet)
	}
	if !h.busy {
		h.busy, *h.sending = true, p
		h.begin(float64(now))
		return
	}
	if h.waiting == nil {
		h.waiting = newDiscipline(h.aqm)
	}
	// A pointer to p itself would move it to the heap.
	h.spare = p
	h.waiting.push(h, &h.spare)
}

func (h *hop) begin(start float64) {
	if h.meter != nil && !h.sending.isCrossTraffic() {
		h.meter.delays.add(time.Duration(start) - h.sending.due)
	}
	h.send(start, float64(h.sending.size()))
}

// depart returns the packet that has been sent, and starts on the next.
func (h *hop) depart(now time.Duration) packet {
	h.measure(now)
	sent := *h.sending
	if h.meter != nil && h.perByte > 0 && !h.cut {
		h.meter.used += int64(sent.size())
	}
	h.busy = h.waiting != nil && h.waiting.pop(h, h.sending, now)
	if h.busy {
		h.begin(h.sentAt)
	}
	return sent
}

// A fifo is a drop-tail queue.
type fifo struct {
	packets []packet
	first   int
}

func (q *fifo) push(h *hop, p *packet) {
	if h.overflows(p, p.due) {
		h.discard(h, *p, reports.DropQueue, p.due)
	} else {
		q.add(h, p)
	}
}

func (q *fifo) add(h *hop, p *packet) {
	q.packets = append(q.packets, *p)
	h.waitingBytes += p.size()
}

func (q *fifo) pop(h *hop, into *packet, _ time.Duration) bool {
	if q.length() == 0 {
		return false
	}
	*into = q.packets[q.first]
	h.waitingBytes -= into.size()
	q.first++
	if 2*q.first >= len(q.packets) {
		q.packets, q.first = append(q.packets[:0], q.packets[q.first:]...), 0
	}
	return true
}

func (q *fifo) length() int { return len(q.packets) - q.first }

func (q *fifo) all() iter.Seq[packet] { return slices.Values(q.packets[q.first:]) }
