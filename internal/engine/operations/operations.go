// Package operations measures a service from the operations of its clients.
package operations

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/latency"
	"github.com/lossybench/lossybench/reports"
)

const (
	// A timeline has at most mostSteps, each a multiple of stepUnit.
	mostSteps = 200
	stepUnit  = 10 * time.Millisecond
)

// An Operation is one request that has ended. Times count from the trial's start.
type Operation struct {
	End, Latency time.Duration
	Failed       bool
}

// start is never before the trial's.
func (o Operation) start() time.Duration { return max(o.End-o.Latency, 0) }

// A Log is the operations of one trial.
type Log struct {
	all []Operation
	// successes holds the times at which operations succeeded, in order.
	successes []time.Duration
	// The load lasts from the start of its first operation to the end of the trial.
	from, to time.Duration
}

// NewLog takes at least one operation, and the time at which the trial ended.
func NewLog(all []Operation, end time.Duration) *Log {
	l := &Log{all: all, from: all[0].start(), to: end}
	for _, o := range all {
		l.from, l.to = min(l.from, o.start()), max(l.to, o.End)
		if !o.Failed {
			l.successes = append(l.successes, o.End)
		}
	}
	slices.Sort(l.successes)
	return l
}

// Outcome ranks the operations that failed above all others, as undelivered.
func (l *Log) Outcome() reports.Outcome {
	seconds := max(l.to-l.from, time.Microsecond).Seconds()
	gap, _ := l.longestGap(l.from, l.to)
	load := &reports.Load{
		Published: int64(len(l.all)), Delivered: int64(len(l.successes)), Undelivered: int64(len(l.all) - len(l.successes)),
		Throughput: float64(len(l.successes)) / seconds, AchievedRate: float64(len(l.all)) / seconds,
		Timeline: l.throughputOverTime(), LatencyTimeline: l.latencyOverTime(),
	}
	var latencies latency.Buckets
	for _, o := range l.all {
		if !o.Failed {
			latencies.Add(o.Latency, 1)
		}
	}
	return reports.Outcome{Latency: latencies.Store(load), DeliveryGap: &gap, Load: load}
}

// longestGap finds the longest part of a span without a success. It also says
// whether that part lasts until the span's end.
func (l *Log) longestGap(from, to time.Duration) (longest time.Duration, open bool) {
	first, _ := slices.BinarySearch(l.successes, from)
	for _, at := range l.successes[first:] {
		if at > to {
			break
		}
		longest, from = max(longest, at-from), at
	}
	return max(longest, to-from), to-from > longest
}

// Outage measures the longest time without a success between a fault and the next, or
// the end of the load. It is unrecovered if it lasts until then, and is far longer
// than the pauses before the fault were.
func (l *Log) Outage(from, to time.Duration) (length time.Duration, unrecovered bool) {
	if from, to = max(from, l.from), min(to, l.to); from >= to {
		return 0, false
	}
	length, open := l.longestGap(from, to)
	var usual time.Duration
	if before, _ := slices.BinarySearch(l.successes, from); before > 0 {
		usual = (l.successes[before-1] - l.from) / time.Duration(before)
	}
	const farLonger = 10
	return length, open && length > farLonger*usual
}

func (l *Log) steps() (step time.Duration, count int) {
	step = ((l.to-l.from)/mostSteps/stepUnit + 1) * stepUnit
	return step, int((l.to-l.from)/step) + 1
}

func (l *Log) throughputOverTime() reports.Timeline {
	step, count := l.steps()
	line := reports.Timeline{Start: l.from, Step: step, Throughput: make([]float64, count)}
	for _, at := range l.successes {
		line.Throughput[max(at-l.from, 0)/step] += 1 / step.Seconds()
	}
	return line
}

// latencyOverTime groups the operations by the time at which they started.
func (l *Log) latencyOverTime() *reports.LatencyTimeline {
	step, count := l.steps()
	line := &reports.LatencyTimeline{
		Start: l.from, Step: step, Median: make([]time.Duration, count), Max: make([]time.Duration, count), Failed: make([]int, count),
	}
	latencies := make([][]time.Duration, count)
	for _, o := range l.all {
		if i := (o.start() - l.from) / step; o.Failed {
			line.Failed[i]++
		} else {
			latencies[i] = append(latencies[i], o.Latency)
		}
	}
	for i, some := range latencies {
		if len(some) > 0 {
			slices.Sort(some)
			line.Median[i], line.Max[i] = some[(len(some)-1)/2], some[len(some)-1]
		}
	}
	return line
}

// BacklogGrew says that even the quickest operation became slower in every quarter
// of the load, by more than chance explains. A stall raises its latency only once.
func (l *Log) BacklogGrew() bool {
	const fewest = 100
	served := slices.DeleteFunc(slices.Clone(l.all), func(o Operation) bool { return o.Failed })
	if len(served) < fewest {
		return false
	}
	slices.SortFunc(served, func(a, b Operation) int { return cmp.Compare(a.start(), b.start()) })
	var quickest [4]time.Duration
	for quarter := range quickest {
		part := served[quarter*len(served)/4 : (quarter+1)*len(served)/4]
		quickest[quarter] = slices.MinFunc(part, func(a, b Operation) int { return cmp.Compare(a.Latency, b.Latency) }).Latency
	}
	span := served[len(served)-1].start() - served[0].start()
	return min(quickest[1]-quickest[0], quickest[2]-quickest[1], quickest[3]-quickest[2]) > span/200 && quickest[3]-quickest[0] > span/50
}
