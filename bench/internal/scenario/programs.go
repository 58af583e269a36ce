package scenario

import (
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/node"
)

// usualHeldRole needs no entry under holds for a fault to name it without a warning.
const usualHeldRole = "leader"

// withPrograms adds the file's workloads. One of them takes the place of a built-in
// workload of the same name, so that no later release can break the file.
func (d *Draft) withPrograms(registered []node.Workload) ([]node.Workload, error) {
	workloads := slices.DeleteFunc(slices.Clone(registered), func(w node.Workload) bool { return d.definition(w.Name) != nil })
	for _, def := range d.programs {
		w, err := def.workload(registered)
		if err != nil {
			return nil, err
		}
		workloads = append(workloads, w)
	}
	return workloads, nil
}

// workload adds the programs' parameters and figures to those of the workload beside them, if any.
func (def *definition) workload(registered []node.Workload) (w node.Workload, err error) {
	if def.own != nil {
		if w, err = def.own.find(registered); err != nil {
			return w, err
		}
	}
	if def.programs.Model() != "" {
		w.Name, w.Params, w.Metrics = "the load", load.AdapterParams(def.programs.Model()), load.Metrics()
	}
	for _, p := range def.params {
		if (owner{params: w.Params}).declares(p.Name) {
			return w, def.name.errorf("%s is a parameter of %s: give its value under set, or choose another name", p.Name, w.Name)
		}
	}
	w.Name, w.Params, w.Metrics = def.name.text, slices.Concat(w.Params, def.params), slices.Clone(w.Metrics)
	for _, r := range def.programs {
		for _, figure := range r.Figures {
			w.Metrics = append(w.Metrics, figure.Metric)
		}
	}
	return w, nil
}

func (o *workloadRole) find(registered []node.Workload) (node.Workload, error) {
	var names []string
	for _, w := range registered {
		if w.Name == normalKey(o.workload.text) {
			return w, nil
		}
		names = append(names, w.Name)
	}
	return node.Workload{}, o.workload.wrap(suggest.Unknown("workload", o.workload.text, names))
}

// newSpec lays out a workload, which the file does not define if def is nil.
func (def *definition) newSpec(w node.Workload, setup node.Setup) (trial.Spec, error) {
	if def == nil {
		return trial.NewSpec(w, setup, nil)
	}
	spec, err := trial.NewSpec(w, setup, def.programs.Sized(setup.Nodes))
	if def.own != nil {
		// Nodes know the workload by the name under which it was registered.
		spec.Workload.Name, spec.WorkloadRole = normalKey(def.own.workload.text), def.own.name
	}
	return spec, err
}

func (def *definition) scales() bool { return def == nil || def.own != nil || def.programs.Scales() }

func (d *Draft) definition(workload string) *definition {
	if i := slices.IndexFunc(d.programs, func(def definition) bool { return def.name.text == workload }); i >= 0 {
		return &d.programs[i]
	}
	return nil
}

// programNames is the default of workload.
func (d *Draft) programNames() (names []value) {
	for _, def := range d.programs {
		names = append(names, def.name)
	}
	return names
}

// fitPrograms completes the cells whose workload is programs.
func (r *resolver) fitPrograms(groups []Cell) error {
	scales := false
	for i := range groups {
		g, def := &groups[i], r.definition(groups[i].Workload.Name)
		scales = scales || def.scales()
		if def == nil {
			continue
		}
		info, err := os.Stat(def.dir.text)
		if err != nil || !info.IsDir() {
			return def.dir.errorf("%s runs in the folder %s, which does not exist here", def.name.text, def.dir.text)
		}
		g.definition, g.Workload.Roles = def, r.targetRoles(def, g)
		if !def.scales() {
			g.setNodes(def.programs.Processes())
		}
	}
	if !scales && r.given("nodes") {
		r.warnf("nodes has no effect, because no role has count: nodes")
	}
	return nil
}

func (c *Cell) setNodes(nodes int) {
	c.Nodes = nodes
	c.Varying[slices.IndexFunc(c.Varying, func(s Setting) bool { return s.Key == "nodes" })].Value = strconv.Itoa(nodes)
}

// targetRoles lists the names that a fault may aim at. Programs can also claim a role
// in an event, so a workload that declares none under holds may name any.
func (r *resolver) targetRoles(def *definition, c *Cell) []string {
	s, names := c.schedule, slices.Clone(c.Workload.Roles)
	if def.own != nil {
		names = append(names, def.own.name)
	}
	declared := false
	for _, program := range def.programs {
		names = slices.AppendSeq(append(names, program.Name), maps.Keys(program.Holds))
		declared = declared || len(program.Holds) > 0
	}
	if r.endless && !declared {
		names = append(names, usualHeldRole)
	}
	for i, f := range s.faults {
		for _, word := range f.Roles() {
			if declared || slices.Contains(names, word) {
				continue
			}
			if names = append(names, word); word != usualHeldRole {
				r.warnf(`%s: no role is called %s, so the fault waits for the event {"holds": %[2]q}. If you mean that, add %[2]s: event under holds`, s.written[i].where, word)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// RunsPrograms says that some role of the cell is a program.
func (c Cell) RunsPrograms() bool { return len(c.Programs()) > 0 }

// Programs lists the roles that the scenario defines for the cell's workload, without their sizes.
func (c Cell) Programs() role.Layout {
	if c.definition == nil {
		return nil
	}
	return c.definition.programs
}

// programsTree gives each workload its folder in full, since a manifest lies elsewhere.
func (d *Draft) programsTree() *tree {
	all := &tree{shape: mapping}
	for _, def := range d.programs {
		t := &tree{shape: mapping, entries: slices.DeleteFunc(slices.Clone(def.written.entries), func(e entry) bool { return normalKey(e.key) == "dir" })}
		t.add("dir", &tree{shape: scalar, text: def.dir.text})
		all.add(def.name.text, t)
	}
	return all
}
