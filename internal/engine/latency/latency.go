// Package latency turns the latencies of a load into its outcome.
package latency

import (
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/lossybench/lossybench/reports"
)

// Outcome sorts the times of a load's deliveries, of which there is at least one, and
// adds their percentiles and histogram to the load. The undelivered rank above them all.
func Outcome(times []time.Duration, load reports.Load) reports.Outcome {
	slices.Sort(times)
	var buckets Buckets
	for _, t := range times {
		buckets.Add(t, 1)
	}
	load.Histogram = buckets.histogram()
	median := setPercentiles(&load, int64(len(times)), func(rank int64) time.Duration { return times[rank] })
	return reports.Outcome{Latency: median, Load: &load}
}

// Buckets counts latencies that are too many to keep. A bucket is less than 0.1% wide,
// and takes no memory while it is empty.
type Buckets struct {
	// counts is by the upper edge of a bucket.
	counts  map[time.Duration]int64
	total   int64
	slowest time.Duration
}

// Add counts some samples of one latency.
func (b *Buckets) Add(latency time.Duration, samples int64) {
	const keptBits = 11
	if b.counts == nil {
		b.counts = map[time.Duration]int64{}
	}
	b.counts[latency|(1<<max(0, bits.Len64(uint64(latency))-keptBits)-1)] += samples
	b.total, b.slowest = b.total+samples, max(b.slowest, latency)
}

// Total counts the samples.
func (b *Buckets) Total() int64 { return b.total }

// Store adds the percentiles and histogram to the load, as [Outcome] does, and returns the median.
func (b *Buckets) Store(load *reports.Load) (median *time.Duration) {
	load.Histogram = b.histogram()
	return setPercentiles(load, b.total, func(rank int64) time.Duration {
		i := 0
		for ; rank >= load.Histogram.Counts[i]; i++ {
			rank -= load.Histogram.Counts[i]
		}
		return load.Histogram.Values[i]
	})
}

func (b *Buckets) histogram() (h reports.Histogram) {
	for _, top := range slices.Sorted(maps.Keys(b.counts)) {
		h.Values, h.Counts = append(h.Values, min(top, b.slowest)), append(h.Counts, b.counts[top])
	}
	return h
}

// setPercentiles reads the delivered samples by rank, from 0. A figure that falls among the undelivered is nil.
func setPercentiles(load *reports.Load, delivered int64, sample func(rank int64) time.Duration) (median *time.Duration) {
	total := delivered + load.Undelivered
	leaving := func(beyond int64) *time.Duration {
		if rank := total - 1 - beyond; rank >= 0 && rank < delivered {
			return new(sample(rank))
		}
		return nil
	}
	// A percentile needs a sample beyond it.
	if total >= 100 {
		load.P99 = leaving(total / 100)
	}
	if total >= 1000 {
		load.P999 = leaving(total / 1000)
	}
	load.MaxLatency = leaving(0)
	return leaving(total / 2)
}
