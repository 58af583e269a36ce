package texttable

import (
	"fmt"
	"math"
	"slices"

	"github.com/lossybench/lossybench/internal/reports/summary"
)

// GrowthMetrics lists what is fitted against the node count in a report on some metrics.
func GrowthMetrics(chosen summary.Selection) []summary.Metric {
	others := slices.DeleteFunc(slices.Clone(chosen), func(m summary.Metric) bool { return m == summary.Messages })
	return append([]summary.Metric{summary.Messages}, others...)
}

func (d *Document) addGrowth(s *summary.Summary, chosen summary.Selection) {
	axes := labelAxes(s, summary.Nodes)
	t := Table{Title: "Growth with the node count, fitted as n^k", Columns: slices.Clone(axes), Labels: len(axes)}
	metrics := GrowthMetrics(chosen)
	fits := map[summary.Metric]map[string]summary.Fit{}
	for _, m := range metrics {
		t.Columns = append(t.Columns, m.Name(), IntervalHeading+" of k")
		fits[m] = map[string]summary.Fit{}
		for _, fit := range s.Growth(m) {
			fits[m][fit.Label] = fit
		}
	}
	t.Columns = append(t.Columns, "marks")
	for _, series := range s.Along(summary.Nodes) {
		row, mark, fitted := labels(series.Cells[0], axes), Blank, false
		for _, m := range metrics {
			fit, ok := fits[m][series.Label]
			if !ok {
				row = append(row, Blank, Blank)
				continue
			}
			fitted = true
			row = append(row, "n^"+exponent(fit.Exponent), exponentInterval(fit))
			if fit.HostBound {
				mark = markHostBound
			}
		}
		if fitted {
			t.Rows = append(t.Rows, append(row, mark))
		}
	}
	d.Add(t)
}

func exponentInterval(fit summary.Fit) string {
	switch {
	case fit.Exact:
		return Exact
	case math.IsNaN(fit.Low):
		return Blank
	}
	return exponent(fit.Low) + rangeMark + exponent(fit.High)
}

func exponent(k float64) string {
	if text := fmt.Sprintf("%.2f", k); text != "-0.00" {
		return text
	}
	return "0.00"
}
