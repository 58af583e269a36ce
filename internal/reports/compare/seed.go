package compare

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/lossybench/lossybench/internal/reports/summary"
)

// seedSpread is the least ratio of a cell's longest ideal to its shortest at
// which pairing gains more than the sign test loses.
const seedSpread = 1.1

// seedContrast compares trials seed by seed, by the sign test. Where the seed
// picks the topology, it moves latency far more than a transport does, and
// would hide even a steady difference from a test of the pooled trials.
type seedContrast struct {
	// ratios is sorted, and has one for each seed.
	ratios summary.Sample
	pooled rankContrast
}

// medianContrast chooses the test by seeds and ideals alone. To choose by the
// measurements would raise the rate of false findings.
func medianContrast(m summary.Metric, base, other *summary.Cell) contrast {
	pooled := rankContrast{base.Sample(m), other.Sample(m)}
	alike := base.Workload == other.Workload && base.Nodes == other.Nodes && len(base.Trials) == len(other.Trials)
	if !alike || !seedMatters(base) || !seedMatters(other) {
		return pooled.orNil()
	}
	var ratios summary.Sample
	for i, trial := range base.Trials {
		if trial.Seed != other.Trials[i].Seed {
			return pooled.orNil()
		}
		before, hasBefore := m.Of(trial)
		after, hasAfter := m.Of(other.Trials[i])
		if hasBefore && hasAfter {
			ratios = append(ratios, quotient(after, before))
		}
	}
	if len(ratios) < summary.MinTrials {
		return pooled.orNil()
	}
	slices.Sort(ratios)
	return seedContrast{ratios, pooled}
}

func seedMatters(c *summary.Cell) bool {
	ideals := c.Sample(summary.Ideal)
	return len(ideals) > 0 && ideals[len(ideals)-1] > seedSpread*ideals[0]
}

func (c seedContrast) ratio() float64 {
	return middle(c.ratios[(len(c.ratios)-1)/2], c.ratios[len(c.ratios)/2])
}

// chance is that of at most so many ratios falling on one side of their median.
func (c seedContrast) chance(count int) float64 {
	return distuv.Binomial{N: float64(len(c.ratios)), P: 0.5}.CDF(float64(count))
}

func (c seedContrast) interval(confidence float64) (low, high float64, ok bool) {
	n := len(c.ratios)
	rank := sort.Search(n/2, func(count int) bool { return c.chance(count) > (1-confidence)/2 })
	if rank == 0 {
		return c.pooled.interval(confidence) // which can reach a gate's confidence with fewer trials
	}
	return c.ratios[rank-1], c.ratios[n-rank], true
}

// pValue counts a ratio of exactly 1 against either direction, as the interval does.
func (c seedContrast) pValue() float64 {
	n := len(c.ratios)
	below := sort.Search(n, func(i int) bool { return c.ratios[i] >= 1 })
	above := n - sort.Search(n, func(i int) bool { return c.ratios[i] > 1 })
	return min(1, 2*c.chance(n-max(below, above)))
}

// meansOf compares the means of two sides' values, which are in the order of their trials.
// Trials of the same number tend to share a seed, and so to meet the same losses. To
// pair them removes that noise, and does no harm where they have nothing in common.
func meansOf(base, other summary.Sample) contrast {
	finished := func(s summary.Sample) summary.Estimate {
		return slices.DeleteFunc(slices.Clone(s), func(value float64) bool { return math.IsInf(value, 1) }).EstimateMean()
	}
	means := errorContrast{finished(base), finished(other)}
	n := len(base)
	allFinished := means.base.Trials == n && means.other.Trials == n
	if n < summary.MinTrials || len(other) != n || !allFinished || means.other.Value == 0 {
		return means
	}
	differences := make(summary.Sample, n)
	for i := range differences {
		differences[i] = other[i] - base[i]
	}
	// One side takes all the error, so the interval serves only to tell the ratio from 1.
	means.base.RelativeError, means.other.RelativeError = 0, differences.StandardError()/means.other.Value
	return means
}
