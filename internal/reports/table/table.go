// Package table writes a run for people, as tables, or for programs, as CSV,
// JSON, JUnit XML or Go's benchmark format.
package table

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
	"github.com/lossybench/lossybench/internal/reports/texttable"
)

// Options chooses what [Write] writes.
type Options struct {
	// Format is one of [Formats]. The default is table.
	Format string
	// Metric is a list, with commas, of [BuiltInMetrics], percentiles such as p95, and the
	// workloads' own figures. The default, latency, gives tables of all that was
	// measured. JSON and CSV always hold every metric.
	Metric string
}

// Formats lists what [Options.Format] takes.
func Formats() []string {
	return []string{"table", "markdown", "csv", "json", "benchfmt", "latex", "csv-cells", "junit"}
}

// BuiltInMetrics describes the built-in metrics.
func BuiltInMetrics() []reports.Metric {
	var all []reports.Metric
	for _, m := range summary.BuiltIn() {
		all = append(all, m.Public())
	}
	return all
}

// Check refuses options that [Write] would refuse for a run.
func Check(run *reports.Run, o Options) error {
	_, _, err := o.parse(run)
	return err
}

func (o Options) parse(run *reports.Run) (format string, chosen summary.Selection, err error) {
	format = strings.ToLower(strings.TrimSpace(cmp.Or(o.Format, "table")))
	if !slices.Contains(Formats(), format) {
		return "", nil, suggest.Unknown("format", o.Format, Formats())
	}
	chosen, err = summary.Select(o.Metric, summary.Declared(run))
	return format, chosen, err
}

// Write writes a run. Showing [reports.Run.Warnings] is left to the caller.
func Write(w io.Writer, run *reports.Run, o Options) error {
	format, chosen, err := o.parse(run)
	if err != nil {
		return err
	}
	s := summary.Of(run)
	switch format {
	case "csv":
		return writeCSV(w, s)
	case "csv-cells":
		return writeCellsCSV(w, s, chosen)
	case "json":
		return writeJSON(w, run, s, chosen)
	case "junit":
		return writeJUnit(w, run, s)
	case "benchfmt":
		return writeBenchmarks(w, run, s, chosen)
	}
	document := texttable.Of(s, chosen)
	document.Header = append(texttable.Describe(run), document.Header...)
	if format == "table" {
		return document.WriteText(w)
	}
	// The others are pasted elsewhere, away from the terminal that showed these.
	for _, warning := range run.Warnings {
		document.Notes = append(document.Notes, "Warning: "+warning)
	}
	if format == "latex" {
		return document.WriteLaTeX(w)
	}
	return document.WriteMarkdown(w)
}
