// Package node is the contract between a distributed protocol and lossybench. Users
// import the package of the same name at the top of the module, which lists their part.
//
// A [Protocol] is a pure state machine: it has no socket, clock or goroutine,
// and acts only through its [Env]. That lets the same code run in a real
// process and in the simulator. A [Workload] wraps a protocol with its
// parameters, topology and [Checker].
package node

import (
	"math/rand/v2"
	"time"
)

// ID names a node. The nodes of a trial are 1..n, and 0 is no node.
type ID int

// Kind is a message's type: an index into [Workload.Messages].
type Kind uint8

// TimerID names one of a node's timers. The protocol chooses the values.
type TimerID uint64

// MaxMessageSize is the most bytes that a message or an observation may hold.
const MaxMessageSize = 2 << 20

// A Message goes from one node to another.
type Message struct {
	Kind Kind
	// Stream groups messages that must stay in order. Messages of different
	// streams may overtake each other, if the transport is set to allow it.
	Stream uint16
	Data   []byte
	// Label, if set, names the message in traces in place of its kind. It is not sent.
	Label string
}

// A Protocol is one node's state machine. Its methods are called one at a
// time. It may also be a [TimerHandler], [LinkHandler], [WritableHandler] or
// [InputHandler].
type Protocol interface {
	// Start is the first call. In the first incarnation, the links of the
	// [Plan] are already up; after a restart they come up with PeerUp.
	Start(env Env)
	// Receive delivers a message. m.Data is valid only during the call.
	Receive(env Env, from ID, m Message)
}

// A TimerHandler is a protocol that calls [Env.SetTimer].
type TimerHandler interface {
	Timer(env Env, id TimerID)
}

// A LinkHandler is a protocol that follows the state of its links.
//
// Each stream is ordered and gapless within one connection. PeerDown says that
// a connection ended or could not be made: any tail of what was sent before it
// may be lost, in both directions. What is sent after it waits for the next
// connection, and either arrives or is followed by another PeerDown. Broken
// links are redialled. A silent peer breaks no link for a long time, so
// detecting failures takes heartbeats.
type LinkHandler interface {
	PeerUp(env Env, peer ID)
	PeerDown(env Env, peer ID)
}

// A WritableHandler is a protocol that heeds [Env.Congested].
type WritableHandler interface {
	// Writable says that a peer reported as congested no longer is.
	Writable(env Env, peer ID)
}

// An InputHandler is a protocol that takes input from [Trial.Input].
type InputHandler interface {
	Input(env Env, data []byte)
}

// Env is all that a protocol can see and do. It is the same value in every
// call to one protocol. Only lossybench implements it, so it can gain methods.
type Env interface {
	// Self is this node's id.
	Self() ID
	// Incarnation is 0 at first and greater after each restart.
	Incarnation() int
	// Now reads the clock that all nodes share. Its origin is arbitrary, and
	// it stands still during one call to the protocol.
	Now() time.Duration
	// Rand is seeded from the trial's seed, the node and its incarnation.
	Rand() *rand.Rand

	// Send copies m and queues it for another node, dialling if need be. It
	// never blocks: a queue that outgrows its bound ends the connection.
	Send(to ID, m Message)
	// Congested says that enough is queued for peer that a sender should wait
	// for Writable.
	Congested(peer ID) bool
	// Connect dials peer, unless the link is up or being dialled.
	Connect(peer ID)
	// Disconnect drops the connection to peer and all that is queued for it,
	// and stops redialling. Only the peer gets PeerDown.
	Disconnect(peer ID)

	// SetTimer starts or moves a timer. One set to zero fires after the
	// messages that have already arrived, which suits batching.
	SetTimer(id TimerID, after time.Duration)
	// StopTimer cancels a timer, if it is set.
	StopTimer(id TimerID)

	// Observe copies data and tells the trial's [Checker]. It leaves the
	// process before any message sent after it, so a kill cannot erase it.
	Observe(topic string, data []byte)
	// Save replaces the bytes that survive a restart, as durably as Observe.
	// More than [MaxMessageSize] bytes end the trial with an error.
	Save(state []byte)
	// Saved returns what this or an earlier incarnation last saved.
	Saved() []byte
	// Append copies a record to the end of the node's log, as durably as Save. A record of
	// more than [MaxMessageSize] bytes, or a log of more than 256 MiB, ends the trial with an error.
	Append(record []byte)
	// Appended returns the records of this and all earlier incarnations, oldest first.
	Appended() [][]byte

	Sealed
}
