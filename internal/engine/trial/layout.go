package trial

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/node"
)

// Layout asks a workload for a trial's plan, checks it and fills in its defaults.
func Layout(w node.Workload, setup node.Setup) (node.Plan, error) {
	var plan node.Plan
	if w.Plan != nil {
		var err error
		if plan, err = w.Plan(setup); err != nil {
			return node.Plan{}, err
		}
	} else if w.Run == nil {
		plan.Links = node.CompleteGraph(setup.Nodes)
	}
	if w.Run != nil {
		if len(plan.Links) > 0 {
			return node.Plan{}, errors.New("a workload with Run dials its own connections, so its plan can have no links")
		}
		plan.NoSimulation = w.Name + " uses sockets and goroutines, and the simulator runs only state machines; use --network virtual"
	}
	if plan.Processes == 0 {
		plan.Processes = setup.Nodes
	}
	if plan.Spared < 0 || plan.Spared > 0 && plan.Spared >= plan.Processes {
		return node.Plan{}, fmt.Errorf("the plan spares %d of its %d processes, but faults need at least one", plan.Spared, plan.Processes)
	}
	if plan.Subprocesses {
		plan.NoSimulation = "its nodes are separate programs, which run in real time"
	}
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
