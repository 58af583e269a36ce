package summary

import (
	"slices"

	"github.com/lossybench/lossybench/internal/reports"
)

// The figures that only a condition can name. A cell has their maximum or their count, so none has an estimate.
var (
	slowest   = Metric{name: "max"}
	saturated = Metric{name: "saturated"}
	hostBound = Metric{name: "host-bound"}
)

func figuresOfOneTrial() []description {
	return []description{
		{metric: slowest, key: "max_ns", unit: Seconds, read: maxLatency},
		{metric: saturated, key: "saturated", unit: Count, read: func(t *reports.Trial) (float64, bool) {
			if t.Load == nil {
				return 0, false
			}
			return markValue(&t.Saturated)
		}},
		{metric: hostBound, key: "host_bound", unit: Count, read: func(t *reports.Trial) (float64, bool) { return markValue(t.HostBound) }},
	}
}

// lookUpForCondition also knows [figuresOfOneTrial].
func lookUpForCondition(name string, declared []reports.Metric) (Metric, error) {
	m, err := lookUp(name, declared)
	more := figuresOfOneTrial()
	at := slices.IndexFunc(more, func(d description) bool { return d.metric.answersTo(name) })
	if err != nil && at >= 0 {
		return more[at].metric, nil
	}
	return m, err
}

// isMark says that the figure is either true, which is 1, or false.
func (m Metric) isMark() bool { return m == saturated || m == hostBound }

func markValue(mark *bool) (value float64, ok bool) {
	if mark != nil && *mark {
		return 1, true
	}
	return 0, mark != nil
}

func maxLatency(t *reports.Trial) (float64, bool) {
	switch {
	case t.Load == nil:
		return seconds(t.Latency)
	case t.Undelivered > 0:
		return never(), true
	default:
		return seconds(t.MaxLatency)
	}
}
