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

// MaxFaults is the longest schedule.
const MaxFaults = 1000

// Validate refuses a schedule with a fault that can never apply.
func Validate(schedule []Fault, processes int, roles []string, timeout time.Duration) error {
	if len(schedule) > MaxFaults {
		return fmt.Errorf("%d faults are more than the limit of %d", len(schedule), MaxFaults)
	}
	for _, f := range schedule {
		err := errors.Join(f.checkTargets(processes, roles), f.checkRepeats(), f.checkCause(schedule))
		if f.lastCertain()+f.For >= timeout {
			err = fmt.Errorf("the trial times out first, after %s: raise --timeout", timeout)
		}
		if err != nil {
			return fmt.Errorf("fault %q: %w", f.Text, err)
		}
	}
	return nil
}

// ValidateAlone refuses a fault that can never apply, whatever came before it.
func ValidateAlone(f Fault, processes int, roles []string) error {
	if err := errors.Join(f.checkTargets(processes, roles), f.checkRepeats()); err != nil {
		return fmt.Errorf("fault %q: %w", f.Text, err)
	}
	return nil
}

// End is the time of a schedule's last fault, or of its end if it has a length.
func End(schedule []Fault) (end time.Duration) {
	for _, f := range schedule {
		end = max(end, f.lastBegins()+f.For)
	}
	return end
}

// CheckWithinLoad refuses a fault that would find no load left to disturb.
func CheckWithinLoad(schedule []Fault, plan node.Plan) error {
	if plan.LoadLength == 0 {
		return nil
	}
	for _, f := range Bounded(schedule, plan) {
		if err := f.checkRepeats(); err != nil {
			return fmt.Errorf("fault %q: %w", f.Text, err)
		}
		// The seeded offset adds up to a heartbeat.
		if f.lastBegins()+f.For+plan.Heartbeat >= plan.LoadLength {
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
		if err := target.checkNames(processes, roles); err != nil {
			return err
		}
		switch {
		case target.Word == Dead && f.Action != node.FaultRestart:
			return errors.New("the target dead can be used only with restart")
		case target.Word == Rest && len(f.Targets) == 1:
			return errors.New("rest needs another side, as in leader|rest")
		}
		for _, id := range target.IDs {
			named[id]++
			if named[id] > 1 && f.Action == node.FaultPartition {
				return fmt.Errorf("node %d is on two sides", id)
			}
		}
	}
	return f.checkLinksExist(processes)
}

func (t Target) checkNames(processes int, roles []string) error {
	for _, role := range t.Roles {
		if !slices.Contains(roles, roleName(role)) {
			return suggest.Unknown("target", roleName(role), slices.Concat(roles, commonWords))
		}
	}
	for _, id := range t.IDs {
		if int(id) > processes {
			return fmt.Errorf("there is no node %d among %d", id, processes)
		}
	}
	if t.Among != nil {
		return t.Among.checkNames(processes, roles)
	}
	return nil
}

func (f Fault) checkLinksExist(processes int) error {
	var none bool
	switch f.Action {
	case node.FaultPartition:
		whole := func(t Target) bool { return t.Word == All && t.Among == nil || len(t.IDs) == processes }
		none = processes == 1 || slices.ContainsFunc(f.Targets, whole)
	case node.FaultCut, node.FaultLink, node.FaultReset:
		from, to := f.Targets[0], f.Targets[1]
		none = processes == 1 || !f.NamesRouters() && from.fixed() && to.fixed() && len(from.IDs) == 1 && slices.Equal(from.IDs, to.IDs)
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
	case f.Action == node.FaultHeal && f.NamesRouters() && !slices.ContainsFunc(schedule, f.restartsRouterOf):
		return errors.New("no crash of that router comes before it")
	case f.Action == node.FaultHeal && !after(node.FaultPartition, node.FaultCut, node.FaultLink):
		return errors.New("no partition, cut or link comes before it")
	case f.Action == node.FaultResume && !after(node.FaultPause):
		return errors.New("no pause comes before it")
	case f.Action == node.FaultRestart && f.Targets[0].Word == Dead && !after(node.FaultKill, node.FaultCrash, node.FaultStop):
		return errors.New("no kill or crash comes before it")
	case f.Action.Kills() && f.Every > 0 && f.For == 0 && f.Targets[0].fixed() && !slices.ContainsFunc(schedule, Fault.restarts):
		return errors.New("its target would stay dead after the first time: give it a length, as in 'for 1s'")
	case (f.Action.Kills() || f.Action == node.FaultPause) && !after(node.FaultRestart):
		for _, other := range schedule {
			if other.keepsDead(f) && f.Targets[0].fixed() && covers(other.Targets[0].IDs, f.Targets[0].IDs) {
				return fmt.Errorf("its target is dead by then, because of %q", other.Text)
			}
		}
	}
	return nil
}

func (f Fault) restarts() bool { return f.Action == node.FaultRestart }

// keepsDead says that a death is certain to be in force when another fault comes.
func (f Fault) keepsDead(other Fault) bool {
	if !f.Action.Kills() || other.At <= f.At || f.AfterAgreement && !other.AfterAgreement {
		return false
	}
	return f.For == 0 || f.AfterAgreement == other.AfterAgreement && other.lastBegins() < f.At+f.For
}

// mayPrecede allows for the unknown time of the first agreement.
func (f Fault) mayPrecede(other Fault) bool {
	return f.At <= other.At || other.Every > 0 || other.AfterAgreement && !f.AfterAgreement
}

func covers(set, subset []node.ID) bool {
	return len(subset) > 0 && !slices.ContainsFunc(subset, func(id node.ID) bool { return !slices.Contains(set, id) })
}
