package summary

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func ring(milliseconds ...float64) *Cell {
	c := fixture.Cell("ring", 5, "tcp")
	return NewCell(c, fixture.Elections(c, milliseconds...))
}

func TestIntervalFromSixTrials(t *testing.T) {
	for _, m := range []Metric{Latency, Mean} {
		if e := ring(1, 2, 3, 4, 5).Estimate(m); e.Value != 0.003 || e.HasInterval() {
			t.Errorf("%s of five trials: %+v", m, e)
		}
	}
	if e := ring(6, 5, 4, 3, 2, 1).Estimate(Latency); e.Value != 0.0035 || e.Low != 0.001 || e.High != 0.006 {
		t.Errorf("six trials: %+v", e)
	}
}

func TestTimeoutsRankSlowestAndWrongRunsHaveNoTime(t *testing.T) {
	c := ring(1, 2, 3, 4, never(), never(), never())
	c.Add(&reports.Trial{Result: reports.Result{Status: reports.StatusViolation, Outcome: reports.Outcome{Latency: new(time.Nanosecond)}}})
	if e := c.Estimate(Latency); e.Value != 0.004 || e.Low != 0.001 || e.High != never() || e.Trials != 7 {
		t.Errorf("latency: %+v", e)
	}
	if c.Estimate(Mean).Value != never() || c.MaxLatency() != never() || c.Failed() != 4 {
		t.Errorf("mean %v, max %v, failed %d", c.Estimate(Mean).Value, c.MaxLatency(), c.Failed())
	}
	if c.Has(Throughput) || c.Has(Failover) {
		t.Error("timeouts gave an election without faults a throughput or a failover")
	}
}

func TestNoPercentileBeyondTheSample(t *testing.T) {
	rising := func(n int) Estimate {
		var values []float64
		for i := range n {
			values = append(values, float64(i+1))
		}
		return ring(values...).Estimate(P99)
	}
	if rising(99).Known() || rising(100).Value != 0.099 {
		t.Errorf("99 trials: %+v; 100 trials: %+v", rising(99), rising(100))
	}
	if rising(367).HasInterval() || rising(368).High != 0.368 {
		t.Errorf("367 trials: %+v; 368 trials: %+v", rising(367), rising(368))
	}
}

func TestLoadsMergeMessagesNotPercentiles(t *testing.T) {
	cell := fixture.Cell("ftps", 5, "tcp")
	c := NewCell(cell, []reports.Trial{
		fixture.Load(cell, 0, map[time.Duration]int64{time.Millisecond: 900}, 0),
		fixture.Load(cell, 1, map[time.Duration]int64{time.Millisecond: 80, time.Second: 15}, 5),
	})
	if got := []float64{c.Percentile(0.98), c.Estimate(P99).Value, c.Percentile(0.999)}; !slices.Equal(got, []float64{0.001, 1, never()}) {
		t.Errorf("p98, p99 and p99.9 are %v", got)
	}
	c.Add(&fixture.Elections(cell, never())[0])
	if h := c.Histogram(); h.Never != 505 {
		t.Errorf("a timed-out load should weigh as much as an average one, but %d samples never ended", h.Never)
	}
}

// coverage is the share of estimates whose interval holds the truth.
func coverage(rounds int, truth float64, estimate func() Estimate) float64 {
	held := 0
	for range rounds {
		if e := estimate(); e.Low <= truth && truth <= e.High {
			held++
		}
	}
	return float64(held) / float64(rounds)
}

func TestIntervalsHoldTheTruth(t *testing.T) {
	const rounds = 1000
	// Stalling's median is Smooth's quantile 0.5/0.8, which is 0.3186 deviations up.
	stallingMedian, smoothMean := 0.010*math.Exp(0.03186), 0.010*math.Exp(0.005)
	for _, c := range []struct {
		name   string
		metric Metric
		shape  fixture.Shape
		trials int
		truth  float64
		least  float64
	}{
		{"smooth", Latency, fixture.Smooth, 6, 0.010, 0.935},
		{"smooth", Latency, fixture.Smooth, 20, 0.010, 0.935},
		{"stalling", Latency, fixture.Stalling, 20, stallingMedian, 0.935},
		{"stalling", Latency, fixture.Stalling, 60, stallingMedian, 0.935},
		{"smooth", Mean, fixture.Smooth, 6, smoothMean, 0.935},
		{"stalling", Mean, fixture.Stalling, 20, smoothMean + 0.040, 0.935},
		// A quarter of these samples hold no stall at all, which no method can make up for.
		{"stalling", Mean, fixture.Stalling, 6, smoothMean + 0.040, 0.70},
	} {
		random := rand.New(rand.NewPCG(1, uint64(c.trials)))
		got := coverage(rounds, c.truth, func() Estimate { return ring(c.shape.Draw(random, c.trials, 1)...).Estimate(c.metric) })
		t.Logf("%s, %s, %d trials: coverage %.3f", c.metric, c.name, c.trials, got)
		if got < c.least || got > 0.99 {
			t.Errorf("%s, %s, %d trials: coverage %.3f", c.metric, c.name, c.trials, got)
		}
	}
}

func TestTailIntervalsHoldTheTruth(t *testing.T) {
	if testing.Short() {
		t.Skip("it draws thousands of loads")
	}
	random, cell := rand.New(rand.NewPCG(1, 1)), fixture.Cell("ftps", 5, "tcp")
	truth := NewCell(cell, fixture.NoisyLoads(random, cell, 3000)).Percentile(0.99)
	for _, trials := range []int{6, 20} {
		got := coverage(100, truth, func() Estimate { return NewCell(cell, fixture.NoisyLoads(random, cell, trials)).Estimate(P99) })
		t.Logf("p99 of %d loads: coverage %.3f", trials, got)
		if got < 0.88 {
			t.Errorf("p99 of %d loads: coverage %.3f", trials, got)
		}
	}
	got := coverage(300, 0.010*math.Exp(0.23263), func() Estimate {
		return ring(fixture.Shape(fixture.Smooth).Draw(random, 400, 1)...).Estimate(P99)
	})
	t.Logf("p99 of 400 elections: coverage %.3f", got)
	if got < 0.935 {
		t.Errorf("p99 of 400 elections: coverage %.3f", got)
	}
}
