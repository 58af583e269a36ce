package stack

import (
	"reflect"
	"sync/atomic"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/seqnum"
)

// The states of gVisor's private timers. An orphaned one was switched off, but
// still has its time.
const (
	timerEnabled  = 2
	timerOrphaned = 3
)

// A probeClock decides when a connection sends its tail loss probe (RFC 8985).
//
// gVisor puts the probe off at each segment that it receives, and switches the
// retransmission timer off meanwhile. A lost segment is then never repaired while
// the peer keeps talking. So this stands in for the clock of gVisor's probe timer,
// which gVisor reads, with the connection locked, whenever it sets that timer. As
// in Linux, only new data or a new acknowledgement puts the probe off.
type probeClock struct {
	tcpip.Clock
	sender      *correctedSender
	resendState reflect.Value

	unacknowledged, next seqnum.Value
	timer                *time.Timer
	// fired says that the timer is not running. While it fires, firing counts the readings.
	fired  atomic.Bool
	firing atomic.Int64
}

func correctProbe(c *correctedSender, sender reflect.Value) bool {
	probe, resend := privateField(sender, "probeTimer"), privateField(sender, "resendTimer")
	if !probe.IsValid() || !resend.IsValid() {
		return false
	}
	p := &probeClock{sender: c, resendState: privateField(resend.Addr(), "state"), unacknowledged: c.state.SndUna, next: c.state.SndNxt}
	var (
		clock *tcpip.Clock
		fire  func()
	)
	if !pointAtField(privateField(probe.Addr(), "clock"), &clock) || !readField(privateField(probe.Addr(), "callback"), &fire) || !p.resendState.CanInt() {
		return false
	}
	p.timer = time.AfterFunc(time.Hour, func() {
		p.fired.Store(true)
		p.firing.Store(1)
		fire()
		p.firing.Store(0)
	})
	p.timer.Stop()
	p.Clock, *clock = *clock, p
	return true
}

// NowMonotonic jumps ahead while the timer fires, so that gVisor finds its own time passed.
func (p *probeClock) NowMonotonic() (now tcpip.MonotonicTime) {
	s := p.sender.state
	acknowledged, sent := s.SndUna != p.unacknowledged, s.SndNxt != p.next
	p.unacknowledged, p.next = s.SndUna, s.SndNxt
	switch firing := p.firing.Load() > 0; {
	case !acknowledged && p.fired.Load() && p.resendState.Int() == timerOrphaned && !firing:
		// One probe is out, so it is the retransmission timer's turn.
		p.resendState.SetInt(timerEnabled)
	case acknowledged || sent || p.fired.Load() && !firing:
		p.fired.Store(false)
		p.timer.Reset(p.sender.probeTimeout())
	}
	if p.firing.Load() > 0 {
		return now.Add(time.Duration(p.firing.Add(1)) * time.Hour)
	}
	return now
}

// AfterFunc returns a timer that gVisor can only stop.
func (p *probeClock) AfterFunc(time.Duration, func()) tcpip.Timer { return stopOnly{p.timer} }

type stopOnly struct{ *time.Timer }

func (stopOnly) Reset(time.Duration) {}

// probeTimeout is that of Linux's tcp_schedule_loss_probe.
func (c *correctedSender) probeTimeout() time.Duration {
	const margin = 2 * time.Millisecond
	if s := c.state; s.RTTState.SRTTInited && s.Outstanding > 1 {
		return min(2*s.RTTState.SRTT+margin, s.RTO)
	}
	return c.state.RTO
}
