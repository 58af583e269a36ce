package trial

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/programcheck"
	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// view is the [node.Trial] that a checker gets.
type view struct {
	node.Seal
	*Testbed
	plan node.Plan
}

func (v view) Setup() node.Setup   { return v.spec.Setup }
func (v view) Plan() node.Plan     { return v.plan }
func (v view) FaultsPending() bool { return !v.Done() }

func (v view) AskAgainAt(at time.Duration) { v.askAgain = at }

// A judge is a checker with the nodes that it hears of.
type judge struct {
	node.Checker
	first, last node.ID
}

func (j judge) covers(id node.ID) bool { return id >= j.first && id <= j.last }

// agreed says that the nodes have finished setting up, or electing.
func (j judge) agreed() bool {
	if load, ok := j.Checker.(node.LoadChecker); ok {
		return load.Progress().Began
	}
	return len(j.Waiting()) == 0
}

// A panel is the workload's checker, that of the programs, or both in that order.
// The first gives the trial its figures.
type panel struct{ judges []judge }

func (p *panel) appoint(bed *Testbed) {
	spec := bed.spec
	own := node.ID(spec.workloadProcesses())
	if own > 0 {
		plan := spec.Plan
		plan.Processes = int(own)
		p.judges = append(p.judges, judge{spec.Workload.Check(view{Testbed: bed, plan: plan}), 1, own})
	}
	if len(spec.Programs) > 0 {
		bed.impairsLater = programcheck.SetsUp(bed.roles)
		worst := spec.Network.Worst(spec.Plan.Processes)
		lossy := worst.Loss+worst.Duplicate+worst.Reorder > 0 || worst.Jitter > 0 || worst.Rate > 0
		checker := programcheck.New(view{Testbed: bed, plan: spec.Plan}, bed.roles, programcheck.Network{StartLoss: bed.driver.Impair, Lossy: lossy})
		if spec.Programs.Model() != "" {
			checker = load.NewChecker(spec.adapterLoad(), view{Testbed: bed, plan: spec.Plan}, checker)
		}
		p.judges = append(p.judges, judge{checker, own + 1, node.ID(spec.Plan.Processes)})
	}
}

// presiding is nil if the workload's Check has panicked.
func (p *panel) presiding() node.Checker {
	if len(p.judges) == 0 {
		return nil
	}
	return p.judges[0].Checker
}

func (p *panel) Observe(o node.Observation) error {
	for _, j := range p.judges {
		if j.covers(o.Node) {
			return verdict(j.Observe(o))
		}
	}
	return nil
}

func (p *panel) Fault(f node.Fault) {
	named := f.Nodes
	for _, j := range p.judges {
		if checker, ok := j.Checker.(node.FaultChecker); ok {
			f.Nodes = slices.DeleteFunc(slices.Clone(named), func(id node.ID) bool { return !j.covers(id) })
			checker.Fault(f)
		}
	}
}

func (p *panel) Holder(role string) node.ID {
	for _, j := range p.judges {
		checker, ok := j.Checker.(node.RoleChecker)
		if !ok {
			continue
		}
		if holder := checker.Holder(role); holder != 0 {
			return holder
		}
	}
	return 0
}

// waiting lists the nodes of the first checker that waits for any.
func (p *panel) waiting() []node.ID {
	for _, j := range p.judges {
		if waiting := j.Waiting(); len(waiting) > 0 {
			return waiting
		}
	}
	return nil
}

// unreadyCompanions lists the programs that the workload's start waits for.
func (p *panel) unreadyCompanions() []node.ID {
	for _, j := range p.judges[1:] {
		if !j.agreed() {
			return j.Waiting()
		}
	}
	return nil
}

func (p *panel) outcome() (reports.Outcome, error) {
	outcome, err := p.presiding().Outcome()
	if err != nil {
		return outcome, verdict(err)
	}
	for _, j := range p.judges[1:] {
		beside, err := j.Outcome()
		if err != nil {
			return outcome, verdict(err)
		}
		for name := range outcome.Extra {
			if _, taken := beside.Extra[name]; taken {
				return outcome, fmt.Errorf("the workload and a program both report a figure called %s", name)
			}
		}
		maps.Copy(beside.Extra, outcome.Extra)
		outcome.Extra = beside.Extra
	}
	return outcome, checkFigures(outcome.Extra)
}

// verdict gives a checker's error its status.
func verdict(err error) error {
	if err == nil {
		return nil
	}
	if _, undecided := errors.AsType[node.NoVerdict](err); undecided {
		return err
	}
	return failure{reports.StatusViolation, err}
}

// partialFigures is what a checker keeps from a timeout. A figure that has no
// value yet, such as an average of nothing, is left out.
func (p *panel) partialFigures() map[string]float64 {
	checker, ok := p.presiding().(node.PartialChecker)
	if !ok {
		return nil
	}
	figures := maps.Clone(checker.Partial())
	maps.DeleteFunc(figures, func(_ string, value float64) bool { return !storable(value) })
	return figures
}

// checkFigures refuses what JSON cannot hold, which would otherwise end the whole sweep.
func checkFigures(figures map[string]float64) error {
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		if !storable(figures[name]) {
			return fmt.Errorf("the checker's figure %q is %v: leave out a figure that has no value", name, figures[name])
		}
	}
	return nil
}

func storable(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }
