package scenario

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/transport"
)

// An owner is a workload or a transport, with the parameters that it declares.
type owner struct {
	name   string
	params []node.Param
}

func transportOwner(name string) owner { return owner{name, transport.Params(name)} }

func (o owner) declares(key string) bool {
	return slices.ContainsFunc(o.params, func(p node.Param) bool { return p.Name == key })
}

func (r *resolver) owners() []owner {
	var all []owner
	for _, w := range r.workloads {
		all = append(all, owner{w.Name, w.Params})
	}
	for _, name := range transport.Names() {
		all = append(all, transportOwner(name))
	}
	return all
}

func (d *Draft) setValues(key string) []value {
	if values := d.flags.params[key]; values != nil {
		return values
	}
	return d.file.params[key]
}

// checkParams refuses a parameter that nothing in use declares. When flags
// narrow a file, the file may still set parameters of what they left out.
func (r *resolver) checkParams(used []string) error {
	inFile := slices.Clone(used)
	for _, v := range slices.Concat(r.file.values["workload"], r.file.values["transport"]) {
		inFile = append(inFile, strings.ToLower(v.text))
	}
	if err := r.checkDeclared(r.flags.params, used); err != nil {
		return err
	}
	if err := r.checkDeclared(r.file.params, inFile); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(r.defaults)) {
		for _, key := range slices.Sorted(maps.Keys(r.defaults[name])) {
			if !slices.ContainsFunc(r.owners(), func(o owner) bool { return o.name == name && o.declares(key) }) {
				return r.defaults[name][key].errorf("no workload or transport called %q has this parameter", name)
			}
		}
	}
	return nil
}

func (r *resolver) checkDeclared(set map[string][]value, used []string) error {
	for _, key := range slices.Sorted(maps.Keys(set)) {
		var known, elsewhere []string
		for _, o := range r.owners() {
			if slices.Contains(used, o.name) {
				for _, p := range o.params {
					known = append(known, p.Name)
				}
			} else if o.declares(key) {
				elsewhere = append(elsewhere, o.name)
			}
		}
		_, isKey := findKey(Keys(), key)
		switch at := set[key][0]; {
		case slices.Contains(known, key):
		case elsewhere != nil && isKey:
			return at.errorf("nothing in this run has that parameter: it belongs to %s. There is also a flag and a top-level key: --%s", strings.Join(elsewhere, ", "), key)
		case elsewhere != nil:
			return at.errorf("nothing in this run has that parameter: it belongs to %s", strings.Join(elsewhere, ", "))
		case isKey:
			return at.errorf("that is not a parameter; it is a flag and a top-level key: --%s", key)
		default:
			slices.Sort(known)
			return at.wrap(suggest.Unknown("parameter", key, slices.Compact(known)))
		}
	}
	return nil
}

// A choice is one value for each parameter of an owner that was set.
type choice struct {
	node.Params
	settings []Setting
	// nodeIDs is nil unless one of the values is a file that lays out the nodes.
	nodeIDs []string
}

func (r *resolver) choices(o owner) ([]choice, error) {
	var set []node.Param
	var axes [][]value
	for _, p := range o.params {
		if values := r.setValues(p.Name); values != nil {
			set, axes = append(set, p), append(axes, values)
		}
	}
	points, err := combinations(axes)
	if err != nil {
		return nil, err
	}
	choices := make([]choice, len(points))
	for i, point := range points {
		chosen := &choices[i]
		chosen.Params = node.NewParams()
		for a, p := range set {
			if err := r.input(point[a]).ParseInto(chosen.Params, p); err != nil {
				return nil, err
			}
			if err := r.describeFile(p, point[a], chosen); err != nil {
				return nil, err
			}
			chosen.settings = append(chosen.settings, Setting{p.Name, chosen.Values[p.Name]})
		}
	}
	return choices, nil
}

func (r *resolver) input(v value) node.ParamInput {
	return node.ParamInput{Text: v.text, Where: v.where, ReadFile: func(limit int64) (string, error) { return r.files.read(v, limit) }}
}

func applies(p node.Param, values node.Params) bool { return p.Applies == nil || p.Applies(values) }

// leavesOut says that results omit a parameter, since it has no effect. A stored
// run whose cells have the parameter all the same keeps those cells.
func (r *resolver) leavesOut(workload string, p node.Param, values node.Params) bool {
	if applies(p, values) {
		return false
	}
	stored := cmp.Or(r.resumed, r.Draft).source
	return stored == nil || !slices.ContainsFunc(stored.cells, func(c reports.Cell) bool {
		return c.Workload == workload && c.Params[p.Name] != "" && !p.Applies(node.Params{Values: c.Params})
	})
}

// noteIdleParams finds the parameters of its workload that have no effect on a cell.
func (r *resolver) noteIdleParams(c *Cell) {
	for _, p := range c.Workload.Params {
		acts := applies(p, c.params) && (!p.NeedsFaults || c.hasFaults())
		if r.setValues(p.Name) != nil {
			put(&r.effectiveParams, p.Name, acts || r.effectiveParams[p.Name])
		}
		if r.leavesOut(c.Workload.Name, p, c.params) {
			c.idleParams = append(c.idleParams, p.Name)
		}
	}
	c.Varying = slices.DeleteFunc(c.Varying, func(s Setting) bool { return slices.Contains(c.idleParams, s.Key) })
}
