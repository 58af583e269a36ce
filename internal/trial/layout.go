package trial

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/suggest"
	"github.com/lossybench/lossybench/internal/textfile"
	"github.com/lossybench/lossybench/node"
)

// MaxParamFile is the largest file that a parameter may name.
const MaxParamFile = 1 << 20

// Layout asks a workload for a trial's plan, checks it and fills in its defaults.
func Layout(w node.Workload, setup node.Setup) (node.Plan, error) {
	var plan node.Plan
	if w.Plan == nil {
		plan.Links = node.CompleteGraph(setup.Nodes)
	} else {
		var err error
		if plan, err = w.Plan(setup); err != nil {
			return node.Plan{}, err
		}
	}
	if plan.Processes == 0 {
		plan.Processes = setup.Nodes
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

// Defaults parses the values in set, reading any files that they name, and
// gives the workload's other parameters their defaults.
func Defaults(w node.Workload, sweep node.Sweep, set map[string]string) (node.Params, error) {
	params := node.Params{Values: map[string]string{}, Files: map[string]string{}}
	for _, param := range w.Params {
		value, given := set[param.Name]
		if !given {
			value = param.Default
			if param.Derive != nil {
				value = param.Derive(sweep)
			}
		}
		if err := setParam(params, param, value); err != nil {
			return node.Params{}, fmt.Errorf("%s: %w", param.Name, err)
		}
	}
	for name := range set {
		if _, known := params.Values[name]; !known {
			return node.Params{}, suggest.Unknown("parameter", name, slices.Sorted(maps.Keys(params.Values)))
		}
	}
	return params, nil
}

func setParam(params node.Params, param node.Param, value string) error {
	params.Values[param.Name] = value
	if param.Parse == nil {
		return nil
	}
	parsed, parseErr := param.Parse(value)
	if parseErr == nil {
		params.Values[param.Name] = parsed
		return nil
	}
	if !param.File {
		return parseErr
	}
	text, err := textfile.Read(value, MaxParamFile)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; nor is it a file", parseErr)
	}
	params.Files[param.Name] = text
	return err
}
