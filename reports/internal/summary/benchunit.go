package summary

import (
	"slices"
	"strings"
	"unicode"

	"github.com/lossybench/lossybench/reports"
)

// The units, in Go's benchmark format, of the shares of trials that were host-bound and that failed.
const (
	HostBoundUnit = "host-bound"
	FailedUnit    = "failed"
)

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
	unit := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, m.String())
	if m.Unit() == Seconds {
		unit += timeEnding
	} else {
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

func isBuiltInUnit(unit string) bool {
	return unit == HostBoundUnit+countEnding ||
		slices.ContainsFunc(descriptions(), func(d description) bool { return d.metric.BenchmarkUnit() == unit })
}

// OfBenchmarkUnit describes the workload's own figure that a unit stands for, if it stands for one.
func OfBenchmarkUnit(unit string) (m reports.Metric, ok bool) {
	if m.Name, ok = strings.CutSuffix(unit, timeEnding); ok {
		m.Unit = "ns"
	} else {
		m.Name, ok = strings.CutSuffix(unit, countEnding)
	}
	m.Name = strings.TrimPrefix(m.Name, ownPrefix)
	return m, ok && Own(m).BenchmarkUnit() == unit
}
