package page

import (
	"math"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/chart"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// latencyTimelines plots one trial of each cell, since faults come at another time in each.
func latencyTimelines(s *summary.Summary) figure {
	cells := where(s.Cells, func(c *summary.Cell) bool { return firstLatencyTimeline(c) != nil })
	return figure{
		title: "Latency over time",
		caption: "The latency of the operations that started at each time, in the first trial that ended ok. " +
			"A thick line is the median, and a thin dashed line is the slowest operation. Crosses are failed operations, and vertical lines are faults.",
		panels: panels(s, cells, "", lineAxes(s, cells, ""), latencyTimelineChart),
	}
}

func firstLatencyTimeline(c *summary.Cell) *reports.Trial {
	for _, t := range c.Trials {
		if t.Status == reports.StatusOK && t.Load != nil && t.LatencyTimeline != nil {
			return t
		}
	}
	return nil
}

func latencyTimelineChart(lines []line) *chart.Chart {
	c := &chart.Chart{X: quantity("time in the trial", summary.Seconds), Y: quantity("latency", summary.Seconds)}
	c.X.Linear = true
	for _, l := range lines {
		t := firstLatencyTimeline(l.cells[0])
		steps := t.LatencyTimeline
		c.Series = append(c.Series,
			chart.Series{Of: "slowest " + l.name, Style: l.style, Shape: chart.Dashes, Points: latencyPoints(steps, steps.Max)},
			chart.Series{Name: withMarks(l.name, l.cells[0]), Style: l.style, Shape: chart.Steps, Points: latencyPoints(steps, steps.Median)})
		if failures := failurePoints(steps); failures != nil {
			c.Series = append(c.Series, chart.Series{Of: "failed " + l.name, Style: l.style, Shape: chart.Markers, Points: failures})
		}
		c.Rules = appendFaultRules(c.Rules, t.Faults, l.style)
	}
	c.Series = append(c.Series, chart.Series{Name: "slowest", Style: chart.Neutral, Shape: chart.Dashes})
	return c
}

// throughputUnit names what the lines' throughput counts.
func throughputUnit(lines []line) string {
	for _, l := range lines {
		if slices.ContainsFunc(l.cells, func(c *summary.Cell) bool { return firstLatencyTimeline(c) != nil }) {
			return "operations/s"
		}
	}
	return "messages/s"
}

// appendFaultRules labels the faults of only the first line that has any, and a repeated fault only
// once, since more labels would overlap.
func appendFaultRules(rules []chart.Rule, faults []reports.Fault, style int) []chart.Rule {
	first := len(rules) == 0
	labelled := map[[2]string]bool{}
	for _, fault := range faults {
		rule := chart.Rule{X: fault.At.Seconds(), Style: style}
		key := [2]string{fault.Text, fault.Action}
		if first && !labelled[key] {
			labelled[key] = true
			rule.Label = faultLabel(fault)
		}
		rules = append(rules, rule)
	}
	return rules
}

func stepTime(t *reports.LatencyTimeline, step int) float64 {
	return (t.Start + t.Step*time.Duration(step)).Seconds()
}

// latencyPoints passes over a step without operations, and breaks the line where all failed.
func latencyPoints(t *reports.LatencyTimeline, latencies []time.Duration) (points []chart.Point) {
	for step, latency := range latencies {
		if latency > 0 {
			points = append(points, chart.Point{X: stepTime(t, step), Y: latency.Seconds()})
		} else if step < len(t.Failed) && t.Failed[step] > 0 {
			points = append(points, chart.Point{X: stepTime(t, step), Y: math.NaN()})
		}
	}
	return points
}

func failurePoints(t *reports.LatencyTimeline) (points []chart.Point) {
	for step, failed := range t.Failed {
		if failed > 0 {
			points = append(points, chart.Point{X: stepTime(t, step), Y: math.Inf(1)})
		}
	}
	return points
}
