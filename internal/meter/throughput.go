package meter

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/reports"
)

const (
	// A timeline has at most mostSteps, each a multiple of stepUnit or of a batch's step.
	mostSteps = 200
	stepUnit  = 10 * time.Millisecond
)

// perSecond is 0 for no time, as in a simulation without delay.
func perSecond(count int64, in time.Duration) float64 {
	if in <= 0 {
		return 0
	}
	return float64(count) / in.Seconds()
}

// throughput is the successes a second of all receivers, timed over one span. The sum of
// their own rates would exceed a capacity that they share, if some are served before others.
func (l Load[ID]) throughput(receivers []receiver) float64 {
	var successes, served int64
	first, last := era.Forever, l.Start
	for _, r := range receivers {
		for _, run := range r.runs {
			successes, first, last = successes+run.count, min(first, run.from), max(last, run.to)
		}
		served += int64(min(len(r.runs), 1))
	}
	// A link's delay must not look like a low throughput. The span from the first
	// success leaves that delay out, and so each receiver's first success too.
	if l.ClosedLoop && !l.Broadcast {
		// Here the delay does limit the throughput, since each client waits for its answer.
		first, served = l.Start, 0
	}
	rate := max(perSecond(successes, max(l.End, last)-l.Start), perSecond(successes-served, last-first))
	// One straggler stretches those spans, so a span of the load's own length counts too.
	rate = max(rate, perSecond(successesBy(receivers, min(first, last)+l.length())-served, l.length()))
	return min(rate, perSecond(successes, l.length()))
}

func successesBy(receivers []receiver, end time.Duration) (count int64) {
	for _, r := range receivers {
		for _, run := range r.runs {
			if run.to <= end {
				count += run.count
			}
		}
	}
	return count
}

// timeline is the throughput of the mean receiver.
func (l Load[ID]) timeline(receivers []receiver) reports.Timeline {
	unit := max(stepUnit, l.BatchStep)
	units := max(1, int((l.length()+unit-1)/unit))
	for _, r := range receivers {
		for _, run := range r.runs {
			units = max(units, int((run.to-l.Start)/unit)+1)
		}
	}
	merged := (units + mostSteps - 1) / mostSteps
	line := reports.Timeline{Start: l.Start - l.Origin, Step: time.Duration(merged) * unit, Throughput: make([]float64, (units+merged-1)/merged)}
	for _, r := range receivers {
		for _, run := range r.runs {
			line.Throughput[max(run.to-l.Start, 0)/line.Step] += float64(run.count)
		}
	}
	for i := range line.Throughput {
		line.Throughput[i] /= line.Step.Seconds() * float64(max(len(receivers), 1))
	}
	return line
}

// latencyTimeline groups single operations by the step in which they fell due.
func (m *Meter[ID]) latencyTimeline(load Load[ID], steps reports.Timeline) *reports.LatencyTimeline {
	count := len(steps.Throughput)
	line := &reports.LatencyTimeline{
		Start: steps.Start, Step: steps.Step, Median: make([]time.Duration, count), Max: make([]time.Duration, count), Failed: make([]int, count),
	}
	stepOf := func(due time.Duration) int { return min(int(max(due-load.Start, 0)/steps.Step), count-1) }
	for _, o := range m.failures {
		line.Failed[stepOf(o.Due)]++
	}
	latencies := make([][]time.Duration, count)
	for _, r := range m.clients {
		for _, success := range r.runs {
			i := stepOf(success.to - success.least)
			latencies[i] = append(latencies[i], success.least)
		}
	}
	for i, some := range latencies {
		if len(some) > 0 {
			line.Median[i], line.Max[i] = Median(some), slices.Max(some)
		}
	}
	return line
}

// Median is the middle one of some times, the lower of two middle ones, or 0 of none.
func Median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[(len(times)-1)/2]
}
