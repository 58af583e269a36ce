package directory

import (
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// An Intent is what a client wants with a topic.
type Intent uint8

// The intents.
const (
	// Announce creates the topic if need be.
	Announce Intent = iota
	// Subscribe fails on an unknown topic, and Await waits for it.
	Subscribe
	Await
	// Restore puts an open topic back in its group, if the servers have lost it.
	Restore
)

// A Request asks a server for a topic's group. Repeating it changes nothing.
type Request struct {
	// ID comes back in the reply.
	ID     int
	Intent Intent
	Topic  string
	// Stack is the QoS for Announce and Restore, and Number the group for Restore.
	Stack  stack.Stack
	Number int
}

// Code describes the format.
func (r *Request) Code(c *wire.Codec) {
	wire.Int(c, &r.ID)
	wire.Int(c, &r.Intent)
	c.String(&r.Topic, wire.MaxTopic)
	if r.Intent == Announce || r.Intent == Restore {
		r.Stack.Code(c)
	}
	if r.Intent == Restore {
		wire.Int(c, &r.Number)
		c.Require(validNumber(r.Number, r.Stack))
	}
	c.Require(r.Intent <= Restore && r.Topic != "")
}

// A Verdict is the gist of a reply.
type Verdict uint8

// The verdicts.
const (
	Found      Verdict = iota
	OtherQoS           // the topic exists, with the QoS of the reply's entry
	Unknown            // a majority confirmed that there is no such topic
	Awaited            // no such topic yet; Found follows if it is created soon
	Full               // no room for the topic, or for a group of its QoS
	Redirect           // ask the coordinator
	Unsure             // the stores may have the topic, and have not answered; another reply follows if they do
	NoMajority         // this server cannot tell
)

// A Reply answers a [Request].
type Reply struct {
	ID      int
	Verdict Verdict
	// Entry comes with Found and OtherQoS, and Coordinator with Redirect.
	Entry       Entry
	Coordinator node.ID
	// Log comes with a durable entry, and is 0 while the servers know of none.
	Log durable.LogID
}

// Code describes the format.
func (r *Reply) Code(c *wire.Codec) {
	wire.Int(c, &r.ID)
	wire.Int(c, &r.Verdict)
	switch r.Verdict {
	case Found, OtherQoS:
		r.Entry.Code(c)
		if r.Entry.Stack.IsDurable() {
			wire.Int(c, &r.Log)
		}
	case Redirect:
		wire.Int(c, &r.Coordinator)
	default:
		c.Require(r.Verdict <= NoMajority)
	}
}
