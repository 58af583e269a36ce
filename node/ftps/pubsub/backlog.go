package pubsub

import "encoding/binary"

const (
	chunkBytes = 64 << 10
	// Publishing waits while maxUnsent bytes have not been sent, or maxKept have not
	// been confirmed. The window keeps the latter low, unless views change faster
	// than messages become stable.
	maxUnsent, maxKept = 256 << 10, 64 << 20

	lengthBytes = 4
)

// A backlog keeps a publisher's messages until they are confirmed. They are
// numbered from 0, and confirmed <= next <= published <= total.
type backlog struct {
	// next falls behind published when messages must be sent again.
	confirmed, next, published, total int

	// chunks start with the one that has message confirmed.
	chunks []chunk
	// Message next is in chunks[at], from offset on, or else starts the following chunk.
	at, offset   int
	unsent, kept int
	spare        [][]byte
}

// A chunk holds the messages from first up to end, each behind its length.
type chunk struct {
	data       []byte
	first, end int
}

func (b *backlog) full() bool { return b.unsent >= maxUnsent || b.kept >= maxKept }

func (b *backlog) add(payload []byte) {
	size, last := lengthBytes+len(payload), len(b.chunks)-1
	if last < 0 || len(b.chunks[last].data)+size > cap(b.chunks[last].data) {
		b.chunks, last = append(b.chunks, chunk{data: b.buffer(size), first: b.total}), last+1
	}
	c := &b.chunks[last]
	c.data = append(binary.LittleEndian.AppendUint32(c.data, uint32(len(payload))), payload...)
	b.total++
	c.end, b.unsent, b.kept = b.total, b.unsent+size, b.kept+size
}

func (b *backlog) buffer(size int) (data []byte) {
	if last := len(b.spare) - 1; last >= 0 && size <= chunkBytes {
		data, b.spare = b.spare[last], b.spare[:last]
		return data
	}
	return make([]byte, 0, max(size, chunkBytes))
}

// peek returns message next, and the size to pass to advance.
func (b *backlog) peek() (payload []byte, size int) {
	if b.offset == len(b.chunks[b.at].data) {
		b.at, b.offset = b.at+1, 0
	}
	rest := b.chunks[b.at].data[b.offset:]
	size = lengthBytes + int(binary.LittleEndian.Uint32(rest))
	return rest[lengthBytes:size], size
}

func (b *backlog) advance(size int) {
	b.next++
	b.offset, b.unsent, b.published = b.offset+size, b.unsent-size, max(b.published, b.next)
}

// rewind goes back to the first message that is not confirmed.
func (b *backlog) rewind() {
	if len(b.chunks) == 0 {
		return
	}
	for b.at, b.offset, b.next, b.unsent = 0, 0, b.chunks[0].first, b.kept; b.next < b.confirmed; {
		_, size := b.peek()
		b.advance(size)
	}
}

func (b *backlog) confirm(upTo int) {
	for b.confirmed = upTo; len(b.chunks) > 0 && b.chunks[0].end <= upTo; b.chunks = b.chunks[1:] {
		data := b.chunks[0].data
		b.chunks[0], b.kept = chunk{}, b.kept-len(data)
		if cap(data) == chunkBytes {
			b.spare = append(b.spare, data[:0])
		}
		if b.at--; b.at < 0 {
			b.at, b.offset = 0, 0
		}
	}
}
