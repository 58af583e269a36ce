package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/table"
)

// declaredMetrics lists the metrics of the cells' workloads. Workloads that share
// a name share a column, so they must agree on what it means.
func declaredMetrics(cells []scenario.Cell) ([]reports.Metric, error) {
	var all []reports.Metric
	declaredBy := map[string]string{}
	for _, c := range cells {
		for _, m := range c.Workload.Metrics {
			switch i := slices.IndexFunc(all, func(other reports.Metric) bool { return other.Name == m.Name }); {
			case strings.TrimSpace(m.Name) == "" || strings.Contains(m.Name, ","):
				return nil, fmt.Errorf("%s has a metric named %q, and --metric needs a name without a comma", c.Workload.Name, m.Name)
			case !slices.Contains([]reports.Direction{"", reports.Lower, reports.Higher}, m.Better):
				return nil, fmt.Errorf("the metric %s of %s: better is %q, and must be lower or higher", m.Name, c.Workload.Name, m.Better)
			case i < 0:
				all, declaredBy[m.Name] = append(all, m), c.Workload.Name
			case all[i] != m:
				return nil, fmt.Errorf("%s and %s give the metric %s different units or directions: rename one of the metrics",
					declaredBy[m.Name], c.Workload.Name, m.Name)
			}
		}
	}
	return all, nil
}

// checkChosenMetrics refuses a mistyped --metric before any trial runs. It cannot
// for programs, or for a workload that describes no metrics, since those may measure anything.
func (s *Sweep) checkChosenMetrics() error {
	planned := &reports.Run{Manifests: []reports.Manifest{{Metrics: s.Metrics}}}
	err := table.Check(planned, s.Table)
	if err == nil {
		return nil
	}
	i := slices.IndexFunc(s.Cells, scenario.Cell.MayMeasureAnything)
	if i < 0 {
		return fmt.Errorf("--metric: %w", err)
	}
	for name := range strings.SplitSeq(s.Table.Metric, ",") {
		if name = strings.TrimSpace(name); name != "" && table.Check(planned, table.Options{Metric: name}) != nil {
			planned.Manifests[0].Metrics = append(slices.Clip(planned.Manifests[0].Metrics), reports.Metric{Name: name})
			s.notef("warning: no workload describes a metric %q, so %s must measure it", name, s.Cells[i].Workload.Name)
		}
	}
	if err := table.Check(planned, s.Table); err != nil {
		return fmt.Errorf("--metric: %w", err)
	}
	return nil
}
