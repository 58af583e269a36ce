package compare

import (
	"math"
	"sort"

	"github.com/aclements/go-moremath/stats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/lossybench/lossybench/internal/reports/summary"
)

// A contrast is what two samples say of the ratio of the second to the first.
type contrast interface {
	ratio() float64
	// interval is not ok if the samples are too small for that confidence.
	interval(confidence float64) (low, high float64, ok bool)
	pValue() float64
}

// exactContrast is the ratio of two values that more trials would only repeat.
type exactContrast float64

func (c exactContrast) ratio() float64  { return float64(c) }
func (c exactContrast) pValue() float64 { return 0 }

func (c exactContrast) interval(float64) (low, high float64, ok bool) {
	return float64(c), float64(c), true
}

func byRank(c contrast) bool {
	switch c.(type) {
	case rankContrast, seedContrast:
		return true
	}
	return false
}

// rankContrast compares two sorted samples by rank alone, so that a timeout
// counts as the worst result and a stall cannot outweigh the other trials. Its
// ratio is the median over all pairs of trials (Hodges and Lehmann), and its
// interval holds the ratios that the Mann-Whitney U test does not reject.
type rankContrast struct{ base, other summary.Sample }

// quotient takes two timeouts, or two zeros, to be equal.
func quotient(other, base float64) float64 {
	if other == base {
		return 1
	}
	return other / base
}

func (c rankContrast) pairs() int { return len(c.base) * len(c.other) }

// orNil is nil if either sample is empty.
func (c rankContrast) orNil() contrast {
	if c.pairs() == 0 {
		return nil
	}
	return c
}

// pairRatio returns the ratio of the given rank, from 1, among all pairs. It
// bisects the floats, whose bits are in the order of their values, because
// listing the pairs would take quadratic time and memory.
func (c rankContrast) pairRatio(rank int) float64 {
	low, high := uint64(0), math.Float64bits(math.Inf(1))
	for low < high {
		guess := low + (high-low)/2
		count, within := 0, 0
		for _, base := range c.base {
			for within < len(c.other) && quotient(c.other[within], base) <= math.Float64frombits(guess) {
				within++
			}
			count += within
		}
		if count >= rank {
			high = guess
		} else {
			low = guess + 1
		}
	}
	return math.Float64frombits(low)
}

func (c rankContrast) ratio() float64 {
	return middle(c.pairRatio((c.pairs()+1)/2), c.pairRatio(c.pairs()/2+1))
}

// middle is geometric, so that swapping the samples inverts it.
func middle(below, above float64) float64 {
	if below == 0 && math.IsInf(above, 1) {
		return 1
	}
	return math.Sqrt(below * above)
}

func (c rankContrast) interval(confidence float64) (low, high float64, ok bool) {
	n, m := len(c.base), len(c.other)
	if min(n, m) < summary.MinTrials {
		return 0, 0, false
	}
	cdf := stats.UDist{N1: n, N2: m}.CDF
	if max(n, m) > stats.MannWhitneyExactLimit {
		normal := distuv.Normal{Mu: float64(c.pairs()) / 2, Sigma: math.Sqrt(float64(c.pairs()) * float64(n+m+1) / 12)}
		cdf = func(u float64) float64 { return normal.CDF(u + 0.5) }
	}
	if c.base[0] == c.base[n-1] && c.other[0] == c.other[m-1] {
		// All ranks have the same ratio, and the search is slow.
		return c.ratio(), c.ratio(), cdf(0) <= (1-confidence)/2
	}
	rank := sort.Search(c.pairs()/2, func(u int) bool { return cdf(float64(u)) > (1-confidence)/2 })
	if rank == 0 {
		return 0, 0, false
	}
	return c.pairRatio(rank), c.pairRatio(c.pairs() + 1 - rank), true
}

// trialsForRanks is the least number of trials a side that give ranks an interval.
func trialsForRanks(confidence float64) int {
	for n := summary.MinTrials; ; n++ {
		// U is 0 when one sample lies wholly below the other, which is the strongest evidence.
		if (stats.UDist{N1: n, N2: n}).CDF(0) <= (1-confidence)/2 {
			return n
		}
	}
}

// pValue doubles the smaller one-sided value. The two-sided test, which
// benchmath uses, takes U to be symmetric, and with ties it is not.
func (c rankContrast) pValue() float64 {
	less, err := stats.MannWhitneyUTest(c.base, c.other, stats.LocationLess)
	if err != nil {
		return 1 // all values are equal
	}
	more, err := stats.MannWhitneyUTest(c.other, c.base, stats.LocationLess)
	if err != nil {
		return 1
	}
	return min(1, 2*min(less.P, more.P))
}

// errorContrast compares two rates, or two means that may be zero, by their standard errors,
// with Fieller's interval for a ratio. A t test on their logarithms would be
// simpler, but calls one pair in five different when six trials hold rare stalls.
type errorContrast struct{ base, other summary.Estimate }

func (c errorContrast) ratio() float64 { return quotient(c.other.Value, c.base.Value) }

// freedom is that of the smaller sample, since one side's stalls may supply all the variance.
func (c errorContrast) freedom() float64 { return float64(min(c.base.Trials, c.other.Trials) - 1) }

func (c errorContrast) interval(confidence float64) (low, high float64, ok bool) {
	if math.IsNaN(c.base.RelativeError + c.other.RelativeError) {
		return 0, 0, false
	}
	t := summary.StudentT(confidence, c.freedom())
	// A side that cannot be told from zero leaves one end of the interval open.
	clearOfZero := func(e summary.Estimate) float64 { return 1 - t*t*e.RelativeError*e.RelativeError }
	base, other := clearOfZero(c.base), clearOfZero(c.other)
	reach := 1 + math.Sqrt(1-base*other)
	low, high = 0, math.Inf(1)
	if other > 0 {
		low = c.ratio() * other / reach
	}
	if base > 0 {
		high = c.ratio() * reach / base
	}
	return low, high, true
}

func (c errorContrast) pValue() float64 {
	if c.ratio() == 1 {
		return 1
	}
	deviation := math.Hypot(c.base.Value*c.base.RelativeError, c.other.Value*c.other.RelativeError)
	if deviation == 0 {
		return 0
	}
	return 2 * distuv.StudentsT{Sigma: 1, Nu: c.freedom()}.CDF(-math.Abs(c.other.Value-c.base.Value)/deviation)
}

// boundsContrast compares two means or percentiles of latency by their own intervals,
// which may be far from symmetric. It joins their reaches on a logarithmic scale.
type boundsContrast struct {
	base, other summary.Estimate
	join        func(a, b float64) float64
}

// contrastOfMeans joins the reaches as independent errors (Zou and Donner's method).
func contrastOfMeans(base, other summary.Estimate) contrast {
	return boundsContrast{base, other, math.Hypot}
}

// contrastOfPercentiles adds the reaches in full. A percentile at the edge of the stalls
// jumps from one end of its interval to the other, and both sides often do so at once.
func contrastOfPercentiles(base, other summary.Estimate) contrast {
	return boundsContrast{base, other, func(a, b float64) float64 { return a + b }}
}

func (c boundsContrast) ratio() float64 { return quotient(c.other.Value, c.base.Value) }

func (c boundsContrast) interval(confidence float64) (low, high float64, ok bool) {
	bounded := func(e summary.Estimate) bool { return e.Bounds != nil && e.Value > 0 && !math.IsInf(e.Value, 1) }
	if !bounded(c.base) || !bounded(c.other) {
		return 0, 0, false
	}
	baseLow, baseHigh := c.base.Bounds(confidence)
	otherLow, otherHigh := c.other.Bounds(confidence)
	down := c.join(math.Log(c.other.Value/otherLow), math.Log(baseHigh/c.base.Value))
	up := c.join(math.Log(otherHigh/c.other.Value), math.Log(c.base.Value/baseLow))
	return c.ratio() * math.Exp(-down), c.ratio() * math.Exp(up), true
}

// pValue is the least risk, to four decimals, at which the interval leaves out 1.
func (c boundsContrast) pValue() float64 {
	const steps = 10_000
	step := sort.Search(steps-1, func(step int) bool {
		low, high, _ := c.interval(1 - float64(step+1)/steps)
		return !holdsOne(low, high)
	})
	return float64(step+1) / steps
}
