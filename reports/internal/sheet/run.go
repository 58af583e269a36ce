package sheet

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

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
		d.addCells(s, "By "+metric.Title(), having(s, metric), median(metric), interval(metric), failed(), marks())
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

// having keeps a cell without a good trial beside the others of its workload.
// To leave it out would hide the worst row.
func having(s *summary.Summary, m summary.Metric) func(*summary.Cell) bool {
	measures := map[string]bool{}
	for _, c := range s.Cells {
		measures[c.Workload] = measures[c.Workload] || c.Has(m)
	}
	return func(c *summary.Cell) bool {
		return c.Has(m) || c.OK == 0 && measures[c.Workload] && (m != summary.Failover || len(c.Schedule) > 0)
	}
}

func (d *Document) addOverview(s *summary.Summary) {
	isLoad := having(s, summary.Throughput)
	slowest := figure("max", summary.Seconds, (*summary.Cell).MaxLatency)

	d.addCells(s, "Latency", func(c *summary.Cell) bool { return !isLoad(c) },
		estimate("median", summary.Latency), interval(summary.Latency), median(summary.Mean), slowest,
		median(summary.Ideal), median(summary.Messages), packetsLost(), failed(), marks())
	d.addCells(s, "Latency under load", isLoad,
		estimate("median", summary.Latency), interval(summary.Latency), median(summary.Mean),
		percentile("p99", 0.99), percentile("p99.9", 0.999), slowest, median(summary.Ideal), failed(), marks())
	d.addCells(s, "Throughput, for each receiver", having(s, summary.Throughput),
		estimate("msgs/s", summary.Throughput), interval(summary.Throughput), median(summary.ByteThroughput),
		median(summary.OfferedRate), median(summary.AchievedRate),
		tally("undelivered", func(c *summary.Cell) int64 { return c.Undelivered }), packetsLost(), marks())
	d.addCells(s, "Groups (medians)", having(s, summary.Announce),
		median(summary.Announce), median(summary.GroupJoin), median(summary.Messages), median(summary.Filtered),
		median(summary.ViewChanges), median(summary.ViewChange), median(summary.Blocked), median(summary.DeliveryGap))
	d.addCells(s, "Failover, from the last fault (medians)", having(s, summary.Failover),
		median(summary.Failover), interval(summary.Failover), median(summary.Detection), median(summary.Reelection),
		median(summary.Leaderless), failovers(), failed(), marks())

	alarms := falseAlarms()
	twoLeaders := func(c *summary.Cell) float64 { return c.Sample(summary.TwoLeaders).Max() }
	d.addCells(s, "Live nodes given up on, and the longest time with two leaders",
		func(c *summary.Cell) bool { return alarms.text(c) != Blank || len(c.Schedule) > 0 && twoLeaders(c) > 0 },
		alarms, figure("two leaders", summary.Seconds, twoLeaders))
	d.addExtras(s)
}

// addExtras gives each of a workload's own figures a row, since there may be any number.
func (d *Document) addExtras(s *summary.Summary) {
	axes := labelAxes(s, "")
	t := Table{Title: "The workloads' own figures", Columns: slices.Concat(axes, []string{"figure", "median", "95% interval"}), Labels: len(axes) + 1}
	for _, c := range s.Cells {
		extras := c.Extras()
		for _, name := range slices.Sorted(maps.Keys(extras)) {
			format := func(value float64) string { return strconv.FormatFloat(value, 'g', 6, 64) }
			label, isTime := strings.CutSuffix(name, "_ns")
			if isTime {
				format = func(ns float64) string { return summary.Seconds.Format(ns / 1e9) }
			}
			e, interval := extras[name].EstimateMedian(), Blank
			if e.HasInterval() {
				interval = format(e.Low) + ".." + format(e.High)
			}
			t.Rows = append(t.Rows, append(labels(c, axes), label, format(e.Value), interval))
		}
	}
	d.Add(t)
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

// Describe says where a run was made, and what holds for all its trials beyond their settings.
func Describe(run *reports.Run) []string {
	var lines []string
	if len(run.Manifests) > 0 {
		lines = append(lines, "host: "+summary.OfHosts(run, func(h reports.Host) string {
			return fmt.Sprintf("%s, %d cores, %s/%s", h.CPU, h.Cores, h.OS, h.Arch)
		}))
	}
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
