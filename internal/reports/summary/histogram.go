package summary

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// rankSlack makes 0.99 × 100 come to 99 in binary too.
const rankSlack = 1e-6

// A Histogram is latencies in rising order, and a count of those without end.
type Histogram struct {
	reports.Histogram
	// Never counts undelivered messages, or trials that timed out.
	Never int64
}

// Deliveries is the latencies of a load's messages.
func Deliveries(l *reports.Load) Histogram {
	h := Histogram{Histogram: l.Histogram, Never: l.Undelivered}
	h.Values = slices.Clone(h.Values)
	for i, value := range h.Values {
		h.Values[i] = atMostSlowest(l, value)
	}
	return h
}

// atMostSlowest corrects a figure from a histogram. A bucket is stored as its
// upper edge, which can lie above the slowest message.
func atMostSlowest(l *reports.Load, latency time.Duration) time.Duration {
	if l.MaxLatency == nil {
		return latency
	}
	return min(latency, *l.MaxLatency)
}

// Total counts all samples, with those that never ended.
func (h Histogram) Total() int64 {
	total := h.Never
	for _, count := range h.Counts {
		total += count
	}
	return total
}

// Quantile is the least value that a share q of the samples do not exceed. It
// is not ok unless a sample is left beyond it: p99 takes 100, and p99.9 1,000.
func (h Histogram) Quantile(q float64) (seconds float64, ok bool) {
	total := h.Total()
	rank := int64(math.Ceil(q*float64(total) - rankSlack))
	if rank >= total {
		return math.NaN(), false
	}
	return h.ranked(rank), true
}

// ranked is the sample of a rank, which counts from 1.
func (h Histogram) ranked(rank int64) (seconds float64) {
	for i, count := range h.Counts {
		rank -= count
		if rank <= 0 && count > 0 {
			return h.Values[i].Seconds()
		}
	}
	return never()
}

// Mean is not ok for an empty histogram.
func (h Histogram) Mean() (seconds float64, ok bool) {
	if h.Never > 0 {
		return never(), true
	}
	total := h.Total()
	if total == 0 {
		return math.NaN(), false
	}
	for i, count := range h.Counts {
		seconds += h.Values[i].Seconds() * float64(count)
	}
	return min(seconds/float64(total), slices.Max(h.Values).Seconds()), true
}

// Histogram merges the latencies of a load's messages, or else of the trials.
func (c *Cell) Histogram() Histogram { return merge(c.histograms()) }

// histograms has an entry for each trial that ended well or timed out. A load
// that timed out counts as one of average size of which nothing was delivered.
func (c *Cell) histograms() []Histogram {
	var each []Histogram
	var samples int64
	for _, t := range c.Trials {
		switch {
		case t.Status != reports.StatusOK:
			continue
		case t.Load != nil:
			each = append(each, Deliveries(t.Load))
		case t.Latency != nil:
			each = append(each, Histogram{Histogram: reports.Histogram{Values: []time.Duration{*t.Latency}, Counts: []int64{1}}})
		default:
			continue
		}
		samples += each[len(each)-1].Total()
	}
	size := max(1, samples/int64(max(1, len(each))))
	for range c.Timeouts {
		each = append(each, Histogram{Never: size})
	}
	return each
}

func merge(each []Histogram) Histogram {
	var merged Histogram
	counts := map[time.Duration]int64{}
	for _, h := range each {
		merged.Never += h.Never
		for i, value := range h.Values {
			counts[value] += h.Counts[i]
		}
	}
	merged.Values = slices.Sorted(maps.Keys(counts))
	for _, value := range merged.Values {
		merged.Counts = append(merged.Counts, counts[value])
	}
	return merged
}

// Percentile is a quantile of [Cell.Histogram], or NaN if the sample cannot support it.
func (c *Cell) Percentile(q float64) float64 {
	value, _ := c.Histogram().Quantile(q)
	return value
}

// MaxLatency is that of the slowest message of a load, or else of the slowest
// trial. It is NaN if there is none.
func (c *Cell) MaxLatency() float64 {
	if c.Timeouts > 0 || c.Undelivered > 0 {
		return never()
	}
	if c.Loads == 0 {
		return c.Sample(Latency).Max()
	}
	var slowest Sample
	for _, t := range c.Trials {
		if t.Status == reports.StatusOK && t.Load != nil && t.MaxLatency != nil {
			slowest = append(slowest, t.MaxLatency.Seconds())
		}
	}
	return slowest.Max()
}
