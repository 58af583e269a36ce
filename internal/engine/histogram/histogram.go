// Package histogram counts a load's latencies, and turns them into its results.
package histogram

import (
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/lossybench/lossybench/reports"
)

// Latencies counts samples in sparse buckets, each less than 0.1% wide. The zero value is empty.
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

// Store sets the load's histogram, percentiles and maximum, and returns the median.
// The load's undelivered messages rank above all samples, and a figure among them is nil.
func (l *Latencies) Store(load *reports.Load) (median *time.Duration) {
	h := &load.Histogram
	for _, top := range slices.Sorted(maps.Keys(l.counts)) {
		h.Values, h.Counts = append(h.Values, min(top, l.slowest)), append(h.Counts, l.counts[top])
	}
	total := l.total + load.Undelivered
	leaving := func(beyond int64) *time.Duration {
		rank := total - beyond
		for i, count := range h.Counts {
			if rank -= count; rank <= 0 {
				return new(h.Values[i])
			}
		}
		return nil
	}
	load.MaxLatency = leaving(0)
	// A percentile needs a sample beyond it.
	if total >= 100 {
		load.P99 = leaving(total / 100)
	}
	if total >= 1000 {
		load.P999 = leaving(total / 1000)
	}
	return leaving(total / 2)
}
