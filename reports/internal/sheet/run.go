package sheet

import (
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/reports/internal/summary"
)

// Of lays out a run. Latency gets the full set of tables, and any other metric one of its own.
func Of(s *summary.Summary, metric summary.Metric) Document {
	var d Document
	for _, shared := range s.Common {
		d.Header = append(d.Header, shared.String())
	}
	if metric == summary.Latency {
		d.addOverview(s)
	} else {
		d.addCells(s, "By "+metric.Title(), having(metric), median(metric), interval(metric), failed(), marks())
	}
	if len(s.Cells) == 0 {
		d.Notes = append(d.Notes, "There are no cells.")
	} else if len(d.Tables) == 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("No trial measures %s.", metric))
	}
	d.addGrowth(s, metric)
	d.Notes = append(d.Notes, notes(s, metric)...)
	return d
}

func having(m summary.Metric) func(*summary.Cell) bool {
	return func(c *summary.Cell) bool { return c.Has(m) }
}

func (d *Document) addOverview(s *summary.Summary) {
	// A cell whose trials all failed belongs with the others of its workload.
	loads := map[string]bool{}
	for _, c := range s.Cells {
		loads[c.Workload] = loads[c.Workload] || c.Loads > 0
	}
	isLoad := func(c *summary.Cell) bool { return loads[c.Workload] }
	slowest := figure("max", summary.Seconds, (*summary.Cell).MaxLatency)

	d.addCells(s, "Latency", func(c *summary.Cell) bool { return !isLoad(c) },
		estimate("median", summary.Latency), interval(summary.Latency), median(summary.Mean), slowest,
		median(summary.Ideal), median(summary.Messages), packetsLost(), failed(), marks())
	d.addCells(s, "Latency of messages under load", isLoad,
		estimate("median", summary.Latency), interval(summary.Latency), median(summary.Mean),
		percentile("p99", 0.99), percentile("p99.9", 0.999), slowest, median(summary.Ideal), failed(), marks())
	d.addCells(s, "Throughput, for each receiver", having(summary.Throughput),
		estimate("msgs/s", summary.Throughput), interval(summary.Throughput), median(summary.ByteThroughput),
		median(summary.OfferedRate), median(summary.AchievedRate),
		tally("undelivered", func(c *summary.Cell) int64 { return c.Undelivered }), packetsLost(), marks())
	d.addCells(s, "Groups (medians)", having(summary.Announce),
		median(summary.Announce), median(summary.GroupJoin), median(summary.Messages), median(summary.Filtered),
		median(summary.ViewChanges), median(summary.ViewChange), median(summary.Blocked), median(summary.DeliveryGap))
	d.addCells(s, "Failover, from the last fault (medians)", having(summary.Failover),
		median(summary.Failover), interval(summary.Failover), median(summary.Detection), median(summary.Reelection),
		median(summary.Leaderless), failed(), marks())

	alarms := falseAlarms()
	twoLeaders := func(c *summary.Cell) float64 { return c.Sample(summary.TwoLeaders).Max() }
	d.addCells(s, "Live nodes given up on, and the longest time with two leaders",
		func(c *summary.Cell) bool { return alarms.text(c) != Blank || len(c.Schedule) > 0 && twoLeaders(c) > 0 },
		alarms, figure("two leaders", summary.Seconds, twoLeaders))
}

// labelAxes always has the workload, so that a row never goes unnamed.
func labelAxes(s *summary.Summary, omit string) []string {
	axes := slices.DeleteFunc(slices.Clone(s.Axes), func(axis string) bool { return axis == omit })
	if !s.Varies(summary.Workload) {
		axes = slices.Insert(axes, 0, summary.Workload)
	}
	return axes
}

func labels(c *summary.Cell, axes []string) []string {
	row := make([]string, len(axes))
	for i, axis := range axes {
		row[i] = Blank
		if setting, ok := summary.Find(c.Settings, axis); ok {
			row[i] = setting.Text
		}
	}
	return row
}

func (d *Document) addCells(s *summary.Summary, title string, belongs func(*summary.Cell) bool, columns ...column) {
	axes := labelAxes(s, "")
	t := Table{Title: title, Columns: slices.Clone(axes), Labels: len(axes)}
	for _, column := range columns {
		t.Columns = append(t.Columns, column.heading)
	}
	for _, c := range s.Cells {
		if !belongs(c) {
			continue
		}
		row := labels(c, axes)
		for _, column := range columns {
			row = append(row, column.text(c))
		}
		t.Rows = append(t.Rows, row)
	}
	d.Add(t)
}

// GrowthMetrics lists what is fitted against the node count in a report on a metric.
func GrowthMetrics(m summary.Metric) []summary.Metric {
	return slices.Compact([]summary.Metric{summary.Messages, m})
}

func (d *Document) addGrowth(s *summary.Summary, metric summary.Metric) {
	axes := labelAxes(s, summary.Nodes)
	t := Table{Title: "Growth with the node count, fitted as n^k", Columns: slices.Clone(axes), Labels: len(axes)}
	metrics := GrowthMetrics(metric)
	fits := map[summary.Metric]map[string]summary.Fit{}
	for _, m := range metrics {
		t.Columns = append(t.Columns, string(m), "95% interval of k")
		fits[m] = map[string]summary.Fit{}
		for _, fit := range s.Growth(m) {
			fits[m][fit.Label] = fit
		}
	}
	t.Columns = append(t.Columns, "marks")
	for _, series := range s.Along(summary.Nodes) {
		row, mark, fitted := labels(series.Cells[0], axes), Blank, false
		for _, m := range metrics {
			fit, ok := fits[m][series.Label]
			if !ok {
				row = append(row, Blank, Blank)
				continue
			}
			fitted = true
			row = append(row, "n^"+exponent(fit.Exponent), exponent(fit.Low)+".."+exponent(fit.High))
			if fit.HostBound {
				mark = markHostBound
			}
		}
		if fitted {
			t.Rows = append(t.Rows, append(row, mark))
		}
	}
	d.Add(t)
}

func exponent(k float64) string {
	if text := fmt.Sprintf("%.2f", k); text != "-0.00" {
		return text
	}
	return "0.00"
}

// Describe says in a line what holds for all of a run's trials, beyond their settings.
func Describe(run *reports.Run) []string {
	var lines []string
	for _, m := range run.Manifests {
		line := fmt.Sprintf("trials=%d seed=%d trial-timeout=%s", m.Trials, m.Seed, m.Timeout)
		if m.Name != "" {
			line = m.Name + ": " + line
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}
