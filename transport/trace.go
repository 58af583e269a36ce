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
)

// A tracer follows the events of all an endpoint's QUIC connections, to count
// retransmissions and discarded packets, and to write qlog files.
//
// quic-go's own PacketsLost will not do. It leaves out what a probe timeout
// sends again, which is how every lone message is recovered.
type tracer struct {
	self   Peer
	dir    string
	resent atomic.Int64
	drops  dropCounter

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
	return &tracer{self: c.Self, dir: c.QlogDir}, nil
}

func (t *tracer) trace(_ context.Context, dialled bool, id quic.ConnectionID) qlogwriter.Trace {
	trace := &connectionTrace{resent: &t.resent, drops: &t.drops, sent: map[flow]int64{}}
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
// of a connection holds 256.
type dropCounter struct{ atomic.Int64 }

func (d *dropCounter) RecordEvent(event qlogwriter.Event) {
	if drop, ok := event.(qlog.PacketDropped); ok && drop.Trigger == qlog.PacketDropDOSPrevention {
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
	resent *atomic.Int64
	drops  *dropCounter
	// sent is how far each flow has been sent. Only the connection's own
	// goroutine sends packets.
	sent map[flow]int64
	// log is nil without a qlog file.
	log qlogwriter.Recorder
}

func (c *connectionTrace) AddProducer() qlogwriter.Recorder { return c }

func (c *connectionTrace) RecordEvent(event qlogwriter.Event) {
	if packet, ok := event.(qlog.PacketSent); ok && c.repeats(packet) {
		c.resent.Add(1)
	}
	c.drops.RecordEvent(event)
	if c.log != nil {
		c.log.RecordEvent(event)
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
