package tcpsender

import "time"

// An estimator follows the round trip as RFC 6298 does, with Linux's changes: the
// floor applies to the margin and not to the sum, and the margin falls only slowly.
type estimator struct {
	floor               time.Duration
	smoothed, variation time.Duration
	// margin is added to the round trip. Once in each flight, which ends at flightEnd,
	// it moves towards the largest that the flight asked for.
	margin, flightMargin time.Duration
	flightEnd            int64
}

func (e *estimator) timeout() time.Duration {
	if e.smoothed == 0 {
		return firstTimeout
	}
	return min(e.smoothed+e.margin, longestTimeout)
}

func (e *estimator) add(sample time.Duration, acknowledged, sent int64) {
	if e.smoothed == 0 {
		e.smoothed, e.variation = sample, sample/2
		e.margin = max(4*e.variation, e.floor)
		e.flightMargin, e.flightEnd = e.margin, sent
		return
	}
	deviation := sample - e.smoothed
	e.smoothed += deviation / 8
	change := (deviation.Abs() - e.variation) / 4
	if deviation < 0 && change > 0 {
		// A round trip that falls is little reason to wait longer.
		change /= 8
	}
	e.variation += change
	e.flightMargin = max(e.flightMargin, 4*e.variation)
	e.margin = max(e.margin, e.flightMargin)
	if acknowledged > e.flightEnd {
		e.margin -= (e.margin - e.flightMargin) / 4
		e.flightMargin, e.flightEnd = e.floor, sent
	}
}
