package page

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// The server answers in 10 ms, and at most 400 times a second.
func TestCurves(t *testing.T) {
	sweep := func(param string, fill func(l *reports.Load, n float64) (seconds float64)) []figure {
		var cells [][]reports.Trial
		for _, n := range []float64{1, 2, 4, 8, 16} {
			var l reports.Load
			latency := time.Duration(fill(&l, n) * float64(time.Second))
			trial := fixture.Load(fixture.With(fixture.Cell("kv", 3, "tcp"), param, fmt.Sprint(n)), 0, map[time.Duration]int64{latency: 200}, 0)
			trial.Throughput, trial.OfferedRate, trial.Saturated, trial.ClosedLoop = l.Throughput, l.OfferedRate, l.Saturated, l.ClosedLoop
			cells = append(cells, []reports.Trial{trial})
		}
		return where(curves(summary.Of(fixture.Run(cells...)), summary.Selection{summary.Mean}), func(f figure) bool { return len(f.panels) > 0 })
	}
	clients := func(l *reports.Load, n float64) float64 {
		l.Throughput = min(100*n, 400)
		return n / l.Throughput
	}
	for param, fill := range map[string]func(*reports.Load, float64) float64{
		"threads": clients,
		"op-rate": func(l *reports.Load, n float64) float64 {
			l.OfferedRate, l.Saturated = 100*n, n > 4
			return clients(l, n)
		},
	} {
		c := sweep(param, fill)[0].panels[0].chart()
		var got []string
		for _, p := range c.Series[0].Points {
			got = append(got, fmt.Sprint(p.X, p.Y, p.Doubtful))
		}
		want := []string{"100 0.01 false", "200 0.01 false", "400 0.01 false", "400 0.02 true", "400 0.04 true"}
		if !slices.Equal(got, want) || c.Rules[0].X != 400 || c.Series[1].Name != "saturates at 400/s" {
			t.Errorf("%s: got the points %q and the rules %v", param, got, c.Rules)
		}
	}
	for param, fill := range map[string]func(*reports.Load, float64) float64{
		"sync-time-with-one-client": func(l *reports.Load, n float64) float64 {
			l.Throughput, l.ClosedLoop = 100/n, true
			return n / 100
		},
		"batch-at-a-steady-rate": func(l *reports.Load, n float64) float64 {
			l.Throughput = 100
			return n / 100
		},
	} {
		if len(sweep(param, fill)) > 0 {
			t.Errorf("%s is no load, but has a curve", param)
		}
	}
}
