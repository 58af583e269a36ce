package raft

import (
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A Type says what a message means.
type Type uint8

// The types. Index and LogTerm are explained with each.
const (
	// PreVote asks whether the sender, whose log ends at Index and LogTerm, would
	// get a vote in the term after its own. It changes nothing.
	PreVote Type = iota
	PreVoteGranted
	// RequestVote asks for that vote.
	RequestVote
	VoteGranted
	// Append carries the records that follow Index and LogTerm, and Heartbeat none.
	Append
	Heartbeat
	// Snapshot carries the state that the entries up to Index and LogTerm made.
	Snapshot
	// Appended and Alive say that the sender's disk matches the leader's log up to
	// Index. Alive answers a Heartbeat.
	Appended
	Alive
	// Rejected says that no entry after Index and LogTerm can match, or that the
	// receiver's term is over.
	Rejected
)

// A Message passes between replicas.
type Message struct {
	Type                 Type
	Term, Index, LogTerm int
	Commit               int
	// Reign is that of the leader's entry at Index.
	Reign uint32
	// Round counts the times that the leader went back for this follower. Rejected
	// names the next round, so that the leader goes back only once for one mismatch.
	Round    int
	Records  [][]byte
	Snapshot []byte
	// Members come with a Snapshot.
	Members Members
}

// maxNumber is far above any real term or index, and leaves room to count on.
const maxNumber = 1 << 60

// Code describes the format.
func (m *Message) Code(c *wire.Codec) {
	wire.Int(c, &m.Type)
	for _, number := range [...]*int{&m.Term, &m.Index, &m.LogTerm, &m.Commit, &m.Round} {
		wire.Int(c, number)
		c.Require(*number < maxNumber)
	}
	wire.List(c, &m.Records, node.MaxMessageSize, func(c *wire.Codec, record *[]byte) {
		c.Slice(record, node.MaxMessageSize)
		term, _ := splitRecord(*record)
		c.Require(term >= 1 && term <= m.Term)
	})
	wire.Int(c, &m.Reign)
	if m.Type == Snapshot {
		c.Slice(&m.Snapshot, node.MaxMessageSize)
		m.Members.Code(c)
	}
	c.Require(m.Type <= Rejected)
}
