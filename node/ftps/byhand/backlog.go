package byhand

import "bytes"

var newline = []byte{'\n'}

// A backlog keeps a publisher's lines until they are confirmed. Lines are
// numbered from 0, and confirmed <= next <= published <= total.
type backlog struct {
	// next falls behind published when lines must be sent again.
	confirmed, next, published, total int

	// chunks are the input as it was read, from the one that has line confirmed.
	chunks []chunk
	// rest is what is left of the chunk that has line next, or empty if that has not been looked up.
	rest []byte
}

// A chunk holds the lines from first up to end.
type chunk struct {
	text       []byte
	first, end int
}

// add keeps text, which is whole lines. Only the last of the input may lack its newline.
func (b *backlog) add(text []byte) {
	c := chunk{text: text, first: b.total}
	b.total += bytes.Count(bytes.TrimSuffix(text, newline), newline) + 1
	c.end = b.total
	b.chunks = append(b.chunks, c)
}

func (b *backlog) nextLine() []byte {
	for i := 0; len(b.rest) == 0; i++ {
		if c := b.chunks[i]; b.next < c.end {
			b.rest = c.text
			for range b.next - c.first {
				_, b.rest, _ = bytes.Cut(b.rest, newline)
			}
		}
	}
	line, _, _ := bytes.Cut(b.rest, newline)
	return line
}

// advance moves past the line that nextLine gave.
func (b *backlog) advance(line []byte) {
	b.rest = b.rest[min(len(line)+1, len(b.rest)):]
	b.next++
	b.published = max(b.published, b.next)
}

func (b *backlog) rewind() { b.next, b.rest = b.confirmed, nil }

func (b *backlog) confirm(upTo int) {
	for b.confirmed = upTo; len(b.chunks) > 0 && b.chunks[0].end <= upTo; b.chunks = b.chunks[1:] {
		b.chunks[0] = chunk{}
	}
}
