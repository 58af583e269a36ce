package tcpsender

import "time"

// smallestThreshold is that of RFC 5681.
const smallestThreshold = 2

// An algorithm is what differs between congestion controls.
type algorithm interface {
	// packetsPerStep is how many acknowledged packets enlarge the window by one, after slow start.
	packetsPerStep(now time.Duration, window, delivered int) int
	// reduced is the window to go on with after a loss.
	reduced(window int) int
	// sample sees each round trip, and may end slow start.
	sample(w *congestionWindow, now, rtt time.Duration, unacknowledged Range)
	timedOut()
	// resumed says that there was nothing to send for a while.
	resumed(now, idle time.Duration)
}

// reno follows RFC 5681.
type reno struct{}

func (reno) packetsPerStep(_ time.Duration, window, _ int) int             { return window }
func (reno) reduced(window int) int                                        { return window / 2 }
func (reno) sample(*congestionWindow, time.Duration, time.Duration, Range) {}
func (reno) timedOut()                                                     {}
func (reno) resumed(_, _ time.Duration)                                    {}

// A congestionWindow grows only while it is in use, and shrinks when it is not (RFC 2861).
type congestionWindow struct {
	algorithm algorithm
	// Slow start lasts while size is below threshold.
	size, threshold int
	// credit counts acknowledged packets towards the next step.
	credit int

	// The flight that ends at flightEnd filled the window, or had at most flightPeak packets.
	filled     bool
	flightPeak int
	flightEnd  int64
	// At most unusedPeak packets were out since the window was last checked.
	checkedAt  time.Duration
	unusedPeak int
}

func (w *congestionWindow) slowStart() bool { return w.size < w.threshold }

func (w *congestionWindow) inUse() bool { return w.filled || w.slowStart() && w.size < 2*w.flightPeak }

func (w *congestionWindow) noteUse(now time.Duration, unacknowledged Range, outstanding, inFlight int) {
	filled := inFlight >= w.size
	if filled || unacknowledged.Start >= w.flightEnd || !w.filled && outstanding > w.flightPeak {
		w.filled, w.flightPeak, w.flightEnd = filled, outstanding, unacknowledged.End
	}
	w.unusedPeak = max(w.unusedPeak, outstanding)
	if w.inUse() {
		w.checkedAt, w.unusedPeak = now, 0
	}
}

func (w *congestionWindow) grow(now time.Duration, delivered int) {
	if !w.inUse() {
		return
	}
	if w.slowStart() {
		step := min(delivered, w.threshold-w.size)
		w.size += step
		delivered -= step
	}
	if delivered == 0 {
		return
	}
	perStep := w.algorithm.packetsPerStep(now, w.size, delivered)
	// Credit from a time of slower growth is worth only one step.
	w.credit = min(w.credit, perStep) + delivered
	w.size += w.credit / perStep
	w.credit %= perStep
}

func (w *congestionWindow) lowerThreshold() {
	w.threshold, w.credit = max(w.algorithm.reduced(w.size), smallestThreshold), 0
}

// remembered is a threshold that lets slow start return to most of the window.
func (w *congestionWindow) remembered() int { return max(w.threshold, w.size/2+w.size/4) }

// restart halves the window for each timeout that the connection was idle.
func (w *congestionWindow) restart(now, idle, timeout time.Duration, initial int) {
	w.algorithm.resumed(now, idle)
	if idle > timeout {
		w.threshold = w.remembered()
		w.size = max(w.size>>(idle/timeout), min(initial, w.size))
		w.checkedAt, w.unusedPeak = now, 0
	}
}

// shrinkIfUnused gives up half of the room that a whole timeout did not need.
func (w *congestionWindow) shrinkIfUnused(now, timeout time.Duration, initial int) {
	if now-w.checkedAt < timeout {
		return
	}
	used := max(w.unusedPeak, initial)
	if used < w.size {
		w.threshold = w.remembered()
		w.size = (w.size + used) / 2
	}
	w.checkedAt, w.unusedPeak = now, 0
}
