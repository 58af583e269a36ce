package store

import (
	"math"
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// maxLives bounds a lineage.
const maxLives = 64

// A stamp is a moment in the history of one disk: a life, and the writes that were
// synced by then. Every message between stores carries one, so the others can tell when
// a disk has gone back in time, and has thereby forgotten votes and entries.
type stamp struct {
	// life is drawn at each start of the store. It is never 0.
	life   uint32
	writes int
}

func (s *stamp) code(c *wire.Codec) {
	wire.Int(c, &s.life)
	wire.Int(c, &s.writes)
}

// A lineage holds the stamps at which a disk's latest lives began, the current one last.
// Two copies of a disk share the lives before the copy, and none after it.
type lineage []stamp

func (l *lineage) code(c *wire.Codec) {
	wire.List(c, (*[]stamp)(l), maxLives, func(c *wire.Codec, s *stamp) { s.code(c) })
}

func (l lineage) with(start stamp) lineage {
	return append(slices.Clone(l[max(len(l)+1-maxLives, 0):]), start)
}

func (l lineage) current() uint32 { return l[len(l)-1].life }

func (l lineage) find(life uint32) int {
	return slices.IndexFunc(l, func(start stamp) bool { return start.life == life })
}

// includes says that the disk has been through a moment. The zero stamp is none.
func (l lineage) includes(moment stamp) bool {
	i := l.find(moment.life)
	switch {
	case moment.life == 0 || i == len(l)-1:
		return true
	case i < 0: // unless it is too old to be listed
		return len(l) == maxLives && moment.writes <= l[0].writes
	}
	return moment.writes <= l[i+1].writes
}

// parting divides a disk's writes at the end of the last life that it shares with a copy.
// A disk that is still in that life is the original, and is ahead of any copy. The write
// that begins a life does not count, since a copy can make it alone.
func (l lineage) parting(other lineage, writes int) (before, since int) {
	own := l[1+l.lastShared(other):]
	if len(own) == 0 {
		return math.MaxInt, 0
	}
	return own[0].writes, writes - own[0].writes - len(own)
}

// lastShared returns -1 if two lineages list no life in common.
func (l lineage) lastShared(other lineage) int {
	for i, start := range slices.Backward(l) {
		if other.find(start.life) >= 0 {
			return i
		}
	}
	return -1
}
