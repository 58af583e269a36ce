package store

import (
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// maxLives bounds a lineage.
const maxLives = 64

// A stamp is a moment in the history of one disk. Every message between stores carries
// one, so the others can tell when a disk has gone back in time.
type stamp struct {
	// life is drawn at each start of the store. It is never 0.
	life uint32
	// promises counts the synced writes of votes, entries and rosters, over all lives.
	promises int
}

func (s *stamp) code(c *wire.Codec) {
	wire.Int(c, &s.life)
	wire.Int(c, &s.promises)
}

// A lineage holds the last promise of each of a disk's latest lives. A life that has
// promised nothing leaves no trace, so a copy that merely starts does not outdate its original.
type lineage []stamp

func (l *lineage) code(c *wire.Codec) {
	wire.List(c, (*[]stamp)(l), maxLives, func(c *wire.Codec, s *stamp) { s.code(c) })
}

// latest is the zero stamp for a disk that has promised nothing.
func (l lineage) latest() stamp {
	if len(l) == 0 {
		return stamp{}
	}
	return l[len(l)-1]
}

// withPromise returns a copy in which a life has made one more promise.
func (l lineage) withPromise(life uint32) lineage {
	next := stamp{life, l.latest().promises + 1}
	if l.latest().life == life {
		l = l[:len(l)-1]
	}
	return append(slices.Clone(l[max(len(l)+1-maxLives, 0):]), next)
}

// reach is the last of a life's promises that the disk holds, or 0.
func (l lineage) reach(life uint32) int {
	for _, s := range l {
		if s.life == life {
			return s.promises
		}
	}
	return 0
}

// includes says that the disk has been through a moment, or that the moment is too old to be listed.
func (l lineage) includes(moment stamp) bool {
	return moment.promises <= l.reach(moment.life) || len(l) == maxLives && moment.promises < l[0].promises
}

// shared is how far the disk came in the last life that a copy lists too.
func (l lineage) shared(other lineage) int {
	for _, s := range slices.Backward(l) {
		if other.reach(s.life) > 0 {
			return s.promises
		}
	}
	return 0
}
