// Package eventloop drives one protocol on a transport's endpoint. Its [Core] is
// the part of [node.Env] that the simulator shares: it checks a protocol's calls,
// counts them and traces them.
package eventloop

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/base/wirelog"
	"github.com/lossybench/lossybench/internal/node"
)

// Config describes one incarnation of a node.
type Config struct {
	Self        node.ID
	Incarnation int
	// Processes is the highest id; 0 allows any.
	Processes int
	Seed      uint64
	// Messages is the workload's; nil allows any kind and counts none.
	Messages []node.MessageType
	// Delivery is that of the transport.
	Delivery node.Delivery
	Trace    bool
	Now      func() time.Duration
	// Journal is that of the endpoint, if it has one.
	Journal *wirelog.Journal
	// Work, if not nil, keeps the node busy before it handles each message.
	Work func()
}

// A Stamp travels with a message.
type Stamp struct {
	// Hops is the message's place in its chain, from 1.
	Hops int
	// ID is 0 for a message that is not traced.
	ID MessageID
}

// An Observation also knows the message or the wakeup that caused it.
type Observation struct {
	node.Observation
	Cause MessageID
}

// A Tally is what one incarnation has done.
type Tally struct {
	// Sent counts messages by kind.
	Sent []int64
	// Bytes is the payload sent, without background messages.
	Bytes       int64
	Received    int64
	BrokenLinks int64
}

// Core is the part of [node.Env] that the drivers share.
type Core struct {
	node.Seal
	Tally Tally
	Log   Log

	config Config
	random *rand.Rand
	cause  Stamp
	// causeKnown says that cause is final. Until then, wakeup is what it will name.
	causeKnown bool
	wakeup     Wakeup
	// timers holds the wakeup that each timer will be.
	timers          map[node.TimerID]Wakeup
	traced, wakeups int
}

// NewCore returns the core of one incarnation.
func NewCore(c Config) Core {
	return Core{config: c, Tally: Tally{Sent: make([]int64, len(c.Messages))}}
}

// Self implements [node.Env].
func (c *Core) Self() node.ID { return c.config.Self }

// Incarnation implements [node.Env].
func (c *Core) Incarnation() int { return c.config.Incarnation }

// Rand implements [node.Env].
func (c *Core) Rand() *rand.Rand {
	if c.random == nil {
		c.random = seed.Rand(c.config.Seed, "node", int(c.config.Self), c.config.Incarnation)
	}
	return c.random
}

// Background says that a kind of message never stops.
func (c *Core) Background(kind node.Kind) bool {
	return int(kind) >= len(c.config.Messages) || c.config.Messages[kind].Background
}

// CheckPeer panics unless peer is another node.
func (c *Core) CheckPeer(peer node.ID) {
	if peer == c.config.Self || peer < 1 || c.config.Processes > 0 && int(peer) > c.config.Processes {
		panic(fmt.Sprintf("node %d named %d as a peer: peers are the other nodes of 1..%d", c.config.Self, peer, c.config.Processes))
	}
}

// CheckSize panics if data is too large to send or observe.
func (c *Core) CheckSize(data []byte) {
	if len(data) > node.MaxMessageSize {
		panic(fmt.Sprintf("node %d passed %d bytes at once: the limit is %d", c.config.Self, len(data), node.MaxMessageSize))
	}
}

// Fits says whether the transport can carry a message. If not, it ends the trial.
func (c *Core) Fits(by Writer, m node.Message) bool {
	limit := c.config.Delivery.MaxMessage
	if limit == 0 || len(m.Data) <= limit || int(m.Kind) >= len(c.config.Messages) {
		return true
	}
	return refuse(by, "sent the message %q with %d bytes, but a datagram of this transport holds at most %d: send smaller messages, or use a transport with streams",
		cmp.Or(m.Label, c.config.Messages[m.Kind].Name), len(m.Data), limit)
}

// Sending checks and counts a message, and returns its stamp.
func (c *Core) Sending(to node.ID, m node.Message) Stamp {
	c.CheckPeer(to)
	c.CheckSize(m.Data)
	stamp := Stamp{Hops: c.cause.Hops + 1}
	if c.config.Messages == nil {
		return stamp
	}
	if int(m.Kind) >= len(c.config.Messages) {
		panic(fmt.Sprintf("node %d sent kind %d, but the workload lists only %d in Messages", c.config.Self, m.Kind, len(c.config.Messages)))
	}
	c.Tally.Sent[m.Kind]++
	if !c.Background(m.Kind) {
		c.Tally.Bytes += int64(len(m.Data))
	}
	if c.config.Trace {
		stamp.ID = c.traceSend(to, m)
	}
	return stamp
}

// Receiving makes a message the cause of what the protocol does next.
func (c *Core) Receiving(stamp Stamp) {
	c.cause, c.causeKnown = stamp, true
	c.Tally.Received++
	if stamp.ID != 0 {
		arrival := Arrival{ID: stamp.ID, At: c.config.Now()}
		if c.config.Journal != nil {
			arrival.Position = c.config.Journal.Reading
		}
		c.Log.Arrivals = append(c.Log.Arrivals, arrival)
	}
}

// Observing stamps an observation, which still shares data with the caller.
func (c *Core) Observing(topic string, data []byte) Observation {
	c.CheckSize(data)
	return Observation{
		Observation: node.Observation{
			Node: c.config.Self, Incarnation: c.config.Incarnation,
			At: c.config.Now(), Hops: c.cause.Hops, Topic: topic, Data: data,
		},
		Cause: c.causeID(),
	}
}
