package store

import (
	"bytes"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/raft"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// notes are what a store knows beyond the promises on its disk. Raft needs none of it,
// and all of it stays true, so notes are not synced and may be lost. They serve to find
// a disk that was restored from a copy, and to name what was lost with it.
type notes struct {
	own stamp
	// outdated says that another store has shown this disk to be an old copy.
	outdated bool
	// held is as in [Status].
	held  int
	peers []witness
	// published is when publications were last written to the disk.
	published time.Duration
}

// A witness is what a store can say of another.
type witness struct {
	identity raft.ID
	// latest is the last moment of the other's disk that was heard of.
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
	n.own.code(c)
	c.Bool(&n.outdated)
	wire.Int(c, &n.held)
	codeWitnesses(c, &n.peers)
	wire.Int(c, &n.published)
}

func readNotes(data []byte) (n notes) {
	if !new(wire.Coder).Decode(data, &n) {
		return notes{}
	}
	return n
}

// takeNotes passes the notes on if they have changed.
func (s *Store) takeNotes() {
	if s.config.Note == nil {
		return
	}
	s.notes.own, s.notes.peers = s.stamp(), s.witnesses(s.notes.peers[:0])
	if s.replica != nil {
		s.notes.held = s.replica.Held()
	}
	encoded := s.port.Encode(make([]byte, 0, len(s.noted)), &s.notes)
	if !bytes.Equal(encoded, s.noted) {
		s.noted = encoded
		s.config.Note(encoded)
	}
}
