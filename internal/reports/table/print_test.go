package table

import (
	"encoding/csv"
	"math"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func TestAListOfPercentilesIsOneTableAfterWhatItLacks(t *testing.T) {
	run := fixture.Run(fixture.Elections(fixture.Cell("ring", 5, "tcp"), fixture.Ramp(100, 1)...))
	for _, format := range []string{"table", "markdown", "latex"} {
		if first, _, _ := strings.Cut(write(t, run, Options{Format: format, Metric: "p50,p95,p99"}), "\n"); !strings.Contains(first, "needs 368 for p99.") {
			t.Errorf("%s starts with %q", format, first)
		}
	}
	// The ranks are those of the binomial tables for 100 samples.
	wantText(t, write(t, run, Options{Metric: "p50,p95,p99"}), "ring 50.0ms 40.0ms..61.0ms 95.0ms 90.0ms..100ms 99.0ms needs 368 trials 0/100")
	wantText(t, write(t, run, Options{Metric: "p95", Format: "latex"}), `ring & 95.0ms & {}[90.0ms, 100ms] & 0/100 \\`, `\toprule`)
	wantText(t, write(t, run, Options{Metric: "p95", Format: "json"}), `"p95_ns": { "value": 95000000, "interval": [ 90000000, 100000000 ]`)
	if text := write(t, run, Options{Metric: "p95", Format: "benchfmt"}); strings.Contains(text, "p95") {
		t.Errorf("a single election has a percentile:\n%.300s", text)
	}
	if text := write(t, run, Options{Metric: "p50,p95"}); strings.Contains(text, "Too few") {
		t.Errorf("got\n%s", text)
	}
}

// awkwardRun has every character that LaTeX treats specially in the text that users choose.
func awkwardRun() *reports.Run {
	const awkward = `[a]*#$%&_\{}^~<>|"` + "`--''\n\\input{x} µ é þ 中 😀"
	var cells [][]reports.Trial
	for _, name := range []string{awkward, "*" + awkward} {
		trials := fixture.Elections(fixture.With(fixture.Cell(name, 5, "tcp"), "k_1", name), 0.1, 0.2, 0.3, 0.4, 0.5, math.Inf(1))
		cells = append(cells, fixture.WithFigure(trials, awkward, fixture.Ramp(6, -1)...))
	}
	run := fixture.Run(cells...)
	run.Manifests[0].Name = awkward
	return run
}

func TestLaTeXKeepsUsersTextAsText(t *testing.T) {
	text := write(t, awkwardRun(), Options{Format: "latex"})
	wantText(t, text, `{}[a]{}*\#\$\%\&\_\texttt{\char92}`, `$\mu$s`)
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "%") && strings.Contains(line, `\input`) {
			t.Errorf("a user's command is left in %q", line)
		}
	}
}

func TestTheCSVOfCellsHasEachMetricWithItsInterval(t *testing.T) {
	run := fixture.Run(
		fixture.WithFigure(fixture.Elections(fixture.Cell("ring", 5, "tcp"), 1, 2, 3, 4, 5, math.Inf(1)), "redundant", fixture.Ramp(6, 2)...),
		fixture.Elections(fixture.Cell("=ring", 5, "tcp"), 7))
	rows, err := csv.NewReader(strings.NewReader(write(t, run, Options{Format: "csv-cells", Metric: "p50"}))).ReadAll()
	if err != nil || len(rows) != 3 {
		t.Fatalf("got %q, %v", rows, err)
	}
	got := map[string]string{}
	for i, name := range rows[0] {
		got[name] = rows[1][i] + "|" + rows[2][i]
	}
	for name, want := range map[string]string{
		"workload": "ring|'=ring", "delay_ns": "5000000|5000000", "timeouts": "1|0", "p50_ns": "3000000|",
		"latency_ns": "3500000|7000000", "latency_ns_low": "1000000|", "latency_ns_high": "Inf|",
		"extra_redundant": "7|", "extra_redundant_high": "12|", "extra_redundant_trials": "6|",
	} {
		if got[name] != want {
			t.Errorf("%s is %q, want %q", name, got[name], want)
		}
	}
}
