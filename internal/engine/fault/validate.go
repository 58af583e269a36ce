package fault

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

// maxFaults is the longest schedule.
const maxFaults = 1000

// Validate refuses a schedule with a fault that can never apply.
func Validate(schedule []Fault, processes int, roles []string, timeout time.Duration) error {
	if len(schedule) > maxFaults {
		return fmt.Errorf("%d faults are more than the limit of %d", len(schedule), maxFaults)
	}
	for _, f := range schedule {
		err := errors.Join(f.checkTargets(processes, roles), f.checkCause(schedule))
		if f.At >= timeout || f.For >= timeout-f.At {
			err = fmt.Errorf("the trial times out first, after %s: raise --timeout", timeout)
		}
		if err != nil {
			return fmt.Errorf("fault %q: %w", f.Text, err)
		}
	}
	return nil
}

// End is the time of a schedule's last fault, or of its end if it has a length.
func End(schedule []Fault) (end time.Duration) {
	for _, f := range schedule {
		end = max(end, f.At+f.For)
	}
	return end
}

// CheckWithinLoad refuses a fault that would find no load left to disturb.
func CheckWithinLoad(schedule []Fault, plan node.Plan) error {
	if plan.LoadLength == 0 {
		return nil
	}
	for _, f := range schedule {
		// The seeded offset adds up to a heartbeat.
		if f.At+f.For+plan.Heartbeat >= plan.LoadLength {
			return fmt.Errorf("fault %q: the load sends for only %s, and must outlast the fault: raise its duration, or leave that unset",
				f.Text, plan.LoadLength.Round(time.Millisecond))
		}
	}
	return nil
}

// CheckTraces refuses a fault that names a trace which nobody has read into the network.
func CheckTraces(schedule []Fault, network link.Network) error {
	for _, f := range schedule {
		if err := network.CheckSettings(f.Settings); err != nil {
			return fmt.Errorf("fault %q: %w", f.Text, err)
		}
	}
	return nil
}

func (f Fault) checkTargets(processes int, roles []string) error {
	named := map[node.ID]int{}
	for _, target := range f.Targets {
		switch {
		case target.IsRole() && !slices.Contains(roles, string(target.Word)):
			return suggest.Unknown("target", string(target.Word), slices.Concat(roles, commonWords))
		case target.Word == Dead && f.Action != node.FaultRestart:
			return errors.New("the target dead can be used only with restart")
		case target.Word == Rest && len(f.Targets) == 1:
			return errors.New("rest needs another side, as in leader|rest")
		}
		for _, id := range target.IDs {
			if int(id) > processes {
				return fmt.Errorf("there is no node %d among %d", id, processes)
			}
			if named[id]++; named[id] > 1 && f.Action == node.FaultPartition {
				return fmt.Errorf("node %d is on two sides", id)
			}
		}
	}
	return f.checkLinksExist(processes)
}

func (f Fault) checkLinksExist(processes int) error {
	var none bool
	switch f.Action {
	case node.FaultPartition:
		whole := func(t Target) bool { return t.Word == All || len(t.IDs) == processes }
		none = processes == 1 || slices.ContainsFunc(f.Targets, whole)
	case node.FaultCut, node.FaultLink:
		from, to := f.Targets[0].IDs, f.Targets[1].IDs
		none = processes == 1 || len(from) == 1 && slices.Equal(from, to)
	default:
	}
	if none {
		return errors.New("there is no link between the two sides")
	}
	return nil
}

// checkCause refuses the undoing of what nothing did, and a second death.
func (f Fault) checkCause(schedule []Fault) error {
	after := func(actions ...node.FaultAction) bool {
		return slices.ContainsFunc(schedule, func(other Fault) bool {
			return slices.Contains(actions, other.Action) && other.mayPrecede(f)
		})
	}
	switch {
	case f.Action == node.FaultHeal && !after(node.FaultPartition, node.FaultCut, node.FaultLink):
		return errors.New("no partition, cut or link comes before it")
	case f.Action == node.FaultResume && !after(node.FaultPause):
		return errors.New("no pause comes before it")
	case f.Action == node.FaultRestart && f.Targets[0].Word == Dead && !after(node.FaultKill, node.FaultCrash):
		return errors.New("no kill or crash comes before it")
	case (f.isDeath() || f.Action == node.FaultPause) && !after(node.FaultRestart):
		for _, other := range schedule {
			if other.isDeath() && !f.mayPrecede(other) && covers(other.Targets[0].IDs, f.Targets[0].IDs) {
				return fmt.Errorf("its target is dead by then, because of %q", other.Text)
			}
		}
	}
	return nil
}

func (f Fault) isDeath() bool { return f.Action == node.FaultKill || f.Action == node.FaultCrash }

// mayPrecede allows for the unknown time of the first agreement.
func (f Fault) mayPrecede(other Fault) bool {
	return f.At <= other.At || other.AfterAgreement && !f.AfterAgreement
}

func covers(set, subset []node.ID) bool {
	return len(subset) > 0 && !slices.ContainsFunc(subset, func(id node.ID) bool { return !slices.Contains(set, id) })
}
