package durable

import (
	"iter"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	// MaxName is the longest name of a subscriber.
	MaxName = 64
	// MaxStores is the most stores that can be configured.
	MaxStores = 7
	// maxBatch is a batch that was closed by the largest publication.
	maxBatch = batchBytes + wire.MaxPayload + 1<<10
	// maxPosition is far above any real one, and leaves room to count on.
	maxPosition = 1 << 60
)

// Attach asks a store whether it leads. A client sends it in every tick.
type Attach struct {
	// Attempt changes whenever the client may have lost a message.
	Attempt int
}

// Code describes the format.
func (a *Attach) Code(c *wire.Codec) { wire.Int(c, &a.Attempt) }

// Attached answers an [Attach].
type Attached struct {
	Attempt int
	Log     LogID
	Term    int
	// Token is 0 unless the store leads. It names all that the store remembers of
	// this client, so a new token means that the client must send everything again.
	Token uint64
}

// Code describes the format.
func (a *Attached) Code(c *wire.Codec) {
	wire.Int(c, &a.Attempt)
	wire.Int(c, &a.Log)
	wire.Int(c, &a.Term)
	wire.Int(c, &a.Token)
}

// A Batch is a run of one publisher's publications on one topic.
type Batch struct {
	From  wire.Member
	Count int
	// Data holds each publication's label and payload.
	Data []byte
}

func (b *Batch) code(c *wire.Codec) {
	c.Member(&b.From)
	wire.Int(c, &b.Count)
	c.Slice(&b.Data, maxBatch)
	c.Require(b.Count >= 1 && b.Count <= len(b.Data))
}

func (b *Batch) add(label, payload []byte) {
	c := wire.Writer(b.Data)
	c.Slice(&label, len(label))
	c.Slice(&payload, len(payload))
	b.Count, b.Data = b.Count+1, c.Bytes()
}

// All yields the label and the payload of exactly Count publications, so that a
// malformed batch shifts no position.
func (b *Batch) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(label, payload []byte) bool) {
		c := wire.Reader(b.Data)
		for range b.Count {
			var label, payload []byte
			c.Slice(&label, maxBatch)
			c.Slice(&payload, wire.MaxPayload)
			if !yield(label, payload) {
				return
			}
		}
	}
}

// A Start says where a subscription begins. A positive one is a position: a topic's
// publications are numbered from 1.
type Start int

// The starts that are no position.
const (
	// Now is the next publication.
	Now Start = 0
	// Oldest is the first publication that the stores still have.
	Oldest Start = -1
)

// An Action is what a [Command] does.
type Action uint8

// The actions. Each may be applied twice without harm.
const (
	// Publish appends Batch to the topic.
	Publish Action = iota
	// Open finds the position at which a subscription begins.
	Open
	// Mark saves Position as the next one for Name.
	Mark
	// Backdate is an Open at what was [Now] when the reader began to wait. It is in
	// no log, since the leader turns it into an Open at a position.
	Backdate
	// Seal ends a session, all of which is acknowledged. Whoever has the seal on disk also
	// has a note of that, and so can report the loss if another store's disk goes back in time.
	Seal
)

// A Command is an entry of the log, as it is kept on disk.
type Command struct {
	Action Action
	Topic  string

	// Session names one publisher of the topic. Serial counts its publications
	// before this batch, and Acknowledged those that it knows to be stored.
	Session              uint64
	Serial, Acknowledged int
	Batch                Batch

	Name     string
	Start    Start
	Position int
	Waited   time.Duration
	// Owner names the client. The last to open a name takes it from any other.
	Owner uint32
}

// Code describes the format.
func (m *Command) Code(c *wire.Codec) {
	wire.Int(c, &m.Action)
	c.String(&m.Topic, wire.MaxTopic)
	switch m.Action {
	case Publish:
		wire.Int(c, &m.Session)
		wire.Int(c, &m.Serial)
		wire.Int(c, &m.Acknowledged)
		m.Batch.code(c)
		c.Require(m.Acknowledged <= m.Serial && m.Serial < maxPosition)
	case Seal:
		wire.Int(c, &m.Session)
		wire.Int(c, &m.Acknowledged)
	case Open:
		c.String(&m.Name, MaxName)
		fromOldest := m.Start - Oldest
		wire.Int(c, &fromOldest)
		m.Start = fromOldest + Oldest
	case Mark:
		c.String(&m.Name, MaxName)
		wire.Int(c, &m.Position)
	case Backdate:
		c.String(&m.Name, MaxName)
		wire.Int(c, &m.Waited)
	default:
		c.Require(false)
	}
	if m.Action != Publish && c.More() {
		wire.Int(c, &m.Owner)
	}
}

// Write asks the leader to put an encoded [Command] in the log.
type Write struct {
	Token uint64
	// ID names the client's writer or reader, and comes back in [Stored].
	ID      int
	Command []byte
}

// Code describes the format.
func (w *Write) Code(c *wire.Codec) {
	wire.Int(c, &w.Token)
	wire.Int(c, &w.ID)
	c.Slice(&w.Command, maxBatch+1<<10)
}

// A Verdict is what came of a command.
type Verdict uint8

// The verdicts.
const (
	Done          Verdict = iota
	TooManyTopics         // the stores have no room for a new topic
	TooManyNames          // nor for a new name
	BeyondEnd             // the start is after the topic's next position
	NameTaken             // another client has opened the name since
	Lost                  // the client was told of publications that the log does not have
	Overtaken             // publications before Next may have come while the reader waited
)

// Stored says that a command is committed, and what it did.
type Stored struct {
	ID      int
	Action  Action
	Verdict Verdict
	// Next is the session's next serial after Publish, and otherwise a position.
	Next int
	// Floating says that Open gave the oldest position, which the log does not record.
	Floating bool
}

// Code describes the format.
func (s *Stored) Code(c *wire.Codec) {
	wire.Int(c, &s.ID)
	wire.Int(c, &s.Action)
	wire.Int(c, &s.Verdict)
	wire.Int(c, &s.Next)
	c.Bool(&s.Floating)
}

// Fetch starts a feed, or makes room for more of it. With no topic, it ends the feed.
type Fetch struct {
	Token uint64
	ID    int
	Topic string
	// Name and Owner are as in [Command].
	Name  string
	Owner uint32
	// Next is the first position that the reader lacks, and Done the first that its
	// application has not finished with.
	Next, Done int
}

// Code describes the format.
func (f *Fetch) Code(c *wire.Codec) {
	wire.Int(c, &f.Token)
	wire.Int(c, &f.ID)
	c.String(&f.Topic, wire.MaxTopic)
	c.String(&f.Name, MaxName)
	wire.Int(c, &f.Owner)
	wire.Int(c, &f.Next)
	wire.Int(c, &f.Done)
}

// Feed carries committed publications, without a gap.
type Feed struct {
	ID int
	// Position is that of the first publication in Batches. All before Oldest are gone.
	Position, Oldest int
	Batches          []Batch
}

// Code describes the format.
func (f *Feed) Code(c *wire.Codec) {
	wire.Int(c, &f.ID)
	wire.Int(c, &f.Position)
	wire.Int(c, &f.Oldest)
	wire.List(c, &f.Batches, node.MaxMessageSize, func(c *wire.Codec, b *Batch) { b.code(c) })
	c.Require(f.Position < maxPosition && f.Oldest < maxPosition)
}
