// Package tcpsender decides what one TCP connection sends and when, by the rules
// that Linux follows: RACK-TLP (RFC 8985) finds losses, proportional rate reduction
// (RFC 6937) repairs them, and Reno or CUBIC sets the window.
//
// It is a state machine without I/O. Positions count the bytes of the stream from 0,
// and times count from any fixed moment. After each event, the driver sends all
// that [Sender.Next] returns, and then waits for [Sender.Deadline].
package tcpsender

import (
	"math"
	"time"
)

// Config describes a connection.
type Config struct {
	// Cubic chooses CUBIC, and not Reno.
	Cubic bool
	// InitialWindow is in packets, as all windows are.
	InitialWindow int
	// SegmentBytes is the most that one packet carries.
	SegmentBytes int
	RTOMin       time.Duration
	// GiveUpAfter is how long a retransmission may go unanswered.
	GiveUpAfter time.Duration
	// HandshakeRTT is the first sample of the round trip, or 0 if there is none.
	HandshakeRTT time.Duration
}

// A Range is the bytes from Start up to, but without, End.
type Range struct{ Start, End int64 }

// A Packet is one that the sender wants sent. An empty one asks a peer whose
// receive window is closed whether it still is.
type Packet struct {
	Range
	Retransmission bool
}

type phase int

const (
	open phase = iota
	fastRecovery
	timeoutRecovery
)

// A Sender is the sending half of a connection.
type Sender struct {
	config     Config
	flight     scoreboard
	estimate   estimator
	congestion congestionWindow

	// The stream is acknowledged up to acknowledged, sent up to sent, and written up to queued.
	acknowledged, sent, queued int64
	lastSentAt                 time.Duration
	peerWindowClosed           bool
	retransmissions            int

	phase    phase
	recovery recovery
	probe    tailProbe
	timer    timer
}

// New returns the sender of a connection that has just been established.
func New(c Config) *Sender {
	s := &Sender{config: c, estimate: estimator{floor: c.RTOMin}}
	s.congestion = congestionWindow{size: c.InitialWindow, threshold: math.MaxInt, algorithm: reno{}}
	if c.Cubic {
		s.congestion.algorithm = new(cubic)
	}
	if c.HandshakeRTT > 0 {
		s.estimate.add(c.HandshakeRTT, 0, 0)
	}
	return s
}

// Window is the congestion window, and whether the packets in flight fill it.
func (s *Sender) Window() (packets int, full bool) {
	return s.congestion.size, s.flight.inFlight() >= s.congestion.size
}

// Unacknowledged is what has been sent and is not yet acknowledged in order.
func (s *Sender) Unacknowledged() Range { return Range{s.acknowledged, s.sent} }

// RoundTrip returns the estimate, as Linux's TCP_INFO does.
func (s *Sender) RoundTrip() (smoothed, variation time.Duration) {
	return s.estimate.smoothed, s.estimate.variation
}

// Queue adds bytes to the stream. They must fit the peer's receive window.
func (s *Sender) Queue(now time.Duration, bytes int) {
	if s.queued == s.acknowledged {
		s.congestion.restart(now, now-s.lastSentAt, s.estimate.timeout(), s.config.InitialWindow)
	}
	s.queued += int64(bytes)
}

// Retransmissions counts the packets that have been sent again.
func (s *Sender) Retransmissions() int { return s.retransmissions }

// Next returns a packet to send now, if there is one. Repairs go before new data.
func (s *Sender) Next(now time.Duration) (Packet, bool) {
	switch {
	case s.probe.due:
		return s.sendProbe(now), true
	case s.flight.inFlight() >= s.congestion.size:
		return Packet{}, false
	case s.flight.lost > 0:
		return s.retransmit(now, s.flight.firstLost()), true
	case s.sent < s.queued:
		packet := s.transmit(now)
		s.scheduleProbe(now)
		return packet, true
	}
	return Packet{}, false
}

func (s *Sender) transmit(now time.Duration) Packet {
	bytes := Range{s.sent, min(s.sent+int64(s.config.SegmentBytes), s.queued)}
	s.flight.add(bytes, now)
	if s.sent == s.acknowledged || s.timer.kind == probeTimer {
		s.resumeTimeout(now)
	}
	s.sent, s.lastSentAt = bytes.End, now
	s.recovery.sent++
	s.congestion.noteUse(now, s.Unacknowledged(), len(s.flight.segments), s.flight.inFlight())
	if s.phase == open && s.sent == s.queued {
		s.congestion.shrinkIfUnused(now, s.estimate.timeout(), s.config.InitialWindow)
	}
	return Packet{Range: bytes}
}

func (s *Sender) retransmit(now time.Duration, index int) Packet {
	bytes := s.flight.resend(index, s.config.SegmentBytes, now)
	s.lastSentAt = now
	s.retransmissions++
	s.recovery.noteRetransmission(now)
	s.congestion.noteUse(now, s.Unacknowledged(), len(s.flight.segments), s.flight.inFlight())
	if index == 0 && s.timer.kind != reorderTimer {
		s.restartTimeout(now)
	}
	return Packet{Range: bytes, Retransmission: true}
}

// An Ack is what a packet from the peer says about this direction.
type Ack struct {
	// Cumulative is the position up to which all has arrived.
	Cumulative int64
	// Selective lists later ranges that have arrived (RFC 2018).
	Selective []Range
	// Echoed is when the packet whose timestamp comes back was sent, rounded
	// down to [TimestampTick].
	Echoed       time.Duration
	WindowClosed bool
	CarriesData  bool
}

// TimestampTick is the unit of TCP's timestamps (RFC 7323).
const TimestampTick = time.Millisecond

// Acknowledge takes an acknowledgement. It ignores one that is outdated or impossible.
func (s *Sender) Acknowledge(now time.Duration, ack Ack) {
	if ack.Cumulative < s.acknowledged || ack.Cumulative > s.sent {
		return
	}
	advanced := ack.Cumulative > s.acknowledged
	s.acknowledged, s.peerWindowClosed = ack.Cumulative, ack.WindowClosed
	news := s.flight.acknowledge(now, ack)
	s.measure(now, ack, news)
	s.judgeProbe(ack, advanced || ack.CarriesData || news.packets > 0)
	if advanced {
		s.timer.backoffs = 0
		s.leaveRecovery(ack, news)
		s.restartTimeout(now)
		s.scheduleProbe(now)
	}
	newlyLost := s.detectLosses(now)
	switch {
	case s.phase == fastRecovery:
		s.reduceProportionally(news.packets, advanced && newlyLost == 0)
	case advanced:
		s.congestion.grow(now, news.packets)
	}
	s.watchPeerWindow(now)
}

func (s *Sender) measure(now time.Duration, ack Ack, news delivery) {
	switch {
	case news.oldestRTT > 0:
		s.estimate.add(news.oldestRTT, s.acknowledged, s.sent)
		s.congestion.algorithm.sample(&s.congestion, now, news.newestRTT, s.Unacknowledged())
	case news.repaired:
		// Only the timestamp tells which copy of a packet has arrived.
		s.estimate.add(max((now-ack.Echoed).Truncate(TimestampTick), TimestampTick), s.acknowledged, s.sent)
	}
}
