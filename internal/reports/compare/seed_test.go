package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// overTopologies returns a cell in which each seed has a path of its own length.
func overTopologies(hops, noise []float64) *summary.Cell {
	c := fixture.Cell("yoyo", 15, "tcp")
	trials := fixture.Elections(c, noise...)
	for i := range trials {
		trials[i].Ideal = new(time.Duration(hops[i] * 1e7))
		*trials[i].Latency += *trials[i].Ideal
	}
	return summary.NewCell(c, trials)
}

func randomHops(r *rand.Rand) float64 { return float64(10 + r.IntN(20)) }

func TestPairingFindsWhatTopologiesHide(t *testing.T) {
	const rounds, trials = 400, 20
	random := rand.New(rand.NewPCG(7, 7))
	finding := func(factor float64, sameSeeds bool) Finding {
		draw := func(factor float64) *summary.Cell {
			hops := fixture.Shape(randomHops).Draw(rand.New(rand.NewPCG(1, 1)), trials, factor)
			return overTopologies(hops, fixture.Shape(fixture.Stalling).Draw(random, trials, 1))
		}
		base, head := draw(1), draw(factor)
		if !sameSeeds {
			head.Trials[0].Seed = trials
		}
		f := ofCells("", summary.Latency, baseName, base, headName, head)
		if f.bySeed() != sameSeeds {
			t.Fatalf("with the same seeds: %v; paired: %v", sameSeeds, f.bySeed())
		}
		return f
	}
	wrong := share(rounds, func() bool { return finding(1, true).Winner() != "" })
	paired := share(rounds, func() bool { return finding(1.2, true).Verdict == Worse })
	pooled := share(rounds, func() bool { return finding(1.2, false).Verdict == Worse })
	t.Logf("called different from itself %.3f; a fifth longer found %.3f paired, %.3f pooled", wrong, paired, pooled)
	if wrong > nominalWithin(rounds) || paired < 0.7 || paired < 2*pooled {
		t.Fail()
	}
}

func TestSignTest(t *testing.T) {
	c := seedContrast{ratios: summary.Sample{0.5, 1, 1.1, 1.2, 1.3, 1.4, 1.4, 1.6, 1.7, 1.8, 1.9, math.Inf(1)}}
	low, high, _ := c.interval(summary.Confidence)
	// In R: binom.test(10, 12)
	wantLines(t, []string{fmt.Sprintf("%.1f %v %v %.5f", c.ratio(), low, high, c.pValue())}, "1.4 1.1 1.8 0.03857")
}

func TestGateNeedsNoMoreTrialsForPairing(t *testing.T) {
	hops := []float64{10, 11, 12, 13, 14, 15}
	f := ofCells("", summary.Latency,
		baseName, overTopologies(hops, make([]float64, 6)), headName, overTopologies(hops, slices.Repeat([]float64{500}, 6)))
	if g := (&Comparison{Findings: []Finding{f, f}}).FailAbove(0.1); !f.bySeed() || len(g.Failures) != 2 {
		t.Errorf("paired: %v; gate: %+v", f.bySeed(), g)
	}
}
