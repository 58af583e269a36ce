package control

import (
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/transport"
)

const (
	// NodeVariable marks a process as a node.
	NodeVariable = "LOSSYBENCH_CONTROL_SOCKET"
	// Descriptor is where a node finds its control socket.
	Descriptor = 3
)

// Body is any struct that a frame can hold.
type Body interface {
	Attach | Connect | Prime | Prepare | Done | Counts | eventloop.Log
}

// Attach puts a node on the network, listening.
type Attach struct {
	Network       stack.Config
	Incarnation   int
	Role          role.Role
	Transport     transport.Settings
	Credentials   transport.Credentials
	RoundTrip     time.Duration
	MessageCost   time.Duration
	LowerPriority bool
	QlogDir       string
	KeyFile       string
	ProfileFile   string
	// Trace makes the transport keep a journal.
	Trace bool
	// Shells says that users may run commands on the node.
	Shells bool `json:",omitempty"`
	// Program is set for a node that runs a program, or has shells.
	Program *Program `json:",omitempty"`
}

// A Program is what a program's node needs beside its role.
type Program struct {
	Environment []string
	// ScratchDir holds all nodes' own folders.
	ScratchDir string
	Nodes      int
	// Servers are the nodes whose role serves a model.
	Servers []node.ID
	// DirectOutput gives the command the node's own output, unread.
	DirectOutput bool
}

// ProgramState explains a trial that timed out.
type ProgramState struct {
	Running, Ready bool
	LogTail        string
}

// Connect makes a node dial some peers, and is done at once. With no peers, it is
// done when a message has gone to each one dialled so far, and back.
type Connect struct {
	Peers []node.ID
}

// Prime is done when both ends of a link have settled at the truth, or cannot.
type Prime struct {
	Peer  node.ID
	Truth Truth
}

// Prepare makes a node's protocol, and zeroes its counts.
type Prepare struct {
	// Tag, never 0, tells this trial's messages from an earlier one's.
	Tag        uint8
	Workload   string
	Setup      node.Setup
	Processes  int
	Neighbours []node.ID
	Disk       eventloop.Disk
	Trace      bool
	// Progress asks for unasked counts, while the node is busy.
	Progress bool
}

// Done answers a command.
type Done struct {
	// At answers Start: it is when the protocol started.
	At time.Duration
	// Estimates answer Prepare, with one for each neighbour.
	Estimates []Estimate `json:",omitempty"`
}

// Counts is what a node has done since Prepare.
type Counts struct {
	Tally eventloop.Tally
	// HasTimers says that the protocol has a timer set.
	HasTimers bool `json:",omitempty"`
	// Links counts protocol messages, on the links that have carried any or broken.
	Links       []eventloop.LinkCounts
	Retransmits int64
	HostDrops   int64
	// Datagrams go on arriving after Finish.
	Datagrams transport.Datagrams `json:",omitzero"`
	// Rewired says that a link came, went or broke, so the cluster is no longer as planned.
	Rewired  bool
	Settings reports.TransportSettings
	Program  *ProgramState `json:",omitempty"`
}
