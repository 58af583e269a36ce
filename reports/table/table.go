// Package table writes a run for people, as tables, or for programs, as CSV,
// JSON or Go's benchmark format.
package table

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/reports/internal/sheet"
	"github.com/lossybench/lossybench/reports/internal/summary"
)

// Options chooses what [Write] writes.
type Options struct {
	// Format is one of [Formats]. The default is table.
	Format string
	// Metric is one of [Metrics]. The default, latency, gives tables of all
	// that was measured. The formats for programs always hold every metric.
	Metric string
}

// Formats lists what [Options.Format] takes.
func Formats() []string { return []string{"table", "markdown", "csv", "json", "benchfmt"} }

// Metrics lists what [Options.Metric] takes.
func Metrics() []string { return summary.MetricNames() }

// Check refuses options that [Write] would refuse.
func Check(o Options) error {
	_, _, err := o.parse()
	return err
}

func (o Options) parse() (format string, metric summary.Metric, err error) {
	format = strings.ToLower(strings.TrimSpace(cmp.Or(o.Format, "table")))
	if !slices.Contains(Formats(), format) {
		return "", "", suggest.Unknown("format", o.Format, Formats())
	}
	metric, err = summary.ParseMetric(o.Metric)
	return format, metric, err
}

// Write writes a run. Showing [reports.Run.Warnings] is left to the caller.
func Write(w io.Writer, run *reports.Run, o Options) error {
	format, metric, err := o.parse()
	if err != nil {
		return err
	}
	s := summary.Of(run)
	switch format {
	case "csv":
		return writeCSV(w, s)
	case "json":
		return writeJSON(w, run, s, metric)
	case "benchfmt":
		return writeBenchmarks(w, run, s)
	}
	document := sheet.Of(s, metric)
	document.Header = append(sheet.Describe(run), document.Header...)
	if format == "markdown" {
		// It is pasted elsewhere, away from the terminal that showed these.
		for _, warning := range run.Warnings {
			document.Notes = append(document.Notes, "Warning: "+warning)
		}
		return document.WriteMarkdown(w)
	}
	return document.WriteText(w)
}
