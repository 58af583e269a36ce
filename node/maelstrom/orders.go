package maelstrom

import (
	"encoding/json"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// tick is the period of every process's chores.
const tick = 50 * time.Millisecond

// An order goes from the checker to a process, outside the emulated network.
type order struct {
	Action action
	Nodes  []node.ID
}

type action uint8

const (
	orderCut        action = iota // a bridge drops what is for Nodes
	orderLoad                     // the clients begin
	orderPing                     // a bridge waits until it has reached all Nodes
	orderFinalReads               // the clients read from each of Nodes
	orderStop                     // a bridge carries no more
)

func parseOrder(data []byte) (o order) {
	if err := json.Unmarshal(data, &o); err != nil {
		panic(err)
	}
	return o
}

// What processes tell the checker, and the data that comes with it.
const (
	topicFailed    = "failed"    // text: what a node did wrong
	topicReady     = "ready"     // a node has answered init and topology
	topicSeen      = "seen"      // []int: values that a probe has found for the first time
	topicReached   = "reached"   // orderPing is done
	topicTraffic   = "traffic"   // traffic, since the last one
	topicStopped   = "stopped"   // orderStop is done
	topicOperation = "operation" // an operation that has ended
	topicTick      = "tick"      // clientStatus
)

// traffic counts what a node sent to other nodes and to services.
type traffic struct {
	Sent int64
	// Of those, Cut met a fault, and Dropped met the drop parameter.
	Cut, Dropped int64
}

type clientStatus struct {
	// Started counts the load's operations, and Final says that the final reads have begun.
	Started int
	Final   bool
	// Starting is the time from the start of the load to that of its latest operation.
	Starting time.Duration
	// Busy says that some operation has not ended, or will be tried again.
	Busy bool
	// Served counts the messages from services to nodes.
	Served int64
}
