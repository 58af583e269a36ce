package texttable

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/lossybench/lossybench/internal/reports/summary"
)

// WriteLaTeX writes each table as a float for the booktabs package. The lines
// above and below become comments, for the author to put into words.
func (d Document) WriteLaTeX(w io.Writer) error {
	var out strings.Builder
	comment := func(lines []string) {
		for _, line := range lines {
			fmt.Fprintf(&out, "%% %s\n", summary.OneLine(line))
		}
	}
	comment(slices.Concat(d.Shortfalls, d.Header, []string{`These tables need \usepackage{booktabs}.`}))
	for _, t := range d.Tables {
		row := func(texts []string) string {
			cells := make([]string, len(texts))
			for i, text := range texts {
				if low, high, isInterval := strings.Cut(text, rangeMark); isInterval && i >= t.Labels && strings.HasPrefix(t.Columns[i], IntervalHeading) {
					text = "[" + low + ", " + high + "]"
				}
				cells[i] = escapeLaTeX(text)
			}
			return "    " + strings.Join(cells, " & ") + ` \\` + "\n"
		}
		fmt.Fprintf(&out, "\\begin{table}\n  \\centering\\footnotesize\\setlength{\\tabcolsep}{3pt}\n  \\caption{%s}\n", escapeLaTeX(t.Title))
		fmt.Fprintf(&out, "  \\begin{tabular}{%s%s}\n", strings.Repeat("l", t.Labels), strings.Repeat("r", len(t.Columns)-t.Labels))
		out.WriteString("    \\toprule\n" + row(t.Columns) + "    \\midrule\n")
		for _, texts := range t.Rows {
			out.WriteString(row(texts))
		}
		out.WriteString("    \\bottomrule\n  \\end{tabular}\n\\end{table}\n")
	}
	comment(d.Notes)
	if d.Command != "" {
		comment([]string{d.Command})
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// escapeLaTeX makes text print as itself, with only the fonts that every LaTeX has.
func escapeLaTeX(text string) string {
	var out strings.Builder
	var previous rune
	for _, r := range summary.OneLine(text) {
		switch {
		case strings.ContainsRune(`#$%&_`, r):
			out.WriteString(`\` + string(r))
		case strings.ContainsRune(`\{}^~<>|"`+"`", r):
			// Only the typewriter font has all of these at their ASCII places.
			fmt.Fprintf(&out, `\texttt{\char%d}`, r)
		case r == '[' || r == '*' || r == previous && (r == '-' || r == '\''):
			// The row before would take the first two as its options, and pairs would be joined.
			out.WriteString("{}" + string(r))
		case r == 'µ':
			out.WriteString(`$\mu$`)
		case r <= unicode.MaxASCII || r >= 'À' && r <= 'ÿ' && unicode.IsLetter(r) && !strings.ContainsRune("ÐðÞþ", r):
			out.WriteRune(r)
		default:
			// pdfLaTeX stops at a character that it has no font for. Engines for Unicode do not.
			fmt.Fprintf(&out, `{\ifdefined\Umathchar %c\else U+%04X\fi}`, r, r)
		}
		previous = r
	}
	return out.String()
}
