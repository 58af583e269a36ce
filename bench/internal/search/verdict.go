package search

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/lossybench/lossybench/internal/reports/summary"
)

// A side is what the trials at one value show.
type side int

const (
	undecided side = iota
	// near is where most trials meet the conditions, or where the first of two cells has
	// the lower figure. far is the opposite.
	near
	far
	// level is for two cells that more trials cannot tell apart.
	level
)

func (s side) isShown() bool { return s == near || s == far }

// mostValues is the number of values among which the risk of a wrong verdict is shared.
const mostValues = 40

// trialsAt is the number of trials that a cell has at a look: 12, 16, 24, 32, 48 and so on from look 1.
func trialsAt(look int) int {
	switch {
	case look == 0:
		return 0
	case look%2 == 1:
		return 12 << (look / 2)
	default:
		return 8 << (look / 2)
	}
}

// riskAt is the chance of a wrong verdict that one look at one value may take. The shares
// add up to 1 over any number of looks, and the first is enough for 12 trials that agree.
func riskAt(look int) float64 {
	share := 4 / float64((look+3)*(look+4))
	return (1 - summary.Confidence) / mostValues * share
}

// rareCount is the least number of heads, in tosses of a fair coin, that is not too few to be chance.
func rareCount(tosses int, risk float64) int {
	heads := distuv.Binomial{N: float64(tosses), P: 0.5}
	return sort.Search(tosses, func(k int) bool { return heads.CDF(float64(k)) > risk })
}

// byMajority is the exact binomial test. Only one of its two verdicts can be wrong, so each takes the whole risk.
func byMajority(met, trials int, risk float64) side {
	switch least := rareCount(trials, risk); {
	case trials-met < least:
		return near
	case met < least:
		return far
	default:
		return undecided
	}
}

// byOrder says which of two cells has the lower figure, if their intervals lie apart.
// A wrong verdict needs one end of either interval to miss, and each end takes half the risk.
func byOrder(first, second *summary.Cell, m summary.Metric, risk float64) side {
	a, b := boundsOf(first, m, risk), boundsOf(second, m, risk)
	switch {
	case isBelow(a.high, b.low):
		return near
	case isBelow(b.high, a.low):
		return far
	case a.isFinal && b.isFinal:
		return level
	default:
		return undecided
	}
}

func isBelow(a, b float64) bool { return a+summary.Negligible*math.Abs(a) < b }

type bounds struct {
	low, high float64
	// isFinal says that more trials would not narrow the bounds.
	isFinal bool
}

func boundsOf(c *summary.Cell, m summary.Metric, risk float64) bounds {
	b := bounds{low: math.Inf(-1), high: math.Inf(1)}
	e, sample := c.Estimate(m), c.Sample(m)
	switch outside := rareCount(len(sample), risk/2); {
	case m.IsMedian() && outside > 0:
		b.low, b.high = sample[outside-1], sample[len(sample)-outside]
	case !m.IsMedian() && e.Bounds != nil && e.Needed == 0:
		b.low, b.high = e.Bounds(1 - risk)
	}
	b.isFinal = !c.Has(m) || !isBelow(b.low, b.high) && !math.IsInf(b.low, -1)
	return b
}
