package fabric

import (
	"math/bits"
	"time"

	"github.com/lossybench/lossybench/internal/base/timeheap"
)

// A packet is a frame in flight.
type packet struct {
	due time.Duration
	// order breaks ties among the events, so that those due together happen as they came.
	order uint64
	frame frame
	// path and route are nil for cross traffic. next is the place in the route
	// of the first hop that the packet has not entered.
	path  *path
	route *route
	next  int32
	// count is the number of wire packets in the frame.
	count int32
	// number is the first one's in the recorder, or 0 if it is not recorded.
	number int32
	// unread is how long its port had been waiting to be read.
	unread time.Duration
	fate   fate
	// serial is consecutive only within a batch that a rate limit has split, and
	// is 0 for other packets.
	serial uint64
	// queued is how long it has been at rate limits.
	queued time.Duration
	// hop is set only among the events, for one that is no packet: a departure from
	// the hop, or the arrival of its cross traffic.
	hop *hop
}

func (p *packet) size() int { return len(p.frame) - frameHeader }

func (p *packet) isCrossTraffic() bool { return p.path == nil }

// A schedule holds packets until they are due.
type schedule struct {
	timeheap.Heap[packet]
	pushed uint64
}

func (s *schedule) push(p packet) {
	s.Push(p.due, s.pushed, p)
	s.pushed++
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
