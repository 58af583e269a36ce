// Package latency turns the latencies of a load into its outcome.
package latency

import (
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/lossybench/lossybench/reports"
)

// Outcome sorts the times of a load's deliveries, of which there is at least one, and
// adds their percentiles and histogram to the load. The undelivered rank above them all.
func Outcome(times []time.Duration, load reports.Load) reports.Outcome {
	slices.Sort(times)
	total := len(times) + int(load.Undelivered)
	leaving := func(beyond int) *time.Duration {
		if rank := total - 1 - beyond; rank < len(times) {
			return new(times[rank])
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

	histogram := hdrhistogram.New(1, max(int64(times[len(times)-1]), 2), 3)
	for _, t := range times {
		// Only a value above the maximum is refused.
		_ = histogram.RecordValue(int64(t))
	}
	for _, bar := range histogram.Distribution() {
		if bar.Count > 0 {
			load.Histogram.Values = append(load.Histogram.Values, time.Duration(bar.To))
			load.Histogram.Counts = append(load.Histogram.Counts, bar.Count)
		}
	}
	return reports.Outcome{Latency: leaving(total / 2), Load: &load}
}
