package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports/chart"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// mostSeries is as many lines as one chart can tell apart.
const mostSeries = len(chart.Colours)

// A figure is one kind of plot, with a panel for each combination of the axes
// that it does not show.
type figure struct {
	title, caption string
	panels         []panel
}

// A panel is drawn only when asked, since a page leaves most of a large sweep's out.
type panel struct {
	label, workload string
	chart           func() *chart.Chart
}

// A line is the cells of one series of a chart.
type line struct {
	name  string
	style int
	cells []*summary.Cell
}

// figures lists the plots that a sweep's axes support, in the order of the page.
func figures(s *summary.Summary, chosen summary.Selection) []figure {
	all := slices.Concat([]figure{networks(s)}, flowFigures(s), curves(s, chosen), sweepFigures(s, summary.Nodes, chosen), []figure{queues(s), distributions(s), tails(s)}, sweepFigures(s, lossAxis, chosen))
	for _, axis := range s.Axes {
		if axis != summary.Nodes && axis != lossAxis {
			all = append(all, sweepFigures(s, axis, chosen)...)
		}
	}
	all = append(all, timelines(s), latencyTimelines(s))
	return slices.DeleteFunc(all, func(f figure) bool { return len(f.panels) == 0 })
}

// panels splits cells into charts, and those into lines, along every axis but x.
// The lines of a chart differ on the given axes, and draw makes the chart of them.
func panels(s *summary.Summary, cells []*summary.Cell, x string, lineAxes []string, draw func([]line) *chart.Chart) []panel {
	lineName := func(c *summary.Cell) string {
		return summary.OneLine(summary.Label(slices.DeleteFunc(s.Varying(c.Cell), func(setting summary.Setting) bool {
			return !slices.Contains(lineAxes, setting.Name)
		})))
	}
	panelName := func(c *summary.Cell) string { return cellName(s, c.Cell, append([]string{x}, lineAxes...)...) }
	var all []panel
	for _, group := range groupBy(cells, panelName) {
		var lines []line
		for _, alike := range groupBy(group, lineName) {
			lines = append(lines, line{name: lineName(alike[0]), cells: alike})
		}
		for some := range slices.Chunk(lines, mostSeries) {
			assignStyles(some)
			label := panelName(group[0])
			all = append(all, panel{label, group[0].Workload, func() *chart.Chart {
				c := draw(some)
				c.Title = label
				return c
			}})
		}
	}
	return all
}

// assignStyles gives a transport the same look in every chart.
func assignStyles(lines []line) {
	transports := []string{"tcp", "quic", "tls", "udp", "quic-datagram"}
	byTransport := !slices.ContainsFunc(lines, func(l line) bool { return !slices.Contains(transports, l.name) })
	for i := range lines {
		if lines[i].style = i; byTransport {
			lines[i].style = slices.Index(transports, lines[i].name)
		}
	}
}

// lineAxes chooses what the lines of a chart compare: the transports and their
// parameters, or else the first other axis than x.
func lineAxes(s *summary.Summary, cells []*summary.Cell, x string) []string {
	var ofTransport, others []string
	for _, axis := range s.Axes {
		values := groupBy(having(cells, axis), func(c *summary.Cell) string { return setting(c, axis).Text })
		switch {
		case axis == x || len(values) < 2:
		case axis == summary.Transport || setting(values[0][0], axis).Kind == summary.OfTransport:
			ofTransport = append(ofTransport, axis)
		default:
			others = append(others, axis)
		}
	}
	if len(ofTransport) > 0 {
		return ofTransport
	}
	return others[:min(1, len(others))]
}

func setting(c *summary.Cell, name string) summary.Setting {
	s, _ := summary.Find(c.Settings, name)
	return s
}

func having(cells []*summary.Cell, axis string) []*summary.Cell {
	return where(cells, func(c *summary.Cell) bool { return setting(c, axis).Name != "" })
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// groupBy keeps the order in which keys and items come.
func groupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	index := map[string]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// spread picks at most limit items, in their order, taking from each group in
// turn so that no group is left out for another's sake. It takes the last first:
// a sweep ends with its largest clusters and its worst links.
func spread[T any](items []T, limit int, group func(T) string) []T {
	turns, order := make([]int, len(items)), make([]int, len(items))
	taken := map[string]int{}
	for i, item := range slices.Backward(items) {
		order[i], turns[i] = i, taken[group(item)]
		taken[group(item)]++
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(turns[a], turns[b]) })
	var picked []T
	for _, i := range slices.Sorted(slices.Values(order[:min(limit, len(order))])) {
		picked = append(picked, items[i])
	}
	return picked
}

// quantity is an axis in a unit, whose round ticks lose their zeros: 1.00ms is 1ms.
func quantity(label string, unit summary.Unit) chart.Axis {
	return chart.Axis{Label: label, Format: func(value float64) string { return tickLabel(unit, value) }}
}

func tickLabel(unit summary.Unit, value float64) string {
	text := unit.Format(value)
	number := strings.TrimRight(text, "nµmskMGbit/")
	if unit == summary.Plain || !strings.Contains(number, ".") {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".") + text[len(number):]
}
