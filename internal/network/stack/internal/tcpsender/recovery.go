package tcpsender

import "time"

// duplicateThreshold later segments show a loss at once, on a path that keeps order.
const duplicateThreshold = 3

// A recovery lasts from a loss until all that had been sent by then is acknowledged.
type recovery struct {
	end int64
	// These are from before the loss.
	priorWindow, priorThreshold int
	// These count packets since the loss.
	delivered, sent int
	// firstRepairAt is 0 until something has been retransmitted.
	firstRepairAt time.Duration
}

func (r *recovery) noteRetransmission(now time.Duration) {
	r.sent++
	if r.firstRepairAt == 0 {
		r.firstRepairAt = now
	}
}

func (s *Sender) beginRecovery() {
	earlier := s.recovery
	s.recovery = recovery{end: s.sent, priorWindow: s.congestion.size, priorThreshold: s.congestion.remembered()}
	if s.flight.hasRepairs() {
		// Their acknowledgements must not pass for those of late originals.
		s.recovery.firstRepairAt = earlier.firstRepairAt
	}
	s.congestion.lowerThreshold()
	s.probe = tailProbe{}
}

// leaveRecovery ends a recovery that is complete, or that was needless.
func (s *Sender) leaveRecovery(ack Ack, news delivery) {
	r, window := &s.recovery, &s.congestion
	switch {
	case s.phase == open:
	case news.repaired && ack.Echoed+TimestampTick <= r.firstRepairAt:
		// The original arrived, so it was only late (RFC 3522).
		window.size, window.threshold = max(window.size, r.priorWindow), max(window.threshold, r.priorThreshold)
		s.flight.seenReordering = s.flight.seenReordering || s.phase == fastRecovery
		s.flight.forgetLosses()
		s.phase = open
	case s.acknowledged >= r.end:
		if s.phase == fastRecovery {
			window.size = window.threshold
		}
		s.phase = open
	}
}

func (s *Sender) reorderingMargin() time.Duration {
	if !s.flight.seenReordering && (s.phase != open || s.flight.arrived >= duplicateThreshold) {
		return 0
	}
	return min(s.flight.minRTT/4, s.estimate.smoothed)
}

func (s *Sender) detectLosses(now time.Duration) (newlyLost int) {
	newlyLost, wait := s.flight.markLosses(now, s.reorderingMargin())
	if s.flight.lost > 0 && s.phase == open {
		s.beginRecovery()
		s.phase = fastRecovery
	}
	switch {
	case wait > 0:
		s.timer.set(reorderTimer, now+wait+timerSlack)
	case s.timer.kind != retransmissionTimer && s.phase != open:
		s.resumeTimeout(now)
	}
	return newlyLost
}

// reduceProportionally lets packets out in step with those that are delivered, so
// that the flight ends at the threshold without a pause or a burst (RFC 6937).
// progress says that a repair arrived and no new loss showed.
func (s *Sender) reduceProportionally(delivered int, progress bool) {
	r, inFlight, threshold := &s.recovery, s.flight.inFlight(), s.congestion.threshold
	if delivered == 0 && r.sent > 0 {
		return
	}
	r.delivered += delivered
	var allowed int
	if inFlight > threshold {
		allowed = (r.delivered*threshold+r.priorWindow-1)/r.priorWindow - r.sent
	} else {
		allowed = max(r.delivered-r.sent, delivered)
		if progress {
			allowed++
		}
		allowed = min(allowed, threshold-inFlight)
	}
	if r.sent == 0 {
		allowed = max(allowed, 1)
	}
	s.congestion.size = inFlight + max(allowed, 0)
}

// recoverFromTimeout starts again from one packet. The threshold falls only once for one flight.
func (s *Sender) recoverFromTimeout(now time.Duration) {
	s.flight.markOverdue(now, s.reorderingMargin())
	if s.phase == open || s.phase == timeoutRecovery && s.timer.backoffs == 0 {
		s.beginRecovery()
	}
	s.phase, s.recovery.end = timeoutRecovery, s.sent
	s.congestion.size, s.congestion.credit = s.flight.inFlight()+1, 0
	s.congestion.algorithm.timedOut()
}
