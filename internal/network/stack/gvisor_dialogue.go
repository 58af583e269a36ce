package stack

import (
	"time"

	"gvisor.dev/gvisor/pkg/tcpip/header"
)

// leastFullBytes is the smallest packet that Linux takes for a full one.
const leastFullBytes = 536

// A dialogue is Linux's "ping-pong" mode: once a program has answered quickly, the acknowledgement of
// a small message waits for the next answer. With Nagle's algorithm at the other end, that
// is the well-known stall of 40 ms, which a program must meet in virtual time too.
type dialogue struct {
	// enabled is false for Go code, which never uses Nagle's algorithm.
	enabled, on bool
	// heard is when data last arrived, or 0, and next is the sequence number after that data.
	heard time.Duration
	next  uint32
	// largest is the size of a full packet, as far as the receiver can tell.
	largest int
	// mayWait says that the acknowledgement of the latest packet need not be sent at once.
	mayWait bool
}

// received takes a packet, and the last acknowledgement that was sent.
func (d *dialogue) received(now time.Duration, segment header.TCP, acknowledged uint32) {
	size := len(segment.Payload())
	if !d.enabled || size == 0 {
		return
	}
	start := segment.SequenceNumber()
	if start != d.next && start != acknowledged {
		d.on = false // Something was lost or repeated.
	}
	d.heard, d.next, d.largest = now, start+uint32(size), max(d.largest, size, leastFullBytes)
	d.mayWait = d.on && int(d.next-acknowledged) <= d.largest && !segment.Flags().Contains(header.TCPFlagFin)
}

func (d *dialogue) answered(now time.Duration) {
	if d.heard != 0 && now-d.heard < linuxAckDelay {
		d.on = true
	}
}

// hold says whether an acknowledgement up to that sequence number should wait. A second one for the same packet has other news.
func (d *dialogue) hold(ack uint32) bool {
	wait := d.mayWait && ack == d.next
	d.mayWait = false
	return wait
}
