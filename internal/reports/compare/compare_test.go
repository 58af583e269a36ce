package compare

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/table"
)

// around returns six trials within half a percent of a latency.
func around(c reports.Cell, ms float64) []reports.Trial {
	return fixture.Elections(c, ms, ms*1.001, ms*1.002, ms*1.003, ms*1.004, ms*1.005)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func outline(c *Comparison) []string {
	var lines []string
	for _, f := range c.Findings {
		lines = append(lines, fmt.Sprintf("%s: %s/%s %.2f %s", f.Label, f.Other.Name, f.Base.Name, f.Ratio, f.Verdict))
	}
	return lines
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestParameterOfOneTransportDoesNotPartCells(t *testing.T) {
	tcp := fixture.Cell("ring", 5, "tcp")
	run := fixture.Run(
		around(fixture.With(tcp, "tcp-rto-min", "200ms"), 200),
		around(fixture.With(tcp, "tcp-rto-min", "10ms"), 25),
		around(fixture.Cell("ring", 5, "quic"), 50),
		around(fixture.Cell("ring", 9, "quic"), 90))
	c := must(Within(run, Options{}))
	wantLines(t, outline(c), "nodes=5 tcp-rto-min=10ms: quic/tcp 2.00 worse", "nodes=5 tcp-rto-min=200ms: quic/tcp 0.25 better")
	wantLines(t, outline(must(Within(run, Options{By: "tcp-rto-min", Baseline: "200ms"}))), "nodes=5 tcp: 10ms/200ms 0.12 better")
	wantLines(t, outline(must(Within(run, Options{By: "nodes", Metric: "messages"}))), "quic: 9/5 1.80 worse")
}

func TestBackendsDoNotPairAcrossTransports(t *testing.T) {
	quic := fixture.Cell("ring", 5, "quic")
	quic.Network = "userspace"
	if c, err := Within(fixture.Run(around(fixture.Cell("ring", 5, "tcp"), 1), around(quic, 2)), Options{}); err == nil {
		t.Errorf("got %q", outline(c))
	}
}

func TestCaveats(t *testing.T) {
	for fault, want := range map[string][]string{"1s kill leader": {"tcp had host-bound"}, "1s crash leader": {"tcp had host-bound"}} {
		tcp, quic := fixture.Cell("ring", 5, "tcp"), fixture.Cell("ring", 5, "quic")
		tcp.Schedule, quic.Schedule = []string{fault}, []string{fault}
		run := fixture.Run(around(tcp, 10), around(quic, 20))
		run.Trials[0].HostBound = new(true)
		f := must(Within(run, Options{})).Findings[0]
		if !slices.EqualFunc(f.Caveats, want, strings.HasPrefix) || f.Verdict != NotJudged || !strings.Contains(f.String(), want[0]) {
			t.Errorf("%s: %v", fault, f)
		}
	}
}

func TestRunsPairAcrossADifferenceAndNameIt(t *testing.T) {
	longer := fixture.Cell("ring", 5, "tcp")
	longer.Link.Delay = 6 * time.Millisecond
	c := must(Runs(fixture.Run(around(fixture.Cell("ring", 5, "tcp"), 50)), fixture.Run(around(longer, 60)), Options{}))
	wantLines(t, outline(c), "ring nodes=5: head/base 1.20 worse")
	wantLines(t, c.Notes, "delay is 5ms in base and 6ms in head")
}

func TestGate(t *testing.T) {
	small, large := fixture.Cell("ring", 5, "tcp"), fixture.Cell("ring", 9, "tcp")
	base := fixture.Run(around(small, 50), around(large, 90))
	for _, c := range []struct {
		name     string
		head     []reports.Trial
		failure  string
		unjudged int
	}{
		{"the same", around(large, 90), "", 0},
		{"faster", around(large, 45), "", 0},
		{"slower within the threshold", around(large, 98), "", 0},
		{"slower, but not surely by that much", fixture.Elections(large, 92, 95, 110, 112, 115, 120), "ring nodes=9 is worse", 0},
		{"over the limit, but perhaps by chance", fixture.Elections(large, 80, 85, 110, 112, 115, 120), "", 1},
		{"slower", around(large, 101), "ring nodes=9 is worse", 0},
		{"absent", around(fixture.Cell("bully", 9, "tcp"), 90), "ring nodes=9 is missing", 0},
		{"one timeout in six", fixture.Elections(large, 90, 90, 90, 90, 90, math.Inf(1)), "", 0},
		{"too few", around(large, 900)[:5], "", 1},
	} {
		g := must(Runs(base, fixture.Run(around(small, 50), c.head), Options{Metric: "latency"})).FailAbove(0.1)
		if got := strings.Join(g.Failures, "\n"); !strings.HasPrefix(got, c.failure) || (got == "") != (c.failure == "") || len(g.Unjudged) != c.unjudged {
			t.Errorf("%s: %+v", c.name, g)
		}
	}
}

func TestGateSeesFailuresGrowWhereTheBaseHadSome(t *testing.T) {
	withErrors := func(count int) *reports.Run {
		trials := fixture.Elections(fixture.Cell("ring", 5, "tcp"), slices.Repeat([]float64{50}, 20)...)
		for i := range count {
			trials[i].Result = reports.Result{Status: reports.StatusError}
		}
		return fixture.Run(trials)
	}
	wantLines(t, must(Runs(withErrors(1), withErrors(3), Options{})).FailAbove(0.1).Failures)
	c := must(Runs(withErrors(1), withErrors(9), Options{}))
	wantLines(t, c.FailAbove(0.1).Failures, "ring nodes=5 is newly failing: head failed 9 of 20 trials, and base 1 of 20")
	// In R: fisher.test(matrix(c(9, 11, 1, 19), 2), alternative = "greater")
	wantLines(t, []string{fmt.Sprintf("%.6f", chanceOfExcess(c.Findings[0].Base, c.Findings[0].Other, failed))}, "0.004181")
}

func TestGateOnThroughputFailsWhenItFalls(t *testing.T) {
	at := func(throughput float64) *reports.Run {
		run := fixture.Run(fixture.NoisyLoads(rand.New(rand.NewPCG(1, 1)), fixture.Cell("ftps", 5, "tcp"), 6))
		for i := range run.Trials {
			run.Trials[i].Throughput = throughput + float64(i)
		}
		return run
	}
	for throughput, failures := range map[float64]int{850: 1, 950: 0, 2000: 0} {
		if g := must(Runs(at(1000), at(throughput), Options{Metric: "throughput"})).FailAbove(0.1); len(g.Failures) != failures {
			t.Errorf("from 1000 to %v: %+v", throughput, g)
		}
	}
}

func TestGateCorrectsForTheNumberOfCells(t *testing.T) {
	rounds := fewerIfShort(100)
	random := rand.New(rand.NewPCG(6, 6))
	draw := func(cells, trials int) *reports.Run {
		var all [][]reports.Trial
		for n := range cells {
			all = append(all, fixture.Elections(fixture.Cell("ring", n+2, "tcp"), fixture.Shape(fixture.Smooth).Draw(random, trials, 1)...))
		}
		return fixture.Run(all...)
	}
	rate := share(rounds, func() bool {
		return len(must(Runs(draw(12, 10), draw(12, 10), Options{Metric: "latency"})).FailAbove(0).Failures) > 0
	})
	if t.Logf("12 unchanged cells failed a gate at 0%% in %.2f", rate); rate > nominalWithin(rounds) {
		t.Fail()
	}
	// Six trials a side give no p below 2/924, which is above 0.05/24.
	if g := must(Runs(draw(24, 6), draw(24, 6), Options{Metric: "latency"})).FailAbove(0.1); len(g.Unjudged) != 24 {
		t.Errorf("a gate that cannot fail left %d cells unjudged", len(g.Unjudged))
	}
}

func saveText(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "bench.txt")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFilesKeepBackendsApart(t *testing.T) {
	output := func(network string, ns int) string {
		return "network: " + network + "\r\n" + strings.Repeat(fmt.Sprintf("BenchmarkRing-2 \t 10\t %d ns/op\t 30 msgs/op\r\n", ns), 6)
	}
	base := saveText(t, "\ufeff"+output("kernel", 100)+output("userspace", 500)+"BenchmarkGone 1 5 ns/op\nPASS\n")
	c := must(Files(base, saveText(t, output("userspace", 500)+output("kernel", 150)), Options{}))
	wantLines(t, outline(c), "Ring-2 network=kernel: head/base 1.50 worse", "Ring-2 network=userspace: head/base 1.00 no difference shown")
	wantLines(t, c.Missing, "Gone network=userspace")
}

func TestGateSeesABenchmarkThatSometimesFails(t *testing.T) {
	good := strings.Repeat("BenchmarkRing/nodes=5-2 10 100 ns/op\nBenchmarkRing/nodes=50-2 10 100 ns/op\n", 8)
	head := good + "BenchmarkRing/nodes=5-2 \t--- FAIL: BenchmarkRing/nodes=5\n--- FAIL: BenchmarkRing/nodes=5-2\n--- FAIL: BenchmarkRing\n"
	wantLines(t, must(Files(saveText(t, good), saveText(t, head), Options{})).FailAbove(0.1).Failures,
		"Ring/nodes=5-2 is newly failing: head failed 1 of 9 trials, and base 0 of 8")
}

func TestBenchmarkFormatComparesAsTheRunsDo(t *testing.T) {
	c := fixture.Cell("ring", 5, "tcp")
	base, head := fixture.Run(around(c, 50)), fixture.Run(fixture.Elections(c, 60, 61, 62, 63, 64, math.Inf(1)))
	file := func(run *reports.Run) string {
		var text strings.Builder
		if err := table.Write(&text, run, table.Options{Format: "benchfmt"}); err != nil {
			t.Fatal(err)
		}
		return saveText(t, text.String())
	}
	figures := func(c *Comparison) string {
		f := c.Findings[0]
		return fmt.Sprintf("%.6f %.6f %.6f %.6f %v", f.Ratio, f.Low, f.High, f.P, f.describeFailures())
	}
	wantLines(t, []string{figures(must(Files(file(base), file(head), Options{})))}, figures(must(Runs(base, head, Options{}))))
}

func TestWriteTakesUnknownAndEndlessFigures(t *testing.T) {
	c := must(Within(fixture.Run(
		fixture.Elections(fixture.Cell("ring", 5, "tcp"), slices.Repeat([]float64{math.Inf(1)}, 6)...),
		around(fixture.Cell("ring", 5, "quic"), 50),
		fixture.Elections(fixture.Cell("ring", 5, "tls"), 1)), Options{}))
	for _, format := range Formats() {
		var out strings.Builder
		if err := c.Write(&out, format); err != nil {
			t.Fatal(err)
		}
		text := out.String()
		if strings.Contains(text, "NaN") || !strings.Contains(text, "better") || !strings.Contains(text, string(Undecided)) ||
			!strings.Contains(text, "tcp had timeouts") || json.Valid([]byte(text)) != (format == "json") {
			t.Errorf("%s:\n%s", format, text)
		}
	}
}
