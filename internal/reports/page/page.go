// Package page draws a run: as one self-contained HTML page, as plots for a
// paper, and as traces for Perfetto.
package page

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"os"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
	"github.com/lossybench/lossybench/internal/reports/texttable"
)

// These keep the page of a large sweep quick to open. It says what it leaves out.
const (
	mostPanels = 12
	mostRows   = 300
)

//go:embed layout
var layout embed.FS

// Options chooses what is drawn, and where it is saved.
type Options struct {
	// HTML is the file of the report. Plots is the folder of its plots, and ChromeTraces
	// that of its traces for Perfetto. An empty path is skipped.
	HTML, Plots, ChromeTraces string
	// Metric is what the findings, plots and tables show: a list, with commas, of built-in
	// metrics, percentiles and the workloads' own figures. The default, latency, shows
	// all that was measured.
	Metric string
	// Traces are drawn as space-time diagrams. [reports.LoadTraces] reads them.
	Traces []reports.Trace

	// The other fields apply to Plots only. Width and Height are in points, of
	// which an inch has 72, and are 330 and 240 by default.
	Width, Height float64
	// NoTitle leaves the title to a paper's caption.
	NoTitle bool
	// Rename gives series other names, such as "TCP Reno" for "tcp". A key is a whole
	// name, or some of its words.
	Rename map[string]string
}

// content is all that layout/page.html shows.
type content struct {
	Title, Scope string
	// Alerts are what a reader must know before any figure.
	Alerts []string
	// Search is nil unless a search chose the cells.
	Search     *reports.Search
	Findings   findings
	Figures    []drawnFigure
	Traces     []tracedTrial
	Violations []violationDrawing
	Document   texttable.Document
	Setups     []setup
}

type drawnFigure struct {
	Title, Caption string
	Panels         []drawnPanel
	Omitted        int
}

type drawnPanel struct {
	Label string
	SVG   template.HTML
	// Wide gives the panel a row of its own.
	Wide bool
}

// Save writes each of the files and folders that the options name.
func Save(run *reports.Run, o Options) error {
	if o.ChromeTraces != "" {
		if err := saveChromeTraces(o.ChromeTraces, run, o.Traces); err != nil {
			return err
		}
	}
	if o.HTML != "" {
		if err := savePage(o.HTML, run, o); err != nil {
			return err
		}
	}
	if o.Plots != "" {
		return savePlots(o.Plots, run, o)
	}
	return nil
}

// savePage replaces the file at path with a run's report. The page has no script,
// and loads nothing.
func savePage(path string, run *reports.Run, o Options) error {
	chosen, err := summary.Select(o.Metric, summary.Declared(run))
	if err != nil {
		return err
	}
	// Parsed here, since every node would pay for an initialiser.
	templates := template.Must(template.ParseFS(layout, "layout/*"))
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, "page.html", contentOf(run, chosen, o.Traces)); err != nil {
		return fmt.Errorf("laying out %s: %w", path, err)
	}
	return os.WriteFile(path, page.Bytes(), 0o666)
}

func contentOf(run *reports.Run, chosen summary.Selection, traces []reports.Trace) content {
	s := summary.Of(run)
	document := texttable.Of(s, chosen)
	c := content{
		Title:      title(run, s),
		Scope:      fmt.Sprintf("%s in %s", summary.Plural(len(run.Trials), "trial"), summary.Plural(len(s.Cells), "cell")),
		Alerts:     slices.Concat(document.Shortfalls, alerts(s), run.Warnings),
		Search:     s.Manifest.Search,
		Findings:   findingsOf(run, s, chosen),
		Traces:     tracedTrials(s, traces),
		Violations: violationDrawings(s),
		Document:   document,
		Setups:     setups(run),
	}
	for _, f := range figures(s, chosen) {
		c.Figures = append(c.Figures, f.draw())
	}
	for i, table := range c.Document.Tables {
		if len(table.Rows) > mostRows {
			c.Document.Tables[i].Rows = table.Rows[:mostRows]
			c.Document.Tables[i].Title += fmt.Sprintf(" (the first %d of %d rows; lossybench report prints all)", mostRows, len(table.Rows))
		}
	}
	return c
}

func (f figure) draw() drawnFigure {
	shown := spread(f.panels, mostPanels, func(p panel) string { return p.workload })
	drawn := drawnFigure{Title: f.title, Caption: f.caption, Omitted: len(f.panels) - len(shown)}
	for _, p := range shown {
		c := p.chart()
		// The canvas escapes all text that it is given.
		drawn.Panels = append(drawn.Panels, drawnPanel{f.title + ": " + p.label, template.HTML(c.SVG()), c.Width >= wideWidth})
	}
	return drawn
}

// title is the scenarios' names, or else the workloads'.
func title(run *reports.Run, s *summary.Summary) string {
	var names, workloads []string
	for _, m := range run.Manifests {
		names = appendNew(names, m.Name)
	}
	for _, c := range s.Cells {
		workloads = appendNew(workloads, c.Workload)
	}
	return cmp.Or(strings.Join(names, ", "), strings.Join(workloads, ", "), "no results")
}

func alerts(s *summary.Summary) []string {
	var lines []string
	tally := func(what string, of func(*summary.Cell) int) {
		var trials int
		for _, c := range s.Cells {
			trials += of(c)
		}
		if trials > 0 {
			lines = append(lines, summary.Plural(trials, "trial")+" "+what)
		}
	}
	tally("broke a safety property, and gave no timing.", func(c *summary.Cell) int { return c.Violations })
	tally("ended in an error.", func(c *summary.Cell) int { return c.Errors })
	tally("timed out. A trial that timed out counts as infinitely slow.", func(c *summary.Cell) int { return c.Timeouts })
	if s.Manifest.Search == nil {
		tally("missed a condition that was expected of each trial.", func(c *summary.Cell) int { return c.Unmet })
	}
	tally("came out host-bound: the machine, not the emulated network, set the time.", func(c *summary.Cell) int { return c.HostBound })
	tally("saturated: the backlog grew, so latency depends on a trial's length.", func(c *summary.Cell) int { return c.Saturated })
	tally("evicted a group member that was healthy and reachable.", func(c *summary.Cell) int { return c.Evicting })
	tally("ended with timers still set, and so gave no count of messages.", func(c *summary.Cell) int { return c.CutShort })
	return lines
}

// appendNew leaves out an empty text, and one that the list has.
func appendNew(list []string, text string) []string {
	if text == "" || slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}
