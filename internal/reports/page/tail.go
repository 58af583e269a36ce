package page

import (
	"fmt"

	"github.com/lossybench/lossybench/internal/reports/chart"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// finestFall is the least fall of a tail, as a part of its height, that gets a step of its own.
const finestFall = 0.03

// tails plots the share that took longer than each latency. The logarithmic scale
// gives p99 and p99.9 as much room as the median.
func tails(s *summary.Summary) figure {
	// A single sample has no tail.
	cells := where(s.Cells, func(c *summary.Cell) bool {
		return c.OK > 0 && c.Has(summary.Latency) && (c.Loads > 0 || len(c.Trials) > 1)
	})
	return figure{
		title:   "Latency tails",
		caption: "The share that took longer than each latency. A line crosses 1% at p99. The lowest steps rest on very few samples.",
		panels:  panels(s, cells, "", lineAxes(s, cells, ""), tailChart),
	}
}

func tailChart(lines []line) *chart.Chart {
	c := &chart.Chart{
		X: quantity("latency", summary.Seconds),
		Y: chart.Axis{Label: "slower " + samplesOf(lines), Tail: true, Format: func(share float64) string { return fmt.Sprintf("%.3g%%", 100*share) }},
	}
	for _, l := range lines {
		cell := l.cells[0]
		c.Series = append(c.Series, chart.Series{Name: withMarks(l.name, cell), Style: l.style, Shape: chart.Steps, Points: exceeding(cell.Histogram())})
	}
	return c
}

// exceeding gives the share of samples above each latency. Zero has no place on the
// scale, so the line ends at the slowest sample with the share that is at least as slow.
func exceeding(h summary.Histogram) []chart.Point {
	var steps []chart.Point
	total := h.Total()
	left := total
	for i, latency := range h.Values {
		if i == 0 {
			steps = append(steps, chart.Point{X: latency.Seconds(), Y: 1})
		}
		if h.Counts[i] < left {
			left -= h.Counts[i]
		}
		p, last := chart.Point{X: latency.Seconds(), Y: float64(left) / float64(total)}, steps[len(steps)-1]
		if i == len(h.Values)-1 || p.Y <= last.Y*(1-finestFall) || h.Values[i+1].Seconds() >= last.X*(1+2*finestStep) {
			steps = append(steps, p)
		}
	}
	return steps
}
