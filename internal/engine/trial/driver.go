package trial

import (
	"context"
	"time"

	"github.com/lossybench/lossybench/internal/base/wirelog"
	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// A Driver runs one trial's nodes: in a cluster, or in the simulator. An error
// from it, such as a node's death that no fault ordered, fails the trial.
type Driver interface {
	fault.Cluster
	// SetUp connects the nodes and makes their protocols. The links have only their delay.
	SetUp(ctx context.Context) error
	// Impair turns on the links' other settings, unless a fault of a link has already done so.
	Impair()
	// Start starts the others, then the initiators, and returns when the first of those started.
	Start(ctx context.Context, others, initiators []node.ID) (time.Duration, error)
	// Next waits for observations, and returns none once until has come. The
	// slice is valid up to the next call.
	Next(ctx context.Context, until time.Duration) ([]eventloop.Observation, error)
	Input(to node.ID, data []byte)
	// Settled marks the end of the span whose load on the host is judged.
	Settled()
	// Undrained lists the nodes that protocol messages are still on their way
	// to, over links that are unbroken and open. When there are none, Next
	// needs no wait for all that the messages made nodes observe.
	Undrained(ctx context.Context, deadline time.Duration, open func(from, to node.ID) bool) ([]node.ID, error)
	// WithTimers lists the running nodes that had a timer set at the latest Undrained or Finish.
	WithTimers() []node.ID
	// Traffic is what has been counted lately. It does not wait for nodes.
	Traffic() reports.Traffic
	// Finish stops the protocols, and gathers all that they counted and traced.
	Finish(ctx context.Context) FinalStats
}

// FinalStats is what a driver knows when its trial is over.
type FinalStats struct {
	Traffic reports.Traffic
	Log     eventloop.Log
	// Packets is zero where there are none, or no trace was asked for.
	Packets wirelog.Packets
	// Hung lists the nodes that should be running and do not answer.
	Hung []node.ID
	// Err is a failure found only now.
	Err error
	// Spinning is as in [reports.Result].
	Spinning time.Duration
}
