// Package trial conducts one trial, on real processes or in the simulator: it
// feeds the checker, applies the faults and decides when the trial is over.
package trial

import (
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
)

// A Spec is one trial to run.
type Spec struct {
	Workload node.Workload
	Setup    node.Setup
	// Plan comes from [Layout].
	Plan    node.Plan
	Network link.Network
	Faults  []fault.Fault
	Timeout time.Duration
	// Programs, if set, run as the nodes in place of the workload's protocol. They
	// may end the trial while faults are still to come.
	Programs *program.Layout
	// Ideal, if known, tells how much of a real trial's latency needs explaining.
	Ideal *time.Duration
	// Trace asks for [Report.Trace].
	Trace bool
	// Live, if set, is called now and then while a real trial runs.
	Live func(reports.Live)
	// Progress, if set, is called at each step of a cluster's set-up.
	Progress func(step string, done, total int)
}

// A Report is what a trial leaves behind. Ideal is the caller's to fill in, as
// are the trace's cell and number.
type Report struct {
	reports.Result
	Trace *reports.Trace
	// Started is the trial's time origin, on the driver's clock.
	Started time.Duration
	// History is nil unless the checker keeps one.
	History Historian `json:"-"`
	// Suspended says that the orchestrator stood still, so that the result means nothing.
	Suspended bool
	// Unapplied lists the faults that were still to come at the end.
	Unapplied []string
}
