package summary

import (
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

// identical returns elections of nine hops that all took 180 ms.
func identical(c reports.Cell, n int) []reports.Trial {
	trials := fixture.Elections(c, slices.Repeat([]float64{180}, n)...)
	for i := range trials {
		trials[i].Hops, trials[i].Packets = 9, reports.Packets{Sent: 20}
	}
	return trials
}

func TestIdenticalTrialsAreExactOnlyWhereChanceHasNoPart(t *testing.T) {
	for name, c := range map[string]struct {
		cell   reports.Cell
		trials int
		exact  bool
		needed int
	}{
		"no loss":          {reports.Cell{Network: "virtual"}, 20, true, 0},
		"too few":          {reports.Cell{Network: "sim"}, 5, false, 6},
		"real time":        {reports.Cell{Network: "kernel"}, 20, false, 0},
		"jitter":           {reports.Cell{Network: "virtual", Link: link.Record{Model: link.Model{Jitter: time.Millisecond}}}, 20, false, 0},
		"loss":             {reports.Cell{Network: "virtual", Link: link.Record{Model: link.Model{Loss: 0.005}}}, 20, false, 120},
		"loss in bursts":   {reports.Cell{Network: "virtual", Link: link.Record{Model: link.Model{Loss: 0.005, Burst: 2}}}, 20, false, 230},
		"overdue stalls":   {reports.Cell{Network: "virtual", Link: link.Record{Model: link.Model{Loss: 0.05}}}, 20, false, 100},
		"loss on one link": {reports.Cell{Network: "virtual", Link: link.Record{Overrides: "1->2 loss=1%"}}, 20, false, 230},
		"loss by a fault":  {reports.Cell{Network: "virtual", Schedule: []string{"0s link 1-2 loss=1%"}}, 20, false, 230},
	} {
		e := NewCell(c.cell, identical(c.cell, c.trials)).Estimate(Mean)
		if e.Exact != c.exact || e.Needed != c.needed || e.HasInterval() != (!c.exact && c.needed == 0) {
			t.Errorf("%s: %+v", name, e)
		}
	}
}

func TestGrowthHasNoIntervalWhereItsCellsHaveNone(t *testing.T) {
	for loss, exact := range map[float64]bool{0: true, 0.001: false} {
		var cells [][]reports.Trial
		for _, nodes := range []int{2, 4, 8} {
			cells = append(cells, identical(reports.Cell{Nodes: nodes, Network: "virtual", Link: link.Record{Model: link.Model{Loss: loss}}}, 20))
		}
		if fit := Of(fixture.Run(cells...)).Growth(Mean)[0]; fit.Exact != exact || !math.IsNaN(fit.Low) {
			t.Errorf("at a loss of %v: %+v", loss, fit)
		}
	}
}

func TestTheTailOfMessagesIsBoundedByMeasuredLatencies(t *testing.T) {
	const prompt, stalled = 40 * time.Millisecond, 280 * time.Millisecond
	cell := fixture.Cell("echo", 5, "tcp")
	var trials []reports.Trial
	for i := range 20 {
		stalls := int64(2 + i%5) // One message in a hundred, on average.
		trials = append(trials, fixture.Load(cell, i, map[time.Duration]int64{prompt: 400 - stalls, stalled: stalls}, 0))
	}
	if e := NewCell(cell, trials).Estimate(P99); e.Low != prompt.Seconds() || e.High != stalled.Seconds() {
		t.Errorf("p99: %+v", e)
	}
	if e := NewCell(cell, trials).Estimate(Percentile(99.99)); e.HasInterval() || e.Needed != 93 {
		t.Errorf("p99.99: %+v", e)
	}
}

func TestAStoredProgramHasARunTimeAndNoLatency(t *testing.T) {
	run := fixture.Run(fixture.Elections(fixture.Cell("web", 1, "none"), 200))
	run.Manifests[0].Scenario = json.RawMessage(`{"programs":{"web":{}}}`)
	if c := Of(run).Cells[0]; c.Has(Latency) || c.Has(Mean) || c.Value(RunTime) != 0.2 {
		t.Errorf("latency %v, run time %v", c.Value(Latency), c.Value(RunTime))
	}
}
