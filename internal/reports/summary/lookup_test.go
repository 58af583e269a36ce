package summary

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func TestNamesFindTheirMetrics(t *testing.T) {
	declared := []reports.Metric{{Name: "hops"}, {Name: "latency"}, {Name: "p95"}, {Name: "settle_ns"}, {Name: "Two Words"}}
	for list, want := range map[string]string{
		"":                               "latency_ns",
		" P50, p99.90 ,p50":              "p50_ns p99.9_ns",
		"detect_ns,false suspicions":     "detect_ns false_suspicions",
		"hops,settle,two-words":          "extra_hops extra_settle_ns extra_Two Words",
		"latency,p95":                    "latency_ns p95_ns",
		"extra_latency,extra_p95":        "extra_latency extra_p95",
		"median":                         "latency_ns",
		"p100":                           "must lie between",
		"p0":                             "must lie between",
		"p50,,p99":                       "unknown metric",
		"setle":                          `did you mean "settle"`,
		strings.Repeat("mean,", 30) + "": "the limit is",
	} {
		chosen, err := Select(list, declared)
		var keys []string
		for _, m := range chosen {
			keys = append(keys, m.Key())
		}
		if got := strings.Join(keys, " "); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gives %q and %v, want %q", list, got, err, want)
		}
	}
	units := map[string]bool{}
	for _, m := range BuiltIn() {
		found, _ := lookUp(m.String(), nil)
		if found != m || units[m.BenchmarkUnit()] {
			t.Errorf("%s is not found by its name, or shares its unit", m)
		}
		units[m.BenchmarkUnit()] = true
	}
}

func TestAPercentileHasAnIntervalFromTheTrialsThatItAsksFor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for percent, needed := range map[float64]int{5: 72, 50: 6, 90: 36, 95: 72, 99: 368} {
		m, latencies := Percentile(percent), fixture.Shape(fixture.Smooth).Draw(random, needed, 1)
		enough, short := ring(latencies...), ring(latencies[1:]...)
		if short.Estimate(m).Needed != needed || !enough.Estimate(m).HasInterval() || short.Estimate(m).HasInterval() {
			t.Errorf("%s asks for %d trials, want %d; with those %+v, with one fewer %+v", m, short.Estimate(m).Needed, needed, enough.Estimate(m), short.Estimate(m))
		}
		truth := 0.010 * math.Exp(0.1*distuv.UnitNormal.Quantile(percent/100))
		if got := coverage(100, truth, func() Estimate { return ring(fixture.Shape(fixture.Smooth).Draw(random, needed, 1)...).Estimate(m) }); got < 0.9 {
			t.Errorf("%s: coverage %.2f", m, got)
		}
	}
}

func TestARateIsAllEventsOverAllNodeTime(t *testing.T) {
	cell := fixture.Cell("ring", 5, "tcp")
	trials := fixture.Elections(cell, slices.Repeat([]float64{10}, 6)...)
	for i := range trials {
		trials[i].Elapsed = 2 * time.Minute
	}
	if e := NewCell(cell, trials).Estimate(SuspicionRate); e.Value != 0 || e.Low != 0 || math.Abs(e.High-3.689) > 0.001 {
		t.Errorf("no event in one node-hour gives %+v, want Poisson's 0 to 3.689", e)
	}
	trials[0].FalseSuspicions, trials[0].Elapsed, trials[1].FalseSuspicions = new(5), 14*time.Minute, new(1)
	if e := NewCell(cell, trials).Estimate(SuspicionRate); math.Abs(e.Value-3) > 1e-9 || !(e.Low < 3 && e.High > 3) {
		t.Errorf("six events in two node-hours give %+v", e)
	}
}
