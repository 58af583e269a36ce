package load

import (
	"encoding/json"
	"time"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// Tick is the period of every process's chores.
const Tick = 50 * time.Millisecond

// An Order goes from the checker to a process, outside the emulated network.
type Order struct {
	Action Action
	Nodes  []node.ID
	// At is when the load begins, or until when final reads are tried at least.
	At time.Duration
	// LastID is the highest id that the clients must not use again.
	LastID int
	Reads  []model.FinalRead
}

// An Action is what an order asks for.
type Action uint8

// The exported actions are for servers that are [Config.Bridged].
const (
	OrderCut        Action = iota // a node drops what is for Nodes
	OrderPing                     // a node waits until it has reached all Nodes
	OrderStop                     // a node carries no more
	orderLoad                     // the clients begin
	orderRejoin                   // the clients of a restarted site join the load
	orderFinalReads               // the clients make Reads
)

// ParseOrder reads the data of an input.
func ParseOrder(data []byte) (o Order) {
	if err := json.Unmarshal(data, &o); err != nil {
		panic(err)
	}
	return o
}

// What processes tell the checker, and the data that comes with it. The prefix keeps
// these apart from the topics of the system's own checker.
const (
	TopicFailed = "load: failed" // text: what a node did wrong
	TopicReady  = "load: ready"  // a server takes requests
	TopicDone   = "load: done"   // OrderPing or OrderStop is done
	topicCalled = "load: called" // an operation has begun, at a site that may die before it ends
	topicEnded  = "load: ended"  // an operation has ended
	topicTick   = "load: tick"   // siteStatus
)

type siteStatus struct {
	// Started counts the load's operations, and Starting is the time from the start of the load to that of the latest.
	Started  int
	Starting time.Duration
	// Loaded says that the load's last operation has started.
	Loaded bool
	// Batches counts the orders for final reads.
	Batches int
	// Busy says that some operation has not ended, or will be tried again.
	Busy bool
}
