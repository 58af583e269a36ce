package page

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/chart"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const ofFirstTrial = " The plot shows the first trial that ended ok, and vertical lines are faults."

// goodputSteps is few enough that a step holds many packets, and enough to show a flow's start.
const goodputSteps = 60

// flowFigures gives each cell a panel of its own, since the lines are its flows.
func flowFigures(s *summary.Summary) []figure {
	cells := where(s.Cells, func(c *summary.Cell) bool { return c.FirstFlows() != nil })
	firstFlows := " Only the first " + strconv.Itoa(mostSeries) + " flows get a line."
	return []figure{{
		title: "Goodput over time",
		caption: "What the receiver of each flow read. Bytes that waited behind a lost packet are read all at once, so a single step can exceed the capacity." +
			ofFirstTrial + firstFlows,
		panels: panels(s, cells, "", nil, goodputChart),
	}, {
		title:   "Congestion window over time",
		caption: "The bytes that the sender of each flow allowed itself to have in the network." + ofFirstTrial + firstFlows,
		panels:  panels(s, cells, "", nil, windowChart),
	}}
}

func overTime(y chart.Axis) *chart.Chart {
	c := &chart.Chart{X: quantity("time in the trial", summary.Seconds), Y: y}
	c.X.Linear, c.Y.Linear = true, true
	return c
}

func flowChart(t *reports.Trial, y chart.Axis, points func(reports.Flow) []chart.Point) *chart.Chart {
	c := overTime(y)
	for i, f := range t.Each[:min(len(t.Each), mostSeries)] {
		c.Series = append(c.Series, chart.Series{Name: summary.FlowLabel(t, i), Style: i, Shape: chart.Line, Points: points(f)})
	}
	c.Rules = appendFaultRules(nil, t.Faults, chart.Neutral)
	return c
}

func flowTime(t *reports.Trial, steps int) float64 {
	return (t.Start + t.Step*time.Duration(steps)).Seconds()
}

func goodputChart(lines []line) *chart.Chart {
	t := lines[0].cells[0].FirstFlows()
	c := flowChart(t, quantity("goodput (bit/s)", summary.PerSecond), func(f reports.Flow) []chart.Point { return goodputPoints(t, f) })
	if len(t.Each) > 1 {
		c.Series = append(c.Series, chart.Series{Name: "all", Style: chart.Neutral, Shape: chart.Dashes, Points: goodputPoints(t, t.Each...)})
	}
	return c
}

// goodputPoints adds up some flows. Each point stands in the middle of the steps that it joins.
func goodputPoints(t *reports.Trial, flows ...reports.Flow) (points []chart.Point) {
	steps := len(flows[0].Bytes)
	stride := (steps + goodputSteps - 1) / goodputSteps
	for start := 0; start < steps; start += stride {
		end := min(start+stride, steps)
		var bytes int64
		for _, f := range flows {
			for _, some := range f.Bytes[start:end] {
				bytes += some
			}
		}
		from, to := flowTime(t, start), flowTime(t, end)
		points = append(points, chart.Point{X: (from + to) / 2, Y: 8 * float64(bytes) / (to - from)})
	}
	return points
}

func windowChart(lines []line) *chart.Chart {
	t := lines[0].cells[0].FirstFlows()
	return flowChart(t, quantity("congestion window (bytes)", summary.PerSecond), func(f reports.Flow) (points []chart.Point) {
		for step, bytes := range f.Window {
			point := chart.Point{X: flowTime(t, step+1), Y: float64(bytes)}
			if bytes == 0 {
				point.Y = math.NaN()
			}
			points = append(points, point)
		}
		return points
	})
}

// queues is for any workload that made packets wait.
func queues(s *summary.Summary) figure {
	cells := where(s.Cells, func(c *summary.Cell) bool { return firstQueue(c) != nil })
	return figure{
		title:   "Queue length over time",
		caption: "The bytes that waited at the bottleneck, which is the rate limit with the highest utilisation." + ofFirstTrial,
		panels:  panels(s, cells, "", lineAxes(s, cells, ""), queueChart),
	}
}

func firstQueue(c *summary.Cell) *reports.Trial {
	for _, t := range c.Trials {
		edge := t.Bottleneck()
		if t.Status == reports.StatusOK && edge != nil && slices.ContainsFunc(edge.Queue, func(bytes int64) bool { return bytes > 0 }) {
			return t
		}
	}
	return nil
}

func queueChart(lines []line) *chart.Chart {
	c := overTime(quantity("queue length (bytes)", summary.PerSecond))
	for _, l := range lines {
		t := firstQueue(l.cells[0])
		edge := t.Bottleneck()
		series := chart.Series{Name: withMarks(strings.TrimSpace(l.name+" at "+summary.OneLine(edge.Name())), l.cells[0]), Style: l.style, Shape: chart.Line}
		for step, bytes := range edge.Queue {
			series.Points = append(series.Points, chart.Point{X: (edge.Step * time.Duration(step+1)).Seconds(), Y: float64(bytes)})
		}
		c.Series, c.Rules = append(c.Series, series), appendFaultRules(c.Rules, t.Faults, l.style)
	}
	return c
}
