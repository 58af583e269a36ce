package durable

import (
	"fmt"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A LogID tells one log from another. It is drawn when the stores first meet, and
// outlasts their replacement. 0 is none.
type LogID uint64

func (id LogID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

// An Audit asks a store for its [Account].
type Audit struct {
	// Log, if set, is the one that the servers know. A store of another log stops.
	Log LogID
	// Topics is how many of the log's topics the asker knows.
	Topics int
}

// Code describes the format.
func (q *Audit) Code(c *wire.Codec) {
	wire.Int(c, &q.Log)
	wire.Int(c, &q.Topics)
}

// An Account is what one store knows of its log.
type Account struct {
	// Log is 0 while the store waits for the others, and then nothing else is set.
	Log LogID
	// Seat is the store's number, from 1 to Stores.
	Seat, Stores int
	State        State
	// Held is the last entry that the store has on disk and knows to be committed.
	Term, Held int
	// Retain is the size that the store was told to keep.
	Retain int
	// Topics come from a leader, if it has more than the asker knows.
	Topics []TopicAccount
}

// A State is what a store is doing.
type State uint8

// The states.
const (
	Joining   State = iota // it is to replace another, and has no seat yet
	Electing               // it knows no leader
	Following              // it knows one
	Leading                // it leads, and has applied all that was committed before
	Stalled                // its disk does not finish a write
)

// A TopicAccount is one topic, whose stored positions run from Oldest up to Next.
type TopicAccount struct {
	Topic        string
	Oldest, Next int
	Names        []NameAccount
}

// A NameAccount is the position at which a subscriber's name goes on.
type NameAccount struct {
	Name string
	Next int
}

// Code describes the format.
func (a *Account) Code(c *wire.Codec) {
	wire.Int(c, &a.Log)
	wire.Int(c, &a.State)
	for _, number := range [...]*int{&a.Seat, &a.Stores, &a.Term, &a.Held, &a.Retain} {
		wire.Int(c, number)
	}
	wire.List(c, &a.Topics, node.MaxMessageSize, func(c *wire.Codec, t *TopicAccount) {
		c.String(&t.Topic, wire.MaxTopic)
		wire.Int(c, &t.Oldest)
		wire.Int(c, &t.Next)
		wire.List(c, &t.Names, node.MaxMessageSize, func(c *wire.Codec, n *NameAccount) {
			c.String(&n.Name, MaxName)
			wire.Int(c, &n.Next)
		})
	})
	c.Require(a.State <= Stalled && a.Stores <= MaxStores)
}
