package page

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/chart"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const (
	// finestStep is the least rise of a distribution, in share or in latency,
	// that gets a step of its own. It is about one point on the page.
	finestStep = 0.01
	// mostSteps bounds the points of a timeline.
	mostSteps = 300
)

const throughputMeaning = "Messages a second that each subscriber received, or successful operations a second of all clients together."

// distributions plots the share of trials, or of a load's deliveries, that were
// done within each latency.
func distributions(s *summary.Summary) figure {
	cells := where(s.Cells, func(c *summary.Cell) bool { return c.OK > 0 && c.Has(summary.Latency) })
	return figure{
		title:   "Latency distributions",
		caption: "Steps to the right are stalls, such as a wait for a retransmission. A line that ends below 100% had timeouts or undelivered messages.",
		panels:  panels(s, cells, "", lineAxes(s, cells, ""), distributionChart),
	}
}

func distributionChart(lines []line) *chart.Chart {
	c := &chart.Chart{
		X: quantity("latency", summary.Seconds),
		Y: chart.Axis{Label: "share of " + samplesOf(lines), Share: true, Format: func(share float64) string { return fmt.Sprintf("%g%%", 100*share) }},
	}
	for _, l := range lines {
		cell := l.cells[0]
		c.Series = append(c.Series, chart.Series{Name: withMarks(l.name, cell), Style: l.style, Shape: chart.Steps, Points: cumulative(cell.Histogram())})
		if cell.Has(summary.Ideal) {
			c.Rules = append(c.Rules, chart.Rule{X: cell.Sample(summary.Ideal).Median(), Style: l.style})
		}
	}
	if len(c.Rules) > 0 {
		if !slices.ContainsFunc(c.Rules, func(r chart.Rule) bool { return r.X != c.Rules[0].X }) {
			c.Rules = []chart.Rule{{X: c.Rules[0].X, Style: chart.Neutral}}
		}
		c.Series = append(c.Series, chart.Series{Name: "median ideal", Style: chart.Neutral, Shape: chart.Dashes})
	}
	return c
}

// samplesOf names what the lines' latencies are of.
func samplesOf(lines []line) string {
	switch loads := len(where(lines, func(l line) bool { return l.cells[0].Loads > 0 })); loads {
	case 0:
		return "trials"
	case len(lines):
		return "deliveries"
	default:
		return "trials or deliveries"
	}
}

// withMarks says in a line's name what a hollow marker says elsewhere.
func withMarks(name string, c *summary.Cell) string {
	switch {
	case c.Saturated > 0:
		name += " (saturated)"
	case c.HostBound > 0:
		name += " (host-bound)"
	}
	return strings.TrimSpace(name)
}

// cumulative always keeps the slowest sample.
func cumulative(h summary.Histogram) []chart.Point {
	var steps []chart.Point
	var done int64
	total := float64(h.Total())
	for i, latency := range h.Values {
		done += h.Counts[i]
		p := chart.Point{X: latency.Seconds(), Y: float64(done) / total}
		if i == 0 {
			steps = append(steps, chart.Point{X: p.X})
		}
		// A sample before a gap is kept too, or its step would move across the gap.
		if i == len(h.Values)-1 || p.Y-steps[len(steps)-1].Y >= finestStep ||
			h.Values[i+1].Seconds() >= steps[len(steps)-1].X*(1+2*finestStep) {
			steps = append(steps, p)
		}
	}
	return steps
}

// timelines plots one trial of each load, since faults come at another time in each.
func timelines(s *summary.Summary) figure {
	cells := where(s.Cells, func(c *summary.Cell) bool { return firstTimeline(c) != nil })
	return figure{
		title:   "Throughput over time",
		caption: throughputMeaning + " The plot shows the first trial that ended ok. Vertical lines are faults. The last step holds only the load's tail.",
		panels:  panels(s, cells, "", lineAxes(s, cells, ""), timelineChart),
	}
}

func firstTimeline(c *summary.Cell) *reports.Trial {
	for _, t := range c.Trials {
		if t.Status == reports.StatusOK && t.Load != nil && len(t.Timeline.Throughput) > 1 {
			return t
		}
	}
	return nil
}

func timelineChart(lines []line) *chart.Chart {
	c := &chart.Chart{X: quantity("time in the trial", summary.Seconds), Y: quantity("throughput ("+throughputUnit(lines)+")", summary.PerSecond)}
	c.X.Linear, c.Y.Linear = true, true
	for _, l := range lines {
		t := firstTimeline(l.cells[0])
		c.Series = append(c.Series, chart.Series{Name: withMarks(l.name, l.cells[0]), Style: l.style, Shape: chart.Steps, Points: timelinePoints(t.Timeline)})
		c.Rules = appendFaultRules(c.Rules, t.Faults, l.style)
	}
	return c
}

// timelinePoints keeps the lowest and highest of the steps that it joins, since
// an average would hide a short stall.
func timelinePoints(t reports.Timeline) []chart.Point {
	at := func(step int) float64 { return (t.Start + t.Step*time.Duration(step)).Seconds() }
	var steps []chart.Point
	stride := (len(t.Throughput) + mostSteps - 1) / mostSteps
	for start := 0; start < len(t.Throughput); start += stride {
		part := t.Throughput[start:min(start+stride, len(t.Throughput))]
		low, high := slices.Index(part, slices.Min(part)), slices.Index(part, slices.Max(part))
		for _, i := range slices.Compact([]int{min(low, high), max(low, high)}) {
			steps = append(steps, chart.Point{X: at(start + i), Y: part[i]})
		}
	}
	return append(steps, chart.Point{X: at(len(t.Throughput)), Y: t.Throughput[len(t.Throughput)-1]})
}

// faultLabel is what was done, and to whom if they are few.
func faultLabel(f reports.Fault) string {
	const fewNodes = 3
	label := f.Action
	if len(f.Nodes) > 0 && len(f.Nodes) <= fewNodes {
		label += " " + strings.Trim(fmt.Sprint(f.Nodes), "[]")
	}
	return summary.OneLine(label)
}
