package scenario

import (
	"slices"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// readConditions reads expect, which may name the figures that the cells' workloads declare.
func (d *Draft) readConditions(cells []Cell) ([]summary.Condition, error) {
	var declared []reports.Metric
	var names []string
	for _, c := range cells {
		for _, m := range c.Workload.Metrics {
			if !slices.Contains(names, m.Name) {
				declared, names = append(declared, m), append(names, m.Name)
			}
		}
	}
	var conditions []summary.Condition
	for _, v := range d.get("expect") {
		condition, err := summary.ParseCondition(v.text, declared)
		if err != nil {
			return nil, v.wrap(err)
		}
		isDeclared := slices.ContainsFunc(declared, func(m reports.Metric) bool { return summary.Own(m) == condition.Metric })
		if condition.Metric.IsOwn() && !isDeclared && !slices.ContainsFunc(cells, Cell.MayMeasureAnything) {
			return nil, v.wrap(suggest.Unknown("metric", condition.Metric.Name(), names))
		}
		if !slices.Contains(conditions, condition) {
			conditions = append(conditions, condition)
		}
	}
	return conditions, nil
}

// MayMeasureAnything says that the cell's trials can have figures that nothing declares.
func (c Cell) MayMeasureAnything() bool { return c.Workload.Metrics == nil || c.RunsPrograms() }
