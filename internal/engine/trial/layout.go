package trial

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/node"
)

// NewSpec lays out a workload's own nodes, if it has code, and then some programs.
// The trial has a perfect network, no faults and no timeout yet.
func NewSpec(w node.Workload, setup node.Setup, programs role.Layout) (spec Spec, err error) {
	spec = Spec{Workload: w, Setup: setup, Programs: programs}
	if programs.Processes() > role.MaxPrograms {
		return spec, fmt.Errorf("its %d programs are more than the limit of %d", programs.Processes(), role.MaxPrograms)
	}
	if role.RuntimeOf(w) == role.Program {
		spec.Plan = node.Plan{Initiators: programs.Programs(), Finite: true}
	} else if spec.Plan, err = Layout(w, setup); err != nil {
		return spec, err
	}
	spec.Plan.Processes += programs.Processes()
	if programs.Model() != "" {
		spec.Plan, err = spec.adapterLoad().Extend(spec.Plan)
	}
	noteUnsimulable(&spec.Plan, programs)
	return spec, err
}

// adapterLoad is that of programs which serve a model.
func (s Spec) adapterLoad() load.Config {
	return load.ConfigOfAdapters(s.Programs.Model(), s.Setup, s.Programs.Servers())
}

// Layout asks a workload for a trial's plan, checks it and fills in its defaults.
func Layout(w node.Workload, setup node.Setup) (plan node.Plan, err error) {
	usesTransport := role.RuntimeOf(w).UsesTransport()
	if w.Plan != nil {
		if plan, err = w.Plan(setup); err != nil {
			return node.Plan{}, err
		}
	} else if usesTransport {
		plan.Links = node.CompleteGraph(setup.Nodes)
	}
	if !usesTransport && len(plan.Links) > 0 {
		return node.Plan{}, errors.New("a workload with Run dials its own connections, so its plan can have no links")
	}
	if plan.Processes == 0 {
		plan.Processes = setup.Nodes
	}
	if plan.Spared < 0 || plan.Spared > 0 && plan.Spared >= plan.Processes {
		return node.Plan{}, fmt.Errorf("the plan spares %d of its %d processes, but faults need at least one", plan.Spared, plan.Processes)
	}
	noteUnsimulable(&plan, role.OfWorkload(w, plan))
	if len(plan.Initiators) == 0 {
		for id := range plan.Processes {
			plan.Initiators = append(plan.Initiators, node.ID(id+1))
		}
	}
	absent := func(id node.ID) bool { return id < 1 || int(id) > plan.Processes }
	if i := slices.IndexFunc(plan.Initiators, absent); i >= 0 {
		return node.Plan{}, fmt.Errorf("the initiator %d is not among the nodes 1..%d", plan.Initiators[i], plan.Processes)
	}
	for _, l := range plan.Links {
		if absent(l.A) || absent(l.B) || l.A == l.B {
			return node.Plan{}, fmt.Errorf("the link %d-%d does not join two of the nodes 1..%d", l.A, l.B, plan.Processes)
		}
	}
	return plan, nil
}

func noteUnsimulable(plan *node.Plan, roles role.Layout) {
	if err := roles.CheckBackend(backend.Sim, false); err != nil {
		plan.NoSimulation = err.Error()
	}
}

// Neighbours lists, by id, the nodes that a plan links each node to.
func Neighbours(plan node.Plan) [][]node.ID {
	neighbours := make([][]node.ID, plan.Processes+1)
	for _, l := range plan.Links {
		neighbours[l.A] = append(neighbours[l.A], l.B)
		neighbours[l.B] = append(neighbours[l.B], l.A)
	}
	for id := range neighbours {
		slices.Sort(neighbours[id])
		neighbours[id] = slices.Compact(neighbours[id])
	}
	return neighbours
}
