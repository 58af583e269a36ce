package transport

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"

	"github.com/quic-go/quic-go"

	"github.com/lossybench/lossybench/internal/base/wirelog"
)

// A cursor follows a reader through its flow, so that a trace can find the packets of each frame.
type cursor struct {
	wirelog.Position
	// records is set under TLS, where a position counts sealed bytes.
	records *recordReader
}

// newCursor starts where the frames of a pipe or a branch do.
func newCursor(c route, from io.Reader) *cursor {
	at := &cursor{Position: wirelog.Position{End: int64(helloSize)}}
	switch c := c.(type) {
	case *tcpConn:
		at.Connection = c.incoming()
	case *tlsConn:
		at.Connection, at.records = c.records.incoming(), c.records.traced
	case *quicConn:
		at.Connection = c.trace().id
		if branch, ok := from.(*quic.ReceiveStream); ok {
			at.Stream, at.End = int64(branch.StreamID()), 0
		}
	}
	return at
}

// after returns the cursor at the end of the next batch of frames.
func (c *cursor) after(batch *buffer) *cursor {
	if c.End += int64(len(batch.data)); c.records != nil {
		c.End = c.records.taken
	}
	return new(*c)
}

// before returns the position of the frame that has rest after it in its batch.
func (c *cursor) before(rest []byte) wirelog.Position {
	position := c.Position
	if c.records == nil {
		position.End -= int64(len(rest))
	}
	return position
}

// incoming is empty if the connection has closed.
func (c *tcpConn) incoming() string {
	remote, _ := c.RemoteAddr().(*net.TCPAddr)
	local, _ := c.LocalAddr().(*net.TCPAddr)
	if remote == nil || local == nil {
		return ""
	}
	return wirelog.TCPConnection(uint16(remote.Port), uint16(local.Port))
}

// A recordReader keeps crypto/tls from reading ahead, so that what it has taken
// ends with the record that it has just opened.
type recordReader struct {
	from  *bufio.Reader
	taken int64
	// left is what remains of the current record.
	left int
}

func (r *recordReader) Read(into []byte) (int, error) {
	const headerSize, lengthAt = 5, 3
	if r.left == 0 {
		header, err := r.from.Peek(headerSize)
		if err != nil {
			return 0, err
		}
		r.left = headerSize + int(binary.BigEndian.Uint16(header[lengthAt:]))
	}
	n, err := r.from.Read(into[:min(len(into), r.left)])
	r.left, r.taken = r.left-n, r.taken+int64(n)
	return n, err
}
