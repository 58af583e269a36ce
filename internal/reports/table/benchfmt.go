package table

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// writeBenchmarks writes a line for each trial, as go test -bench -count does.
func writeBenchmarks(w io.Writer, run *reports.Run, s *summary.Summary, chosen summary.Selection) error {
	out := bufio.NewWriter(w)
	if len(run.Manifests) > 0 {
		fmt.Fprintf(out, "goos: %s\ngoarch: %s\ncpu: %s\n",
			summary.OfHosts(run, func(h reports.Host) string { return h.OS }),
			summary.OfHosts(run, func(h reports.Host) string { return h.Arch }),
			summary.OfHosts(run, func(h reports.Host) string { return h.CPU }))
	}
	// benchstat makes a table of each unit, so these appear only where they say something.
	anyFailed := slices.ContainsFunc(s.Cells, func(c *summary.Cell) bool { return c.Failed() > 0 })
	anyErrors := slices.ContainsFunc(s.Cells, func(c *summary.Cell) bool { return c.Failed() > c.Timeouts })
	anyBound := slices.ContainsFunc(s.Cells, func(c *summary.Cell) bool { return c.HostBound > 0 })
	var written []summary.Metric
	for _, c := range s.Cells {
		written = withNew(written, benchmarkMetrics(c, chosen))
	}
	for _, m := range written {
		fmt.Fprint(out, unitLine(m))
		if !slices.ContainsFunc(s.Cells, func(c *summary.Cell) bool { return c.Has(m) && !c.IsExact(m) }) {
			fmt.Fprintf(out, "Unit %s assume=exact\n", m.BenchmarkUnit())
		}
	}
	if files := summary.InputFiles(run); len(files) > 0 {
		var digests []string
		for _, name := range slices.Sorted(maps.Keys(files)) {
			digests = append(digests, summary.OneLine(name)+"#"+digest(files[name]))
		}
		fmt.Fprintf(out, "%s: %s\n", summary.InputFilesKey, strings.Join(digests, ", "))
	}
	network, names := "", benchmarkNames(s)
	for i, c := range s.Cells {
		if c.Network != network {
			network = c.Network
			fmt.Fprintf(out, "network: %s\n", summary.OneLine(network))
		}
		name, metrics := names[i], benchmarkMetrics(c, chosen)
		for _, t := range c.Trials {
			fmt.Fprintf(out, "%s 1", name)
			for _, m := range metrics {
				if value, ok := m.BenchmarkValue(t); ok {
					value, unit := summary.ForBenchstat(value, m.BenchmarkUnit())
					fmt.Fprintf(out, " %s %s", strconv.FormatFloat(value, 'f', -1, 64), unit)
				}
			}
			if anyBound && t.HostBound != nil {
				fmt.Fprintf(out, " %d %s", oneIf(*t.HostBound), summary.HostBoundUnit)
			}
			if anyFailed {
				fmt.Fprintf(out, " %d %s", oneIf(t.Status != reports.StatusOK), summary.FailedUnit)
			}
			if anyErrors {
				fmt.Fprintf(out, " %d %s", oneIf(t.Status != reports.StatusOK && t.Status != reports.StatusTimeout), summary.ErrorUnit)
			}
			fmt.Fprintln(out)
		}
	}
	return out.Flush()
}

// unitLine tells readers a metric's direction, unless they would assume it.
func unitLine(m summary.Metric) string {
	if m.Better() == "" || m.Better() == reports.Lower && !m.IsOwn() {
		return ""
	}
	return fmt.Sprintf("Unit %s better=%s\n", m.BenchmarkUnit(), m.Better())
}

func benchmarkMetrics(c *summary.Cell, chosen summary.Selection) []summary.Metric {
	metrics := []summary.Metric{summary.Latency, summary.RunTime, summary.Messages}
	if c.Loads > 0 {
		metrics = append(metrics, summary.Throughput, summary.Mean, summary.P99)
	}
	metrics = withNew(append(metrics, summary.Failover, summary.Outage, summary.Goodput, summary.Jain), slices.Concat(c.OwnMetrics(), chosen))
	// Outside a load, one trial has no mean or percentile: it has only its latency.
	return slices.DeleteFunc(metrics, func(m summary.Metric) bool {
		return !c.Has(m) || c.Loads == 0 && (m == summary.Mean || m.IsPercentile())
	})
}

// A BenchmarkFigure is one value of a line of Go benchmark output.
type BenchmarkFigure struct {
	Unit  string
	Value float64
	// UnitLine tells readers which direction is better. It is empty, or ends in a newline.
	UnitLine string
}

// BenchmarkFigures gives the workloads' own figures and a list of metrics, as in
// [Options.Metric], for a run of one cell. What a report gives as a median is a mean here,
// as is usual in Go's benchmarks. A metric that the trials cannot give is left out.
func BenchmarkFigures(run *reports.Run, metrics string) ([]BenchmarkFigure, error) {
	chosen, err := summary.Select(metrics, summary.Declared(run))
	if err != nil {
		return nil, err
	}
	var figures []BenchmarkFigure
	for _, c := range summary.Of(run).Cells {
		for _, m := range withNew(append(c.OwnMetrics(), summary.RunTime), chosen) {
			value := c.Sample(m).Mean()
			if !m.IsMedian() {
				value = c.Value(m)
			}
			if !math.IsNaN(value) {
				figures = append(figures, BenchmarkFigure{m.BenchmarkUnit(), float64(m.Unit().Stored(value)), unitLine(m)})
			}
		}
	}
	return figures, nil
}

// ForBenchstat returns the figure's value and unit in a form that benchstat keeps in one
// table with the other values of that unit, even if the value is zero or infinite.
func (f BenchmarkFigure) ForBenchstat() (value float64, unit string) {
	return summary.ForBenchstat(f.Value, f.Unit)
}

// benchmarkNames tells apart the cells whose names would be the same, as those
// of the links "a b" and "a/b" would. Readers would pool their trials.
func benchmarkNames(s *summary.Summary) []string {
	names, uses := make([]string, len(s.Cells)), map[[2]string]int{}
	for i, c := range s.Cells {
		names[i] = benchmarkName(s, c)
		uses[[2]string{c.Network, names[i]}]++
	}
	for i, c := range s.Cells {
		if uses[[2]string{c.Network, names[i]}] > 1 {
			// Unlike a count, a digest names the same cell in a run that lists them in another order.
			names[i] += "#" + digest(fmt.Sprintf("%q", s.Varying(c.Cell)))
		}
	}
	return names
}

func digest(text string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text))) }

func benchmarkName(s *summary.Summary, c *summary.Cell) string {
	settings := append([]summary.Setting{
		{Name: summary.Workload, Text: c.Workload},
		{Name: summary.Transport, Text: c.Transport},
		{Name: summary.Nodes, Text: strconv.Itoa(c.Nodes)},
	}, s.Varying(c.Cell, summary.Workload, summary.Transport, summary.Nodes, summary.Network)...)
	name := "BenchmarkRun"
	for _, setting := range settings {
		name += "/" + strings.Map(func(r rune) rune {
			if r == '/' || unicode.IsSpace(r) || unicode.IsControl(r) {
				return '_'
			}
			return r
		}, setting.String())
	}
	// A name that ends in -N, as "partition 1-3|4-7" does, would lose that as its GOMAXPROCS.
	if stem := strings.TrimRight(name, "0123456789"); stem != name && strings.HasSuffix(stem, "-") {
		name += "_"
	}
	return name
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
