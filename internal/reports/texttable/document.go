// Package texttable lays results out as tables of text, and writes such tables for
// a terminal, as Markdown or as LaTeX.
package texttable

import "slices"

// A Document is tables with lines above and below. Its text is not escaped.
type Document struct {
	// Shortfalls say that the sample is too small for what was asked. They come first.
	Shortfalls []string
	Header     []string
	Tables     []Table
	Notes      []string
	// Command follows the notes, on one line, so that it can be copied.
	Command string
}

// A Table is rows of text under headings.
type Table struct {
	Title   string
	Columns []string
	// Labels is the number of leading columns that name a row. The rest are figures.
	Labels int
	Rows   [][]string
}

// Blank stands for a figure that does not apply.
const Blank = "-"

// IntervalHeading starts the heading of a column of intervals, whose ends rangeMark separates.
const (
	IntervalHeading = "95% interval"
	rangeMark       = ".."
)

// Exact takes the place of an interval where more trials would only repeat a value, and ExactNote says so.
const (
	Exact     = "exact"
	ExactNote = "Exact: every trial gave the same value, on a link without loss or jitter, so there is no interval."
)

// Add appends a table that has rows, less any column that is blank throughout.
func (d *Document) Add(t Table) {
	if len(t.Rows) == 0 {
		return
	}
	for column := len(t.Columns) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(t.Rows, func(row []string) bool { return row[column] != Blank }) {
			t = t.without(column)
		}
	}
	d.Tables = append(d.Tables, t)
}

func (t Table) without(column int) Table {
	drop := func(row []string) []string { return slices.Concat(row[:column], row[column+1:]) }
	narrower := Table{Title: t.Title, Columns: drop(t.Columns), Labels: t.Labels}
	if column < t.Labels {
		narrower.Labels--
	}
	for _, row := range t.Rows {
		narrower.Rows = append(narrower.Rows, drop(row))
	}
	return narrower
}
