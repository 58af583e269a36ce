package stack

import (
	"cmp"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip/header"
)

const (
	// linuxAckDelay is how long an acknowledgement waits for a second packet.
	linuxAckDelay = 40 * time.Millisecond
	// quickAcks are sent at once after one has waited in vain.
	quickAcks = 16
)

// An ackDelay lets one acknowledgement cover two packets of a bulk transfer, as Linux
// does. gVisor acknowledges each, which makes a small window safer from loss than it is.
type ackDelay struct {
	lastSent uint32
	// loneEnd is the end of a full packet that is the only one to acknowledge, if lone.
	loneEnd uint32
	lone    bool
	quick   int
	// due is 0 unless an acknowledgement waits.
	due      time.Duration
	dialogue dialogue
}

func (d *ackDelay) received(now time.Duration, segment header.TCP, fullBytes int) {
	d.dialogue.received(now, segment, d.lastSent)
	size := len(segment.Payload())
	if size > 0 {
		d.lone = size == fullBytes && segment.SequenceNumber() == d.lastSent && segment.Flags() == header.TCPFlagAck
		d.loneEnd = segment.SequenceNumber() + uint32(size)
	}
}

// hold says whether an acknowledgement up to that sequence number should wait.
func (d *ackDelay) hold(now time.Duration, ack uint32) bool {
	if d.dialogue.hold(ack) {
		d.due = cmp.Or(d.due, now+linuxAckDelay)
		return true
	}
	if !d.lone || ack != d.loneEnd || d.due != 0 || d.quick > 0 {
		return false
	}
	d.due = now + linuxAckDelay
	return true
}

func (d *ackDelay) expired(now time.Duration) bool {
	if d.due == 0 || now < d.due {
		return false
	}
	d.quick, d.dialogue.on = quickAcks+1, false
	return true
}

func (d *ackDelay) sent(ack uint32) {
	if ack != d.lastSent {
		d.quick = max(d.quick-1, 0)
	}
	d.lastSent, d.lone, d.due = ack, false, 0
}
