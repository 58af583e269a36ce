// Package node is what a workload is written with.
//
// A [Protocol] is a pure state machine: it has no socket, clock or goroutine,
// and acts only through its [Env]. That lets the same code run in a real
// process and in the simulator. Code with its own sockets gets a [Host] instead.
// A [Workload] wraps either with its parameters, topology and [Checker].
//
// The types are declared in a package that the engine shares. Follow a type's
// link for its fields and methods, or run
//
//	go doc -all github.com/lossybench/lossybench/internal/node
package node

import "github.com/lossybench/lossybench/internal/node"

type (
	// A Protocol is one node's state machine. It has the methods Start and Receive,
	// and may have Timer, PeerUp with PeerDown, Writable and Input.
	Protocol = node.Protocol
	// Env is all that a protocol can see and do.
	Env = node.Env
	// A Host is the machine on which Workload.Run runs one node.
	Host = node.Host
	// ID names a node. The nodes of a trial are 1..n, and 0 is no node.
	ID = node.ID
	// A Message goes from one node to another.
	Message = node.Message
	// Kind is a message's type: an index into Workload.Messages.
	Kind = node.Kind
	// TimerID names one of a node's timers. The protocol chooses the values.
	TimerID = node.TimerID

	// A Workload is a protocol with all that it takes to run and judge it.
	Workload = node.Workload
	// A MessageType names a kind of message in results.
	MessageType = node.MessageType
	// Setup is what one trial is asked to do. Every node gets the same.
	Setup = node.Setup
	// A Plan is the layout of one trial.
	Plan = node.Plan
	// A Link joins two nodes, both ways.
	Link = node.Link
)

// CompleteGraph links every pair of the nodes 1..n.
func CompleteGraph(n int) []Link { return node.CompleteGraph(n) }
