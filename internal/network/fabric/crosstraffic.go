package fabric

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
)

// filler stands for the bytes of every packet of cross traffic, which is thus one flow.
var filler [largestBuffer]byte

// crossTraffic is a Poisson stream of full packets that enter a hop's queue, and vanish once
// they have been sent. It does not slow down when they are dropped.
type crossTraffic struct {
	// rate is in bits a second.
	rate int64
	// source draws the arrivals, and phase what [lateBytes] needs.
	source, phase rand.PCG
	// arrival is the order of the one current entry among the events.
	arrival uint64
}

func (c *crossTraffic) seed(own, trial uint64) {
	c.source.Seed(own, trial)
	c.phase.Seed(seed.Derive(own, "phase"), trial)
}

// setCrossTraffic follows the hop's model. Without a rate limit, there is no queue to share.
func (h *hop) setCrossTraffic(now time.Duration) {
	was := h.cross.rate
	h.cross.rate = 0
	if h.perByte > 0 {
		h.cross.rate = h.model.CrossTraffic
	}
	if h.cross.rate > 0 && h.cross.rate != was {
		h.hadCrossTraffic = true
		h.awaitCrossTraffic(now)
	}
}

func (h *hop) awaitCrossTraffic(now time.Duration) {
	mean := float64(8*h.mtu) / float64(h.cross.rate) * float64(time.Second)
	uniform := (float64(h.cross.source.Uint64()>>11) + 1) / (1 << 53)
	h.cross.arrival = h.events.push(&packet{due: now + time.Duration(-mean*math.Log(uniform)), hop: h}, h.leastDelay)
}

func (h *hop) admitCrossTraffic(now time.Duration) {
	h.enqueue(packet{frame: filler[:frameHeader+h.mtu], count: 1}, now)
	h.awaitCrossTraffic(now)
}
