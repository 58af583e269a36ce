// Package trial holds the [Testbed], which is a running cluster on any backend, and
// the loop over it that conducts one trial.
package trial

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// A Spec is one trial to run.
type Spec struct {
	Workload node.Workload
	Setup    node.Setup
	// Plan comes from [NewSpec].
	Plan    node.Plan
	Network link.Network
	Faults  []fault.Fault
	Timeout time.Duration
	// Programs are the roles that follow the workload's own nodes, if it has any.
	// Plan.Processes includes them.
	Programs role.Layout
	// WorkloadRole is what programs and faults call the workload's own nodes, if anything.
	WorkloadRole string
	// WithoutTCP names the transport that carries the messages, if it has no TCP connections for a fault to reset.
	WithoutTCP string
	// Ideal, if known, tells how much of a real trial's latency needs explaining.
	Ideal *time.Duration
	// Trace asks for [Report.Trace].
	Trace bool
	// Live, if set, is called now and then while a real trial runs.
	Live func(reports.Live)
	// Console drives a trial whose setup is endless. It is nil for any other.
	Console *Console
	// Progress, if set, is called at each step of a cluster's set-up.
	Progress func(step string, done, total int)
	// Checking, if set, is called before a load's history is checked. That may take long, and has a limit of its own.
	Checking func()
}

// Roles says what each node runs.
func (s Spec) Roles() role.Layout {
	own := s.Plan
	own.Processes = s.workloadProcesses()
	roles := role.OfWorkload(s.Workload, own)
	if len(roles) > 0 {
		roles[0].Name = s.WorkloadRole
	}
	return append(roles, s.Programs...)
}

func (s Spec) workloadProcesses() int { return s.Plan.Processes - s.Programs.Processes() }

// CheckBackend says why a backend cannot run the trial.
func (s Spec) CheckBackend(b backend.Backend) error {
	for _, f := range s.Faults {
		if err := s.checkFault(f, b); err != nil {
			return err
		}
	}
	pauses := slices.ContainsFunc(s.Faults, func(f fault.Fault) bool { return f.Action == node.FaultPause })
	return cmp.Or(s.Roles().CheckBackend(b, pauses), s.checkECN(b))
}

// A Report is what a trial leaves behind. Ideal is the caller's to fill in, as
// are the trace's cell and number.
type Report struct {
	reports.Result
	Trace *reports.Trace
	// Started is the trial's time origin, on the driver's clock.
	Started time.Duration
	// History is nil unless the checker keeps one.
	History node.HistoryChecker `json:"-"`
	// Suspended says that the orchestrator stood still, so that the result means nothing.
	Suspended bool
}
