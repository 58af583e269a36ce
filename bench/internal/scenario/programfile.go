package scenario

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
)

// The names under programs become parts of folder names and of environment variables.
var programName = lazyPattern(`^[a-z][a-z0-9-]{0,63}$`)

// A definition is one workload under programs.
type definition struct {
	name     value
	params   []node.Param
	programs role.Layout
	// own is nil unless one role runs a workload.
	own *workloadRole
	// dir is the programs' working directory, in full.
	dir     value
	written *tree
}

// A workloadRole runs a built-in or registered workload beside the programs.
type workloadRole struct {
	name      string
	workload  value
	endsTrial bool
}

// readFields gives each entry of a mapping to the reader of its key.
func readFields(section entry, what string, readers map[string]func(entry) error) error {
	entries, err := section.keyed(what)
	for _, e := range entries {
		read := readers[e.key]
		if read == nil {
			return lineErrorf(e.line, "%s: %v", what, suggest.Unknown("key", e.key, slices.Sorted(maps.Keys(readers))))
		}
		if err := read(e); err != nil {
			return err
		}
	}
	return err
}

// readNamed is readFields for a mapping whose keys the user chooses.
func readNamed(section entry, read func(entry) error) error {
	entries, err := section.keyed(section.key)
	for _, e := range entries {
		if !programName().MatchString(e.key) {
			return lineErrorf(e.line, "%s: the name %.70q must start with a letter, and have at most 64 letters, digits and hyphens", section.key, e.key)
		}
		if err := read(e); err != nil {
			return err
		}
	}
	return err
}

// field makes the reader of a single value.
func field[T any](d *Draft, into *T, parse func(string) (T, error)) func(entry) error {
	return func(e entry) error {
		v, err := d.one(e.key, e.tree)
		if err != nil {
			return err
		}
		if *into, err = parse(v.text); err != nil {
			return v.wrap(err)
		}
		return nil
	}
}

func anyText(text string) (string, error) { return text, nil }

func (d *Draft) readPrograms(section entry) error {
	if section.shape == mapping && len(section.entries) == 0 {
		return lineErrorf(section.line, "programs names no workload")
	}
	return readNamed(section, func(e entry) error {
		def := definition{name: d.valueAt("programs", &tree{line: e.line, text: e.key}), written: e.tree}
		def.dir = value{text: ".", where: def.name.where, source: d.source}
		if slices.Contains(transport.Names(), e.key) {
			return def.name.errorf("%s is the name of a transport: choose another name", e.key)
		}
		err := readFields(e, "the workload "+e.key, map[string]func(entry) error{
			"params": func(e entry) error { return readNamed(e, func(e entry) error { return d.readProgramParam(&def, e) }) },
			"roles":  func(e entry) error { return d.readRoles(&def, e) },
			"dir":    field(d, &def.dir.text, anyText),
		})
		if err == nil && len(def.programs) == 0 {
			err = def.name.errorf("%s needs roles, each with a command", e.key)
		}
		if err == nil {
			def.dir.text, err = filepath.Abs(def.dir.path())
		}
		for i := range def.programs {
			def.programs[i].Dir = def.dir.text
		}
		d.programs = append(d.programs, def)
		return err
	})
}

func (d *Draft) readProgramParam(def *definition, e entry) error {
	v := d.valueAt(e.key, e.tree)
	if e.shape == sequence || e.shape == mapping {
		return v.errorf("params takes one default value: to try several values, list them under set")
	}
	for _, name := range transport.Names() {
		if transportOwner(name).declares(e.key) {
			return v.errorf("that is a parameter of %s: give its value under set, or choose another name", name)
		}
	}
	def.params = append(def.params, node.Param{Name: e.key, Default: v.text})
	return nil
}

func (d *Draft) readRoles(def *definition, section entry) error {
	lines := map[string]int{}
	err := readNamed(section, func(e entry) error {
		if fault.IsCommonWord(e.key) {
			return lineErrorf(e.line, "%s already has a meaning in faults, so choose another name for the role", e.key)
		}
		if slices.ContainsFunc(e.entries, func(field entry) bool { return normalKey(field.key) == "workload" }) {
			return d.readWorkloadRole(def, e)
		}
		r, err := d.readRole(e)
		if err == nil && r.Serves != "" {
			err = def.admitServer(&r, e.line)
		}
		def.programs, lines[e.key] = append(def.programs, r), e.line
		return err
	})
	if err != nil {
		return err
	}
	if len(def.programs) > role.MaxPrograms {
		return lineErrorf(section.line, "%d roles are more than the limit of %d", len(def.programs), role.MaxPrograms)
	}
	if name, err := checkRoles(def.programs); err != nil {
		return lineErrorf(lines[name], "the role %s: %v", name, err)
	}
	someEnds := slices.ContainsFunc(def.programs, func(r role.Role) bool { return r.EndsTrial || r.Serves != "" }) || def.own != nil && def.own.endsTrial
	for i := range def.programs {
		def.programs[i].EndsTrial = def.programs[i].EndsTrial || !someEnds
	}
	return nil
}

// admitServer checks a role that serves a model, and has its answer to init say when it is ready.
func (def *definition) admitServer(r *role.Role, line int) error {
	var problem string
	other := def.programs.Model()
	switch {
	case def.own != nil:
		problem = "it cannot serve a model beside a role that runs a workload, since a trial has one set of figures"
	case other != "" && other != r.Serves:
		problem = fmt.Sprintf("it serves %s, but another role serves %s, and a trial has one model", r.Serves, other)
	case r.Ready != nil:
		problem = "a role that serves is ready when it has answered init, so leave out ready"
	case r.EndsTrial:
		problem = "a role that serves runs until the load is over, so leave out ends-trial"
	default:
		r.Ready = &role.Probe{}
		return nil
	}
	return lineErrorf(line, "the role %s: %s", r.Name, problem)
}

func parseModel(text string) (string, error) {
	_, err := load.FindModel(normalKey(text))
	return normalKey(text), err
}

func (d *Draft) readWorkloadRole(def *definition, section entry) (err error) {
	if def.own != nil || len(def.programs) > 0 {
		return lineErrorf(section.line, "the role %s: only the first role can run a workload, since a workload's nodes are numbered from 1", section.key)
	}
	def.own = &workloadRole{name: section.key}
	return readFields(section, "the role "+section.key, map[string]func(entry) error{
		"ends-trial": field(d, &def.own.endsTrial, units.ParseSwitch),
		"count": func(e entry) error {
			return lineErrorf(e.line, "count: the key nodes sets the size of a role that runs a workload")
		},
		"workload": func(e entry) error {
			def.own.workload, err = d.one(e.key, e.tree)
			return err
		},
	})
}

// checkRoles looks at how roles refer to each other, and names one that is wrong.
func checkRoles(roles []role.Role) (name string, err error) {
	var names []string
	for _, r := range roles {
		names = append(names, r.Name)
	}
	figures := map[string]role.Figure{}
	for _, r := range roles {
		for _, other := range r.After {
			if !slices.Contains(names, other) {
				return r.Name, fmt.Errorf("after: %w", suggest.Unknown("role", other, names))
			}
		}
		for held := range r.Holds {
			if slices.Contains(names, held) || fault.IsCommonWord(held) {
				return r.Name, fmt.Errorf("holds: %s already has a meaning in faults, so choose another name", held)
			}
		}
		for _, figure := range r.Figures {
			if other, twice := figures[figure.Name]; twice && (other.Metric != figure.Metric || other.Combine != figure.Combine) {
				return r.Name, fmt.Errorf("another role gives the figure %s a different unit, better or combine", figure.Name)
			}
			figures[figure.Name] = figure
		}
	}
	started := map[string]bool{}
	for waiting := slices.Clone(roles); len(waiting) > 0; {
		before := len(waiting)
		waiting = slices.DeleteFunc(waiting, func(r role.Role) bool {
			started[r.Name] = !slices.ContainsFunc(r.After, func(other string) bool { return !started[other] })
			return started[r.Name]
		})
		if len(waiting) == before {
			return waiting[0].Name, errors.New("it can never start, because the roles under after wait for each other in a circle")
		}
	}
	return "", nil
}

func (d *Draft) readRole(section entry) (role.Role, error) {
	r := role.Role{Name: section.key, Runtime: role.Program, Count: 1}
	err := readFields(section, "the role "+r.Name, map[string]func(entry) error{
		"count":      field(d, &r.Count, parseRoleCount),
		"command":    func(e entry) error { return d.readCommand(&r.Args, e) },
		"ends-trial": field(d, &r.EndsTrial, units.ParseSwitch),
		"serves":     field(d, &r.Serves, parseModel),
		"user":       field(d, &r.User, anyText),
		"after": func(e entry) error {
			names, err := d.list(e)
			for _, name := range names {
				r.After = append(r.After, normalKey(name.text))
			}
			return err
		},
		"ready": func(e entry) error {
			probe, err := d.readProbe(e, true)
			r.Ready = &probe
			return err
		},
		"holds": func(e entry) error {
			return readNamed(e, func(e entry) error {
				probe, err := d.readProbe(e, false)
				put(&r.Holds, e.key, probe)
				return err
			})
		},
		"figures": func(e entry) error { return d.readFigures(&r, e) },
	})
	if err == nil && r.Args == nil {
		err = lineErrorf(section.line, "the role %s has no command", r.Name)
	}
	return r, err
}

func parseRoleCount(text string) (int, error) {
	if strings.EqualFold(text, "nodes") {
		return 0, nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 || count > role.MaxPrograms {
		return 0, fmt.Errorf("%.60q is neither the word nodes nor a whole number from 1 to %d", text, role.MaxPrograms)
	}
	return count, nil
}
