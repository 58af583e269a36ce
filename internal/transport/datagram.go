package transport

import (
	"encoding/binary"

	"github.com/lossybench/lossybench/internal/base/wirelog"
)

// A datagram holds one frame. It knows its own size, so a serial number stands
// where the frame's size would. That lets the receiver count each datagram once,
// and a trace find its packet.

// sendSerials are those of one sender to one receiver.
type sendSerials struct{ next uint32 }

// appendDatagram adds a frame with the next serial, which it also returns.
func (s *sendSerials) appendDatagram(to, frame []byte) (_ []byte, serial uint32) {
	serial = s.next
	s.next++
	return append(binary.BigEndian.AppendUint32(to, serial), frame[serialSize:]...), serial
}

const serialSize = 4

// flowOfDatagram makes each datagram a flow of its own, since it waits for no other.
func flowOfDatagram(serial uint32, size int) wirelog.Extent {
	return wirelog.Extent{Stream: -1 - int64(serial), End: int64(size)}
}

// rememberedBlocks of 64 serials are far more than a link reorders.
const rememberedBlocks = 1 << 12

// seenSerials has a bit for each recent datagram of one sender.
type seenSerials map[uint32]uint64

// add says whether the serial is new.
func (s seenSerials) add(serial uint32) bool {
	block, bit := serial/64, uint64(1)<<(serial%64)
	before := s[block]
	if before == 0 {
		delete(s, block-rememberedBlocks)
	}
	if len(s) > 4*rememberedBlocks {
		clear(s) // Gaps and restarts leave blocks behind.
	}
	s[block] = before | bit
	return before&bit == 0
}

// datagramEvent turns a datagram into its frame. connection names its path in a trace.
func (e *Endpoint) datagramEvent(datagram []byte, connection string) (v event, ok bool) {
	if len(datagram) < frameHeaderSize {
		return v, false
	}
	v = event{kind: datagramRead, serial: binary.BigEndian.Uint32(datagram), frames: newBuffer(len(datagram))}
	v.frames.data = binary.BigEndian.AppendUint32(v.frames.data, uint32(len(datagram)-frameHeaderSize))
	v.frames.data = append(v.frames.data, datagram[serialSize:]...)
	if e.config.Journal != nil {
		flow := flowOfDatagram(v.serial, len(datagram))
		v.end = &cursor{Position: wirelog.Position{Flow: wirelog.Flow{Connection: connection, Stream: flow.Stream}, End: flow.End}}
	}
	return v, true
}

// countArrival counts a datagram that is about to be delivered, unless it is a repeat.
func (e *Endpoint) countArrival(v event) {
	if !v.link.forgotten && (v.seen == nil || v.seen.add(v.serial)) {
		e.datagrams.Arrived++
	}
}

// Datagrams counts an endpoint's messages. Over all endpoints, the difference is lost or on its way.
type Datagrams struct {
	// Sent includes those that the endpoint itself dropped, and Arrived counts each only once.
	Sent, Arrived int64
}

// eachFrame gives send the frames of a batch until it returns false, and counts the bytes of those that it took.
func eachFrame(batch []byte, send func(frame []byte) bool) (taken int, done bool) {
	for taken < len(batch) {
		length, _ := frameLength(batch[taken:]) // Send has checked it.
		if !send(batch[taken : taken+length]) {
			return taken, false
		}
		taken += length
	}
	return taken, true
}
