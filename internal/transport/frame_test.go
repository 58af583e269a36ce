package transport

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"testing"
)

func framed(stream uint16, data []byte) []byte {
	return append(appendFrameHeader(nil, uint32(len(data)), stream), data...)
}

// A dribble gives out at most some bytes a read.
type dribble struct {
	from io.Reader
	most int
}

func (d dribble) Read(into []byte) (int, error) { return d.from.Read(into[:min(len(into), d.most)]) }

// plainFrames is what a decoder should find, worked out with all the input at hand.
func plainFrames(input []byte) (frames [][]byte, end error) {
	for len(input) >= frameHeaderSize {
		size := int(binary.BigEndian.Uint32(input))
		switch {
		case size == keepAliveMark:
			size = 0
		case size > MaxFrameSize:
			return frames, errFrameTooLarge
		case frameHeaderSize+size > len(input):
			return frames, io.EOF
		default:
			frames = append(frames, input[:frameHeaderSize+size])
		}
		input = input[frameHeaderSize+size:]
	}
	return frames, io.EOF
}

func FuzzDecoder(f *testing.F) {
	keepAlive := appendFrameHeader(nil, keepAliveMark, 0)
	f.Add(slices.Concat(framed(1, []byte("one")), keepAlive, framed(0, nil), framed(9, make([]byte, 5000))), uint16(6))
	f.Add(slices.Concat(framed(1, make([]byte, smallestSize-frameHeaderSize-2)), framed(2, make([]byte, 9000))), uint16(9000))
	f.Add(slices.Concat(framed(1, []byte("one")), appendFrameHeader(nil, MaxFrameSize+1, 0)), uint16(100))
	f.Add(append(appendFrameHeader(nil, MaxFrameSize, 0), make([]byte, 2000)...), uint16(0))
	f.Fuzz(func(t *testing.T, input []byte, readSize uint16) {
		var reading atomic.Int64
		d := decoder{from: dribble{bytes.NewReader(input), int(readSize) + 1}, reading: &reading, heard: new(atomic.Bool)}
		var got [][]byte
		batch, err := d.next()
		for ; err == nil; batch, err = d.next() {
			for rest := batch.data; len(rest) > 0; {
				stream, data, after, keepAlive := cutFrame(rest)
				if rest = after; !keepAlive {
					got = append(got, framed(stream, data))
				}
			}
			batch.release()
		}
		if want, end := plainFrames(input); !slices.EqualFunc(got, want, bytes.Equal) || !errors.Is(err, end) {
			t.Errorf("got %d frames and %v, want %d and %v", len(got), err, len(want), end)
		}
		if held := int(reading.Load()); held > max(smallestSize, 4*len(input)) {
			t.Errorf("%d bytes of input hold %d of memory", len(input), held)
		}
		if d.close(); reading.Load() != 0 {
			t.Errorf("a closed decoder still counts %d bytes", reading.Load())
		}
	})
}

func TestUnfinishedFramesShareOneBound(t *testing.T) {
	var reading atomic.Int64
	reading.Store(maxReading)
	input := slices.Concat(framed(0, make([]byte, 100)), framed(0, make([]byte, MaxFrameSize)))
	d := decoder{from: bytes.NewReader(input), reading: &reading, heard: new(atomic.Bool)}
	defer d.close()
	if _, err := d.next(); err != nil {
		t.Errorf("a small frame met %v", err)
	}
	if _, err := d.next(); !errors.Is(err, errTooMuchReading) {
		t.Errorf("a large frame met %v", err)
	}
}

func FuzzHello(f *testing.F) {
	f.Add(hello{from: 7, incarnation: 2, life: 1 << 63, serial: 3}.appendTo(nil))
	f.Add(hello{from: 1, declined: true}.appendTo(nil))
	f.Add(hello{from: -1}.appendTo(nil))
	f.Add([]byte("GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"))
	f.Fuzz(func(t *testing.T, input []byte) {
		from := bytes.NewReader(input)
		h, err := readHello(from)
		if read := len(input) - from.Len(); read > helloSize+systemSize {
			t.Errorf("it read %d bytes, which takes some of the first frame", read)
		}
		if err == nil && (h.from <= 0 || !bytes.HasPrefix(input, h.appendTo(nil))) {
			t.Errorf("%x was taken for %+v", input, h)
		}
	})
}
