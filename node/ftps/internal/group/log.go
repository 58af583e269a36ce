package group

import "math/bits"

// A batch is some multicasts or an order, kept so that it can be passed on.
type batch struct {
	body              []byte
	isOrder, wantsAck bool
	// Only its sender knows how many multicasts it holds, and the tick in which
	// it was sent or, later, delivered to the sender itself.
	multicasts, tick int
}

// batchOverhead is what a batch costs beside its bytes, so that the window
// also bounds the number of small ones.
const batchOverhead = 128

// A log holds one member's batches of one view, numbered from 1, until they are
// stable.
type log struct {
	batches []batch
	head    int // where in batches the first unreleased one is
	// released <= delivered <= received().
	released, delivered int
	// These count over the unreleased batches.
	bytes, multicasts int
}

func (l *log) received() int { return l.released + len(l.batches) - l.head }

func (l *log) at(number int) *batch { return &l.batches[l.head+number-l.released-1] }

func (l *log) append(b batch) {
	if l.head > 0 && l.head >= len(l.batches)/2 {
		l.batches = l.batches[:copy(l.batches, l.batches[l.head:])]
		l.head = 0
	}
	l.batches = append(l.batches, b)
	l.bytes += len(b.body) + batchOverhead
	l.multicasts += b.multicasts
}

func (l *log) release(upTo int, buffers *pool) {
	for ; l.released < upTo; l.released++ {
		b := l.batches[l.head]
		l.batches[l.head] = batch{}
		l.head++
		l.bytes -= len(b.body) + batchOverhead
		l.multicasts -= b.multicasts
		buffers.put(b.body)
	}
}

// A pool recycles buffers, whose capacities are powers of two.
type pool struct {
	free  [32][][]byte
	bytes int
}

const maxPooledBytes = 16 << 20

// get returns an empty buffer with room for size bytes.
func (p *pool) get(size int) []byte {
	class := bits.Len(uint(size - 1))
	free := p.free[class]
	if len(free) == 0 {
		return make([]byte, 0, 1<<class)
	}
	p.free[class] = free[:len(free)-1]
	p.bytes -= 1 << class
	return free[len(free)-1]
}

func (p *pool) put(buf []byte) {
	if p.bytes+cap(buf) <= maxPooledBytes {
		class := bits.Len(uint(cap(buf))) - 1
		p.free[class] = append(p.free[class], buf[:0])
		p.bytes += 1 << class
	}
}
