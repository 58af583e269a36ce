package fabric

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
)

// minHoldBack is the least that a reordered packet falls behind.
const minHoldBack = time.Millisecond

// A hop is one step of a route, which does to a packet what its model says. A packet
// may be lost as it enters, then waits for the rate limit, and then for the delay.
type hop struct {
	bottleneck
	// from and to name its ends.
	from, to string
	// isEdge says that the hop belongs to a graph, isMeshLink that it is all of the way
	// between two nodes, and unmeasured that it gets no meter.
	isEdge, isMeshLink, unmeasured bool
	cut                            bool
	model                          link.Model
	// No packet has had a shorter delay here than leastDelay, under any model. It is set once hasModel is.
	leastDelay time.Duration
	hasModel   bool
	// isRandom says that its packets have different fates.
	isRandom bool
	source   rand.PCG
	random   rand.Rand
	// phase is apart from source, so that an overflow changes no packet's other draws.
	phase rand.PCG
	// lossChance is that of the next packet, which in bursts depends on the last.
	lossChance float64
	// firstLoss is the model's before any fault.
	firstLoss float64
	// lastDue keeps packets in order when their delays differ.
	lastDue time.Duration
	// heldUntil is when the last packet that waits among the events reaches the next hop.
	heldUntil time.Duration
	cross     crossTraffic
	// meter is nil until the hop has something to measure.
	meter *meter
}

func (h *hop) reset(q *queues, from, to string) {
	h.queues, h.from, h.to = q, from, to
	h.cut, h.meter, h.cross.rate = false, nil, 0
	h.capacity, h.capacityTo = 0, q.resetAt
	h.random = *rand.New(&h.source)
}

func (h *hop) noteDelay(m link.Model) {
	if !h.hasModel || m.Delay < h.leastDelay {
		h.leastDelay, h.hasModel = m.Delay, true
	}
	if m.Jitter > 0 {
		h.leastDelay = 0
	}
}

func (h *hop) name() string { return h.from + ">" + h.to }

// A fate is what becomes of a wire packet, unless a queue drops it: 0, 1 or 2
// copies arrive.
type fate struct {
	copies int
	// Later packets may overtake this one during holdBack, but not during delay.
	delay, holdBack time.Duration
}

// draw decides a packet's fate as it enters, so that the k'th packet's draws do
// not depend on the timing of earlier ones.
func (h *hop) draw() fate {
	lost, duplicated, heldBack := h.lose(), h.chance(h.model.Duplicate), h.chance(h.model.Reorder)
	result := fate{copies: 1, delay: max(h.model.Delay+h.jitter(), 0)}
	if lost {
		return fate{}
	}
	if heldBack {
		result.holdBack = max(h.model.Delay/2, minHoldBack)
	}
	if duplicated {
		result.copies++
	}
	return result
}

func (h *hop) arrival(sent time.Duration, f fate) time.Duration {
	h.lastDue = max(sent+f.delay, h.lastDue)
	return h.lastDue + f.holdBack
}

func (h *hop) chance(share float64) bool { return share > 0 && h.random.Float64() < share }

// lateBytes is how far a full queue drains if a packet comes late by a random part of
// its own sending time. Without such noise, the exact phase of arrivals and departures
// would decide every drop, and the same way in each trial (Floyd and Jacobson, 1992).
// Only the decision sees the noise, so no packet is really late.
func lateBytes(phase *rand.PCG, size int) float64 {
	return float64(size) * float64(phase.Uint64()) / math.MaxUint64
}

// lose steps a Gilbert-Elliott chain whose bad state loses every packet and
// whose good state none. Its two rates follow from the mean loss and burst.
func (h *hop) lose() bool {
	lost := h.chance(h.lossChance)
	if loss, burst := h.model.Loss, h.model.Burst; burst > 0 && loss < 1 {
		if lost {
			h.lossChance = 1 - 1/burst
		} else {
			h.lossChance = loss / (burst * (1 - loss))
		}
	}
	return lost
}

// jitter has a mean of zero.
func (h *hop) jitter() time.Duration {
	if h.model.Jitter == 0 {
		return 0
	}
	var draw float64
	switch h.model.JitterShape {
	case link.Normal:
		draw = h.random.NormFloat64()
	case link.Pareto:
		// With shape 3 and scale 1, the mean is 3/2 and the variance 3/4.
		draw = (1/math.Cbrt(1-h.random.Float64()) - 1.5) / math.Sqrt(0.75)
	default:
		draw = 2*h.random.Float64() - 1
	}
	return time.Duration(draw * float64(h.model.Jitter))
}
