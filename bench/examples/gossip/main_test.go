package main

import (
	"flag"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/reports/compare"
	"github.com/lossybench/lossybench/reports/table"
)

// hasty is gossip as a released program has it: without EndWhenQuiet or descriptions.
func hasty() node.Workload {
	w := gossip
	w.Name, w.Metrics = "hasty", nil
	w.Plan = func(setup node.Setup) (node.Plan, error) {
		plan, err := gossip.Plan(setup)
		plan.EndWhenQuiet = false
		return plan, err
	}
	return w
}

func TestMain(m *testing.M) {
	bench.Init(gossip, hasty())
	m.Run()
}

func scenario(workload, network string, trials int, params map[string]string) bench.Scenario {
	return bench.Scenario{
		Workloads: []string{workload}, Nodes: []int{4}, Network: network, Trials: trials,
		Link: map[string]string{"delay": "1ms"}, Params: params,
	}
}

func run(t *testing.T, s bench.Scenario) *reports.Run {
	t.Helper()
	results, err := bench.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func report(t *testing.T, results *reports.Run, metric string) string {
	t.Helper()
	var text strings.Builder
	if err := table.Write(&text, results, table.Options{Metric: metric}); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestEveryRoundIsCountedOnEveryBackend(t *testing.T) {
	for _, network := range []string{"sim", "virtual", "auto"} {
		// Four nodes tell three peers in each of four rounds, and three messages bring news.
		trial := run(t, scenario("gossip", network, 1, map[string]string{"fanout": "3", "rounds": "4"})).Trials[0]
		if trial.TotalMessages() != 48 || trial.Extra["redundant"] != 45 || trial.Extra["coverage"] != 100 || trial.CutShort {
			t.Errorf("%s: got %v and %v, cut short: %t", network, trial.Messages, trial.Extra, trial.CutShort)
		}
	}
}

func TestCountsThatWereCutShortAreNotShown(t *testing.T) {
	for _, network := range []string{"sim", "virtual"} {
		results := run(t, scenario("hasty", network, 1, map[string]string{"fanout": "3", "rounds": "4", "period": "1s"}))
		if trial := results.Trials[0]; len(trial.Messages) > 0 || trial.CountsMessages() {
			t.Errorf("%s: got %v, cut short: %t", network, trial.Messages, trial.CutShort)
		}
		if text := report(t, results, "messages"); !strings.Contains(text, "No trial measures messages") {
			t.Errorf("%s: got\n%s", network, text)
		}
		if text := report(t, results, "redundant"); !strings.Contains(text, "EndWhenQuiet") || !strings.Contains(text, "median redundant") {
			t.Errorf("%s: got\n%s", network, text)
		}
	}
}

func TestATimeoutKeepsItsCoverage(t *testing.T) {
	s := scenario("gossip", "sim", 1, nil)
	s.Faults, s.Timeout = []string{"0s partition 1-3|4"}, time.Second
	s.Link["delay"] = "5ms"
	results, _ := bench.Run(t.Context(), s)
	if results == nil || results.Trials[0].Status != reports.StatusTimeout || results.Trials[0].Extra["coverage"] != 75 {
		t.Fatalf("got %+v", results)
	}
	if text := report(t, results, "coverage"); !strings.Contains(text, " 75 ") {
		t.Errorf("got\n%s", text)
	}
}

func TestAWiderFanOutIsWorseByItsOwnMetric(t *testing.T) {
	c, err := compare.Within(run(t, scenario("gossip", "sim", 6, map[string]string{"fanout": "1,2"})), compare.Options{By: "fanout", Metric: "redundant"})
	if err != nil {
		t.Fatal(err)
	}
	if f := c.Findings[0]; f.Verdict != compare.Worse || math.Abs(f.Ratio-77.0/37) > 1e-9 {
		t.Errorf("got %s, want 77 messages against 37", f)
	}
}

func TestABenchmarkReportsItsOwnAndTheChosenMetrics(t *testing.T) {
	benchtime := flag.Lookup("test.benchtime").Value
	defer func(was string) { _ = benchtime.Set(was) }(benchtime.String())
	if err := benchtime.Set("4x"); err != nil {
		t.Fatal(err)
	}
	s := scenario("gossip", "sim", 0, map[string]string{"fanout": "3"})
	s.Metrics = []string{"p50", "retransmits"}
	got := testing.Benchmark(func(b *testing.B) { bench.Benchmark(b, s) }).Extra
	if _, has := got["retransmits/op"]; !has || got["redundant/op"] != 117 || got["p50-ns"] != 1e6 {
		t.Errorf("got %v", got)
	}
}

func TestTheTutorialShowsThisCode(t *testing.T) {
	page, err := os.ReadFile("../../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"protocol.go", "checker.go", "main.go"} {
		if code, err := os.ReadFile(path); err != nil || !strings.Contains(string(page), "```go\n"+string(code)+"```\n") {
			t.Errorf("docs/tutorial.md does not show %s as it is (%v)", path, err)
		}
	}
}
