package texttable

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// Of lays out a run. Latency alone gets the full set of tables, and any other choice one table.
func Of(s *summary.Summary, chosen summary.Selection) Document {
	d := Document{Shortfalls: shortfalls(s, chosen)}
	for _, shared := range s.Common {
		d.Header = append(d.Header, shared.String())
	}
	switch {
	case chosen.IsDefault():
		d.addOverview(s)
	case len(chosen) == 1 && chosen[0] == summary.Outage:
		d.addOutages(s)
	default:
		d.addChosen(s, chosen)
	}
	if len(s.Cells) == 0 {
		d.Notes = append(d.Notes, "There are no cells.")
	}
	for _, m := range chosen {
		measured := slices.ContainsFunc(s.Cells, func(c *summary.Cell) bool { return c.Has(m) })
		if len(s.Cells) > 0 && (len(d.Tables) == 0 || !measured && !chosen.IsDefault()) {
			d.Notes = append(d.Notes, fmt.Sprintf("No trial measures %s.", m))
		}
	}
	if len(chosen) == 1 {
		d.addGrowth(s, chosen)
	}
	d.addDerived(s)
	if d.leavesTrialsOut() {
		d.Notes = append(d.Notes, "A figure followed by (k/n) rests on only k of the n trials. The other trials failed, or did not measure it.")
	}
	if d.showsExact() {
		d.Notes = append(d.Notes, ExactNote)
	}
	d.Notes = append(d.Notes, notes(s, chosen)...)
	d.addConditions(s)
	if s.Manifest.Search != nil {
		d.Notes = append(d.Notes, s.Manifest.Search.Answer...)
	}
	d.addRepeatInVirtualTime(s)
	return d
}

// addChosen puts the metrics side by side, each with its interval.
func (d *Document) addChosen(s *summary.Summary, chosen summary.Selection) {
	var titles []string
	var columns []column
	var tests []func(*summary.Cell) bool
	for _, m := range chosen {
		titles, columns, tests = append(titles, m.Title()), append(columns, median(m), interval(m)), append(tests, having(s, m))
		if m.IsOwn() {
			columns = append(columns, worst(m))
		}
	}
	d.addCells(s, "By "+strings.Join(titles, ", "), func(c *summary.Cell) bool {
		return slices.ContainsFunc(tests, func(belongs func(*summary.Cell) bool) bool { return belongs(c) })
	}, append(columns, failed(), marks())...)
}

// leavesTrialsOut says that some [statistic] in the tables ends in its number of trials.
func (d *Document) leavesTrialsOut() bool {
	return slices.ContainsFunc(d.Tables, func(t Table) bool {
		return slices.ContainsFunc(t.Rows, func(row []string) bool {
			return slices.ContainsFunc(row[t.Labels:], func(text string) bool { return strings.HasSuffix(text, ")") })
		})
	})
}

func (d *Document) showsExact() bool {
	return slices.ContainsFunc(d.Tables, func(t Table) bool {
		return slices.ContainsFunc(t.Rows, func(row []string) bool { return slices.Contains(row[t.Labels:], Exact) })
	})
}

// having keeps a cell without a good trial beside the others of its workload.
// To leave it out would hide the worst row.
func having(s *summary.Summary, m summary.Metric) func(*summary.Cell) bool {
	measures := map[string]bool{}
	for _, c := range s.Cells {
		measures[c.Workload] = measures[c.Workload] || c.Has(m)
	}
	return func(c *summary.Cell) bool {
		return c.Has(m) || c.OK == 0 && measures[c.Workload] && (!m.NeedsFault() || len(c.Schedule) > 0)
	}
}

func (d *Document) addOverview(s *summary.Summary) {
	isLoad, hasFlows := having(s, summary.Throughput), having(s, summary.Goodput)
	slowest := figure("max", summary.Seconds, (*summary.Cell).MaxLatency)

	d.addFlows(s)
	d.addOutages(s)
	hasRunTime := having(s, summary.RunTime)
	d.addCells(s, "Run time of programs that report no operations", hasRunTime,
		estimate("median", summary.RunTime), interval(summary.RunTime), worst(summary.RunTime), packetsLost(), failed(), marks())
	d.addCells(s, "Latency", func(c *summary.Cell) bool { return !isLoad(c) && !hasRunTime(c) && !hasFlows(c) },
		estimate("median", summary.Latency), interval(summary.Latency), median(summary.Mean), slowest,
		median(summary.Ideal), median(summary.Messages), packetsLost(), failed(), marks())
	d.addCells(s, "Latency under load", isLoad,
		estimate("median", summary.Latency), interval(summary.Latency), median(summary.Mean),
		percentile("p99", 0.99), percentile("p99.9", 0.999), slowest, median(summary.Ideal), failed(), marks())
	hasGap, hasGroups := having(s, summary.DeliveryGap), having(s, summary.Announce)
	hasClients := func(c *summary.Cell) bool {
		return hasGap(c) && !hasGroups(c) && !hasFlows(c) || isLoad(c) && c.Workload == "echo"
	}
	ofLoads := append(declaredFor("load"), packetsLost(), marks())
	d.addCells(s, "Operations of all clients, and the longest time without a successful one", hasClients,
		append([]column{estimate("ops/s", summary.Throughput), interval(summary.Throughput), median(summary.DeliveryGap)}, ofLoads...)...)
	d.addCells(s, "Throughput, for each receiver", func(c *summary.Cell) bool { return isLoad(c) && !hasClients(c) },
		append([]column{estimate("msgs/s", summary.Throughput), interval(summary.Throughput)}, ofLoads...)...)
	d.addCells(s, "Groups (medians)", hasGroups,
		append(declaredFor("groups"), median(summary.DeliveryGap), median(summary.Messages), failed())...)
	d.addCells(s, "Failover (medians)", having(s, summary.Failover),
		slices.Concat([]column{median(summary.Failover), interval(summary.Failover)}, declaredFor("failover"), []column{failed(), marks()})...)

	mistakes := declaredFor("mistakes")
	twoLeaders := unlessZero(summary.TwoLeaders, summary.Sample.Max)
	d.addCells(s, "Healthy nodes given up on (totals), and the longest time with two leaders", func(c *summary.Cell) bool {
		return slices.ContainsFunc(mistakes, func(mistake column) bool { return mistake.text(c) != Blank }) ||
			(len(c.Schedule) > 0 || c.RunsPrograms) && twoLeaders.text(c) != Blank
	}, append(mistakes, twoLeaders)...)
	d.addOwnMetrics(s)
}

// addOutages gives each fault a row, and adds their sum where a cell has several.
func (d *Document) addOutages(s *summary.Summary) {
	// Older results have no outages, and their timeouts alone must not make a table.
	if !slices.ContainsFunc(s.Cells, func(c *summary.Cell) bool { return c.OK > 0 && c.Has(summary.Outage) }) {
		return
	}
	axes := cellLabels(s)
	t := Table{Title: "Outage: the time without service after each fault", Labels: len(axes) + 1,
		Columns: slices.Concat(axes, []string{"fault", "median", IntervalHeading, "times", "each", "longest", "unrecovered", "failed", "marks"})}
	belongs, repeated := having(s, summary.Outage), false
	for _, c := range s.Cells {
		addRow := func(fault string, o summary.FaultOutage) {
			if len(c.Schedule) == 1 {
				fault = Blank // The header or the label already has it.
			}
			t.Rows = append(t.Rows, slices.Concat(labels(c, axes), []string{fault, median(o.Metric).text(c), interval(o.Metric).text(c)},
				repeats(c, o), []string{someOf(o.Unrecovered, c), failed().text(c), marks().text(c)}))
			repeated = repeated || len(o.Lengths) > o.Trials
		}
		outages := c.Outages()
		for _, outage := range outages {
			addRow(outage.Metric.Name(), outage)
		}
		if len(outages) != 1 && belongs(c) {
			addRow("all faults", summary.FaultOutage{Metric: summary.Outage})
		}
	}
	if repeated {
		t.Title += ", added up over its repeats"
	}
	d.Add(t)
}

// repeats gives how often a fault happened in a trial, and its median and longest single outage.
func repeats(c *summary.Cell, o summary.FaultOutage) []string {
	if len(o.Lengths) == o.Trials {
		return []string{Blank, Blank, Blank}
	}
	times := math.Round(10*float64(len(o.Lengths))/float64(o.Trials)) / 10
	return []string{fmt.Sprint(times), format(c, o.Metric.Unit(), o.Lengths.Median()), format(c, o.Metric.Unit(), o.Lengths.Max())}
}

func someOf(trials int, c *summary.Cell) string {
	if trials == 0 {
		return Blank
	}
	return fmt.Sprintf("%d/%d", trials, len(c.Trials))
}

// addOwnMetrics gives each of a workload's own figures a row, since there may be any number.
func (d *Document) addOwnMetrics(s *summary.Summary) {
	axes := cellLabels(s)
	t := Table{Title: "The workloads' own figures", Columns: slices.Concat(axes, []string{"figure", "median", IntervalHeading, worstHeading, "marks"}), Labels: len(axes) + 1}
	for _, c := range s.Cells {
		for _, m := range c.OwnMetrics() {
			t.Rows = append(t.Rows, append(labels(c, axes), m.Label(), median(m).text(c), interval(m).text(c), worst(m).text(c), marks().text(c)))
		}
	}
	d.Add(t)
}

// cellLabels names the settings that lead each cell's row. After a fault, a timer that
// differs between rows may explain their difference, so it stands beside the axes.
func cellLabels(s *summary.Summary) []string {
	if !hasFaults(s) {
		return labelAxes(s, "")
	}
	return append(labelAxes(s, ""), s.Derived...)
}

func hasFaults(s *summary.Summary) bool {
	return slices.ContainsFunc(s.Cells, func(c *summary.Cell) bool { return len(c.Schedule) > 0 })
}

// addDerived gives timers that should never expire a table of their own.
func (d *Document) addDerived(s *summary.Summary) {
	if hasFaults(s) || len(s.Derived) == 0 {
		return
	}
	axes := labelAxes(s, summary.Transport)
	t := Table{Title: "Defaults that differ between cells", Columns: slices.Concat(axes, s.Derived), Labels: len(axes)}
	for _, c := range s.Cells {
		t.Rows = append(t.Rows, labels(c, t.Columns))
	}
	t.Rows = slices.CompactFunc(t.Rows, slices.Equal)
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
	axes := cellLabels(s)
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
		timeout := m.Timeout.String()
		if len(m.CellTimeouts) > 0 {
			timeout = slices.Min(m.CellTimeouts).String() + rangeMark + timeout
		}
		line := fmt.Sprintf("trials=%d seed=%d trial-timeout=%s", m.Trials, m.Seed, timeout)
		if m.Search != nil {
			line = fmt.Sprintf("search=%s seed=%d trial-timeout=%s", m.Search.Key, m.Seed, timeout)
		}
		if m.Name != "" {
			line = m.Name + ": " + line
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}
