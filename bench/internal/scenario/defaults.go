package scenario

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
)

// storedDefaults holds the defaults of a manifest, by workload or transport.
type storedDefaults = map[string]map[string]value

// resumedFolder is nil unless the scenario continues a run.
func resumedFolder(s *Scenario) *Draft {
	if !s.Resume {
		return nil
	}
	folder := new(Draft)
	// A folder that cannot be read is new, or is reported when it is opened.
	if _, err := folder.read(filepath.Join(s.Out, manifestName)); err != nil {
		return nil
	}
	return folder
}

// derivedDefaultsToKeep returns stored values that take the place of derived ones. A resumed
// run keeps those of its folder. A manifest's apply unless flags change what they follow from.
func (r *resolver) derivedDefaultsToKeep() storedDefaults {
	if r.resumed != nil {
		return r.resumed.defaults
	}
	given := func(k Key) bool { return r.flags.values[k.Name] != nil }
	if r.flags.schedules != nil || r.flags.params != nil || slices.ContainsFunc(KeysNamed("nodes", chaosKey), given) || slices.ContainsFunc(NetworkKeys(), given) {
		return nil
	}
	return r.defaults
}

// completeCells gives each cell its defaults, which depend on no other cell.
func (r *resolver) completeCells(groups []Cell) error {
	layouts := map[string]nodeLayout{}
	for i := range groups {
		g := &groups[i]
		if r.endless {
			g.horizon = longestHorizon
		}
		key := Cell{Workload: g.Workload, Nodes: g.Nodes, params: g.params, schedule: g.schedule}.Record().Key()
		if layouts[key].processes == 0 {
			layouts[key] = r.layoutOf(*g)
		}
		processes := layouts[key].processes
		// What is wrong with a network is reported when its trial is laid out.
		conditions := g.onPerfectNetwork()
		var err error
		g.network, err = g.network.laidOut(processes, layouts[key].roles)
		if err == nil && g.network.Validate(processes) == nil {
			conditions = g.conditions(processes)
			r.noteEffects(*g, processes)
		}
		if err := r.completeCell(g, conditions); err != nil {
			return err
		}
		if r.endless {
			r.stretch(g, conditions)
		}
		r.noteIdleParams(g)
	}
	return nil
}

func (r *resolver) completeCell(c *Cell, conditions node.Sweep) (err error) {
	o := owner{c.Workload.Name, c.Workload.Params}
	c.params, err = r.complete(o, conditions, r.keptDefaults[o.name])
	if err == nil && r.keptDefaults != nil && c.endsBeforeItsFaults() {
		// The user did not choose the stored length of the load, and need not mend it.
		c.params, err = r.complete(o, conditions, nil)
	}
	if err != nil {
		return err
	}
	for _, p := range o.params {
		if p.Derive != nil && r.setValues(p.Name) == nil {
			c.derived = append(c.derived, p.Name)
		}
	}
	r.noteDefaults(o, c.params)
	return nil
}

func (c Cell) endsBeforeItsFaults() bool {
	if c.schedule.isEmpty() {
		return false
	}
	spec, _ := c.Layout(0) // A cell that cannot be laid out is reported later.
	return fault.CheckWithinLoad(spec.Faults, spec.Plan) != nil || c.outlastsLoad(spec.Plan)
}

func (c Cell) onPerfectNetwork() node.Sweep {
	return node.Sweep{MaxNodes: c.Nodes, Faults: c.hasFaults(), FaultsEnd: c.schedule.end(), Params: c.params}
}

// conditions is what the cell's derived defaults follow from.
func (c Cell) conditions(processes int) node.Sweep {
	conditions := WorstCase(trial.Spec{
		Setup: node.Setup{Nodes: c.Nodes}, Plan: node.Plan{Processes: processes}, Network: c.network.Network, Faults: c.schedule.faults,
	})
	conditions.Params, conditions.Faults, conditions.FaultsEnd = c.params, c.hasFaults(), c.schedule.end()
	if conditions.Faults {
		conditions.MaxLoss = 0
	}
	return conditions
}

type nodeLayout struct {
	processes int
	roles     map[string][]node.ID
	// startsProcesses is also true if there is no plan, so that the plan's own error is the one reported.
	startsProcesses bool
}

// layoutOf asks the workload, which may start more processes than nodes, and so reach further links.
func (r *resolver) layoutOf(c Cell) nodeLayout {
	params, err := r.complete(owner{c.Workload.Name, c.Workload.Params}, c.onPerfectNetwork(), nil)
	if err != nil {
		return nodeLayout{processes: c.Nodes, startsProcesses: true}
	}
	c.params = params
	return c.nodeLayout()
}

// nodeLayout needs all of the cell's parameters.
func (c Cell) nodeLayout() nodeLayout {
	c.network = network{}
	spec, _ := c.Layout(0)
	startsProcesses := slices.ContainsFunc(spec.Roles(), func(r role.Role) bool { return r.Runtime.StartsProcesses() })
	return nodeLayout{max(spec.Plan.Processes, c.Nodes), spec.Roles().Members(), startsProcesses || spec.Plan.Processes == 0}
}

// withDefaults completes a choice of a transport's parameters.
func (r *resolver) withDefaults(o owner, chosen node.Params) (node.Params, error) {
	o.params = slices.DeleteFunc(slices.Clone(o.params), func(p node.Param) bool {
		return transport.StoredOnlyIfSet(p.Name) && r.setValues(p.Name) == nil
	})
	params, err := r.complete(o, node.Sweep{Params: chosen}, nil)
	if err == nil {
		r.noteDefaults(o, params)
	}
	return params, err
}

func (r *resolver) complete(o owner, conditions node.Sweep, derived map[string]value) (node.Params, error) {
	return trial.Complete(o.params, conditions, func(p node.Param, text string) node.ParamInput {
		stored := r.defaults[o.name]
		if p.Derive != nil {
			stored = derived
		}
		v, found := stored[p.Name]
		if !found {
			v = value{text: text, where: fmt.Sprintf("the default %s of %s", p.Name, o.name)}
		}
		return r.input(v)
	})
}

// noteDefaults keeps a cell's defaults for the manifest. One that differs between cells is noted as empty.
func (r *resolver) noteDefaults(o owner, params node.Params) {
	if r.usedDefaults[o.name] == nil {
		put(&r.usedDefaults, o.name, map[string]string{})
	}
	used := r.usedDefaults[o.name]
	for _, p := range o.params {
		if r.setValues(p.Name) != nil || r.leavesOut(o.name, p, params) {
			continue
		}
		earlier, seen := used[p.Name]
		used[p.Name] = params.Values[p.Name]
		if seen && earlier != used[p.Name] {
			used[p.Name] = ""
		}
	}
}

// defaultsTree has the defaults that all cells share. The others are derived again.
func (r *resolver) defaultsTree() *tree {
	defaults := &tree{shape: mapping}
	for _, name := range slices.Sorted(maps.Keys(r.usedDefaults)) {
		values := r.usedDefaults[name]
		maps.DeleteFunc(values, func(_, text string) bool { return text == "" })
		defaults.add(name, textsTree(values))
	}
	return defaults
}
