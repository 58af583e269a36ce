package summary

import (
	"math"
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func TestABenchmarkLineReadsBackAsItsTrial(t *testing.T) {
	trials := fixture.Elections(fixture.Cell("ring", 5, "tcp"), 0, 12, math.Inf(1), math.Inf(1))
	trials[3].Status = reports.StatusViolation
	fixture.WithFigure(trials, "heap-MB", 0, 3)
	fixture.WithFigure(trials, "coverage", 0, 3)
	metrics := []Metric{
		Latency, Messages, Own(reports.Metric{Name: "heap-MB", Better: reports.Lower}), Own(reports.Metric{Name: "coverage", Better: reports.Higher}),
	}
	marks := []BenchmarkResult{{}, {}, {FailedUnit: 1}, {FailedUnit: 1, ErrorUnit: 1}}
	for i, line := range marks {
		for _, m := range metrics {
			written, _ := m.BenchmarkValue(&trials[i])
			line.Add(ForBenchstat(written, m.BenchmarkUnit()))
			got, has := line.Of(m)
			want, should := m.Of(&trials[i])
			if has != should || has && math.Abs(got-want) > 1e-12 {
				t.Errorf("%s of trial %d: got %v, %v; want %v, %v", m, i, got, has, want, should)
			}
		}
	}
}
