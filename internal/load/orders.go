package load

import (
	"encoding/json"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// Tick is the period of every process's chores.
const Tick = 50 * time.Millisecond

// An Order goes from the checker to a process, outside the emulated network.
type Order struct {
	Action Action
	Nodes  []node.ID
}

// An Action is what an order asks for.
type Action uint8

// The exported actions are for the nodes that serve.
const (
	OrderCut        Action = iota // a node drops what is for Nodes
	OrderPing                     // a node waits until it has reached all Nodes
	OrderStop                     // a node carries no more
	orderLoad                     // the clients begin
	orderFinalReads               // the clients read from Nodes
)

// ParseOrder reads the data of an input.
func ParseOrder(data []byte) (o Order) {
	if err := json.Unmarshal(data, &o); err != nil {
		panic(err)
	}
	return o
}

// What processes tell the checker, and the data that comes with it.
const (
	TopicFailed    = "failed"    // text: what a node did wrong
	TopicReady     = "ready"     // a node takes requests
	TopicDone      = "done"      // OrderPing or OrderStop is done
	topicOperation = "operation" // an operation that has ended
	topicTick      = "tick"      // clientStatus
)

type clientStatus struct {
	// Started counts the load's operations, and Final says that the final reads have begun.
	Started int
	Final   bool
	// Starting is the time from the start of the load to that of its latest operation.
	Starting time.Duration
	// Busy says that some operation has not ended, or will be tried again.
	Busy bool
}
