package node

import "github.com/lossybench/lossybench/internal/node"

type (
	// A Checker decides when a trial is over, whether it was correct, and what it measured. It
	// has the methods Observe, Waiting and Outcome, and may have Holder, Fault, Progress and Partial.
	Checker = node.Checker
	// Trial is a checker's view of the trial that it judges.
	Trial = node.Trial
	// An Observation is what one node told the checker with Env.Observe.
	Observation = node.Observation
	// A Fault is one that really happened. Its Action is the word of the schedule, such as "kill".
	Fault = node.Fault
	// Progress is how far a load has come.
	Progress = node.Progress
	// Outcome is what a checker measured in a trial.
	Outcome = node.Outcome
	// A Metric is a figure's name, its unit, and which direction is better.
	Metric = node.Metric

	// A LeaderChecker judges an election, and measures failovers.
	LeaderChecker = node.LeaderChecker
	// A LeaderRule says what a correct election is.
	LeaderRule = node.LeaderRule
)

// The values of Metric.Better.
const (
	Lower  = node.Lower
	Higher = node.Higher
)

// The values of LeaderRule.Winner. By default, any node may win.
const (
	HighestID = node.HighestID
	LowestID  = node.LowestID
)

// RoleLeader is the role that a [LeaderChecker] serves. A workload lists it in
// Workload.Roles, so that a fault can say `crash leader`.
const RoleLeader = node.RoleLeader

// NewLeaderChecker makes the checker of one trial.
func NewLeaderChecker(trial Trial, rule LeaderRule) *LeaderChecker {
	return node.NewLeaderChecker(trial, rule)
}

// ReportLeader tells a [LeaderChecker] whom this node now follows: itself if
// it leads, or 0 if it knows no leader. Repeating a report changes nothing.
func ReportLeader(env Env, leader ID) { node.ReportLeader(env, leader) }

// ReportSuspicion tells a [LeaderChecker] that this node takes peer for dead.
func ReportSuspicion(env Env, peer ID) { node.ReportSuspicion(env, peer) }
