package transport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/qlog"
	"github.com/quic-go/quic-go/qlogwriter"

	"github.com/lossybench/lossybench/internal/base/wirelog"
)

// A tracer follows the events of all an endpoint's QUIC connections, to count
// retransmissions and discarded packets, to write qlog files, and to fill a journal.
//
// quic-go's own PacketsLost will not do. It leaves out what a probe timeout
// sends again, which is how every lone message is recovered. Nor does it count
// the packets that it discards. So every connection has a tracer, even without a qlog.
type tracer struct {
	self    Peer
	dir     string
	journal *wirelog.Journal
	resent  atomic.Int64
	drops   dropCounter

	mu sync.Mutex
	// failure is the first file that could not be written.
	failure error
}

func newTracer(c Config) (*tracer, error) {
	if c.QlogDir != "" {
		if err := os.MkdirAll(c.QlogDir, 0o777); err != nil {
			return nil, fmt.Errorf("making the qlog folder: %w", err)
		}
	}
	return &tracer{self: c.Self, dir: c.QlogDir, journal: c.Journal}, nil
}

func (t *tracer) trace(_ context.Context, dialled bool, id quic.ConnectionID) qlogwriter.Trace {
	trace := &connectionTrace{tracer: t, id: id.String(), sent: map[flow]int64{}}
	if t.dir == "" {
		return trace
	}
	side := "server"
	if dialled {
		side = "client"
	}
	file, err := os.Create(filepath.Join(t.dir, fmt.Sprintf("node%d_%s_%s.sqlog", t.self, id, side)))
	if err != nil {
		t.note(err)
		return trace
	}
	log := qlogwriter.NewConnectionFileSeq(&qlogFile{bufio.NewWriter(file), file, t}, dialled, id)
	go log.Run()
	trace.log = log.AddProducer()
	return trace
}

func (t *tracer) note(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failure == nil && err != nil {
		t.failure = fmt.Errorf("writing a qlog: %w", err)
	}
}

func (t *tracer) err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failure
}

// A dropCounter counts the packets that found one of quic-go's queues full. That
// of a connection holds 256 packets, and another holds 128 datagrams.
type dropCounter struct{ atomic.Int64 }

func (d *dropCounter) RecordEvent(event qlogwriter.Event) {
	if drop, ok := event.(qlog.PacketDropped); ok && drop.Trigger == qlog.PacketDropDOSPrevention {
		d.Add(1)
	}
	if _, ok := event.(qlog.DatagramDropped); ok {
		d.Add(1)
	}
}

func (*dropCounter) Close() error { return nil }

type qlogFile struct {
	*bufio.Writer
	file   *os.File
	tracer *tracer
}

// Close keeps its error for the endpoint, since quic-go ignores it.
func (f *qlogFile) Close() error {
	f.tracer.note(errors.Join(f.Flush(), f.file.Close()))
	return nil
}

// A flow is a stream, or the handshake's bytes in one type of packet.
type flow struct {
	stream    qlog.StreamID
	handshake qlog.PacketType
}

// A connectionTrace is a trace and its one recorder.
type connectionTrace struct {
	tracer *tracer
	// id is the same at both ends, and peer is known only with a journal.
	id   string
	peer int
	// sent is how far each flow has been sent. Only the connection's own
	// goroutine sends packets.
	sent map[flow]int64
	// nextDatagram is the serial of the next datagram to enter a packet. They leave in order.
	nextDatagram atomic.Uint32
	// log is nil without a qlog file.
	log qlogwriter.Recorder
	// window is the latest congestion window, in bytes.
	window atomic.Int64
}

func (c *connectionTrace) AddProducer() qlogwriter.Recorder { return c }

func (c *connectionTrace) RecordEvent(event qlogwriter.Event) {
	c.tracer.drops.RecordEvent(event)
	if c.tracer.journal != nil {
		c.enter(c.tracer.journal, event)
	}
	switch e := event.(type) {
	case qlog.PacketSent:
		c.count(e)
	case qlog.MetricsUpdated:
		c.window.Store(int64(e.CongestionWindow))
	}
	if c.log != nil {
		c.log.RecordEvent(event)
	}
}

func (c *connectionTrace) count(packet qlog.PacketSent) {
	if c.repeats(packet) {
		c.tracer.resent.Add(1)
	}
	for _, frame := range packet.Frames {
		switch f := frame.Frame.(type) {
		case *qlog.DatagramFrame:
			c.nextDatagram.Add(1)
		case *qlog.StreamFrame:
			c.noteEnd(f)
		}
	}
}

// enter tells the journal what a packet carried, which the fabric cannot see.
func (c *connectionTrace) enter(journal *wirelog.Journal, event qlogwriter.Event) {
	switch e := event.(type) {
	case qlog.StartedConnection:
		c.peer = journal.NodeAt(e.Remote.IPv4.Addr())
	case qlog.PacketReceived:
		if e.Header.PacketType == qlog.PacketType1RTT {
			journal.Received(wirelog.QUICReceipt{By: int(c.tracer.self), Connection: c.id, Number: int64(e.Header.PacketNumber)})
		}
	case qlog.PacketSent:
		packet := wirelog.QUICPacket{
			From: int(c.tracer.self), To: c.peer, Connection: c.id, Number: int64(e.Header.PacketNumber), Bytes: e.Raw.Length,
			Handshake: e.Header.PacketType != qlog.PacketType1RTT, Datagram: uint32(e.DatagramPayloadChecksum),
		}
		serial := c.nextDatagram.Load()
		for _, frame := range e.Frames {
			switch f := frame.Frame.(type) {
			case *qlog.StreamFrame:
				packet.Extents = append(packet.Extents, wirelog.Extent{Stream: int64(f.StreamID), Start: f.Offset, End: f.Offset + f.Length})
			case *qlog.DatagramFrame:
				packet.Extents = append(packet.Extents, flowOfDatagram(serial, int(f.Length)))
				serial++
			}
		}
		journal.Sent(packet)
	}
}

// repeats says that a packet carries bytes that were sent before, which is
// also what TCP counts.
func (c *connectionTrace) repeats(packet qlog.PacketSent) (repeats bool) {
	// Two passes, since quic-go shuffles a client's hello within its packet.
	for _, frame := range packet.Frames {
		if of, end := extent(packet.Header.PacketType, frame); end > 0 && end <= c.sent[of] {
			repeats = true
		}
	}
	for _, frame := range packet.Frames {
		if of, end := extent(packet.Header.PacketType, frame); end > c.sent[of] {
			c.sent[of] = end
		}
	}
	return repeats
}

// noteEnd keeps a stream for each message from filling the memory. It forgets a stream that is
// far older than one which has ended.
func (c *connectionTrace) noteEnd(f *qlog.StreamFrame) {
	const idsPerStream = 4
	if f.Fin {
		delete(c.sent, flow{stream: f.StreamID - idsPerStream*maxStreams})
	}
}

// extent says where a frame's bytes end in their flow, or 0 if it has none.
func extent(in qlog.PacketType, frame qlog.Frame) (of flow, end int64) {
	switch f := frame.Frame.(type) {
	case *qlog.StreamFrame:
		return flow{stream: f.StreamID}, f.Offset + f.Length
	case *qlog.CryptoFrame:
		return flow{handshake: in}, f.Offset + f.Length
	}
	return flow{}, 0
}

func (c *connectionTrace) Close() error {
	if c.log == nil {
		return nil
	}
	return c.log.Close()
}
