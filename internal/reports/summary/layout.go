package summary

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
)

// A Layout says which settings tell some cells apart, and which they share.
type Layout struct {
	// Axes names the settings that were chosen to vary, in the order of [Settings].
	Axes []string
	// Derived names the parameters that vary only because they follow from the axes.
	Derived []string
	// Common holds the other settings that are on.
	Common []Shared
}

// Shared is settings that hold throughout a scope.
type Shared struct {
	// Scope is empty for all cells, or else a workload, "link NAME" or "transports".
	Scope    string
	Settings []Setting
}

func (s Shared) String() string {
	if s.Scope == "" {
		return Join(s.Settings)
	}
	return s.Scope + ": " + Join(s.Settings)
}

// NewLayout finds the axes of some cells. A setting that merely follows from
// the workload or from a link's name is no axis, and nor is one that some
// cells lack, such as a parameter of TCP, while the rest agree on it.
func NewLayout(cells []reports.Cell) Layout {
	type scoped struct{ scope, name string }
	var order []scoped
	first := map[scoped]Setting{}
	varies, chosen := map[string]bool{}, map[string]bool{}
	named := slices.ContainsFunc(cells, func(c reports.Cell) bool { return c.Link.Name != cells[0].Link.Name })
	for _, c := range cells {
		for _, s := range Settings(c) {
			chosen[s.Name] = chosen[s.Name] || !s.Derived
			key := scoped{name: s.Name}
			switch {
			case s.Kind == OfWorkload:
				key.scope = c.Workload
			case s.Kind == OfTransport:
				key.scope = "transports"
			case s.Kind == OfLink && named:
				key.scope = "link " + cmp.Or(c.Link.Name, "none")
			}
			if seen, ok := first[key]; !ok {
				first[key] = s
				order = append(order, key)
			} else if seen.Text != s.Text {
				varies[s.Name] = true
			}
		}
	}
	rank := func(key scoped) int {
		switch kind := first[key].Kind; {
		case kind == OfTransport:
			return 3
		case key.name == Transport:
			return 2
		case kind == OfWorkload:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(order, func(a, b scoped) int { return rank(a) - rank(b) })

	var layout Layout
	for _, key := range order {
		switch {
		case !varies[key.name] && !first[key].Unset:
			layout.share(key.scope, first[key])
		case !varies[key.name] || layout.Varies(key.name) || slices.Contains(layout.Derived, key.name):
		case chosen[key.name]:
			layout.Axes = append(layout.Axes, key.name)
		default:
			layout.Derived = append(layout.Derived, key.name)
		}
	}
	// Two releases may derive different values from the same settings.
	if len(layout.Derived) > 0 && !layout.tellsApart(cells) {
		layout.Axes, layout.Derived = append(layout.Axes, layout.Derived...), nil
	}
	return layout
}

func (l Layout) tellsApart(cells []reports.Cell) bool {
	keys := map[string]string{}
	for _, c := range cells {
		label := l.Label(c)
		if key, taken := keys[label]; taken && key != c.Key() {
			return false
		}
		keys[label] = c.Key()
	}
	return true
}

func (l *Layout) share(scope string, s Setting) {
	i := slices.IndexFunc(l.Common, func(shared Shared) bool { return shared.Scope == scope })
	if i < 0 {
		i = len(l.Common)
		l.Common = append(l.Common, Shared{Scope: scope})
	}
	l.Common[i].Settings = append(l.Common[i].Settings, s)
}

// Varies says that a setting is an axis.
func (l Layout) Varies(name string) bool { return slices.Contains(l.Axes, name) }

// Varying returns a cell's place on each axis that it has, but for those omitted.
func (l Layout) Varying(c reports.Cell, omit ...string) []Setting {
	settings := Settings(c)
	var varying []Setting
	for _, axis := range l.Axes {
		if s, ok := Find(settings, axis); ok && !slices.Contains(omit, axis) {
			varying = append(varying, s)
		}
	}
	return varying
}

// Label names a cell by its axes, as in "ring nodes=15 loss=1% quic". It is
// empty if no axis is left.
func (l Layout) Label(c reports.Cell, omit ...string) string { return Label(l.Varying(c, omit...)) }

// Label is like [Join], but lets a workload and a transport speak for themselves.
func Label(settings []Setting) string {
	words := make([]string, len(settings))
	for i, s := range settings {
		if words[i] = s.String(); s.Name == Workload || s.Name == Transport {
			words[i] = s.Text
		}
	}
	return strings.Join(words, " ")
}

// sort orders cells by their axes: numbers rising, then words as first met.
func (l Layout) sort(cells []*Cell) {
	met := map[Setting]int{}
	places := make(map[*Cell][]Setting, len(cells))
	for _, c := range cells {
		for _, axis := range l.Axes {
			s, _ := Find(c.Settings, axis)
			places[c] = append(places[c], s)
			if _, ok := met[s]; !ok {
				met[s] = len(met)
			}
		}
	}
	slices.SortStableFunc(cells, func(a, b *Cell) int {
		return slices.CompareFunc(places[a], places[b], func(x, y Setting) int {
			switch {
			case x.Numeric && y.Numeric:
				return cmp.Compare(x.Number, y.Number)
			case x.Numeric:
				return -1
			case y.Numeric:
				return 1
			}
			return met[x] - met[y]
		})
	})
}
