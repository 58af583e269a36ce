package fabric

import (
	"math/bits"
	"time"
)

// A packet is a frame in flight.
type packet struct {
	due time.Duration
	// order breaks ties, so that packets due together leave as they came.
	order uint64
	frame frame
	path  *path
	// count is the number of wire packets in the frame.
	count int
	// unread is how long its port had been waiting to be read.
	unread time.Duration
	fate   fate
	// serial is consecutive only within a batch that a rate limit has split, and
	// is 0 for other packets.
	serial uint64
	// leaving is set only in the schedule of departures.
	leaving *bottleneck
}

func (p *packet) before(other *packet) bool {
	return p.due < other.due || (p.due == other.due && p.order < other.order)
}

// A schedule is a binary heap; container/heap would allocate for each packet.
type schedule struct {
	heap   []packet
	pushed uint64
}

// next is when the first packet is due.
func (s *schedule) next() time.Duration {
	if len(s.heap) == 0 {
		return never
	}
	return s.heap[0].due
}

func (s *schedule) push(p packet) (order uint64) {
	p.order = s.pushed
	s.pushed++
	s.heap = append(s.heap, p)
	i := len(s.heap) - 1
	for ; i > 0 && p.before(&s.heap[(i-1)/2]); i = (i - 1) / 2 {
		s.heap[i] = s.heap[(i-1)/2]
	}
	s.heap[i] = p
	return p.order
}

func (s *schedule) pop() packet {
	first, size := s.heap[0], len(s.heap)-1
	last := s.heap[size]
	i := 0
	for child := 1; child < size; child = 2*i + 1 {
		if child+1 < size && s.heap[child+1].before(&s.heap[child]) {
			child++
		}
		if !s.heap[child].before(&last) {
			break
		}
		s.heap[i], i = s.heap[child], child
	}
	s.heap[i] = last
	s.heap = s.heap[:size]
	return first
}

// Buffers come in sizes that double from the smallest. The largest holds any frame.
const (
	smallestBuffer = 128 + frameHeader
	bufferSizes    = 10
	largestBuffer  = smallestBuffer << (bufferSizes - 1)
)

// buffers recycles the memory of frames.
type buffers struct {
	free  [bufferSizes][][]byte
	inUse int
}

func sizeClass(size int) int { return bits.Len(uint((size - 1) / smallestBuffer)) }

func (b *buffers) take(size int) []byte {
	class := sizeClass(size)
	b.inUse += smallestBuffer << class
	free := b.free[class]
	if len(free) == 0 {
		return make([]byte, size, smallestBuffer<<class)
	}
	b.free[class] = free[:len(free)-1]
	return free[len(free)-1][:size]
}

func (b *buffers) give(buffer []byte) {
	class := sizeClass(cap(buffer))
	b.inUse -= cap(buffer)
	b.free[class] = append(b.free[class], buffer)
}
