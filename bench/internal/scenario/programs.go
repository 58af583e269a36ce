package scenario

import (
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/engine/programcheck"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/node"
)

// usualHeldRole needs no entry under holds for a fault to name it without a warning.
const usualHeldRole = "leader"

// withPrograms adds the file's workloads. One of them takes the place of a built-in
// workload of the same name, so that no later release can break the file.
func (d *Draft) withPrograms(workloads []node.Workload) []node.Workload {
	workloads = slices.DeleteFunc(slices.Clone(workloads), func(w node.Workload) bool { return d.definition(w.Name) != nil })
	for _, def := range d.programs {
		workloads = append(workloads, programcheck.Workload(node.Workload{Name: def.name.text, Params: def.params}, def.layout))
	}
	return workloads
}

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
		if scales = scales || def == nil || def.layout.Scales(); def == nil {
			continue
		}
		if err := r.checkRunnable(def); err != nil {
			return err
		}
		g.programs, g.Workload.Roles = def.layout, r.targetRoles(def.layout, g.schedule)
		if !def.layout.Scales() {
			g.setNodes(def.layout.Processes())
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

func (r *resolver) checkRunnable(def *definition) error {
	for _, v := range r.get("network") {
		if backend := normalKey(v.text); backend != Auto && backend != string(stack.Kernel) && slices.Contains(Backends(), backend) {
			return v.errorf("%s cannot run %s, because programs need the kernel backend", backend, def.name.text)
		}
	}
	if info, err := os.Stat(def.layout.Dir); err != nil || !info.IsDir() {
		return def.dir.errorf("%s runs in the folder %s, which does not exist here", def.name.text, def.layout.Dir)
	}
	return nil
}

// targetRoles lists the names that a fault may aim at. Programs can also claim a role
// in an event, so a workload that declares none under holds may name any.
func (r *resolver) targetRoles(layout *program.Layout, s schedule) (names []string) {
	declared := false
	for _, role := range layout.Roles {
		names, declared = slices.AppendSeq(append(names, role.Name), maps.Keys(role.Holds)), declared || len(role.Holds) > 0
	}
	for i, f := range s.faults {
		for _, target := range f.Targets {
			word := string(target.Word)
			if declared || !target.IsRole() || slices.Contains(names, word) {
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

// RunsPrograms says that the scenario defines the cell's workload, under programs.
func (c Cell) RunsPrograms() bool { return c.programs != nil }

// Programs is nil unless the cell runs programs.
func (c Cell) Programs() *program.Layout { return c.programs }

// faults has the nodes of a scenario's role in place of its name.
func (c Cell) faults() []fault.Fault {
	if c.programs == nil {
		return c.schedule.faults
	}
	return fault.WithGroups(c.schedule.faults, c.programs.Sized(c.Nodes).Members())
}

// programsTree gives each workload its folder in full, since a manifest lies elsewhere.
func (d *Draft) programsTree() *tree {
	all := &tree{shape: mapping}
	for _, def := range d.programs {
		t := &tree{shape: mapping, entries: slices.DeleteFunc(slices.Clone(def.written.entries), func(e entry) bool { return normalKey(e.key) == "dir" })}
		t.add("dir", &tree{shape: scalar, text: def.layout.Dir})
		all.add(def.name.text, t)
	}
	return all
}
