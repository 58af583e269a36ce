package summary

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/perf/benchunit"

	"github.com/lossybench/lossybench/internal/reports"
)

// The units, in Go's benchmark format, of the shares of trials that were host-bound,
// that failed, and that failed other than by a timeout.
const (
	HostBoundUnit = "host-bound"
	FailedUnit    = "failed"
	ErrorUnit     = "errors"
)

// endless stands for +Inf in Go's benchmark format. benchstat files +Inf under
// another unit, and its median of two infinities is NaN.
const endless = 1e18

// InputFilesKey is the configuration line, in Go's benchmark format, that has the
// name and a digest of each of a run's [InputFiles].
const InputFilesKey = "input-files"

// The endings of the units of times and of other figures.
const (
	timeEnding  = "-ns"
	countEnding = "/op"
)

// BenchmarkUnit is the metric's unit in Go's benchmark format.
func (m Metric) BenchmarkUnit() string {
	switch m {
	case Latency:
		return "ns/op"
	case Messages:
		return "msgs/op"
	case Throughput:
		return "msgs/s"
	case CPU:
		return "cpu-ns/op"
	}
	if m.kind == ownFigure && isRateUnit(m.own.Name) && m.own.Unit == m.own.Name {
		return m.own.Name
	}
	unit := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, m.String())
	switch m.Unit() {
	case Seconds:
		unit += timeEnding
	case BitRate:
		unit += "-bit/s"
	default:
		unit += countEnding
	}
	if m.kind == ownFigure && isBuiltInUnit(unit) {
		return ownPrefix + unit
	}
	return unit
}

// BenchmarkUnits also lists the unit that go test -bench gives the metric, if that differs.
func (m Metric) BenchmarkUnits() []string {
	if m == Throughput {
		return []string{m.BenchmarkUnit(), "deliveries/s"}
	}
	return []string{m.BenchmarkUnit()}
}

// ForBenchstat returns a value and its unit in a form that benchstat keeps in one table
// with the other values of that unit. benchstat converts ns to sec and MB to B, but not for a zero.
func ForBenchstat(value float64, unit string) (float64, string) {
	if value == 0 {
		return benchunit.Tidy(0, unit)
	}
	return min(value, endless), unit
}

// BenchmarkValue is a trial's value in the metric's [Metric.BenchmarkUnit]. A failed trial
// that has none gets the worst value, or benchstat would compare only the survivors.
func (m Metric) BenchmarkValue(t *reports.Trial) (value float64, ok bool) {
	value, ok = m.Of(t)
	if !ok && t.Status != reports.StatusOK && m.Better() != "" {
		value, ok = m.worst(), true
	}
	return float64(m.Unit().Stored(value)), ok
}

func (m Metric) worst() float64 {
	if m.Better() == reports.Higher {
		return 0
	}
	return never()
}

// A BenchmarkResult holds the values of one line of Go's benchmark format, as benchstat converts them.
type BenchmarkResult map[string]float64

// Add takes a value in the unit in which it was written.
func (r BenchmarkResult) Add(value float64, unit string) {
	if value == endless {
		value = never()
	}
	value, unit = benchunit.Tidy(value, unit)
	r[unit] = value
}

// Of reads a metric as [Metric.Of] would read it from the line's trial.
func (r BenchmarkResult) Of(m Metric) (value float64, ok bool) {
	for _, written := range m.BenchmarkUnits() {
		scale, unit := benchunit.Tidy(1, written)
		value, ok = r[unit]
		if !ok {
			continue
		}
		standsIn := r[FailedUnit] > 0 && value == m.worst() && (r[ErrorUnit] > 0 || !m.RanksTimeouts())
		if m.Unit() != Seconds {
			value /= scale
		}
		return value, !standsIn && !math.IsNaN(value) && (value >= 0 || m.IsOwn())
	}
	return 0, false
}

// isRateUnit is true of a unit that is per something other than an operation, as MB/s is.
func isRateUnit(unit string) bool {
	return strings.Contains(unit, "/") && !strings.HasSuffix(unit, countEnding) && !strings.HasSuffix(unit, timeEnding)
}

func isBuiltInUnit(unit string) bool {
	return unit == HostBoundUnit+countEnding ||
		slices.ContainsFunc(descriptions(), func(d description) bool { return d.metric.BenchmarkUnit() == unit })
}

// OfBenchmarkUnit describes the workload's own figure that a unit stands for, if it stands for one.
func OfBenchmarkUnit(unit string) (m reports.Metric, ok bool) {
	if isRateUnit(unit) {
		return reports.Metric{Name: unit, Unit: unit}, !slices.Contains(Throughput.BenchmarkUnits(), unit)
	}
	if m.Name, ok = strings.CutSuffix(unit, timeEnding); ok {
		m.Unit = "ns"
	} else {
		m.Name, ok = strings.CutSuffix(unit, countEnding)
	}
	m.Name = strings.TrimPrefix(m.Name, ownPrefix)
	return m, ok && Own(m).BenchmarkUnit() == unit
}
