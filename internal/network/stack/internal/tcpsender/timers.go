package tcpsender

import (
	"errors"
	"time"
)

const (
	// timerSlack is what Linux adds to its short timers.
	timerSlack = 2 * time.Millisecond
	// These bound the retransmission timeout before the first sample, and after any backoff.
	firstTimeout   = time.Second
	longestTimeout = 2 * time.Minute
)

type timerKind int

const (
	noTimer timerKind = iota
	retransmissionTimer
	probeTimer
	reorderTimer
	closedWindowTimer
)

// A timer has one purpose at a time.
type timer struct {
	kind     timerKind
	deadline time.Duration
	// backoffs counts the timeouts without progress, the first of which was at stalledAt.
	backoffs  int
	stalledAt time.Duration
}

func (t *timer) set(kind timerKind, deadline time.Duration) { t.kind, t.deadline = kind, deadline }

// Deadline is when [Sender.Expire] next has something to do, if ever.
func (s *Sender) Deadline() (time.Duration, bool) { return s.timer.deadline, s.timer.kind != noTimer }

var errGaveUp = errors.New("the peer acknowledges nothing")

// Expire acts on the deadline if it has come. An error ends the connection.
func (s *Sender) Expire(now time.Duration) error {
	if now < s.timer.deadline {
		return nil
	}
	switch s.timer.kind {
	case noTimer:
	case reorderTimer:
		s.resumeTimeout(now)
		before := s.phase
		s.detectLosses(now)
		if s.phase != before {
			s.reduceProportionally(1, false)
		}
	case probeTimer:
		// Only one probe may be out. Without a new one, there is no answer to wait for.
		s.probe.due = s.probe.end == 0
		if s.probe.due {
			s.restartTimeout(now)
		} else {
			s.resumeTimeout(now)
		}
	case closedWindowTimer:
		s.probe.due = true
		s.timer.backoffs++
		s.timer.set(closedWindowTimer, now+s.timeout())
	case retransmissionTimer:
		if s.timer.backoffs == 0 {
			s.timer.stalledAt = s.flight.segments[0].sentAt
		}
		if now-s.timer.stalledAt >= s.config.GiveUpAfter {
			return errGaveUp
		}
		s.recoverFromTimeout(now)
		s.timer.backoffs++
		s.restartTimeout(now)
	}
	return nil
}

func (s *Sender) timeout() time.Duration {
	return min(s.estimate.timeout()<<min(s.timer.backoffs, 20), longestTimeout)
}

func (s *Sender) restartTimeout(now time.Duration) {
	s.timer.set(retransmissionTimer, now+s.timeout())
	if s.timer.backoffs > 0 {
		s.timer.deadline = min(s.timer.deadline, s.timer.stalledAt+s.config.GiveUpAfter)
	}
}

// resumeTimeout takes the timer back from another purpose, and counts from the first segment.
func (s *Sender) resumeTimeout(now time.Duration) {
	if len(s.flight.segments) > 0 {
		s.timer.set(retransmissionTimer, max(s.flight.segments[0].sentAt+s.timeout(), now))
	}
}

// watchPeerWindow keeps asking about a closed window, since the news of its opening may be lost.
func (s *Sender) watchPeerWindow(now time.Duration) {
	switch {
	case s.acknowledged < s.sent:
	case !s.peerWindowClosed:
		s.timer = timer{}
	case s.timer.kind != closedWindowTimer:
		s.timer.set(closedWindowTimer, now+s.timeout())
	}
}

// A tailProbe provokes an acknowledgement when the last packets of a flight get none.
type tailProbe struct {
	due bool
	// end is how far the stream had been sent with the probe that is out, or 0.
	end            int64
	retransmission bool
}

func (s *Sender) scheduleProbe(now time.Duration) {
	if s.phase != open || s.flight.arrived > 0 || len(s.flight.segments) == 0 {
		return
	}
	wait := 2*s.estimate.smoothed + timerSlack
	if len(s.flight.segments) == 1 {
		// The peer may delay the acknowledgement of a lone packet.
		wait = 2*s.estimate.smoothed + s.config.RTOMin
	}
	if s.timer.deadline > now {
		wait = min(wait, s.timer.deadline-now)
	}
	s.timer.set(probeTimer, now+wait)
}

func (s *Sender) sendProbe(now time.Duration) (packet Packet) {
	switch {
	case s.sent < s.queued:
		packet = s.transmit(now)
	case s.acknowledged < s.sent:
		packet = s.retransmit(now, len(s.flight.segments)-1)
	default:
		s.probe.due = false
		return Packet{Range: Range{s.sent - 1, s.sent - 1}}
	}
	s.probe = tailProbe{end: s.sent, retransmission: packet.Retransmission}
	return packet
}

// judgeProbe lowers the window if the probe repaired a loss. Had both copies arrived,
// the second would have caused an acknowledgement without news.
func (s *Sender) judgeProbe(ack Ack, hasNews bool) {
	switch {
	case s.probe.end == 0 || ack.Cumulative < s.probe.end:
	case !s.probe.retransmission || !hasNews:
		s.probe = tailProbe{}
	case ack.Cumulative > s.probe.end:
		s.probe = tailProbe{}
		s.congestion.lowerThreshold()
		s.congestion.size = s.congestion.threshold
	}
}
