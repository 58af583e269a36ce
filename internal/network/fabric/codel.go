package fabric

import (
	"math"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// The constants of RFC 8289, section 5.3.
const (
	coDelTarget   = 5 * time.Millisecond
	coDelInterval = 100 * time.Millisecond
)

// A coDel is a queue that drops from its head, more and more often, once its packets
// have waited longer than the target for a whole interval. It follows RFC 8289, section 5.
type coDel struct {
	fifo
	// firstAbove is when the wait will have been too long for an interval, or 0.
	firstAbove time.Duration
	dropping   bool
	dropNext   time.Duration
	// count is the drops of this dropping state, and lastCount what it was when that began.
	count, lastCount int
}

func (q *coDel) pop(h *hop, p *packet, now time.Duration) bool {
	found, mayDrop := q.take(h, p, now)
	switch {
	case !mayDrop:
		q.dropping = false
	case q.dropping:
		for q.dropping && now >= q.dropNext {
			q.count++
			if h.signal(p, now) {
				q.dropNext = q.controlLaw(q.dropNext)
				break
			}
			found, q.dropping = q.take(h, p, now)
			if q.dropping {
				q.dropNext = q.controlLaw(q.dropNext)
			}
		}
	default:
		if !h.signal(p, now) {
			found, _ = q.take(h, p, now)
		}
		q.startDropping(now)
	}
	return found
}

// startDropping resumes at the rate that last controlled the queue, if that was recent.
func (q *coDel) startDropping(now time.Duration) {
	delta := q.count - q.lastCount
	q.count = 1
	if delta > 1 && now-q.dropNext < 16*coDelInterval {
		q.count = delta
	}
	q.dropping, q.dropNext, q.lastCount = true, q.controlLaw(now), q.count
}

func (q *coDel) controlLaw(t time.Duration) time.Duration {
	return t + time.Duration(float64(coDelInterval)/math.Sqrt(float64(q.count)))
}

// take is the RFC's dodequeue. No drop may leave the link idle, so a hop must
// hold more than a full packet in all its queues together (section 4.4).
func (q *coDel) take(h *hop, p *packet, now time.Duration) (found, mayDrop bool) {
	found = q.fifo.pop(h, p, now)
	if !found || now-p.due < coDelTarget || h.waitingBytes <= h.mtu {
		q.firstAbove = 0
		return found, false
	}
	if q.firstAbove == 0 {
		q.firstAbove = now + coDelInterval
	}
	return true, now >= q.firstAbove
}

// signal tells a packet's sender of congestion: by a mark if it can, and else by a drop.
func (h *hop) signal(p *packet, now time.Duration) (marked bool) {
	if !h.model.ECN || p.isCrossTraffic() || !p.frame.markCongestion() {
		h.discard(h, *p, reports.DropAQM, now)
		return false
	}
	// Joined to its batch again, it would lose the mark or pass it to the others.
	p.serial = 0
	h.marks++
	if h.meter != nil {
		h.meter.marks++
	}
	return true
}

// markCongestion sets Congestion Experienced, if the packet's transport understands it (RFC 3168).
func (f frame) markCongestion() bool {
	const ecnBits = 0b11
	ip := f.ip()
	class, _ := ip.TOS()
	if class&ecnBits == 0 {
		return false
	}
	ip.SetTOS(class|ecnBits, 0)
	ip.SetChecksum(0)
	ip.SetChecksum(^ip.CalculateChecksum())
	return true
}
