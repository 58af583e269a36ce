package table

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func TestIdenticalTrialsAreExactOrAskForMore(t *testing.T) {
	identical := func(loss float64) *reports.Run {
		c := fixture.Cell("ring", 5, "tcp")
		c.Network, c.Link.Loss = "virtual", loss
		trials := fixture.Elections(c, 180, 180, 180, 180, 180, 180)
		for i := range trials {
			trials[i].Hops = 9
		}
		return fixture.Run(trials)
	}
	wantText(t, write(t, identical(0), Options{}), "ring 180ms exact 180ms", "Exact: every trial")
	wantText(t, write(t, identical(0), Options{Format: "json"}), `"mean_ns": { "value": 180000000, "exact": true, "trials": 6 }`)
	wantText(t, write(t, identical(0.005), Options{Metric: "mean"}), "ring 180ms needs 120 trials", "--resume --trials 120")
	wantText(t, write(t, identical(0.005), Options{Format: "json"}), `"mean_ns": { "value": 180000000, "trials": 6, "trials_needed": 120 }`)
}

func TestAProgramShowsItsRunTimeAndItsWorstTrial(t *testing.T) {
	trials := fixture.Elections(fixture.Cell("store", 1, "none"), 0, 0, 0)
	for i := range trials {
		trials[i].Outcome = reports.Outcome{RunTime: new(time.Second)}
	}
	run := fixture.Run(fixture.WithFigure(fixture.WithFigure(trials, "lost", 0, 392, 0), "kept", 5, 1, 5))
	run.Manifests[0].Metrics = []reports.Metric{{Name: "lost", Better: reports.Lower}, {Name: "kept", Better: reports.Higher}}
	wantText(t, write(t, run, Options{}), "Run time of programs", "store 1.00s 1.00s", "store lost 0 392", "store kept 5 1")
	wantText(t, write(t, run, Options{Metric: "lost"}), "store 0 392")
	wantText(t, write(t, run, Options{Format: "json"}), `"extra_lost": { "value": 0, "worst": 392,`)
}
