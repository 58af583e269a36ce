package eventloop

import (
	"time"

	"github.com/lossybench/lossybench/internal/base/wirelog"
	"github.com/lossybench/lossybench/internal/node"
)

// MaxTraced is how many of one incarnation's messages a trace holds.
const MaxTraced = 5000

// A MessageID names a traced message within its trial.
type MessageID uint64

// A Log is part of a trace.
type Log struct {
	Departures []Departure  `json:",omitempty"`
	Arrivals   []Arrival    `json:",omitempty"`
	Wakeups    []Wakeup     `json:",omitempty"`
	QUIC       wirelog.QUIC `json:",omitzero"`
	Truncated  bool         `json:",omitempty"`
}

// A Departure is the sending of a message.
type Departure struct {
	ID, Cause MessageID
	From, To  node.ID
	Kind      node.Kind
	Bytes     int
	At        time.Duration
	// RoundTrip and Variation are the estimate that the sender's transport then held.
	RoundTrip, Variation time.Duration `json:",omitempty"`
	// TypeName, if set, replaces the name of Kind.
	TypeName string `json:",omitempty"`
}

// An Arrival is its delivery.
type Arrival struct {
	ID       MessageID
	At       time.Duration
	Position wirelog.Position `json:",omitzero"`
}

// Add appends another part.
func (l *Log) Add(other Log) {
	l.Departures = append(l.Departures, other.Departures...)
	l.Arrivals = append(l.Arrivals, other.Arrivals...)
	l.Wakeups = append(l.Wakeups, other.Wakeups...)
	l.QUIC.Add(other.QUIC)
	l.Truncated = l.Truncated || other.Truncated
}

func (c *Core) idOf(count int) MessageID {
	return MessageID(c.config.Incarnation)<<32 | MessageID(c.config.Self)<<16 | MessageID(count)
}

func (c *Core) traceSend(to node.ID, m node.Message) MessageID {
	if c.traced == MaxTraced {
		c.Log.Truncated = true
		return 0
	}
	c.traced++
	id := c.idOf(c.traced)
	c.Log.Departures = append(c.Log.Departures, Departure{
		ID: id, Cause: c.causeID(), From: c.config.Self, To: to, Kind: m.Kind, TypeName: m.Label, Bytes: len(m.Data), At: c.config.Now(),
	})
	return id
}
