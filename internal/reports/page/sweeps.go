package page

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports/chart"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const barsMeaning = "Bars are 95% intervals. A point without one is exact, or has too few trials."

const lossAxis = "loss"

// sweepFigures plots the chosen metrics against one numeric axis. With latency alone go the
// other metrics that say something along that axis.
func sweepFigures(s *summary.Summary, axis string, chosen summary.Selection) []figure {
	numeric := where(s.Cells, func(c *summary.Cell) bool { return len(c.Trials) > 0 && setting(c, axis).Numeric })
	// A line needs two points. Other workloads may have the setting and not sweep it.
	series := where(groupBy(numeric, func(c *summary.Cell) string { return s.Label(c.Cell, axis) }),
		func(cells []*summary.Cell) bool { return len(cells) > 1 })
	subject := strings.TrimPrefix(axis, "set.")
	if slices.ContainsFunc(series, setsOfferedLoad) {
		subject = "offered load (" + subject + ")"
	}
	isLoad := func(c *summary.Cell) bool { return c.Loads > 0 }
	always := func(*summary.Cell) bool { return true }
	var all []figure
	var added []summary.Metric
	add := func(m summary.Metric, caption string, telling func(*summary.Cell) bool) {
		if slices.Contains(added, m) {
			return
		}
		added = append(added, m)
		applies := func(c *summary.Cell) bool { return slices.Contains(chosen, m) || chosen.IsDefault() && telling(c) }
		cells := slices.Concat(where(series, func(cells []*summary.Cell) bool {
			return slices.ContainsFunc(cells, func(c *summary.Cell) bool { return c.Has(m) && applies(c) })
		})...)
		title := m.Title() + " against " + subject
		compared := lineAxes(s, cells, axis)
		if m == summary.Messages && s.Varies(summary.Workload) {
			compared = append(compared, summary.Workload)
		}
		all = append(all, figure{
			title: strings.ToUpper(title[:1]) + title[1:], caption: caption,
			panels: panels(s, cells, axis, compared, func(lines []line) *chart.Chart { return sweepChart(lines, axis, m) }),
		})
	}
	hasFlows := func(c *summary.Cell) bool { return c.FirstFlows() != nil }
	add(summary.Goodput, "Of all flows together. "+barsMeaning, hasFlows)
	add(summary.Jain, "Jain's index is 1 if all flows get the same goodput.", hasFlows)
	add(summary.QueueDelay, "The time that a packet waited at the bottleneck.", hasFlows)
	add(summary.Outage, "The time without service in a trial, all its faults together.", hasOutage)
	add(summary.Latency, barsMeaning+" The ideal is the same protocol in the simulator, with delay only.", always)
	add(summary.RunTime, "The programs report no operations, so they have no latency.", always)
	add(summary.Mean, "A median hides the trials that waited for a retransmission; a mean does not.",
		func(c *summary.Cell) bool { return axis == lossAxis && !isLoad(c) })
	add(summary.Messages, "Protocol messages in a trial, without heartbeats or retransmissions.",
		func(c *summary.Cell) bool { return axis == summary.Nodes && !isLoad(c) })
	add(summary.P99, "Of all trials, or of all a load's deliveries from their scheduled send time. What never finished ranks slowest.", isLoad)
	add(summary.Throughput, throughputMeaning, isLoad)
	// An election's failover is its latency.
	add(summary.Failover, "The time to recover from the last fault, or from its end if it has a length.", isLoad)
	others := slices.Clone(chosen)
	for _, c := range numeric {
		others = append(others, c.OwnMetrics()...)
	}
	for _, m := range others {
		add(m, barsMeaning, always)
	}
	return all
}

// setsOfferedLoad says that the cells of a series were offered different rates.
func setsOfferedLoad(cells []*summary.Cell) bool {
	first, last := cells[0].Estimate(summary.OfferedRate), cells[len(cells)-1].Estimate(summary.OfferedRate)
	return first.Known() && last.Known() && first.Value != last.Value && cells[0].Nodes == cells[len(cells)-1].Nodes
}

func sweepChart(lines []line, axis string, m summary.Metric) *chart.Chart {
	c := &chart.Chart{X: chart.Axis{Label: strings.TrimPrefix(axis, "set.")}, Y: quantity(m.Title(), m.Unit())}
	if m == summary.Throughput {
		c.Y.Label = "median " + throughputUnit(lines)
		// Keeping up with the load is a straight line, and any bend is saturation.
		c.X.Linear = slices.ContainsFunc(lines, func(l line) bool { return setsOfferedLoad(l.cells) })
		c.Y.Linear = c.X.Linear
	}
	if m == summary.Messages {
		lines = mergeTransports(lines, axis)
	}
	var ideals []chart.Series
	for _, l := range lines {
		c.Series = append(c.Series, chart.Series{Name: l.name, Style: l.style, Points: points(l.cells, axis, m)})
		if m == summary.Latency && slices.ContainsFunc(l.cells, func(c *summary.Cell) bool { return c.Has(summary.Ideal) }) {
			ideals = append(ideals, chart.Series{Of: strings.TrimSpace("ideal " + l.name), Style: l.style, Shape: chart.Dashes, Points: values(l.cells, axis, summary.Ideal)})
		}
		for _, cell := range l.cells {
			s := setting(cell, axis)
			c.X.Ticks = append(c.X.Ticks, chart.Tick{Value: s.Number, Label: s.Text})
		}
	}
	slices.SortFunc(c.X.Ticks, func(a, b chart.Tick) int { return cmp.Compare(a.Value, b.Value) })
	c.X.Ticks = slices.Compact(c.X.Ticks)
	if len(ideals) > 0 {
		if !slices.ContainsFunc(ideals, func(s chart.Series) bool { return !slices.Equal(s.Points, ideals[0].Points) }) {
			ideals = []chart.Series{{Of: "ideal", Style: chart.Neutral, Shape: chart.Dashes, Points: ideals[0].Points}}
		}
		c.Series = slices.Concat(c.Series, ideals, []chart.Series{{Name: "ideal", Style: chart.Neutral, Shape: chart.Dashes}})
	}
	return c
}

// mergeTransports draws a workload once if it sent the same messages on every transport.
func mergeTransports(lines []line, axis string) []line {
	var merged []line
	for _, alike := range groupBy(lines, func(l line) string { return l.cells[0].Workload }) {
		first := alike[0]
		if len(alike) > 1 && !slices.ContainsFunc(alike, func(l line) bool {
			return !slices.Equal(values(l.cells, axis, summary.Messages), values(first.cells, axis, summary.Messages))
		}) {
			first.name = summary.OneLine(first.cells[0].Workload)
			alike = []line{first}
		}
		merged = append(merged, alike...)
	}
	assignStyles(merged)
	return merged
}

// points are a metric's estimates along an axis. A busy host changes no count of messages.
func points(cells []*summary.Cell, axis string, m summary.Metric) []chart.Point {
	all := make([]chart.Point, len(cells))
	for i, c := range cells {
		e := c.Estimate(m)
		all[i] = chart.Point{
			X: setting(c, axis).Number, Y: e.Value, Low: e.Low, High: e.High,
			Doubtful: m.DependsOnHost() && c.HostBound+c.Saturated > 0,
		}
	}
	return all
}

// values are the known medians alone, which can be compared with ==.
func values(cells []*summary.Cell, axis string, m summary.Metric) []chart.Point {
	var all []chart.Point
	for _, c := range cells {
		if value := c.Sample(m).Median(); !math.IsNaN(value) {
			all = append(all, chart.Point{X: setting(c, axis).Number, Y: value})
		}
	}
	return all
}
