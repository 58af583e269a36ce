package page

import (
	"fmt"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

func TestLatencyOverTimeMarksFaultsAndFailures(t *testing.T) {
	const s = time.Second
	cell := func(faults ...reports.Fault) []*summary.Cell {
		steps := &reports.LatencyTimeline{
			Start: s, Step: s, Median: []time.Duration{s, 0, 0, 2 * s}, Max: []time.Duration{3 * s, 0, 0, 4 * s}, Failed: []int{0, 0, 5, 0},
		}
		result := reports.Result{Status: reports.StatusOK, Faults: faults, Outcome: reports.Outcome{Load: &reports.Load{LatencyTimeline: steps}}}
		return []*summary.Cell{{Trials: []*reports.Trial{{Result: result}}}}
	}
	c := latencyTimelineChart([]line{{cells: cell()}, {cells: cell(reports.Fault{Action: "crash", At: 3 * s, Nodes: []int{2}})}})
	var got string
	for _, series := range c.Series[:3] {
		for _, p := range series.Points {
			got += fmt.Sprint(p.X, ":", p.Y, " ")
		}
	}
	if want := "1:3 3:NaN 4:4 1:1 3:NaN 4:2 3:+Inf "; got != want {
		t.Errorf("plotted %q, want %q", got, want)
	}
	if last := c.Series[len(c.Series)-1]; last.Name != "slowest" {
		t.Errorf("the legend ends in %q", last.Name)
	}
	if unit := throughputUnit([]line{{cells: cell()}}); unit != "operations/s" {
		t.Errorf("the throughput is in %s", unit)
	}
	if len(c.Rules) != 1 || c.Rules[0].X != 3 || c.Rules[0].Label != "crash 2" {
		t.Errorf("the faults are marked as %+v", c.Rules)
	}
}
