package summary

import (
	"math"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
)

// A Metric is a figure that can be read from trials. Its
// description decides how every table, plot and comparison treats it.
type Metric struct {
	kind metricKind
	// name is the heading in a table.
	name string
	// share is the part of the samples that a percentile does not exceed.
	share float64
	// own is how a workload described its own figure.
	own reports.Metric
	// flow is the number of the flow whose goodput this is, from 1.
	flow int
}

type metricKind int

const (
	builtIn metricKind = iota
	percentile
	ownFigure
	// faultOutage is the outage of the one fault whose text is the metric's name.
	faultOutage
	flowGoodput
)

// Percentile is that of the latency of a load's messages, or else of trials.
func Percentile(percent float64) Metric {
	return Metric{kind: percentile, name: "p" + strconv.FormatFloat(percent, 'f', -1, 64), share: percent / 100}
}

// Own is a workload's own figure.
func Own(declared reports.Metric) Metric {
	return Metric{kind: ownFigure, name: strings.TrimSuffix(declared.Name, "_ns"), own: declared}
}

// A description is all that is particular to one metric.
type description struct {
	metric Metric
	// key names the metric in JSON.
	key                        string
	unit                       Unit
	higherIsBetter, undirected bool
	// explains marks a figure that describes the host, the link's draws or the trial's frame.
	// It helps to explain a result, but changes when the protocol does not.
	explains bool
	timeout  timeoutRule
	scope    scope
	// table names the default table that shows the metric, and totalled says that it shows the sum.
	table    string
	totalled bool
	// help defines the metric in the manual. storedAs is the path of its field in trials.jsonl, if it has one.
	help, storedAs string
	// read is not ok if the trial lacks the metric.
	read func(*reports.Trial) (value float64, ok bool)
	// exposure is the time over which a trial counted a rate, and is nil for any other metric.
	exposure func(*reports.Trial) float64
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
	// keptIfStored is like leftOut, but keeps what the checker saved from a timeout.
	keptIfStored
)

// A scope is the cells that are known to have a metric before any trial ends well.
type scope int

const (
	someWorkloads scope = iota
	everyCell
	cellsWithFaults
)

// String is the name that --metric takes.
func (m Metric) String() string {
	switch {
	case m.kind != ownFigure:
		return strings.TrimSuffix(normalName(m.Key()), "-bps")
	case isReserved(m.name):
		return ownPrefix + m.name
	default:
		return m.name
	}
}

// Name is the metric's name in a table.
func (m Metric) Name() string { return m.name }

// Label is the name, with the unit of a workload's own figure.
func (m Metric) Label() string {
	if m.own.Unit == "" || m.own.Unit == m.name || m.Unit() == Seconds {
		return m.name
	}
	return m.name + " (" + m.own.Unit + ")"
}

// Public describes the metric as a workload would, with the unit of result files.
func (m Metric) Public() reports.Metric {
	unit := map[Unit]string{Seconds: "ns", PerSecond: "1/s", Count: "count", BitRate: "bit/s", Plain: m.own.Unit}[m.Unit()]
	if m.IsRate() {
		unit = "1/h"
	}
	return reports.Metric{Name: m.String(), Unit: unit, Better: m.Better()}
}

// Key is the metric's name in JSON.
func (m Metric) Key() string { return m.describe().key }

// Title names the metric for a heading or an axis.
func (m Metric) Title() string {
	switch {
	case m.IsMedian():
		return "median " + m.Label()
	case m.IsRate():
		return m.name
	default:
		return m.name + " latency"
	}
}

// IsMedian says that a cell's value is the median over its trials.
func (m Metric) IsMedian() bool { return m != Mean && !m.IsPercentile() && !m.IsRate() }

// IsPercentile says that a cell's value is a percentile of its latencies.
func (m Metric) IsPercentile() bool { return m.kind == percentile }

// IsRate says that a cell's value is all its events over all its time.
func (m Metric) IsRate() bool { return m.describe().exposure != nil }

// IsOwn says that the metric is a workload's own figure.
func (m Metric) IsOwn() bool { return m.kind == ownFigure }

// Better is empty if neither direction is.
func (m Metric) Better() reports.Direction {
	switch d := m.describe(); {
	case d.undirected:
		return ""
	case d.higherIsBetter:
		return reports.Higher
	default:
		return reports.Lower
	}
}

// IsResult says that the metric has a direction, and measures the protocol rather than its surroundings.
func (m Metric) IsResult() bool { return m.Better() != "" && !m.describe().explains }

// RanksTimeouts says that a trial which timed out counts as the worst value.
func (m Metric) RanksTimeouts() bool { return m.describe().timeout == ranksWorst }

// Unit is what the metric is measured in.
func (m Metric) Unit() Unit { return m.describe().unit }

// DependsOnHost says that a busy host changes the metric, as it does any time or rate.
func (m Metric) DependsOnHost() bool { return m.Unit() != Count || m == saturated }

// NeedsFault says that only cells with faults have the metric.
func (m Metric) NeedsFault() bool { return m.describe().scope == cellsWithFaults }

// Format writes a value of the metric for people.
func (m Metric) Format(value float64) string { return m.Unit().Format(value) }

// Of reads the metric from one trial, if the trial has it.
func (m Metric) Of(t *reports.Trial) (value float64, ok bool) { return m.describe().of(t) }

func (d *description) of(t *reports.Trial) (value float64, ok bool) {
	switch {
	case withholds(t, d.metric):
		return 0, false
	case t.Status == reports.StatusOK || d.timeout == measuredAnyway || t.Status == reports.StatusTimeout && d.timeout == keptIfStored:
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
