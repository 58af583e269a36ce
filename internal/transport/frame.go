package transport

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"sync/atomic"
)

// A frame is its size (4 bytes, big-endian), its stream (2 bytes) and its data.
const (
	frameHeaderSize = 6
	// keepAliveMark in place of a size makes a frame with no data, which is not delivered.
	keepAliveMark = math.MaxUint32
)

var (
	errFrameTooLarge  = errors.New("a frame is over the size limit")
	errTooMuchReading = errors.New("unfinished frames hold too much memory")
)

func appendFrameHeader(to []byte, size uint32, stream uint16) []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32(to, size), stream)
}

// frameLength reads from a header how long its frame is, with the header.
func frameLength(header []byte) (int, error) {
	size := binary.BigEndian.Uint32(header)
	switch {
	case size == keepAliveMark:
		return frameHeaderSize, nil
	case size > MaxFrameSize:
		return 0, errFrameTooLarge
	}
	return frameHeaderSize + int(size), nil
}

// cutFrame splits the first frame off a batch that a decoder returned.
func cutFrame(batch []byte) (stream uint16, data, rest []byte, keepAlive bool) {
	size := binary.BigEndian.Uint32(batch)
	if size == keepAliveMark {
		return 0, nil, batch[frameHeaderSize:], true
	}
	end := frameHeaderSize + int(size)
	return binary.BigEndian.Uint16(batch[4:]), batch[frameHeaderSize:end:end], batch[end:], false
}

// A decoder cuts a stream of bytes into batches of whole frames. Its buffer
// follows the bytes that arrive, never the size that a header claims.
type decoder struct {
	from io.Reader
	// reading is the memory that all decoders of an endpoint hold.
	reading *atomic.Int64
	// heard is set by every read that brings bytes.
	heard *atomic.Bool

	held *buffer
	size int
	// failure ends the stream, once the frames before it have been returned.
	failure error
}

// next returns one or more frames, in a buffer that the caller must release.
func (d *decoder) next() (*buffer, error) {
	if d.held == nil {
		d.hold(newBuffer(smallestSize))
	}
	for d.failure == nil {
		b := d.held
		n, err := d.from.Read(b.data[len(b.data):cap(b.data)])
		if n > 0 {
			d.heard.Store(true)
		}
		b.data, d.failure = b.data[:len(b.data)+n], err

		whole, unfinished := d.scan(b.data)
		if whole > 0 {
			tail := b.data[whole:]
			d.hold(newBuffer(max(min(2*len(b.data), batchSize), len(tail)+1)))
			d.held.data = append(d.held.data, tail...)
			b.data = b.data[:whole]
			return b, nil
		}
		if b.room() == 0 && d.failure == nil {
			d.hold(b.grown(min(unfinished, 4*len(b.data))))
		}
	}
	return nil, d.failure
}

// scan finds the bytes that make whole frames, and the length of the next
// frame if its header is there.
func (d *decoder) scan(data []byte) (whole, unfinished int) {
	for len(data)-whole >= frameHeaderSize {
		length, err := frameLength(data[whole:])
		if err != nil {
			d.failure = err
			break
		}
		if length > len(data)-whole {
			return whole, length
		}
		whole += length
	}
	return whole, 0
}

func (d *decoder) hold(b *buffer) {
	growth := cap(b.data) - d.size
	d.held, d.size = b, cap(b.data)
	if growth != 0 && d.reading.Add(int64(growth)) > maxReading && d.size > batchSize {
		d.failure = errTooMuchReading
	}
}

// close follows at least one call of next.
func (d *decoder) close() {
	d.reading.Add(-int64(d.size))
	d.held.release()
}
