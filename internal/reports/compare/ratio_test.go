package compare

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

func findingOf(m summary.Metric, base, head []float64) Finding {
	c := fixture.Cell("ring", 5, "tcp")
	return ofCells("", m, baseName, summary.NewCell(c, fixture.Elections(c, base...)), headName, summary.NewCell(c, fixture.Elections(c, head...)))
}

func TestRankContrastAgreesWithR(t *testing.T) {
	// wilcox.test(log(head), log(base), conf.int = TRUE)
	f := findingOf(summary.Latency, []float64{10.1, 11.3, 9.7, 12.9, 10.8, 210.5, 11.9}, []float64{12.2, 13.1, 11.6, 14.8, 12.5, 13.7, 215, 15.9})
	if got := fmt.Sprintf("%.4f %.4f %.4f %.4f", f.Ratio, f.Low, f.High, f.P); got != "1.2019 0.9748 1.4653 0.0541" {
		t.Errorf("ratio, interval and p are %s", got)
	}
}

// permutationP tries every way to split the values in two.
func permutationP(base, other []float64) float64 {
	all := slices.Concat(base, other)
	rankSum := func(chosen uint) (sum int) {
		for i, value := range all {
			if chosen&(1<<i) != 0 {
				for _, rival := range all {
					sum += cmp.Compare(value, rival)
				}
			}
		}
		return sum
	}
	observed := rankSum(1<<len(base) - 1)
	var below, above, splits float64
	for chosen := range uint(1) << len(all) {
		if bits.OnesCount(chosen) != len(base) {
			continue
		}
		splits++
		sum := rankSum(chosen)
		if sum <= observed {
			below++
		}
		if sum >= observed {
			above++
		}
	}
	return min(1, 2*min(below, above)/splits)
}

func TestTiesAndTimeoutsAgreeWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	twoValues := func(r *rand.Rand) float64 { return float64(10 * r.IntN(2)) }
	for round := range 60 {
		shape := []fixture.Shape{fixture.Tied, twoValues}[round%2]
		base, other := shape.Draw(random, 2+random.IntN(5), 1), shape.Draw(random, 2+random.IntN(5), 1)
		slices.Sort(base)
		slices.Sort(other)
		c := rankContrast{base, other}
		if got, want := c.pValue(), permutationP(base, other); math.Abs(got-want) > 1e-9 {
			t.Errorf("%v against %v: p is %v, want %v", other, base, got, want)
		}
		var ratios []float64
		for _, a := range base {
			for _, b := range other {
				ratios = append(ratios, quotient(b, a))
			}
		}
		slices.Sort(ratios)
		for i, want := range ratios {
			if got := c.pairRatio(i + 1); got != want {
				t.Fatalf("%v against %v: ratio %d is %v, want %v", other, base, i+1, got, want)
			}
		}
	}
}

// share is how often something happens in so many rounds.
func share(rounds int, happens func() bool) float64 {
	count := 0
	for range rounds {
		if happens() {
			count++
		}
	}
	return float64(count) / float64(rounds)
}

// fewerIfShort gives the number of rounds for a test whose limit is [nominalWithin].
func fewerIfShort(rounds int) int {
	if testing.Short() {
		return rounds / 5
	}
	return rounds
}

// nominalWithin is 5% and two standard errors of a share of so many rounds.
func nominalWithin(rounds int) float64 { return 0.05 + 2*math.Sqrt(0.05*0.95/float64(rounds)) }

func TestCellIsRarelyCalledDifferentFromItself(t *testing.T) {
	rounds := fewerIfShort(400)
	for name, shape := range map[string]fixture.Shape{"smooth": fixture.Smooth, "stalling": fixture.Stalling, "tied": fixture.Tied} {
		for _, m := range []summary.Metric{summary.Latency, summary.Mean} {
			for _, trials := range []int{6, 20, 60} {
				random := rand.New(rand.NewPCG(2, uint64(trials)))
				rate := share(rounds, func() bool {
					return findingOf(m, shape.Draw(random, trials, 1), shape.Draw(random, trials, 1)).Winner() != ""
				})
				t.Logf("%s, %s, %d trials: called different %.3f", m, name, trials, rate)
				if rate > nominalWithin(rounds) {
					t.Errorf("%s, %s, %d trials: called different %.3f", m, name, trials, rate)
				}
			}
		}
	}
}

func TestTailIsRarelyCalledDifferentFromItself(t *testing.T) {
	rounds := fewerIfShort(100)
	random, c := rand.New(rand.NewPCG(3, 3)), fixture.Cell("ftps", 5, "tcp")
	draw := func() *summary.Cell { return summary.NewCell(c, fixture.NoisyLoads(random, c, 6)) }
	rate := share(rounds, func() bool { return ofCells("", summary.P99, baseName, draw(), headName, draw()).Winner() != "" })
	t.Logf("p99 of 6 loads: called different %.3f", rate)
	if rate > nominalWithin(rounds) {
		t.Errorf("called different %.3f", rate)
	}
}

func TestAFifthLongerIsFound(t *testing.T) {
	const rounds = 300
	for _, c := range []struct {
		name  string
		shape fixture.Shape
		least float64
	}{{"smooth", fixture.Smooth, 0.99}, {"stalling", fixture.Stalling, 0.7}} {
		random, held := rand.New(rand.NewPCG(4, 4)), 0
		found := share(rounds, func() bool {
			f := findingOf(summary.Latency, c.shape.Draw(random, 20, 1), c.shape.Draw(random, 20, 1.2))
			if f.Low <= 1.2 && 1.2 <= f.High {
				held++
			}
			return f.Verdict == Worse
		})
		missed := 1 - float64(held)/rounds
		t.Logf("%s: found %.3f; the interval missed 1.2 in %.3f", c.name, found, missed)
		if found < c.least || missed > nominalWithin(rounds) {
			t.Errorf("%s: found %.3f; the interval missed 1.2 in %.3f", c.name, found, missed)
		}
	}
}

func TestMeanIntervalEndsWhereTheTestTurns(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	base, head := fixture.Shape(fixture.Smooth).Draw(random, 8, 1), fixture.Shape(fixture.Smooth).Draw(random, 12, 1.5)
	f := findingOf(summary.Mean, base, head)
	if f.Verdict != Worse {
		t.Errorf("got %v", f)
	}
	for _, end := range []float64{f.Low, f.High} {
		scaled := slices.Clone(base)
		for i := range scaled {
			scaled[i] *= end
		}
		if p := findingOf(summary.Mean, scaled, head).P; math.Abs(p-0.05) > 1e-4 {
			t.Errorf("p is %v at a ratio of %v", p, end)
		}
	}
}
