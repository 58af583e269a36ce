package compare

import (
	"maps"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// benchmarkUnits holds each unit that some files of Go benchmark output use, with its direction if it has one.
type benchmarkUnits map[string]reports.Direction

// add knows the directions of the units that Go's testing package reports.
func (u benchmarkUnits) add(unit string) {
	if u[unit] == "" {
		u[unit] = map[string]reports.Direction{"B/op": reports.Lower, "allocs/op": reports.Lower, "MB/s": reports.Higher}[unit]
	}
}

// metrics describes the units that are no built-in metric's.
func (u benchmarkUnits) metrics() []reports.Metric {
	var all []reports.Metric
	for _, unit := range slices.Sorted(maps.Keys(u)) {
		m, ok := summary.OfBenchmarkUnit(unit)
		if ok {
			m.Better = u[unit]
			all = append(all, m)
		}
	}
	return all
}

// all lists the built-in metrics and then the files' own.
func (u benchmarkUnits) all() []summary.Metric {
	all := summary.BuiltIn()
	for _, m := range u.metrics() {
		all = append(all, summary.Own(m))
	}
	return all
}

// asNames lets a list of metrics name each by its unit, as in allocs/op.
func (u benchmarkUnits) asNames(list string) string {
	names, all := strings.Split(list, ","), u.all()
	for i, name := range names {
		at := slices.IndexFunc(all, func(m summary.Metric) bool { return m.BenchmarkUnit() == strings.TrimSpace(name) })
		if at >= 0 {
			names[i] = all[at].String()
		}
	}
	return strings.Join(names, ",")
}
