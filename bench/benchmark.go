package bench

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/table"
)

// What benchmarks, which run one at a time, carry from one call to the next.
var (
	// announced is the backend of the latest configuration line.
	announced backend.Backend
	// describedUnits holds the Unit lines that have been printed.
	describedUnits = map[string]bool{}
	// nextTrial gives each -count of a benchmark seeds of its own. Otherwise all
	// would meet the same losses, and benchstat would understate the spread.
	nextTrial = map[string]int{}
)

// Benchmark runs a scenario under go test -bench, one trial an iteration. A
// scenario of several cells gets a sub-benchmark for each, named by its axes.
// -benchtime takes the place of Trials, and nothing is stored.
//
// It prints the backend as a "network:" line, and reports means over the trials:
//
//	ns/op          the protocol's latency, without start-up
//	msgs/op        protocol messages
//	cpu-ns/op      the time that all nodes ran
//	host-bound/op  the share of trials whose time the host set
//	x-ideal        latency over the ideal latency
//	deliveries/s   throughput, for a load
//
// It adds the workload's own figures, as NAME/op or NAME-ns, and [Scenario.Metrics].
// A failed trial fails the benchmark.
func Benchmark(b *testing.B, s Scenario) {
	b.Helper()
	prepared, err := s.prepare()
	if err != nil {
		b.Fatal(err)
	}
	prepared.LowerPriority = true
	if len(prepared.Cells) == 1 {
		benchmarkCell(b, prepared, prepared.Cells[0])
		return
	}
	for _, cell := range prepared.Cells {
		b.Run(benchmarkName(cell), func(b *testing.B) { benchmarkCell(b, prepared, cell) })
	}
}

func benchmarkName(cell scenario.Cell) string {
	var parts []string
	for _, s := range cell.Varying {
		// Benchmark readers split a name at each slash, and take a last -N for GOMAXPROCS.
		parts = append(parts, s.Key+"="+strings.NewReplacer("/", "_", "-", "_").Replace(s.Value))
	}
	return strings.Join(parts, "/")
}

func benchmarkCell(b *testing.B, s *sweep.Sweep, cell scenario.Cell) {
	if announced != cell.Backend {
		announced = cell.Backend
		fmt.Printf("network: %s\n", announced)
		for _, note := range s.Notes {
			b.Log(note)
		}
	}
	runner := s.NewRunner(b.TempDir())
	defer func() {
		if err := runner.Release(); err != nil {
			b.Error(err)
		}
	}()
	run := func(number int) reports.Trial {
		t, _, err := runner.Trial(b.Context(), cell, number)
		if err != nil {
			b.Fatal(err)
		}
		if t.Status != reports.StatusOK {
			b.Fatalf("trial %d: %s: %s", number, t.Status, t.Error)
		}
		return t
	}
	for i := range s.Warmup {
		run(-1 - i)
	}
	figures := means{}
	results := &reports.Run{Manifests: []reports.Manifest{{Metrics: s.Metrics}}}
	for b.Loop() {
		t := run(nextTrial[b.Name()])
		if len(t.Unmet) > 0 {
			b.Fatalf("trial %d missed %s", t.Number, strings.Join(t.Unmet, ", "))
		}
		figures.addTrial(t)
		results.Trials = append(results.Trials, t)
		nextTrial[b.Name()]++
	}
	more, err := table.BenchmarkFigures(results, s.Table.Metric)
	if err != nil {
		b.Fatal(err)
	}
	for _, figure := range more {
		if _, reported := figures[figure.Unit]; !reported {
			figures.add(figure.Unit, figure.Value, 1)
		}
		if !describedUnits[figure.UnitLine] {
			describedUnits[figure.UnitLine] = true
			fmt.Print(figure.UnitLine)
		}
	}
	// Zero hides the wall-clock time, should no trial have a latency.
	b.ReportMetric(0, "ns/op")
	for unit, m := range figures {
		if m.over > 0 {
			b.ReportMetric(table.BenchmarkFigure{Unit: unit, Value: m.sum / m.over}.ForBenchstat())
		}
	}
}

// means holds a running quotient for each unit.
type means map[string]struct{ sum, over float64 }

func (m means) add(unit string, sum, over float64) {
	q := m[unit]
	q.sum, q.over = q.sum+sum, q.over+over
	m[unit] = q
}

func (m means) addTrial(t reports.Trial) {
	if t.CountsMessages() {
		m.add("msgs/op", float64(t.TotalMessages()), 1)
	}
	if t.Latency != nil {
		m.add("ns/op", float64(*t.Latency), 1)
		if t.Ideal != nil {
			m.add("x-ideal", float64(*t.Latency), float64(*t.Ideal))
		}
	} else if t.Load != nil && t.Undelivered > 0 {
		// The median message never arrived. To leave the trial out would flatter the mean.
		m.add("ns/op", math.Inf(1), 1)
	}
	if t.Host != nil && t.Host.CPU != nil {
		m.add("cpu-ns/op", float64(*t.Host.CPU), 1)
	}
	if t.HostBound != nil {
		bound := 0.0
		if *t.HostBound {
			bound = 1
		}
		m.add("host-bound/op", bound, 1)
	}
	if t.Load != nil {
		m.add("deliveries/s", t.Throughput, 1)
	}
}
