package tcpsender

import (
	"cmp"
	"math"
	"time"
)

// The constants of RFC 9438.
const (
	cubicScale = 0.4
	cubicBeta  = 0.7
	// renoGain is the growth in a round trip that is as fast as Reno's, given cubicBeta.
	renoGain = 3 * (1 - cubicBeta) / (1 + cubicBeta)
)

// Linux bounds CUBIC's growth, in acknowledged packets for each step of the window.
const (
	fastestGrowth = 2
	// slowestFirstGrowth holds until the first loss.
	slowestFirstGrowth = 20
	// On the plateau, a step takes this many round trips.
	plateauRounds = 100
)

// cubic follows RFC 9438. An epoch is the growth between two losses.
type cubic struct {
	// lastPeak is the window at the last loss, or 0.
	lastPeak int
	minRTT   time.Duration
	hyStart  hyStart

	// epochStart is 0 between epochs. The curve reaches plateau after plateauAfter seconds.
	epochStart   time.Duration
	plateau      int
	plateauAfter float64
	renoWindow   float64
}

func (c *cubic) packetsPerStep(now time.Duration, window, delivered int) int {
	if c.epochStart == 0 {
		c.epochStart, c.plateau, c.renoWindow = now, max(c.lastPeak, window), float64(window)
		c.plateauAfter = math.Cbrt(float64(c.plateau-window) / cubicScale)
	}
	c.renoWindow += renoGain * float64(delivered) / float64(window)
	offset := (now + c.minRTT - c.epochStart).Seconds() - c.plateauAfter
	target := max(c.plateau+int(cubicScale*offset*offset*offset), int(c.renoWindow))
	perStep := plateauRounds * window
	if target > window {
		perStep = window / (target - window)
	}
	if c.lastPeak == 0 {
		perStep = min(perStep, slowestFirstGrowth)
	}
	return max(perStep, fastestGrowth)
}

func (c *cubic) reduced(window int) int {
	if window < c.lastPeak {
		// The path carries less than it did, so this flow makes room.
		c.lastPeak = int(float64(window) * (1 + cubicBeta) / 2)
	} else {
		c.lastPeak = window
	}
	c.epochStart = 0
	return int(float64(window) * cubicBeta)
}

func (c *cubic) sample(w *congestionWindow, now, rtt time.Duration, unacknowledged Range) {
	c.minRTT = min(cmp.Or(c.minRTT, rtt), rtt)
	if w.slowStart() && c.hyStart.ends(now, rtt, c.minRTT, w.size, unacknowledged) {
		w.threshold = w.size
	}
}

func (c *cubic) timedOut() { *c = cubic{} }

func (c *cubic) resumed(now, idle time.Duration) {
	if c.epochStart != 0 {
		c.epochStart = min(c.epochStart+idle, now)
	}
}

// Linux's constants for HyStart (Ha and Rhee, 2011).
const (
	hyStartWindow  = 16
	hyStartSamples = 8
	// Acknowledgements at most trainGap apart form a train, which may be trainSlack late.
	trainGap   = 2 * time.Millisecond
	trainSlack = time.Millisecond
	// A rise of an eighth of the round trip, within these bounds, shows a queue.
	leastRise = 4 * time.Millisecond
	mostRise  = 16 * time.Millisecond
)

// hyStart ends slow start before a loss does: when the acknowledgements of one
// flight last half a round trip, or when the round trip rises.
type hyStart struct {
	ended bool
	// The rest describe the flight that ends at flightEnd.
	flightEnd            int64
	trainStart, trainEnd time.Duration
	leastRTT             time.Duration
	samples              int
}

func (h *hyStart) ends(now, rtt, minRTT time.Duration, window int, unacknowledged Range) bool {
	if h.ended {
		return false
	}
	if unacknowledged.Start > h.flightEnd {
		*h = hyStart{flightEnd: unacknowledged.End, trainStart: now, trainEnd: now}
	}
	if window < hyStartWindow {
		return false
	}
	if now-h.trainEnd <= trainGap {
		h.trainEnd = now
	}
	h.leastRTT = min(cmp.Or(h.leastRTT, rtt), rtt)
	h.samples++
	longTrain := h.trainEnd-h.trainStart > (minRTT+trainSlack)/2
	queueing := h.samples > hyStartSamples && h.leastRTT > minRTT+min(max(minRTT/8, leastRise), mostRise)
	h.ended = longTrain || queueing
	return h.ended
}
