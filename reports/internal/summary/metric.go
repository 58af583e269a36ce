package summary

import (
	"cmp"
	"math"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/reports"
)

// A Metric names a figure that can be read from trials. Its description, in
// catalog.go, decides how every table, plot and comparison treats it.
type Metric string

// A description is all that is particular to one metric.
type description struct {
	name Metric
	// key names the metric in JSON.
	key            string
	unit           Unit
	higherIsBetter bool
	timeout        timeoutRule
	scope          scope
	// read is not ok if the trial lacks the metric.
	read func(*reports.Trial) (value float64, ok bool)
}

// A timeoutRule says what a trial that timed out contributes to a metric.
type timeoutRule int

const (
	// leftOut is for a metric of which a timeout says nothing. Whatever shows
	// such a metric must also show how many trials it rests on.
	leftOut timeoutRule = iota
	// ranksWorst gives a timeout +Inf, or zero where higher is better.
	ranksWorst
	// measuredAnyway is for a metric that does not depend on how a trial ended.
	measuredAnyway
)

// A scope is the cells that are known to have a metric before any trial ends well.
type scope int

const (
	someWorkloads scope = iota
	everyCell
	cellsWithFaults
)

// MetricNames lists what --metric takes.
func MetricNames() []string {
	return []string{string(Latency), string(Mean), string(P99), string(Throughput), string(Messages), string(Outage), string(Failover)}
}

// ParseMetric reads the value of --metric, which is latency if empty.
func ParseMetric(name string) (Metric, error) {
	for _, known := range MetricNames() {
		if strings.EqualFold(strings.TrimSpace(cmp.Or(name, string(Latency))), known) {
			return Metric(known), nil
		}
	}
	return "", suggest.Unknown("metric", name, MetricNames())
}

// Name is the metric's name in a table.
func (m Metric) Name() string { return string(m.describe().name) }

// Key is the metric's name in JSON.
func (m Metric) Key() string { return m.describe().key }

// Title names the metric for a heading or an axis.
func (m Metric) Title() string {
	if !m.IsMedian() {
		return m.Name() + " latency"
	}
	return "median " + m.Name()
}

// IsMedian says that a cell's value is the median over its trials.
func (m Metric) IsMedian() bool { return m != Mean && m != P99 }

// HigherIsBetter is false for times and costs.
func (m Metric) HigherIsBetter() bool { return m.describe().higherIsBetter }

// Unit is what the metric is measured in.
func (m Metric) Unit() Unit { return m.describe().unit }

// DependsOnHost says that a busy host changes the metric, as it does any time or rate.
func (m Metric) DependsOnHost() bool { return m.Unit() != Count }

// NeedsFault says that only cells with faults have the metric.
func (m Metric) NeedsFault() bool { return m.describe().scope == cellsWithFaults }

// Format writes a value of the metric for people.
func (m Metric) Format(value float64) string { return m.Unit().Format(value) }

// Of reads the metric from one trial, if the trial has it.
func (m Metric) Of(t *reports.Trial) (value float64, ok bool) { return m.describe().of(t) }

func (d *description) of(t *reports.Trial) (value float64, ok bool) {
	switch {
	case d.name == Messages && t.OwnSockets():
		return 0, false
	case t.Status == reports.StatusOK || d.timeout == measuredAnyway:
		return d.read(t)
	case t.Status != reports.StatusTimeout || d.timeout == leftOut || d.scope == cellsWithFaults && len(t.Schedule) == 0:
		return 0, false
	case d.higherIsBetter:
		return 0, true
	default:
		return never(), true
	}
}

func never() float64 { return math.Inf(1) }

func finite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }
