package stack

import (
	"bytes"
	"encoding/binary"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/seqnum"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/network/stack/internal/tcpsender"
)

const (
	// timestampBytes is the option with its padding. Both ends are gVisor, which always sends it, and first.
	timestampBytes = 12
	tcpHeaderBytes = header.TCPMinimumSize + timestampBytes
	headerBytes    = header.IPv4MinimumSize + tcpHeaderBytes
	// sendBufferPerPacket is what Linux allows for each packet of the congestion window.
	sendBufferPerPacket = 8704
	// A flow that has nothing to send keeps at most idleBytes of memory for it.
	idleBytes = 4 << 10
)

// A flow drives the sender of one connection. Its link's lock guards it.
type flow struct {
	link     *gVisorLink
	id       stack.TransportEndpointID
	endpoint *tcp.Endpoint
	events   *waiter.Queue
	sender   *tcpsender.Sender
	// maxBuffer bounds the socket's send buffer.
	maxBuffer int

	// stream holds the bytes from the position streamStart on. If finished, the
	// last of them only stands for the FIN. Position 0 has the sequence number origin.
	stream      bytes.Buffer
	streamStart int64
	finished    bool
	origin      seqnum.Value

	// headers are those of gVisor's latest packet, and so have its acknowledgement and receive window.
	headers [headerBytes]byte
	// The flow's times count from epoch, when gVisor's timestamps stood at firstTimestamp.
	epoch          clock.Stopwatch
	firstTimestamp uint32
	hasTimestamp   bool

	nagle nagle
	acks  ackDelay
	timer *time.Timer
	// timerDue is 0 if the timer is not running.
	timerDue time.Duration
	ended    bool
}

func (f *flow) now() time.Duration { return f.epoch.Elapsed() }

func (f *flow) ticks() uint32 { return uint32(f.now() / tcpsender.TimestampTick) }

func (f *flow) sequence(position int64) uint32 { return uint32(f.origin) + uint32(position) }

func (f *flow) position(sequence uint32) int64 {
	return f.streamStart + int64(int32(sequence-f.sequence(f.streamStart)))
}

// write takes a packet from gVisor.
func (f *flow) write(ip header.IPv4) {
	segment := header.TCP(ip.Payload())
	if segment.Flags().Contains(header.TCPFlagRst) {
		segment.SetSequenceNumber(f.sequence(f.sender.Unacknowledged().End))
		f.link.sendTCP(ip)
		return
	}
	if !f.hasTimestamp {
		f.firstTimestamp, f.hasTimestamp = timestamp(segment)-f.ticks(), true
	}
	news := segment.AckNumber() != f.template().AckNumber() || segment.WindowSize() > f.template().WindowSize()
	copy(f.headers[:], ip)
	switch {
	case f.queue(segment):
		// If the data has to wait, the acknowledgement that it carried must not.
		if !f.flush() && news {
			f.sendAck()
		}
	case len(segment.Payload()) == 0 && f.position(segment.SequenceNumber()) < f.streamStart:
		// A keep-alive probe gets its answer by lying before the stream's end.
		f.sendSegment(ip, f.streamStart-1)
	case len(segment) == tcpHeaderBytes && f.acks.hold(f.now(), segment.AckNumber()):
		f.setTimer()
	default:
		f.sendSegment(ip, f.sender.Unacknowledged().End)
	}
}

func (f *flow) sendAck() {
	sent := f.sender.Unacknowledged().End
	f.sendBytes(tcpsender.Range{Start: sent, End: sent})
}

func (f *flow) template() header.TCP { return f.headers[header.IPv4MinimumSize:] }

// queue says whether the segment added to the stream.
func (f *flow) queue(segment header.TCP) bool {
	before := f.stream.Len()
	if f.position(segment.SequenceNumber()) != f.streamStart+int64(before) {
		return false
	}
	f.stream.Write(segment.Payload())
	if segment.Flags().Contains(header.TCPFlagFin) {
		f.stream.WriteByte(0)
		f.finished = true
	}
	f.release()
	return f.stream.Len() > before
}

// release gives the sender the bytes that need not wait for more.
func (f *flow) release() {
	ready := f.nagle.release(f.sender.Unacknowledged(), f.streamStart+int64(f.stream.Len()), f.link.segmentBytes(), f.finished)
	if ready > 0 {
		f.sender.Queue(f.now(), ready)
		f.acks.dialogue.answered(f.now())
	}
}

// flush sends what the sender allows, and says whether there was anything.
func (f *flow) flush() (sent bool) {
	for {
		packet, ok := f.sender.Next(f.now())
		if !ok {
			f.setTimer()
			return sent
		}
		if packet.Retransmission {
			f.link.retransmissions++
		} else {
			f.nagle.sent(packet.Range, f.link.segmentBytes())
		}
		f.sendBytes(packet.Range)
		sent = true
	}
}

func (f *flow) sendBytes(r tcpsender.Range) {
	var payload []byte
	flags := header.TCPFlagAck
	if r.Start < r.End {
		rest := f.stream.Bytes()[r.Start-f.streamStart:]
		payload = rest[:r.End-r.Start]
		if len(payload) == len(rest) {
			flags |= header.TCPFlagPsh
		}
		if len(payload) == len(rest) && f.finished {
			payload, flags = payload[:len(payload)-1], flags|header.TCPFlagFin
		}
	}
	f.template().SetFlags(uint8(flags))
	// Selective acknowledgements would not fit. They travel in gVisor's packets without data.
	f.template().SetDataOffset(tcpHeaderBytes)
	packet := packetBuffers.Get().(*[]byte)
	defer packetBuffers.Put(packet)
	*packet = append(append((*packet)[:0], f.headers[:]...), payload...)
	f.sendSegment(*packet, r.Start)
}

func (f *flow) sendSegment(ip header.IPv4, position int64) {
	segment := header.TCP(ip[header.IPv4MinimumSize:])
	segment.SetSequenceNumber(f.sequence(position))
	binary.BigEndian.PutUint32(segment[timestampAt:], f.firstTimestamp+f.ticks())
	f.acks.sent(segment.AckNumber())
	f.link.sendTCP(ip)
}

// timestampAt is where a segment has its own timestamp, after the padding and the option's kind and length.
const timestampAt = header.TCPMinimumSize + 4

func timestamp(segment header.TCP) uint32 { return binary.BigEndian.Uint32(segment[timestampAt:]) }

// read takes the acknowledgement in a packet from the peer, and hides its selective part from gVisor.
func (f *flow) read(segment header.TCP) {
	f.acks.received(f.now(), segment, f.link.segmentBytes())
	options := segment.ParsedOptions()
	ticks := f.ticks()
	age := int32(f.firstTimestamp + ticks - options.TSEcr)
	ack := tcpsender.Ack{
		Cumulative:   f.position(segment.AckNumber()),
		Echoed:       time.Duration(int64(ticks)-int64(age)) * tcpsender.TimestampTick,
		WindowClosed: segment.WindowSize() == 0,
		CarriesData:  len(segment.Payload()) > 0,
	}
	for _, block := range options.SACKBlocks {
		ack.Selective = append(ack.Selective, tcpsender.Range{Start: f.position(uint32(block.Start)), End: f.position(uint32(block.End))})
	}
	for i := tcpHeaderBytes; i < int(segment.DataOffset()); i++ {
		segment[i] = header.TCPOptionNOP
	}
	f.sender.Acknowledge(f.now(), ack)

	acknowledged := f.sender.Unacknowledged().Start
	f.stream.Next(int(acknowledged - f.streamStart))
	f.streamStart = acknowledged
	if f.stream.Len() == 0 && f.stream.Cap() > idleBytes {
		f.stream = bytes.Buffer{}
	}
}

// resume sends what an acknowledgement has allowed, and enlarges a send buffer that cannot fill the window.
func (f *flow) resume() {
	f.link.mu.Lock()
	if !f.ended {
		f.release()
		f.flush()
	}
	window, full := f.sender.Window()
	f.link.mu.Unlock()
	options, wanted := f.endpoint.SocketOptions(), int64(min(window*sendBufferPerPacket, f.maxBuffer))
	if !full && wanted > options.GetSendBufferSize() {
		options.SetSendBufferSize(wanted, false)
		f.events.Notify(waiter.WritableEvents)
	}
}

// setTimer leaves a timer alone that is too early, since most deadlines only move later.
func (f *flow) setTimer() {
	deadline, pending := f.sender.Deadline()
	if f.acks.due != 0 && (!pending || f.acks.due < deadline) {
		deadline, pending = f.acks.due, true
	}
	if !pending || f.timerDue != 0 && f.timerDue <= deadline {
		return
	}
	f.timerDue = deadline
	if f.timer == nil {
		f.timer = time.AfterFunc(deadline-f.now(), f.expire)
	} else {
		f.timer.Reset(deadline - f.now())
	}
}

func (f *flow) expire() {
	var err error
	f.link.mu.Lock()
	if !f.ended {
		f.timerDue = 0
		err = f.sender.Expire(f.now())
	}
	if !f.ended && err == nil {
		if f.acks.expired(f.now()) {
			f.sendAck()
		}
		f.flush()
	}
	f.link.mu.Unlock()
	if err != nil {
		f.endpoint.Abort()
	}
}

func (f *flow) end() {
	if f.ended {
		return
	}
	f.ended = true
	delete(f.link.flows, f.id)
	if f.timer != nil {
		f.timer.Stop()
	}
}
