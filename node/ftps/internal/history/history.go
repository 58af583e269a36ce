// Package history is what the processes of a trial tell its checker. Records
// state facts, and leave all judging to the checker.
package history

import (
	"fmt"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A Record is one observation.
type Record interface {
	wire.Body
	// Name is the observation's topic.
	Name() string
}

// maxItems is more than an observation can hold.
const maxItems = 1 << 21

// Read decodes an observation.
func Read(name string, data []byte) (Record, error) {
	var r Record
	switch name {
	case "install":
		r = new(Install)
	case "event":
		r = new(Event)
	case "topic":
		r = new(Topic)
	case "state":
		r = new(State)
	case "checkpoint":
		r = new(Checkpoint)
	case "acknowledged":
		r = new(Acknowledged)
	case "reading":
		r = new(Reading)
	case "standing":
		r = new(Standing)
	case "synced":
		r = new(Synced)
	case "sector":
		r = new(Sector)
	case "mount":
		r = new(Mount)
	}
	if r == nil || !new(wire.Coder).Decode(data, r) {
		return nil, fmt.Errorf("malformed observation %q", name)
	}
	return r, nil
}

// Install says that a view starts. All that happened in the last is told by then.
type Install struct {
	Group wire.Group
	View  wire.View
}

// Name implements [Record].
func (*Install) Name() string { return "install" }

// Code describes the format.
func (r *Install) Code(c *wire.Codec) {
	wire.Int(c, &r.Group)
	c.View(&r.View)
}

// Event is any other step in a membership.
type Event struct {
	Group wire.Group
	Event wire.Event
}

// Name implements [Record].
func (*Event) Name() string { return "event" }

// Code describes the format.
func (r *Event) Code(c *wire.Codec) {
	wire.Int(c, &r.Group)
	wire.Int(c, &r.Event)
}

// A Stage is how far an announcement or a subscription has come.
type Stage uint8

// The stages. Those from Denied on end it.
const (
	Asked  Stage = iota
	Placed       // a server has named the group
	Ready
	Denied // the servers know no such topic, or know it with another QoS
	Failed // no answer could be had
	Closed
)

// Topic says that a client's announcement or subscription has reached a stage.
type Topic struct {
	Topic    int
	Announce bool
	Stage    Stage
	// Group comes with Placed.
	Group wire.Group
}

// Name implements [Record].
func (*Topic) Name() string { return "topic" }

// Code describes the format.
func (r *Topic) Code(c *wire.Codec) {
	wire.Int(c, &r.Topic)
	c.Bool(&r.Announce)
	wire.Int(c, &r.Stage)
	wire.Int(c, &r.Group)
}

// A Change is what a server does with entries.
type Change uint8

// The changes.
const (
	Adopt  Change = iota // they are the whole state with which a majority view starts
	Hold                 // they follow the state
	Commit               // they are delivered, and clients may hear of them
)

// An Entry is one line of the paper's T.
type Entry struct {
	Topic int
	Group wire.Group
}

// State is a change to a server's replica, in its current view.
type State struct {
	Change  Change
	Entries []Entry
}

// Name implements [Record].
func (*State) Name() string { return "state" }

// Code describes the format.
func (r *State) Code(c *wire.Codec) {
	wire.Int(c, &r.Change)
	wire.List(c, &r.Entries, maxItems, func(c *wire.Codec, e *Entry) {
		wire.Int(c, &e.Topic)
		wire.Int(c, &e.Group)
	})
}

// A Command is the checker's word to a client: open your topics, and if Load is
// set, run the load from Start.
type Command struct {
	Load  bool
	Start time.Duration
}

// Code describes the format.
func (m *Command) Code(c *wire.Codec) {
	c.Bool(&m.Load)
	c.Time(&m.Start)
}
