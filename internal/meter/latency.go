package meter

import (
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// A Sample is some operations that took equally long.
type Sample struct {
	Took  time.Duration
	Count int64
}

// Latencies counts latencies in buckets. A bucket is less than 0.1% wide, and takes
// no memory while it is empty.
type Latencies struct {
	// counts is by the upper edge of a bucket.
	counts  map[time.Duration]int64
	total   int64
	slowest time.Duration
}

// Add counts some samples of one latency.
func (l *Latencies) Add(latency time.Duration, samples int64) {
	const keptBits = 11
	if l.counts == nil {
		l.counts = map[time.Duration]int64{}
	}
	l.counts[latency|(1<<max(0, bits.Len64(uint64(latency))-keptBits)-1)] += samples
	l.total, l.slowest = l.total+samples, max(l.slowest, latency)
}

// Total counts the samples.
func (l *Latencies) Total() int64 { return l.total }

// Store adds the histogram and percentiles to the load, and returns the median.
// The load's undelivered rank above all samples.
func (l *Latencies) Store(load *reports.Load) (median *time.Duration) {
	var h reports.Histogram
	for _, top := range slices.Sorted(maps.Keys(l.counts)) {
		h.Values, h.Counts = append(h.Values, min(top, l.slowest)), append(h.Counts, l.counts[top])
	}
	load.Histogram = h
	return setPercentiles(load, l.total, func(rank int64) time.Duration {
		i := 0
		for ; rank >= h.Counts[i]; i++ {
			rank -= h.Counts[i]
		}
		return h.Values[i]
	})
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
