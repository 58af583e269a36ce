package transport

import (
	"math/bits"
	"sync"
)

// Buffers come in powers of two, from 1 KiB to one that holds any frame.
const (
	smallestShift = 10
	largestShift  = 22
	smallestSize  = 1 << smallestShift
)

// pools let idle links hold next to no memory, and busy ones allocate none.
var pools [largestShift - smallestShift + 1]sync.Pool

type buffer struct{ data []byte }

func classOf(size int) int {
	return bits.Len(uint(max(size, smallestSize)-1)) - smallestShift
}

// newBuffer returns an empty buffer with room for size bytes.
func newBuffer(size int) *buffer {
	class := classOf(size)
	if b, ok := pools[class].Get().(*buffer); ok {
		return b
	}
	return &buffer{data: make([]byte, 0, smallestSize<<class)}
}

// stockBuffer adds a small buffer to the pool, with its memory mapped. Each new link
// brings one, so that a node's first message to all peers costs no page faults.
func stockBuffer() {
	b := &buffer{data: make([]byte, 1, smallestSize)}
	b.data[0] = 1
	b.release()
}

func (b *buffer) release() {
	b.data = b.data[:0]
	pools[classOf(cap(b.data))].Put(b)
}

func (b *buffer) room() int { return cap(b.data) - len(b.data) }

// grown moves the bytes to a buffer of at least size, and releases b.
func (b *buffer) grown(size int) *buffer {
	larger := newBuffer(size)
	larger.data = append(larger.data, b.data...)
	b.release()
	return larger
}

// A queue holds bytes to send, in buffers of about one write each.
type queue []*buffer

// reserve returns the last buffer, which has room for size more bytes.
func (q *queue) reserve(size int) *buffer {
	if n := len(*q); n > 0 {
		last := &(*q)[n-1]
		if (*last).room() >= size {
			return *last
		}
		if needed := len((*last).data) + size; needed <= batchSize {
			*last = (*last).grown(min(4*needed, batchSize))
			return *last
		}
		size = max(size, batchSize)
	}
	b := newBuffer(size)
	*q = append(*q, b)
	return b
}

// take moves all of from to the end of q.
func (q *queue) take(from *queue) {
	for _, b := range *from {
		// Copying what is small saves a write, and keeps buffers from lying mostly empty.
		if len(*q) > 0 && len(b.data) < batchSize/8 {
			last := q.reserve(len(b.data))
			last.data = append(last.data, b.data...)
			b.release()
		} else {
			*q = append(*q, b)
		}
	}
	clear(*from)
	*from = (*from)[:0]
}

func (q *queue) pop() *buffer {
	first := (*q)[0]
	last := copy(*q, (*q)[1:])
	(*q)[last] = nil
	*q = (*q)[:last]
	return first
}

func (q *queue) drop() {
	for _, b := range *q {
		b.release()
	}
	*q = nil
}
