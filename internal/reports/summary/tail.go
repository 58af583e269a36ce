package summary

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// SamplesNeeded is the least number of latencies that give a percentile a value.
func (m Metric) SamplesNeeded() int { return int(math.Ceil((1 - rankSlack) / (1 - m.share))) }

// samplesToBound is the least number of samples that are unlikely to lie all on one side of a percentile.
func samplesToBound(share float64) int {
	return int(math.Ceil(math.Log(risk) / math.Log(max(share, 1-share))))
}

// CanBound says that the cell has enough latencies to bound a percentile.
func (c *Cell) CanBound(m Metric) bool {
	return c.Histogram().Total() >= int64(samplesToBound(m.share))
}

// rankBounds bounds a percentile of independent samples by two of them. An end
// that would lie beyond the samples is 0 or +Inf.
func (h Histogram) rankBounds(share, confidence float64) (low, high float64) {
	total, miss := int(h.Total()), (1-confidence)/2
	below := distuv.Binomial{N: float64(total), P: share}
	lowRank := sort.Search(total, func(k int) bool { return below.CDF(float64(k)) > miss })
	highRank := sort.Search(total, func(k int) bool { return below.CDF(float64(k)) >= 1-miss }) + 1
	if lowRank > 0 {
		low = h.ranked(int64(lowRank))
	}
	return low, h.ranked(int64(highRank))
}

// estimateTailOfTrials assumes nothing of the distribution, and so takes some hundreds of trials for p99.
func estimateTailOfTrials(share float64, trials Histogram) Estimate {
	value, _ := trials.Quantile(share)
	e := point(value, int(trials.Total()))
	if e.Trials >= samplesToBound(share) {
		e.Bounds = func(confidence float64) (low, high float64) { return trials.rankBounds(share, confidence) }
		e.Low, e.High = e.Bounds(Confidence)
	}
	return e.needing(samplesToBound(share))
}

// estimateTailOfMessages keeps each latency that the trials do not show to have too many
// messages above it, or too few. The trial is the unit of that test, since one stall delays
// many messages. The ends are measured latencies, even where the percentile lies at the jump
// from prompt messages to stalled ones.
func estimateTailOfMessages(share float64, trials []Histogram) Estimate {
	merged := merge(trials)
	value, _ := merged.Quantile(share)
	e := point(value, len(trials))
	if math.IsInf(value, 1) || merged.Total() == 0 {
		return e
	}
	needed := max(MinTrials, int(math.Ceil(float64(samplesToBound(share)*len(trials))/float64(merged.Total()))))
	if len(trials) < needed {
		return e.needing(needed)
	}
	tooMany, tooFew := testLatencies(share, merged, trials)
	e.Bounds = func(confidence float64) (low, high float64) {
		t := StudentT(confidence, float64(len(trials)-1))
		first := slices.IndexFunc(tooMany, func(errors float64) bool { return !(errors > t) })
		last := len(tooFew)
		for last > 0 && tooFew[last-1] > t {
			last--
		}
		// Trials that happen to agree must not be surer than independent messages would be.
		low, high = merged.rankBounds(share, confidence)
		if first >= 0 {
			low = min(low, merged.Values[first].Seconds())
		}
		if last == len(tooFew) {
			return low, never()
		}
		return low, max(high, merged.Values[last].Seconds())
	}
	e.Low, e.High = e.Bounds(Confidence)
	return e
}

// testLatencies says, for each of the merged latencies, by how many standard errors a trial
// has more messages above it than the percentile allows, and by how many it has fewer.
// Each test counts the least favourable trial twice, as [Sample.EstimateMean] does.
func testLatencies(share float64, merged Histogram, trials []Histogram) (tooMany, tooFew []float64) {
	excess, next := make(Sample, len(trials)), make([]int, len(trials))
	for i, h := range trials {
		excess[i] = share * float64(h.Total())
	}
	for _, latency := range merged.Values {
		for i, h := range trials {
			for ; next[i] < len(h.Values) && h.Values[next[i]] <= latency; next[i]++ {
				excess[i] -= float64(h.Counts[next[i]])
			}
		}
		lower, upper := excess.with(excess.Min()), excess.with(excess.Max())
		tooMany = append(tooMany, lower.Mean()/lower.StandardError())
		tooFew = append(tooFew, -upper.Mean()/upper.StandardError())
	}
	return tooMany, tooFew
}
