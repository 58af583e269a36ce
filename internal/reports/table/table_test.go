package table

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"
	"golang.org/x/perf/benchfmt"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func write(t *testing.T, run *reports.Run, o Options) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, run, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// wantText ignores how words are spaced.
func wantText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

// troubledRun has an election and a load, and one of each thing that can go wrong.
func troubledRun() *reports.Run {
	elections := fixture.Elections(fixture.With(fixture.Cell("ring", 5, "tcp"), "timeout", "2s"), 10, 11, 12, 13, 14, 15, 16, math.Inf(1))
	elections[0].HostBound = new(true)
	elections[6].Result = reports.Result{Status: reports.StatusViolation, Error: "two leaders\nand a log"}
	cell := fixture.Cell("ftps", 5, "quic")
	load := fixture.Load(cell, 0, map[time.Duration]int64{time.Millisecond: 490, time.Second: 9}, 1)
	load.Saturated, load.HostBound = true, nil
	return fixture.Run([]reports.Trial{load}, elections)
}

func TestTableShowsTroubleInPlainSight(t *testing.T) {
	text := write(t, troubledRun(), Options{})
	t.Log("\n" + text)
	wantText(t, text,
		"ring: timeout=2s",
		"ring tcp 13.0ms 10.0ms..timeout timeout timeout 10 7 2/8 *1",
		"mean p99 max failed marks", // 500 messages are too few for p99.9
		"ftps quic 1.00ms never 1.00s never 0/1 ? !1",
		"host-bound", "saturated", "at least 6",
		"FAILED ring tcp: violation in 1 of 8 trials. Trial 6: two leaders FAILED ring tcp: timeout")
	wantText(t, write(t, troubledRun(), Options{Metric: "Throughput"}), "ftps quic 1.00k 0/1", "FAILED ring tcp")
	wantText(t, write(t, troubledRun(), Options{Metric: "failover"}), "No trial measures failover")
}

func TestTheFootnoteRepeatsOnlyTheHostBoundCells(t *testing.T) {
	cell := func(workload string, nodes int, bound bool) []reports.Trial {
		trials := fixture.Elections(fixture.Cell(workload, nodes, "tcp"), 10)
		trials[0].HostBound = &bound
		return trials
	}
	run := fixture.Run(cell("ring", 5, false), cell("bully", 15, true), cell("bully", 30, true))
	run.Manifests[0].Dir = "my results"
	wantText(t, write(t, run, Options{}), "lossybench run 'my results' --network virtual --workload bully --nodes 15,30 --transport tcp")
}

func TestRowsSayWhatTheyRestOn(t *testing.T) {
	faulty := fixture.Cell("ring", 5, "tcp")
	faulty.Schedule = []string{"1s kill random"}
	elections := fixture.Elections(faulty, 0, 0, 30)
	elections[2].Failover, elections[2].Extra = elections[2].Latency, map[string]float64{"vote_ns": 2e6, "terms": 0.004}
	load := fixture.Load(fixture.Cell("ftps", 5, "quic"), 0, map[time.Duration]int64{time.Millisecond: 10}, 0)
	run := fixture.Run(elections, []reports.Trial{load}, fixture.Elections(fixture.Cell("ftps", 5, "tcp"), math.Inf(1)))
	wantText(t, write(t, run, Options{}), "30.0ms (1/3) 0 0/3", "terms 0.004 (1/3)", "vote 2.00ms (1/3)", "rests on only k")
	wantText(t, write(t, run, Options{Metric: "throughput"}), "ftps none tcp - 1/1")
}

func TestMixedHostsAreAllNamed(t *testing.T) {
	run := troubledRun()
	run.Manifests[0].Resumed = []reports.Resumption{{Host: reports.Host{CPU: "Other CPU"}}}
	run.Warnings = []string{"missing shards: 1/2"}
	wantText(t, write(t, run, Options{Format: "benchfmt"}), "cpu: Other CPU; Some CPU")
	wantText(t, write(t, run, Options{Format: "markdown"}), "host: Other CPU", "Some CPU, 2 cores", "Warning: missing shards: 1/2")
}

func TestTableFitsWhateverTheAxes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 10 {
		run := troubledRun()
		run.Manifests[0].Cells = nil
		for i := range run.Trials {
			c := &run.Trials[i].Cell
			c.Workload += strings.Repeat("w", round*round)
			c.Link.Loss = float64(i) / 100
			c.Schedule = []string{strings.Repeat("1s kill 3 ", random.IntN(3*round+1))}
			for key := range round {
				*c = fixture.With(*c, fmt.Sprint("parameter-", key), strings.Repeat("長", random.IntN(10*round))+"\n\x1b")
			}
		}
		text := write(t, run, Options{})
		for line := range strings.Lines(text) {
			if uniseg.StringWidth(strings.TrimSuffix(line, "\n")) > 120 || strings.Contains(line, "\x1b") {
				t.Fatalf("line %q in:\n%s", line, text)
			}
		}
		if round > 0 {
			wantText(t, text, "parameter-0")
		}
	}
}

func withTopology(values ...string) *reports.Run {
	var cells [][]reports.Trial
	for _, value := range values {
		cells = append(cells, fixture.Elections(fixture.With(fixture.Cell("yoyo", 5, "tcp"), "topology", value), 12.5))
	}
	return fixture.Run(cells...)
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	wantText(t, write(t, withTopology("a|b", "<script>"), Options{Format: "markdown"}), `| yoyo | a\|b | 12.5ms |`, `\<script\>`)
}

func readCSV(t *testing.T, run *reports.Run) (column func(name string) []string) {
	rows, err := csv.NewReader(strings.NewReader(write(t, run, Options{Format: "csv"}))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return func(name string) (values []string) {
		for _, row := range rows[1:] {
			values = append(values, row[slices.Index(rows[0], name)])
		}
		return values
	}
}

func TestCSVHasARowATrial(t *testing.T) {
	column := readCSV(t, troubledRun())
	for name, want := range map[string]string{
		"latency_ns": "1000000,10000000,11000000,12000000,13000000,14000000,15000000,,Inf",
		"status":     "ok,ok,ok,ok,ok,ok,ok,violation,timeout",
		"host_bound": ",true,false,false,false,false,false,,false",
		"leader":     ",5,5,5,5,5,5,,",
		"throughput": "1000,,,,,,,,",
		"rate_bps":   ",,,,,,,,",
		"messages":   "10,10,10,10,10,10,10,0,10",
	} {
		if got := strings.Join(column(name), ","); got != want {
			t.Errorf("%s is %s", name, got)
		}
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	got := readCSV(t, withTopology("-1.5", "=1+1", "\t@SUM(A1)", "+A1", "-A1", "+Inf", "a;=1", `a,"b"`))("param_topology")
	if want := []string{"-1.5", "'=1+1", "'@SUM(A1)", "'+A1", "'-A1", "'+Inf", "a;'=1", `a,"b"`}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestJSONHasNullForWhatNeverFinished(t *testing.T) {
	text := write(t, troubledRun(), Options{Format: "json"})
	if !json.Valid([]byte(text)) {
		t.Fatal(text)
	}
	wantText(t, text, `"latency_ns": { "value": 13000000, "interval": [ 10000000, null ], "trials": 7 }`, `"violations": 1`)
}

func TestBenchmarkNamesSurviveTheReader(t *testing.T) {
	reader := benchfmt.NewReader(strings.NewReader(write(t, withTopology("my graphs/1-3", "tree"), Options{Format: "benchfmt"})), "")
	var got []string
	for reader.Scan() {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			t.Fatal(reader.Result())
		}
		_, parts := result.Name.Parts()
		got = append(got, fmt.Sprintf("%s %s %.0f", result.GetConfig("network"), parts[len(parts)-1], result.Values[0].OrigValue))
	}
	if want := []string{"kernel /topology=my_graphs_1-3_ 12500000", "kernel /topology=tree 12500000"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestBenchmarkNamesDoNotPoolCells(t *testing.T) {
	names := func(values ...string) []string {
		text := write(t, withTopology(values...), Options{Format: "benchfmt"})
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`(?m)^Benchmark\S+`).FindAllString(text, -1))))
	}
	got := names("a b", "a/b", "a_b", "c")
	if len(got) != 4 || !strings.HasSuffix(got[3], "/topology=c") || !slices.Equal(got, names("c", "a_b", "a/b", "a b")) {
		t.Errorf("got %q", got)
	}
}

func TestEveryFormatTakesARunWithoutTrials(t *testing.T) {
	planned := troubledRun()
	planned.Trials = nil
	for _, format := range Formats() {
		write(t, &reports.Run{}, Options{Format: format})
		write(t, planned, Options{Format: format})
	}
	wantText(t, write(t, planned, Options{}), "ring tcp 0/0")
}

// BenchmarkReport reads a folder and prints its table. Growth is linear if the
// figures for each trial stay level, with few cells and with many.
func BenchmarkReport(b *testing.B) {
	for _, size := range []struct{ cells, trials int }{{20, 10_000}, {20, 100_000}, {500, 10_000}, {5000, 100_000}} {
		b.Run(fmt.Sprintf("cells=%d/trials=%d", size.cells, size.trials), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 1))
			var cells [][]reports.Trial
			for i := range size.cells {
				c := fixture.Cell("ring", 2+i%10, "tcp")
				c.Link.Delay *= time.Duration(1 + i/10)
				cells = append(cells, fixture.Elections(c, fixture.Shape(fixture.Stalling).Draw(random, size.trials/size.cells, 1)...))
			}
			dir := fixture.Save(b, fixture.Run(cells...))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for b.Loop() {
				run, err := reports.LoadRun(dir)
				if err == nil {
					err = Write(io.Discard, run, Options{})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			runtime.ReadMemStats(&after)
			trials := float64(b.N * size.trials)
			b.ReportMetric(float64(b.Elapsed())/trials, "ns/trial")
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/trials, "B/trial")
		})
	}
}
