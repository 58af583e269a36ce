package compare

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/reports/summary"
	"github.com/lossybench/lossybench/internal/reports/texttable"
)

// Formats lists what [Comparison.Write] takes.
func Formats() []string { return []string{"table", "markdown", "json", "latex"} }

// Write writes the comparison in one of [Formats].
func (c *Comparison) Write(w io.Writer, format string) error {
	switch strings.ToLower(strings.TrimSpace(cmp.Or(format, "table"))) {
	case "table":
		return c.document().WriteText(w)
	case "markdown":
		return c.document().WriteMarkdown(w)
	case "latex":
		return c.document().WriteLaTeX(w)
	case "json":
		return c.writeJSON(w)
	default:
		return suggest.Unknown("format", format, Formats())
	}
}

func (c *Comparison) document() texttable.Document {
	d := texttable.Document{Header: c.Notes}
	var tables []*texttable.Table
	byTitle := map[string]*texttable.Table{}
	var caveats []string
	for _, f := range c.Findings {
		metric := f.described
		title := fmt.Sprintf("%s against %s: %s", f.Other.Name, f.Base.Name, metric.Title())
		if byTitle[title] == nil {
			byTitle[title] = &texttable.Table{Title: title, Labels: 1, Columns: []string{
				"cell", heading(f.Base.Name, "first"), heading(f.Other.Name, "second"), "ratio", texttable.IntervalHeading, "p", "verdict", "notes"}}
			tables = append(tables, byTitle[title])
		}
		verdict := string(f.Verdict)
		if f.Verdict.differs() {
			verdict = heading(f.Other.Name, "second") + " is " + verdict
		}
		var marks []string
		if f.bySeed() {
			marks = append(marks, "paired")
		}
		for _, caveat := range f.Caveats {
			marks = append(marks, footnote(&caveats, caveat))
		}
		for _, setting := range f.Deciding {
			marks = append(marks, footnote(&caveats, "this can depend on "+setting))
		}
		byTitle[title].Rows = append(byTitle[title].Rows, []string{f.Label, f.formatValue(f.Base), f.formatValue(f.Other),
			formatRatio(f.Ratio), strings.Replace(f.formatInterval(), " to ", "..", 1), formatP(f.P), verdict,
			cmp.Or(strings.Join(marks, ","), texttable.Blank)})
	}
	for _, t := range tables {
		d.Add(*t)
	}
	for i, caveat := range caveats {
		d.Notes = append(d.Notes, fmt.Sprintf("Note %d: %s.", i+1, caveat))
	}
	d.Notes = append(d.Notes, c.remarks()...)
	return d
}

// formatValue adds the worst trial of a workload's own figure, which its median may hide.
func (f Finding) formatValue(s Side) string {
	m := f.described
	switch {
	case !m.IsOwn() || len(s.sample) == 0 || s.sample.Identical():
		return m.Format(s.Value)
	case m.Better() == "":
		return fmt.Sprintf("%s (worst %s or %s)", m.Format(s.Value), m.Format(s.sample.Min()), m.Format(s.sample.Max()))
	}
	return fmt.Sprintf("%s (worst %s)", m.Format(s.Value), m.Format(f.worst(s)))
}

// heading gives way to a short stand-in when a name would widen the table. The title has it in full.
func heading(name, standIn string) string {
	const longest = 12
	if len(name) > longest {
		return standIn
	}
	return name
}

// footnote returns the number of a text, which it adds to the list if it is new.
func footnote(list *[]string, text string) string {
	if !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
	return strconv.Itoa(slices.Index(*list, text) + 1)
}

func (c *Comparison) remarks() []string {
	var lines []string
	if slices.ContainsFunc(c.Findings, func(f Finding) bool { _, ranked := f.contrast.(rankContrast); return ranked }) {
		lines = append(lines, "A ratio is the median over all pairs of trials, so it can differ from the ratio of the medians.")
	}
	if slices.ContainsFunc(c.Findings, Finding.bySeed) {
		lines = append(lines, "Paired: the seed changes this cell's ideal, so each trial is compared with the one of the same seed.")
	}
	if slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Exact }) {
		lines = append(lines, texttable.ExactNote)
	}
	tested := slices.DeleteFunc(slices.Clone(c.Findings), func(f Finding) bool { return math.IsNaN(f.P) })
	if len(tested) > 1 {
		lines = append(lines, fmt.Sprintf("Each of these %d tests has its own chance, of up to 5%%, of showing a difference where there is none.", len(tested)))
	}
	if len(c.Missing) > 0 {
		lines = append(lines, "Only in base: "+strings.Join(c.Missing, "; "))
	}
	if len(c.Added) > 0 {
		lines = append(lines, "Only in head: "+strings.Join(c.Added, "; "))
	}
	if c.Gate != nil {
		lines = append(lines, c.Gate.lines()...)
	}
	return lines
}

type jsonComparison struct {
	Metric   string        `json:"metric"`
	Findings []jsonFinding `json:"findings"`
	Missing  []string      `json:"missing,omitempty"`
	Added    []string      `json:"added,omitempty"`
	Notes    []string      `json:"notes,omitempty"`
	Gate     *Gate         `json:"gate,omitempty"`
}

type jsonFinding struct {
	Cell      string           `json:"cell"`
	Metric    string           `json:"metric"`
	Base      jsonSide         `json:"base"`
	Other     jsonSide         `json:"other"`
	Ratio     summary.Number   `json:"ratio"`
	Interval  []summary.Number `json:"interval,omitempty"`
	P         summary.Number   `json:"p"`
	Exact     bool             `json:"exact"`
	Paired    bool             `json:"paired"`
	Verdict   Verdict          `json:"verdict"`
	HostBound bool             `json:"host_bound"`
	Winner    string           `json:"winner,omitempty"`
	Caveats   []string         `json:"caveats,omitempty"`
	Deciding  []string         `json:"deciding,omitempty"`
}

type jsonSide struct {
	Name   string          `json:"name"`
	Value  summary.Number  `json:"value"`
	Worst  *summary.Number `json:"worst,omitempty"`
	Trials int             `json:"trials"`
	Failed int             `json:"failed"`
}

func (c *Comparison) writeJSON(w io.Writer) error {
	side := func(f Finding, s Side) jsonSide {
		unit := f.described.Unit()
		out := jsonSide{Name: s.Name, Value: unit.Stored(s.Value), Trials: s.Trials, Failed: s.Failed}
		if f.described.IsOwn() {
			out.Worst = new(unit.Stored(f.worst(s)))
		}
		return out
	}
	out := jsonComparison{Metric: c.Metric, Findings: []jsonFinding{}, Missing: c.Missing, Added: c.Added, Notes: c.Notes, Gate: c.Gate}
	for _, f := range c.Findings {
		finding := jsonFinding{Cell: f.Label, Metric: f.Metric, Base: side(f, f.Base), Other: side(f, f.Other), Ratio: summary.Number(f.Ratio),
			P: summary.Number(f.P), Exact: f.Exact, Paired: f.bySeed(), Verdict: f.Verdict, HostBound: f.HostBound, Winner: f.Winner(), Caveats: f.Caveats, Deciding: f.Deciding}
		if !math.IsNaN(f.Low) {
			finding.Interval = []summary.Number{summary.Number(f.Low), summary.Number(f.High)}
		}
		out.Findings = append(out.Findings, finding)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(out)
}
