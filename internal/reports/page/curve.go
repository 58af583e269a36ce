package page

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/chart"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const (
	// leastLoadSpan is the factor by which the operations in progress must change along an axis for it to be a load.
	leastLoadSpan = 1.5
	// leastGain is the part of a rise in load that a system which is not saturated turns into throughput.
	leastGain = 0.2
)

// curves plots latency against achieved throughput, along each parameter that sets the load.
func curves(s *summary.Summary, chosen summary.Selection) (all []figure) {
	metrics := []summary.Metric{summary.Latency, summary.P99}
	if !chosen.IsDefault() {
		metrics = where(chosen, func(m summary.Metric) bool { return m == summary.Latency || m == summary.Mean || m.IsPercentile() })
	}
	for _, axis := range s.Axes {
		loads := where(s.Cells, func(c *summary.Cell) bool {
			return c.Loads > 0 && setting(c, axis).Numeric && setting(c, axis).Kind == summary.OfWorkload
		})
		series := groupBy(loads, func(c *summary.Cell) string { return s.Label(c.Cell, axis) })
		cells := slices.Concat(where(series, func(cells []*summary.Cell) bool { return setsLoad(axis, cells) })...)
		for _, m := range metrics {
			measured := where(cells, func(c *summary.Cell) bool { return !math.IsNaN(c.Value(m)) })
			title := fmt.Sprintf("%s against achieved throughput (%s)", m.Title(), strings.TrimPrefix(axis, "set."))
			all = append(all, figure{
				title: strings.ToUpper(title[:1]) + title[1:],
				caption: "Each point is one load, and a line joins them in order. A hollow point is saturated or host-bound. " +
					"If a line saturates, a dashed line marks the highest throughput that it reached.",
				panels: panels(s, measured, axis, lineAxes(s, measured, axis), func(lines []line) *chart.Chart { return curveChart(lines, m) }),
			})
		}
	}
	return all
}

// setsLoad knows an open loop by its offered rate. Any other load shows in the number
// of operations in progress, whatever its parameter is called.
func setsLoad(axis string, cells []*summary.Cell) bool {
	if cells[0].Has(summary.OfferedRate) {
		return setsOfferedLoad(cells)
	}
	var progress, throughput summary.Sample
	for _, c := range cells {
		progress, throughput = append(progress, inProgress(c)), append(throughput, c.Value(summary.Throughput))
	}
	// At a steady rate, a slower server also has more in progress.
	isSteady := !isClosedLoop(cells[0]) && throughput.Max() < leastLoadSpan*throughput.Min()
	return len(cells) > 1 && axis != "size" && axis != "bytes" && !isSteady && progress.Max() >= leastLoadSpan*progress.Min()
}

func isClosedLoop(c *summary.Cell) bool {
	return slices.ContainsFunc(c.Trials, func(t *reports.Trial) bool { return t.Load != nil && t.ClosedLoop })
}

// inProgress is the usual number of operations that wait for their end, by Little's law.
func inProgress(c *summary.Cell) float64 {
	return c.Value(summary.Throughput) * c.Sample(summary.Mean).Median()
}

// isSaturated also covers a load without an offered rate, which has no backlog. There,
// more operations in progress than in a lighter cell have bought next to no throughput.
func isSaturated(c *summary.Cell, line []*summary.Cell) bool {
	if c.Saturated > 0 || c.Has(summary.OfferedRate) {
		return c.Saturated > 0
	}
	return slices.ContainsFunc(line, func(lighter *summary.Cell) bool {
		rise := inProgress(c) / inProgress(lighter)
		gain := c.Value(summary.Throughput) / lighter.Value(summary.Throughput)
		return rise >= leastLoadSpan && gain < math.Pow(rise, leastGain)
	})
}

func curveChart(lines []line, m summary.Metric) *chart.Chart {
	c := &chart.Chart{X: quantity("achieved throughput ("+throughputUnit(lines)+")", summary.PerSecond), Y: quantity(m.Title(), m.Unit())}
	c.X.Linear, c.X.Measured = true, true
	var limits []chart.Series
	for _, l := range lines {
		series := chart.Series{Name: l.name, Style: l.style}
		highest, saturates := 0.0, false
		for _, cell := range l.cells {
			e, throughput, saturated := cell.Estimate(m), cell.Value(summary.Throughput), isSaturated(cell, l.cells)
			series.Points = append(series.Points, chart.Point{X: throughput, Y: e.Value, Low: e.Low, High: e.High, Doubtful: saturated || cell.HostBound > 0})
			highest, saturates = max(highest, throughput), saturates || saturated
		}
		c.Series = append(c.Series, series)
		if saturates {
			c.Rules = append(c.Rules, chart.Rule{X: highest, Style: l.style})
			name := "saturates at " + summary.PerSecond.Format(highest) + "/s"
			limits = append(limits, chart.Series{Name: name, Style: l.style, Shape: chart.Dashes})
		}
	}
	c.Series = append(c.Series, limits...)
	return c
}
