package table

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
	"github.com/lossybench/lossybench/internal/reports/texttable"
)

// writeCellsCSV writes a row for each cell: its settings, its counts of trials,
// and each metric with its interval and the number of trials that it rests on.
func writeCellsCSV(w io.Writer, s *summary.Summary, chosen summary.Selection) error {
	keys, metrics := keysOf(s), measured(s, chosen)
	var row csvRow
	fill := func(c *summary.Cell) {
		row.cell(c.Cell)
		later := row.link(c.Link)
		row.linkColumns(c.Link, later)
		row.text("fault_schedule", strings.Join(c.Schedule, "; "))
		for _, key := range keys.params {
			row.text("param_"+key, c.Params[key])
		}
		row.whole("trials", int64(len(c.Trials)))
		row.whole("ok", int64(c.OK))
		row.whole("timeouts", int64(c.Timeouts))
		row.whole("violations", int64(c.Violations))
		row.whole("errors", int64(c.Errors))
		row.whole("host_bound", int64(c.HostBound))
		row.whole("saturated", int64(c.Saturated))
		row.whole("cut_short", int64(c.CutShort))
		for _, m := range metrics {
			row.estimate(m, c.Estimate(m))
		}
		row.whole("unmet", int64(c.Unmet))
	}
	return writeRows(w, &row, summary.NewCell(reports.Cell{}, nil), s.Cells, fill)
}

// measured lists the chosen metrics, and then every other that some cell has.
func measured(s *summary.Summary, chosen summary.Selection) []summary.Metric {
	metrics := slices.Clone(chosen)
	for _, c := range s.Cells {
		metrics = withNew(metrics, c.Metrics())
	}
	return metrics
}

// withNew appends the metrics that the list lacks.
func withNew(list, more []summary.Metric) []summary.Metric {
	for _, m := range more {
		if !slices.Contains(list, m) {
			list = append(list, m)
		}
	}
	return list
}

func (r *csvRow) estimate(m summary.Metric, e summary.Estimate) {
	number := func(suffix string, value float64) {
		r.add(m.Key()+suffix, texttable.CSVNumber(float64(m.Unit().Stored(value))))
	}
	number("", e.Value)
	number("_low", e.Low)
	number("_high", e.High)
	r.absent = math.IsNaN(e.Value)
	r.whole(m.Key()+"_trials", int64(e.Trials))
	r.absent = false
}
