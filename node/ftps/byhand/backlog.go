package byhand

import "bytes"

// A backlog keeps a publisher's lines until they are confirmed. Lines are
// numbered from 0, and confirmed <= next <= published <= total().
type backlog struct {
	lines [][]byte // from confirmed on
	// next falls behind published when lines must be sent again.
	confirmed, next, published int
}

func (b *backlog) total() int { return b.confirmed + len(b.lines) }

// add keeps text, which is whole lines.
func (b *backlog) add(text []byte) {
	for line := range bytes.Lines(text) {
		b.lines = append(b.lines, bytes.TrimSuffix(line, []byte{'\n'}))
	}
}

func (b *backlog) nextLine() []byte { return b.lines[b.next-b.confirmed] }

func (b *backlog) advance() {
	b.next++
	b.published = max(b.published, b.next)
}

// dropUnsent forgets the lines from next on.
func (b *backlog) dropUnsent() { b.lines = b.lines[:b.next-b.confirmed] }

func (b *backlog) confirm(upTo int) {
	done := upTo - b.confirmed
	clear(b.lines[:done])
	b.lines, b.confirmed = b.lines[done:], upTo
}
