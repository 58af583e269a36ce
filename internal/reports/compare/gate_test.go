package compare

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/table"
)

// mostly returns twenty values: the rare ones, and then the usual one.
func mostly(usual float64, rare ...float64) []float64 {
	return append(rare, slices.Repeat([]float64{usual}, defaultTrials-len(rare))...)
}

func virtualRing(loss float64, milliseconds []float64) []reports.Trial {
	c := fixture.Cell("ring", 8, "tcp")
	c.Network, c.Link.Loss = "virtual", loss
	trials := fixture.Elections(c, milliseconds...)
	for i := range trials {
		trials[i].Hops = 15
	}
	return trials
}

func asFile(t *testing.T, run *reports.Run) string {
	var text strings.Builder
	if err := table.Write(&text, run, table.Options{Format: "benchfmt"}); err != nil {
		t.Fatal(err)
	}
	return saveText(t, text.String())
}

// wantGate checks the default gate at 10%, on two runs and on their benchmark output.
func wantGate(t *testing.T, base, head *reports.Run, outcome, reason string) {
	t.Helper()
	for _, c := range []*Comparison{must(Runs(base, head, Options{})), must(Files(asFile(t, base), asFile(t, head), Options{}))} {
		lines := c.FailAbove(0.1).lines()
		if !strings.Contains(lines[0], outcome) || !strings.Contains(strings.Join(lines, "\n"), reason) {
			t.Errorf("want %q and %q in %q", outcome, reason, lines)
		}
	}
}

func TestGateSeesAMeanThatDoublesBehindAnEqualMedian(t *testing.T) {
	stalling := func(stall float64) *reports.Run {
		return fixture.Run(virtualRing(0.03, mostly(75, slices.Repeat([]float64{75 + stall}, 8)...)))
	}
	wantGate(t, stalling(30), stalling(250), "FAILED", "head has 2.011 times the mean latency")
	wantGate(t, stalling(250), stalling(30), "passed", "")
	wantGate(t, stalling(30), fixture.Run(virtualRing(0.03, mostly(75, 2000))), "inconclusive", "may be chance")
}

func TestGateToleratesOneTimeout(t *testing.T) {
	timingOut := func(count int) *reports.Run {
		return fixture.Run(virtualRing(0.03, mostly(75, slices.Repeat([]float64{math.Inf(1)}, count)...)))
	}
	wantGate(t, timingOut(0), timingOut(1), "passed", "")
	wantGate(t, timingOut(1), timingOut(0), "passed", "")
	wantGate(t, timingOut(0), timingOut(3), "inconclusive", "head failed 3 of 20")
	wantGate(t, timingOut(0), timingOut(9), "FAILED", "newly failing")
	slower := virtualRing(0.03, mostly(75, append(slices.Repeat([]float64{900}, 8), math.Inf(1))...))
	wantGate(t, timingOut(0), fixture.Run(slower), "FAILED", "mean latency")
}

func TestGateSeesNewUndeliveredMessages(t *testing.T) {
	losing := func(count int) *Comparison {
		run := func(count int) *reports.Run {
			c := fixture.Cell("ftps", 5, "tcp")
			var trials []reports.Trial
			for i, lost := range mostly(0, slices.Repeat([]float64{1}, count)...) {
				trials = append(trials, fixture.Load(c, i, map[time.Duration]int64{time.Millisecond: 1000}, int64(lost)))
			}
			return fixture.Run(trials)
		}
		return must(Runs(run(0), run(count), Options{Metric: "latency"}))
	}
	for count, want := range map[int]string{0: "passed", 1: "inconclusive", 10: "FAILED"} {
		if lines := losing(count).FailAbove(0.1).lines(); !strings.Contains(lines[0], want) {
			t.Errorf("with %d trials that lose a message: %q", count, lines)
		}
	}
}

// program returns the run of a program that reports one figure and no operations.
func program(runTime time.Duration, figure reports.Metric, values []float64) *reports.Run {
	trials := fixture.Elections(fixture.Cell("web", 1, "none"), mostly(0)...)
	for i := range trials {
		trials[i].Outcome = reports.Outcome{RunTime: &runTime}
	}
	run := fixture.Run(fixture.WithFigure(trials, figure.Name, values...))
	run.Manifests[0].Metrics = []reports.Metric{figure}
	return run
}

func TestGateJudgesAProgramsFiguresAndNotItsRunTime(t *testing.T) {
	rps := reports.Metric{Name: "rps", Better: reports.Higher}
	base := program(time.Second, rps, mostly(18, 18.1, 18.2))
	wantGate(t, base, program(time.Second, rps, mostly(9, 9.1, 9.2)), "FAILED", "head has 0.500 times the median rps")
	wantGate(t, base, program(2*time.Second, rps, mostly(18, 18.1)), "passed", "")
	wantGate(t, base, program(time.Second, rps, mostly(18, 0)), "inconclusive", "its worst trial has 0 against 18")
	wantLines(t, outline(must(Runs(base, program(time.Second, rps, mostly(36)), Options{}))), "web nodes=1: head/base 2.00 better")
	wantGate(t, program(time.Second, rps, nil), program(2*time.Second, rps, nil), "FAILED", "2.000 times the median run time")
	if g := must(Runs(base, program(time.Second, rps, nil), Options{})).FailAbove(0.1); len(g.Unjudged) == 0 {
		t.Errorf("a head without the figure passed: %+v", g)
	}
}

func TestGateSeesARareLossBehindAMedianOfZero(t *testing.T) {
	losing := func(trials int) *reports.Run {
		return program(time.Second, reports.Metric{Name: "lost", Better: reports.Lower}, mostly(0, slices.Repeat([]float64{392}, trials)...))
	}
	wantGate(t, losing(0), losing(0), "passed", "")
	wantGate(t, losing(0), losing(1), "inconclusive", "its worst trial has 392 against 0")
	wantGate(t, losing(0), losing(7), "FAILED", "its worst trial has 392 against 0")
	wantGate(t, losing(3), losing(3), "passed", "")
	wantGate(t, losing(3), losing(0), "passed", "")
	if text := written(must(Runs(losing(0), losing(3), Options{})), "table"); !strings.Contains(text, "0 (worst 392)") {
		t.Error(text)
	}
}

func TestGateKnowsGosUnits(t *testing.T) {
	file := func(values string) string {
		return saveText(t, strings.Repeat("BenchmarkPack-2 5000 400 ns/op "+values+"\n", 6))
	}
	base := file("50 MB/s 192 B/op 12 allocs/op 7 widgets/op")
	for head, want := range map[string]string{
		"99 MB/s 96 B/op 6 allocs/op 1 widgets/op":   "passed",
		"50 MB/s 0 B/op 0 allocs/op 7 widgets/op":    "passed",
		"25 MB/s 192 B/op 12 allocs/op 7 widgets/op": "(MB/s) is worse",
		"50 MB/s 300 B/op 12 allocs/op 7 widgets/op": "(B) is worse",
		"50 MB/s 192 B/op 14 allocs/op 7 widgets/op": "(allocs) is worse",
	} {
		lines := must(Files(base, file(head), Options{})).FailAbove(0.1).lines()
		if !strings.Contains(lines[len(lines)-1], want) {
			t.Errorf("%s: %q", head, lines)
		}
	}
	wantLines(t, outline(must(Files(base, file("96 B/op 6 allocs/op"), Options{Metric: "allocs/op,B"}))),
		"Pack-2: head/base 0.50 better", "Pack-2: head/base 0.50 better")
}

func written(c *Comparison, format string) string {
	var text strings.Builder
	if err := c.Write(&text, format); err != nil {
		panic(err)
	}
	return text.String()
}

func TestIdenticalTrialsAreExactOnlyWithoutLoss(t *testing.T) {
	at := func(loss, ms float64) *reports.Run { return fixture.Run(virtualRing(loss, mostly(ms))) }
	for _, c := range []*Comparison{
		must(Runs(at(0, 100), at(0, 150), Options{Metric: "latency,mean,p90"})),
		must(Files(asFile(t, at(0, 100)), asFile(t, at(0, 150)), Options{})),
	} {
		for _, f := range c.Findings {
			if !f.Exact || f.Verdict != Worse || !math.IsNaN(f.Low) || !math.IsNaN(f.P) || !strings.Contains(f.String(), "ratio 1.500, exact") {
				t.Error(f)
			}
		}
		if text := written(c, "table") + written(c, "json"); strings.Contains(text, "<0.001") || !strings.Contains(text, `"exact": true`) {
			t.Error(text)
		}
	}
	wantGate(t, at(0, 100), at(0, 110), "passed", "")
	wantGate(t, at(0, 100), at(0, 111), "FAILED", "1.110 times")

	lossy := must(Runs(at(0.005, 100), at(0.005, 150), Options{Metric: "latency,mean"})).Findings
	median, mean := lossy[0], lossy[1]
	if median.Exact || mean.Exact || mean.Verdict != Undecided || !strings.Contains(mean.String(), "needs at least 70 measured trials") {
		t.Error(lossy)
	}
	if must(Files(asFile(t, at(0.005, 100)), asFile(t, at(0.005, 150)), Options{})).Findings[0].Exact {
		t.Error("the benchmark output of a lossy link is exact")
	}
}

func TestSurvivorsAreNotJudged(t *testing.T) {
	// All sides are equally fast, but fail their slowest trials.
	failing := func(count int, status reports.Status) *reports.Run {
		trials := fixture.Elections(fixture.Cell("job", 1, "tcp"), fixture.Ramp(defaultTrials, 10)...)
		for i := range count {
			trials[defaultTrials-1-i].Result = reports.Result{Status: status}
		}
		return fixture.Run(trials)
	}
	whole := failing(0, "")
	for _, c := range []struct {
		base, head *reports.Run
		want       Verdict
	}{
		{whole, failing(13, reports.StatusError), NotJudged},
		{failing(13, reports.StatusError), whole, NotJudged},
		{whole, failing(2, reports.StatusViolation), NotJudged},
		{whole, failing(5, reports.StatusTimeout), NotJudged},
		{whole, failing(1, reports.StatusError), NoDifference},
		{failing(5, reports.StatusError), failing(5, reports.StatusError), NoDifference},
		{whole, failing(18, reports.StatusTimeout), Worse},
	} {
		for _, got := range []*Comparison{must(Runs(c.base, c.head, Options{})), must(Files(asFile(t, c.base), asFile(t, c.head), Options{}))} {
			if got.Findings[0].Verdict != c.want {
				t.Errorf("want %s: %s", c.want, got.Findings[0])
			}
		}
	}
	wantGate(t, failing(13, reports.StatusError), whole, "inconclusive", "base 13 of 20")
}
