package texttable

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/lossybench/lossybench/internal/reports/summary"
)

const (
	// pageWidth is the most columns that any line takes.
	pageWidth = 120
	gap       = "  "
)

// WriteText writes the document for a terminal, within 120 columns.
func (d Document) WriteText(w io.Writer) error {
	var blocks []string
	paragraph := func(lines []string) {
		if len(lines) > 0 {
			blocks = append(blocks, wrap(lines))
		}
	}
	paragraph(d.Shortfalls)
	paragraph(d.Header)
	for _, t := range d.Tables {
		t, legend := t.mapText(summary.OneLine).fit()
		blocks = append(blocks, wrap([]string{t.Title})+t.Text()+wrap(legend))
	}
	paragraph(d.Notes)
	if d.Command != "" {
		blocks[len(blocks)-1] += gap + d.Command + "\n"
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

// Text lays out the headings and rows for a terminal, however wide they are.
func (t Table) Text() string {
	widths, total := t.widths()
	var out strings.Builder
	write := func(row []string) {
		for _, line := range linesOf(row) {
			out.WriteString(strings.TrimRight(strings.Join(t.pad(line, widths), gap), " ") + "\n")
		}
	}
	write(t.Columns)
	out.WriteString(strings.Repeat("─", total) + "\n")
	for _, row := range t.Rows {
		write(row)
	}
	return out.String()
}

// linesOf splits a row whose cells may have several lines.
func linesOf(row []string) (lines [][]string) {
	for column, cell := range row {
		for i, text := range strings.Split(cell, "\n") {
			if i == len(lines) {
				lines = append(lines, make([]string, len(row)))
			}
			lines[i][column] = text
		}
	}
	return lines
}

// WriteMarkdown writes the document with GitHub's tables.
func (d Document) WriteMarkdown(w io.Writer) error {
	special := `\` + "`*_[]<>|&~$"
	var pairs []string
	for _, r := range special {
		pairs = append(pairs, string(r), `\`+string(r))
	}
	escaper := strings.NewReplacer(pairs...)
	escape := func(text string) string { return escaper.Replace(summary.OneLine(text)) }

	var blocks []string
	bullets := func(lines []string) {
		var list strings.Builder
		for _, line := range lines {
			list.WriteString("- " + escape(line) + "\n")
		}
		if len(lines) > 0 {
			blocks = append(blocks, list.String())
		}
	}
	bullets(slices.Concat(d.Shortfalls, d.Header))
	for _, t := range d.Tables {
		blocks = append(blocks, "### "+escape(t.Title)+"\n\n"+t.mapText(escape).markdown())
	}
	bullets(d.Notes)
	if d.Command != "" {
		blocks = append(blocks, "```sh\n"+d.Command+"\n```\n")
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func (t Table) mapText(f func(string) string) Table {
	each := func(row []string) []string {
		mapped := make([]string, len(row))
		for i, text := range row {
			mapped[i] = f(text)
		}
		return mapped
	}
	t.Columns, t.Rows = each(t.Columns), slices.Clone(t.Rows)
	for i, row := range t.Rows {
		t.Rows[i] = each(row)
	}
	return t
}

func (t Table) markdown() string {
	widths, _ := t.widths()
	line := func(row []string) string { return "| " + strings.Join(t.pad(row, widths), " | ") + " |\n" }
	var out strings.Builder
	out.WriteString(line(t.Columns))
	for column, width := range widths {
		dashes := strings.Repeat("-", width+1)
		if column < t.Labels {
			out.WriteString("|:" + dashes)
		} else {
			out.WriteString("|" + dashes + ":")
		}
	}
	out.WriteString("|\n")
	for _, row := range t.Rows {
		out.WriteString(line(row))
	}
	return out.String()
}

// pad aligns labels to the left, and figures to the right.
func (t Table) pad(row []string, widths []int) []string {
	padded := make([]string, len(row))
	for column, text := range row {
		spaces := strings.Repeat(" ", widths[column]-uniseg.StringWidth(text))
		if column < t.Labels {
			padded[column] = text + spaces
		} else {
			padded[column] = spaces + text
		}
	}
	return padded
}

func (t Table) widths() (each []int, total int) {
	each = make([]int, len(t.Columns))
	for _, row := range slices.Concat([][]string{t.Columns}, t.Rows) {
		for _, line := range linesOf(row) {
			for column, text := range line {
				each[column] = max(each[column], uniseg.StringWidth(text))
			}
		}
	}
	for _, width := range each {
		total += width + len(gap)
	}
	return each, total - 1 // the last column has its padding but no separator
}

// fit narrows a table that is too wide. A lone label is broken into lines. Of
// several, the widest move to a legend and leave a numbered case in their place.
func (t Table) fit() (Table, []string) {
	widths, total := t.widths()
	figures := total
	for _, width := range widths[:t.Labels] {
		figures -= width
	}
	// A long list of metrics is too wide whatever becomes of the labels.
	if total <= pageWidth || figures >= pageWidth {
		return t, nil
	}
	if t.Labels == 1 {
		for _, row := range t.Rows {
			row[0] = strings.Join(breakLines(row[0], widths[0]-(total-pageWidth)), "\n")
		}
		return t, nil
	}
	const heading = "case"
	total += max(len(heading), len(fmt.Sprintf("(%d)", len(t.Rows)))) + len(gap)
	claims := slices.Clone(widths[:t.Labels])
	for column := range claims {
		if name := t.Columns[column]; name == summary.Workload || name == summary.Transport {
			claims[column] = 0 // readers look for these first, so they go last
		}
	}
	var moved []int
	for total > pageWidth && len(moved) < t.Labels {
		widest := slices.Index(claims, slices.Max(claims))
		total -= widths[widest] + len(gap)
		moved, claims[widest] = append(moved, widest), -1
	}
	slices.Sort(moved)

	narrow := t
	for _, column := range slices.Backward(moved) {
		narrow = narrow.without(column)
	}
	var legend []string
	cases := map[string]string{}
	for i, row := range t.Rows {
		var words []string
		for _, column := range moved {
			if row[column] != Blank {
				words = append(words, t.Columns[column]+"="+row[column])
			}
		}
		meaning := strings.Join(words, " ")
		if meaning == "" {
			cases[meaning] = Blank
		} else if cases[meaning] == "" {
			cases[meaning] = fmt.Sprintf("(%d)", len(legend)+1)
			legend = append(legend, cases[meaning]+" "+meaning)
		}
		narrow.Rows[i] = slices.Insert(narrow.Rows[i], narrow.Labels, cases[meaning])
	}
	narrow.Columns = slices.Insert(narrow.Columns, narrow.Labels, heading)
	narrow.Labels++
	return narrow, legend
}

// wrap fits lines to the page, and indents what it carries over.
func wrap(lines []string) string {
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(strings.Join(breakLines(summary.OneLine(line), pageWidth-len(gap)), "\n"+gap) + "\n")
	}
	return out.String()
}

// breakLines breaks at a space, or failing that after a slash, or failing that anywhere.
func breakLines(text string, limit int) []string {
	var lines []string
	for {
		end, width := len(text), 0
		for i, r := range text {
			width += uniseg.StringWidth(string(r))
			if width > limit && i > 0 {
				end = i
				break
			}
		}
		if end == len(text) {
			return append(lines, text)
		}
		end = cmp.Or(strings.LastIndexByte(text[:end+1], ' ')+1, strings.LastIndexByte(text[:end], '/')+1, end)
		lines, text = append(lines, strings.TrimSpace(text[:end])), text[end:]
	}
}
