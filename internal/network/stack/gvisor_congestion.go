package stack

import (
	"errors"
	"reflect"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/seqnum"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
)

// congestionControl has the methods of gVisor's private interface of that name.
// gVisor calls them with the connection locked.
type congestionControl interface {
	HandleLossDetected()
	HandleRTOExpired()
	Update(packetsAcked int, rtt time.Duration)
	PostRecovery()
}

// A correctedSender wraps a connection's congestion control, and follows Linux
// where gVisor's own behaviour would change results.
type correctedSender struct {
	congestionControl
	state    *tcp.TCPSenderState
	recovery *tcpip.TCPRecovery
	reno     bool
	rtoMin   time.Duration

	// mostInFlight is the most packets that were unacknowledged at once. It is
	// measured afresh when everything before flightEnd has been acknowledged.
	mostInFlight int
	flightEnd    seqnum.Value
}

var errUnknownGVisor = errors.New("this version of gVisor's TCP cannot be corrected: use the version in lossybench's go.mod")

// correctSender installs a [correctedSender] in an established connection. gVisor
// has no option for that, and a patched copy would not reach the modules that
// import this one. So it reaches private fields, whose names and types it checks.
func correctSender(connection tcpip.Endpoint, initialWindow int) error {
	endpoint, ok := connection.(*tcp.Endpoint)
	var algorithm tcpip.CongestionControlOption
	if !ok || endpoint.GetSockOpt(&algorithm) != nil {
		return errUnknownGVisor
	}
	endpoint.LockUser()
	defer endpoint.UnlockUser()
	sender := privateField(reflect.ValueOf(endpoint), "snd")
	control := privateField(sender, "cc")
	corrected := &correctedSender{reno: algorithm == "reno"}
	if !readField(control, &corrected.congestionControl) ||
		!readField(privateField(sender, "minRTO"), &corrected.rtoMin) ||
		!pointAtField(privateField(sender, "TCPSenderState"), &corrected.state) ||
		!pointAtField(privateField(reflect.ValueOf(endpoint), "tcpRecovery"), &corrected.recovery) ||
		!reflect.TypeOf(corrected).AssignableTo(control.Type()) ||
		!correctProbe(corrected, sender) {
		return errUnknownGVisor
	}
	corrected.state.SndCwnd = initialWindow
	corrected.flightEnd = corrected.state.SndNxt
	corrected.correctTimeout()
	control.Set(reflect.ValueOf(corrected))
	return nil
}

// privateField is a settable field of the struct that owner points to, or the
// zero Value if there is none.
func privateField(owner reflect.Value, name string) reflect.Value {
	if owner.Kind() != reflect.Pointer || owner.Elem().Kind() != reflect.Struct {
		return reflect.Value{}
	}
	field := owner.Elem().FieldByName(name)
	if !field.IsValid() {
		return field
	}
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

func readField[T any](field reflect.Value, into *T) (ok bool) {
	if field.IsValid() {
		*into, ok = reflect.TypeAssert[T](field)
	}
	return ok
}

func pointAtField[T any](field reflect.Value, into **T) bool {
	return field.IsValid() && readField(field.Addr(), into)
}

// Update is called for each acknowledgement of new data outside fast recovery.
func (c *correctedSender) Update(packetsAcked int, rtt time.Duration) {
	c.correctTimeout()
	if c.state.FastRecovery.Last.LessThan(c.state.SndUna) {
		*c.recovery = tcpip.TCPRACKLossDetection
	}
	switch {
	case !c.windowInUse(packetsAcked):
	case c.reno:
		c.growReno(packetsAcked)
	default:
		// After a run of losses gVisor's CUBIC can shrink the window to zero, and never send again.
		before := c.state.SndCwnd
		c.congestionControl.Update(packetsAcked, rtt)
		c.state.SndCwnd = max(c.state.SndCwnd, before)
	}
}

// HandleRTOExpired suspends RACK until all that was outstanding has been repaired.
// gVisor's would start a fast recovery meanwhile, and stall until the next timeout.
func (c *correctedSender) HandleRTOExpired() {
	*c.recovery = 0
	c.congestionControl.HandleRTOExpired()
}

// correctTimeout adds the floor to the round trip, as Linux does. gVisor applies
// it to the sum, and so would repair a lone loss one round trip sooner.
func (c *correctedSender) correctTimeout() {
	if estimate := c.state.RTTState; estimate.SRTTInited {
		c.state.RTO = min(estimate.SRTT+max(4*estimate.RTTVar, c.rtoMin), tcp.MaxRTO)
	}
}

// windowInUse says whether the window may grow. gVisor grows even an unused one,
// so that earlier small messages would let a large one skip slow start.
func (c *correctedSender) windowInUse(packetsAcked int) bool {
	s := c.state
	if inFlight := s.Outstanding + packetsAcked; inFlight >= c.mostInFlight || c.flightEnd.LessThan(s.SndUna) {
		c.mostInFlight, c.flightEnd = inFlight, s.SndNxt
	}
	if s.SndCwnd < s.Ssthresh {
		return s.SndCwnd < 2*c.mostInFlight
	}
	// The window has grown by one since the flight that filled it.
	return s.SndCwnd <= c.mostInFlight+1
}

// growReno follows RFC 5681. gVisor's Reno keeps its count of acknowledged packets
// after it has spent it, and so doubles the window in congestion avoidance too.
func (c *correctedSender) growReno(packetsAcked int) {
	s := c.state
	if s.SndCwnd < s.Ssthresh {
		step := min(packetsAcked, s.Ssthresh-s.SndCwnd)
		s.SndCwnd += step
		s.SndCAAckCount = 0
		packetsAcked -= step
	}
	if s.SndCAAckCount += packetsAcked; s.SndCAAckCount >= s.SndCwnd {
		s.SndCAAckCount -= s.SndCwnd
		s.SndCwnd++
	}
}

// PostRecovery drops the count that was made towards the larger window.
func (c *correctedSender) PostRecovery() {
	c.state.SndCAAckCount = 0
	c.congestionControl.PostRecovery()
}
