package node

import (
	"io"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// Outcome is what a checker measured in a trial.
type Outcome = reports.Outcome

// An Observation is what one node told the checker with [Env.Observe].
type Observation struct {
	Node        ID
	Incarnation int
	// At is the node's [Env.Now].
	At time.Duration
	// Hops is the length of the chain of messages, each sent on receiving the
	// one before, that led to the observation.
	Hops  int
	Topic string
	// Data belongs to the checker.
	Data []byte
}

// A Checker decides when a trial is over, whether it was correct, and what it
// measured. It may also be a [RoleChecker], [FaultChecker], [LoadChecker],
// [PartialChecker] or [HistoryChecker].
type Checker interface {
	// Observe takes one observation. Those of one node come in order; those of
	// different nodes may not be in order of time. An error is a violation.
	Observe(Observation) error
	// Waiting lists the nodes that keep the trial from being over. The trial
	// ends when it is empty, all faults are applied and messages have drained.
	// It is asked after observations and faults, and once a [Plan.Heartbeat].
	// If it is not empty when the faults have left no node running, the trial
	// fails at once.
	Waiting() []ID
	// Outcome is called once, when the trial is over. An error is a violation.
	Outcome() (Outcome, error)
}

// A RoleChecker knows who holds each of [Workload.Roles].
type RoleChecker interface {
	// Holder returns a live node that holds the role, or 0.
	Holder(role string) ID
}

// A FaultChecker is told of each fault, after [Trial] reflects it.
type FaultChecker interface {
	Fault(Fault)
}

// A LoadChecker judges a trial that goes on after its nodes first agree.
type LoadChecker interface {
	// Progress is cheap, and is called often while the trial runs.
	Progress() Progress
}

// A PartialChecker keeps its own figures from a trial that timed out.
type PartialChecker interface {
	// Partial is called in place of [Checker.Outcome]. Its figures, such as the
	// share of nodes that were reached, are stored as [Outcome.Extra].
	Partial() map[string]float64
}

// A HistoryChecker keeps a history, which is stored with the results however its trial ends.
type HistoryChecker interface {
	WriteHistory(io.Writer) error
}

// NoVerdict is a checker's error that shows no violation, such as a check that
// could not be made. Its trial has the status error.
type NoVerdict struct{ Err error }

func (e NoVerdict) Error() string { return e.Err.Error() }
func (e NoVerdict) Unwrap() error { return e.Err }

// A WitnessedError is a violation that knows the operations which show it. They are stored with the trial.
type WitnessedError interface {
	error
	Witness() *reports.Witness
}

// Progress is how far a load has come.
type Progress struct {
	// Began says that set-up is over. It is the moment that faults at
	// `elected+` count from; without a load, that is when Waiting first empties.
	Began                bool
	Published, Delivered int64
}

// FaultAction is what a fault does.
type FaultAction string

// The actions of a fault schedule.
const (
	FaultKill      FaultAction = "kill"
	FaultCrash     FaultAction = "crash"
	FaultRestart   FaultAction = "restart"
	FaultPause     FaultAction = "pause"
	FaultResume    FaultAction = "resume"
	FaultPartition FaultAction = "partition"
	FaultCut       FaultAction = "cut"
	FaultHeal      FaultAction = "heal"
	FaultLink      FaultAction = "link"
	FaultStop      FaultAction = "stop"
	FaultReset     FaultAction = "reset"
	FaultSkew      FaultAction = "skew"
)

// Kills says that the action ends its nodes' processes, so that they are not [Trial.Alive].
func (a FaultAction) Kills() bool { return a == FaultKill || a == FaultCrash || a == FaultStop }

// A Fault is one that really happened.
type Fault struct {
	Action FaultAction
	// At is on the clock of [Env.Now].
	At time.Duration
	// Nodes are those that it named, with roles resolved.
	Nodes []ID
	// Ends says that it only ends an earlier fault: it is a heal, a resume or the end of a length.
	Ends bool
}

// Trial is a checker's view of the trial that it judges. Only lossybench
// implements it, so it can gain methods.
type Trial interface {
	Setup() Setup
	// Plan has Processes and Initiators filled in.
	Plan() Plan
	// Started is when the first initiator started, on the clock of [Env.Now].
	// It is final by the time of [Checker.Outcome].
	Started() time.Duration
	// Now reads that clock.
	Now() time.Duration
	// Alive says that the node is not killed, crashed or stopped.
	Alive(ID) bool
	// Paused says that a live node is paused.
	Paused(ID) bool
	// Incarnation is the node's latest.
	Incarnation(ID) int
	// Reaches says that no partition or cut stops packets from one to the other.
	Reaches(from, to ID) bool
	// FaultsPending says that the schedule has faults still to come.
	FaultsPending() bool
	// AskAgainAt has [Checker.Waiting] asked at that time, even if nothing happens.
	// A later call replaces it. With a [Plan.Heartbeat], the next beat does that.
	AskAgainAt(at time.Duration)
	// Input gives data to a live node's [InputHandler], outside the emulated network.
	Input(to ID, data []byte)
	// Mark labels a moment of a node, such as a new view, in the trace.
	Mark(node ID, at time.Duration, label string)

	Sealed
}
