package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// A response gives the verdict of a look at a value, and remembers that value's earlier trials.
type response func(value float64, look int) side

// follow does what a search does, without cells. It returns the final plan and the trials that it took.
func follow(t *testing.T, span string, budget int, respond response) (p plan, trials int) {
	scale, err := parseScale(span)
	if err != nil {
		t.Fatal(err)
	}
	p = plan{scale: scale, within: 0.05}
	for _, value := range scale.spread(firstScan) {
		p.points = append(p.points, point{value: value})
	}
	for {
		value, ok := p.next()
		if !ok {
			return p, trials
		}
		i, known := slices.BinarySearchFunc(p.points, value, func(at point, value float64) int { return cmp.Compare(at.value, value) })
		if !known {
			p.points = slices.Insert(p.points, i, point{value: value})
		}
		at := &p.points[i]
		if at.side != undecided || len(p.points) > mostValues || value < scale.first || value > scale.last {
			t.Fatalf("%s: the plan chose %g among %v", span, value, p.points)
		}
		more := trialsAt(at.looks+1) - trialsAt(at.looks)
		if trials+more > budget {
			return p, trials
		}
		trials += more
		at.looks++
		at.side = respond(value, at.looks)
	}
}

// coin meets the condition with a chance that depends on the value.
func coin(random *rand.Rand, chance func(value float64) float64) response {
	met := map[float64]int{}
	return func(value float64, look int) side {
		for range trialsAt(look) - trialsAt(look-1) {
			if random.Float64() < chance(value) {
				met[value]++
			}
		}
		return byMajority(met[value], trialsAt(look), riskAt(look))
	}
}

func ends(bracket []point) (low, high float64) {
	return bracket[0].value, bracket[len(bracket)-1].value
}

func TestRisksAddUpToFivePercent(t *testing.T) {
	var total float64
	for look := 1; trialsAt(look) < 1e9; look++ {
		total += mostValues * riskAt(look)
	}
	if total > 0.05 || total < 0.04 {
		t.Errorf("the risks add up to %g", total)
	}
	if byMajority(12, 12, riskAt(1)) != near || byMajority(0, 12, riskAt(1)) != far || byMajority(11, 12, riskAt(1)) != undecided {
		t.Error("the first look must decide exactly when all of its trials agree")
	}
}

// The noise is the standard deviation of the limit that a trial meets, as a share.
func TestCoverageOfBrackets(t *testing.T) {
	const searches = 100
	for _, c := range []struct {
		span                    string
		noise                   float64
		leastNarrow, mostNarrow int
	}{
		{"100..20000", 0, searches, searches},
		{"0%..20000%", 0, searches, searches},
		{"100..20000", 0.02, 95, searches},
		{"100..20000", 0.05, 50, searches},
		{"100..20000", 0.5, 0, 1}, // The budget cannot support a narrow bracket.
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var wrong, narrow int
		var cost summary.Sample
		for range searches {
			boundary := 300 * math.Pow(20, random.Float64())
			p, trials := follow(t, c.span, 1000, coin(random, func(value float64) float64 {
				return math.Erfc(math.Log(value/boundary)/c.noise/math.Sqrt2) / 2
			}))
			cost = append(cost, float64(trials))
			low, high := ends(p.brackets()[0])
			if low > boundary || high < boundary || len(p.brackets()) > 1 {
				wrong++
			}
			if p.isNarrow(p.brackets()[0]) {
				narrow++
			}
		}
		t.Logf("%s with noise %g: %d wrong and %d narrow of %d, in a median of %g trials", c.span, c.noise, wrong, narrow, searches, cost.Median())
		if wrong > searches/20 || narrow < c.leastNarrow || narrow > c.mostNarrow {
			t.Fail()
		}
	}
}

// Where every value is on the boundary, each verdict is wrong. Repeated looks at a fixed risk would give many.
func TestRepeatedLooksAtPureNoise(t *testing.T) {
	const searches = 100
	random, fooled := rand.New(rand.NewPCG(3, 4)), 0
	for range searches {
		p, _ := follow(t, "1..1000", 5000, coin(random, func(float64) float64 { return 0.5 }))
		if len(undecidedOf(p.points)) < len(p.points) {
			fooled++
		}
	}
	if fooled > searches/20 {
		t.Errorf("%d of %d searches gave a verdict", fooled, searches)
	}
}

func TestShapesOfResponses(t *testing.T) {
	holdsIf := func(holds func(float64) bool) response {
		return func(value float64, _ int) side {
			if holds(value) {
				return near
			}
			return far
		}
	}
	for _, c := range []struct {
		span      string
		respond   response
		brackets  int
		low, high float64
	}{
		{"1..1000", holdsIf(func(float64) bool { return true }), 0, 0, 0},
		{"3..50", holdsIf(func(v float64) bool { return v < 7.5 }), 1, 7, 8},
		{"1..1000", holdsIf(func(v float64) bool { return v > 9.5 }), 1, 9, 10},
		{"0%..1%:0.1%", holdsIf(func(v float64) bool { return v < 0.25 }), 1, 0.2, 0.3},
		{"1..10:4", holdsIf(func(v float64) bool { return v < 9.5 }), 1, 9, 10},
		{"0%..10%", holdsIf(func(v float64) bool { return v == 0 }), 1, 0, 0.01},
		{"1..1000", holdsIf(func(v float64) bool { return v > 9.5 && v < 20 }), 2, 9, 10},
	} {
		p, trials := follow(t, c.span, 1000, c.respond)
		brackets := p.brackets()
		if len(brackets) != c.brackets || trials > 200 {
			t.Fatalf("%s: %d trials gave %v", c.span, trials, p.points)
		}
		if c.brackets == 0 {
			continue
		}
		low, high := ends(brackets[0])
		if low != c.low || high > c.high || !p.isNarrow(brackets[0]) {
			t.Errorf("%s: got %g to %g, want %g to %g", c.span, low, high, c.low, c.high)
		}
	}
}

// One side is steady. The other is a fifth faster, but stalls more often as the value grows, so its mean is the higher from 5 up.
func TestCoverageOfCrossings(t *testing.T) {
	if testing.Short() {
		t.Skip("it estimates thousands of cells")
	}
	const searches = 40
	for m, boundary := range map[summary.Metric]float64{summary.Mean: 5, summary.Latency: 25} {
		random := rand.New(rand.NewPCG(5, 6))
		var wrong, bracketed int
		for range searches {
			steady, stalling := map[float64][]float64{}, map[float64][]float64{}
			p, _ := follow(t, "0.5..45", 2000, func(value float64, look int) side {
				for len(steady[value]) < trialsAt(look) {
					latency := 8 + random.Float64()/10
					if random.Float64() < value/50 {
						latency += 20
					}
					steady[value], stalling[value] = append(steady[value], 10+random.Float64()/10), append(stalling[value], latency)
				}
				c := fixture.Cell("ring", 2, "tcp")
				lossy := c
				lossy.Link.Loss = value / 50 / 25 // A made-up trial has 25 exposed packets.
				return byOrder(summary.NewCell(lossy, fixture.Elections(lossy, stalling[value]...)), summary.NewCell(c, fixture.Elections(c, steady[value]...)), m, riskAt(look))
			})
			bracketed += min(1, len(p.brackets()))
			if slices.ContainsFunc(p.points, func(at point) bool {
				return at.side == near && at.value > boundary || at.side == far && at.value < boundary || at.side == level
			}) {
				wrong++
			}
		}
		t.Logf("%s: %d wrong and %d with a bracket, of %d", m, wrong, bracketed, searches)
		if wrong > searches/20 || bracketed < searches/2 {
			t.Fail()
		}
	}
}
