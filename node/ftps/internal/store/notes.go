package store

import (
	"bytes"
	"errors"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/raft"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// notes are what a store knows beyond its promises. Raft needs none of it. They serve to
// find a disk that was restored from a copy, and to name what was lost with it.
//
// Notes go to the disk with each write, so a store learns of a commit one write too late
// to note it. A publisher makes up for that with a last entry, its [durable.Seal].
type notes struct {
	lineage lineage
	// committed is the last entry on the disk that is known to be committed.
	committed int
	peers     []witness
	// published is when publications were last written to the disk.
	published time.Duration
	// outdated says that another store has shown this disk to be an old copy.
	outdated bool
	// contradicted is the first committed entry that a leader was found to lack, or 0.
	contradicted int
}

// A witness is what a store can say of another.
type witness struct {
	identity raft.ID
	// latest is the last promise of the other's disk that was heard of.
	latest stamp
	retain int
}

func codeWitnesses(c *wire.Codec, list *[]witness) {
	wire.List(c, list, maxPeers, func(c *wire.Codec, w *witness) {
		wire.Int(c, &w.identity)
		w.latest.code(c)
		wire.Int(c, &w.retain)
	})
}

func (n *notes) Code(c *wire.Codec) {
	n.lineage.code(c)
	wire.Int(c, &n.committed)
	codeWitnesses(c, &n.peers)
	wire.Int(c, &n.published)
	c.Bool(&n.outdated)
	wire.Int(c, &n.contradicted)
}

func readNotes(data []byte) (n notes, err error) {
	if len(data) > 0 && !new(wire.Coder).Decode(data, &n) {
		return n, errors.New("the store's notes are malformed")
	}
	return n, nil
}

// takeNotes brings the notes up to date, and encodes them.
func (s *Store) takeNotes() []byte {
	s.notes.peers = s.witnesses(s.notes.peers[:0])
	if s.replica != nil {
		s.notes.committed = s.replica.Committed()
	}
	return s.port.Encode(make([]byte, 0, len(s.noted)+8), &s.notes)
}

// saveNotes gives the notes a write of their own, if they have changed and the disk is free.
func (s *Store) saveNotes() {
	if s.config.Copyable && s.replica != nil && s.writing == 0 && !bytes.Equal(s.takeNotes(), s.noted) {
		s.replica.Write()
	}
}
