package compare

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// allPairsLimit is the most values of an axis that are all compared with each other.
const allPairsLimit = 3

// Within compares the cells of a run that differ on one axis only. An axis
// that only one of two cells has, such as a parameter of TCP, does not separate them.
func Within(run *reports.Run, o Options) (*Comparison, error) {
	s := summary.Of(run)
	axis := strings.ToLower(strings.TrimSpace(cmp.Or(o.By, summary.Transport)))
	if len(s.Axes) == 0 {
		return nil, errors.New("this run has one cell, so nothing to compare: give a second run")
	}
	if !s.Varies(axis) {
		return nil, fmt.Errorf("this run does not vary %s: --by takes %s", axis, strings.Join(s.Axes, ", "))
	}
	values, groups := groupAlong(s, axis)
	baseline := slices.IndexFunc(values, func(v string) bool { return strings.EqualFold(v, o.Baseline) })
	if baseline < 0 && o.Baseline != "" {
		return nil, suggest.Unknown(axis, o.Baseline, values)
	}
	if baseline < 0 && len(values) > allPairsLimit {
		baseline = 0
	}
	c := &Comparison{}
	for _, group := range groups {
		for _, base := range group {
			if baseline >= 0 && base.value != baseline {
				continue
			}
			for _, other := range group {
				if other.value == base.value || baseline < 0 && other.value < base.value {
					continue
				}
				shared, ok := union(base.rest, other.rest)
				if !ok {
					continue
				}
				label := summary.Label(shared)
				if label == "" && axis == summary.Workload {
					label = "all"
				}
				c.pairs = append(c.pairs, pair{headlineOf(base.Cell, other.Cell), resultsOf(base.Cell), func(m summary.Metric) (Finding, bool) {
					f := ofCells(label, m, values[base.value], base.Cell, values[other.value], other.Cell)
					f.noteDerivedTimers(base.Cell, other.Cell)
					return f, applies(m, base.Cell, other.Cell)
				}})
			}
		}
	}
	if len(c.pairs) == 0 {
		return nil, fmt.Errorf("no two cells of this run differ in %s alone", axis)
	}
	if err := c.find(o, summary.Declared(run), func(m summary.Metric) error { return fmt.Errorf("no trial of this run measures %s", m) }); err != nil {
		return nil, err
	}
	return c, nil
}

// noteDerivedTimers names the defaults that differ between two cells with faults, where they set much of the result.
func (f *Finding) noteDerivedTimers(base, other *summary.Cell) {
	var differing []string
	for _, name := range base.Derived {
		value, shared := other.Params[name]
		if shared && value != base.Params[name] && len(base.Schedule) > 0 && len(other.Schedule) > 0 {
			differing = append(differing, fmt.Sprintf("%s is %s and %s", name, base.Params[name], value))
		}
	}
	if differing != nil {
		f.Caveats = append(f.Caveats, "the defaults differ too: "+strings.Join(differing, ", "))
	}
}

// applies keeps a pair in which nothing ended well, so that its failure is seen.
func applies(m summary.Metric, base, other *summary.Cell) bool {
	return base.Has(m) || other.Has(m) || base.OK+other.OK == 0
}

// A placedCell is a cell with the index of its value on the compared axis, and its other axes.
type placedCell struct {
	*summary.Cell
	value int
	rest  []summary.Setting
}

// groupAlong returns the values of an axis, and the cells that have it,
// grouped by the other axes that they all have.
func groupAlong(s *summary.Summary, axis string) (values []string, groups [][]placedCell) {
	var cells []placedCell
	holders := map[string]int{}
	for _, c := range s.Cells {
		setting, ok := summary.Find(c.Settings, axis)
		if !ok {
			continue
		}
		if !slices.Contains(values, setting.Text) {
			values = append(values, setting.Text)
		}
		placed := placedCell{Cell: c, value: slices.Index(values, setting.Text), rest: s.Varying(c.Cell, axis)}
		for _, other := range placed.rest {
			holders[other.Name]++
		}
		cells = append(cells, placed)
	}
	index := map[string]int{}
	for _, c := range cells {
		key := summary.Join(slices.DeleteFunc(slices.Clone(c.rest), func(s summary.Setting) bool { return holders[s.Name] < len(cells) }))
		if _, ok := index[key]; !ok {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], c)
	}
	return values, groups
}

// union is not ok if a setting that both have differs.
func union(a, b []summary.Setting) ([]summary.Setting, bool) {
	all := slices.Clone(a)
	for _, s := range b {
		if same, ok := summary.Find(a, s.Name); !ok {
			all = append(all, s)
		} else if same.Text != s.Text {
			return nil, false
		}
	}
	return all, true
}

// The names of the sides when two runs or files are compared.
const (
	baseName = "base"
	headName = "head"
)

// Runs compares the cells of two runs that have the same workload, size and
// place on every axis. Whatever else differs between the runs is noted.
func Runs(base, head *reports.Run, o Options) (*Comparison, error) {
	before, after := summary.Of(base), summary.Of(head)
	identity := summary.Layout{Axes: []string{summary.Workload, summary.Nodes}}
	for _, axis := range slices.Concat(before.Axes, after.Axes) {
		if !identity.Varies(axis) {
			identity.Axes = append(identity.Axes, axis)
		}
	}
	partners := map[string]*summary.Cell{}
	for _, cell := range after.Cells {
		if len(cell.Trials) > 0 {
			partners[identity.Label(cell.Cell)] = cell
		}
	}
	c := &Comparison{Notes: hostDifference(base, head)}
	changed := changedFiles(base, head)
	for _, name := range changed {
		c.Notes = append(c.Notes, fileChanged(name))
	}
	for _, cell := range before.Cells {
		label := identity.Label(cell.Cell)
		partner := partners[label]
		delete(partners, label)
		if partner == nil {
			c.Missing = append(c.Missing, label)
			continue
		}
		for _, was := range cell.Settings {
			if is, ok := summary.Find(partner.Settings, was.Name); ok && is.Text != was.Text {
				c.noteDifference(was.Name, was.Text, is.Text)
			}
		}
		c.pairs = append(c.pairs, pair{headlineOf(cell, partner), resultsOf(cell), func(m summary.Metric) (Finding, bool) {
			f := ofCells(label, m, baseName, cell, headName, partner)
			for _, name := range changed {
				if readsFile(cell, name) {
					f.inputChanged(fileChanged(name))
				}
			}
			return f, applies(m, cell, partner)
		}})
	}
	for _, cell := range after.Cells {
		if label := identity.Label(cell.Cell); partners[label] != nil {
			c.Added = append(c.Added, label)
		}
	}
	if err := c.find(o, summary.Declared(base, head), func(m summary.Metric) error { return fmt.Errorf("no trial of these runs measures %s", m) }); err != nil {
		return nil, err
	}
	return c, nil
}

// changedFiles names the input files that both runs read, with different contents.
func changedFiles(base, head *reports.Run) []string {
	before, after := summary.InputFiles(base), summary.InputFiles(head)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(name string) bool {
		text, both := after[name]
		return !both || text == before[name]
	})
}

// readsFile finds a file as a setting's value, as a matrix with its regions, or as
// the trace of an override or a fault. Faults are stored in lower case.
func readsFile(c *summary.Cell, name string) bool {
	trace := " rate-trace=" + strings.ToLower(name)
	return slices.ContainsFunc(c.Settings, func(s summary.Setting) bool {
		words := strings.ToLower(s.Text) + " "
		return s.Text == name || strings.HasPrefix(s.Text, name+" (") || strings.Contains(words, trace+" ") || strings.Contains(words, trace+";")
	})
}

func fileChanged(name string) string { return "the file " + name + " differs between base and head" }

func hostDifference(base, head *reports.Run) []string {
	if len(base.Manifests) == 0 || len(head.Manifests) == 0 {
		return nil
	}
	a, b := base.Manifests[0].Host, head.Manifests[0].Host
	if a.Name == b.Name && a.CPU == b.CPU && a.Cores == b.Cores {
		return nil
	}
	return []string{fmt.Sprintf("the hosts differ: %s (%s, %d cores) and %s (%s, %d cores)", a.Name, a.CPU, a.Cores, b.Name, b.CPU, b.Cores)}
}
