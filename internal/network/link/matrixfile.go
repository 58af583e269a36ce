package link

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

// maxTitleRows bounds the search for the header.
const maxTitleRows = 50

// A row is a line of a matrix file that is not blank.
type row struct {
	line  int
	cells []string
}

// A sheet is a matrix file, split at its header. Each of rows starts with its label.
type sheet struct {
	separator rune
	titles    []row
	header    row
	rows      []row
}

func parseMatrix(text string) (*Matrix, error) {
	switch format := textfile.FormatOf(text); format {
	case textfile.Plain:
	case textfile.Markdown:
		return nil, fmt.Errorf("the file is %s, and a matrix must be CSV: %s", format, textfile.MarkdownToCSV)
	default:
		return nil, fmt.Errorf("the file is %s, and a matrix must be CSV: write one pair a line, under the header source,destination,rtt", format)
	}
	for _, separator := range "\t;, " {
		rows := readRows(text, separator)
		if pairs, found := findPairList(rows); found {
			pairs.separator = separator
			return pairs.matrix()
		}
		if separator == ' ' {
			break // Spaces cannot show the blank cells of a square matrix.
		}
		s, labelled := findSheet(rows)
		if labelled && s.hasLabels() {
			s.separator = separator
			return labelledMatrix(s)
		}
		if first := slices.IndexFunc(rows, row.isNumbers); first >= 0 && slices.ContainsFunc(rows[first:], row.isSeveralNumbers) {
			return unlabelledMatrix(sheet{separator: separator, titles: rows[:first], rows: rows[first:]})
		}
	}
	return nil, errors.New("found no table: it needs a header of regions, then rows that each start with " +
		"one of those regions, with cells separated by commas, semicolons or tabs; or one pair a line, under the header source,destination,rtt")
}

// readRows drops blank rows, and blank columns on the left.
func readRows(text string, separator rune) []row {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t'
	var rows []row
	margin := maxRegions
	for {
		// With lazy quotes and any number of fields, the only error is the end.
		cells, err := reader.Read()
		if err != nil {
			break
		}
		for i := range cells {
			cells[i] = tidy(cells[i])
		}
		if first := slices.IndexFunc(cells, filled); first >= 0 {
			line, _ := reader.FieldPos(0)
			rows = append(rows, row{line, cells})
			margin = min(margin, first)
		}
	}
	for i := range rows {
		rows[i].cells = rows[i].cells[margin:]
	}
	return rows
}

func filled(cell string) bool { return cell != "" }

// findSheet takes for the header the first row that names the label of a later one.
func findSheet(rows []row) (sheet, bool) {
	lastLabelled := map[string]int{}
	for i, r := range rows {
		if filled(r.cells[0]) {
			lastLabelled[strings.ToLower(r.cells[0])] = i
		}
	}
	for i, r := range rows[:min(len(rows), maxTitleRows)] {
		if slices.ContainsFunc(r.cells[1:], func(cell string) bool { return lastLabelled[strings.ToLower(cell)] > i }) {
			return sheet{titles: rows[:i], header: r, rows: rows[i+1:]}, true
		}
	}
	return sheet{}, false
}

func (s sheet) regions() ([]string, error) {
	regions := s.header.cells[1:]
	for !filled(regions[len(regions)-1]) {
		regions = regions[:len(regions)-1]
	}
	if len(regions) > maxRegions {
		return nil, fmt.Errorf("%d regions are more than the limit of %d", len(regions), maxRegions)
	}
	for i, region := range regions {
		if !filled(region) {
			return nil, fmt.Errorf("column %d has no region name", i+2)
		}
		if indexOfRegion(regions, region) < i {
			return nil, fmt.Errorf("region %q has two columns", region)
		}
	}
	return regions, nil
}

func (s sheet) matrix() (*Matrix, error) {
	regions, err := s.regions()
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", s.header.line, err)
	}
	m := &Matrix{Regions: regions, RTT: make([][]time.Duration, len(regions)), captions: s.captions()}
	format := numberFormat{decimalMark: s.decimalMark(len(regions) + 1)}
	if format.unit, err = unitIn(m.captions); err != nil {
		return nil, err
	}
	var withoutColumn []row
	for _, r := range s.rows {
		if from := indexOfRegion(regions, r.cells[0]); from >= 0 {
			if err := m.addRow(from, r.cells[0], r.cells[1:], format); err != nil {
				return nil, fmt.Errorf("line %d: %w", r.line, err)
			}
		} else if slices.ContainsFunc(r.cells[1:], startsWithDigit) { // and not a note, or the header again
			withoutColumn = append(withoutColumn, r)
		}
	}
	if err := m.leaveOut(withoutColumn); err != nil {
		return nil, err
	}
	for i := range m.RTT {
		if m.RTT[i] == nil {
			m.RTT[i] = slices.Repeat([]time.Duration{Blank}, len(regions))
		}
	}
	m.mirrorTriangle()
	return m, nil
}

// leaveOut accepts rows that have no column, unless a column lacks its row: one of them may then be misspelt.
func (m *Matrix) leaveOut(rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	first := rows[0]
	if lacking := slices.IndexFunc(m.RTT, func(row []time.Duration) bool { return row == nil }); lacking >= 0 {
		return fmt.Errorf("line %d: %w; rows without a column are left out only if every column has a row, and %q has none",
			first.line, unknownRegion(first.cells[0], m.Regions), m.Regions[lacking])
	}
	more := ""
	if len(rows) > 1 {
		more = fmt.Sprintf(" (and %d more)", len(rows)-1)
	}
	m.Warnings = append(m.Warnings, fmt.Sprintf("has a row %.60q%s with no column, which is left out: only the columns are regions", first.cells[0], more))
	return nil
}

func (m *Matrix) addRow(from int, label string, cells []string, format numberFormat) error {
	width := len(m.Regions)
	switch {
	case m.RTT[from] != nil:
		return fmt.Errorf("region %q has two rows", label)
	case len(cells) > width && slices.ContainsFunc(cells[width:], filled),
		// Only a triangle's rows, which stop at the diagonal, may be short.
		len(cells) < width && len(cells) != from && len(cells) != from+1:
		return fmt.Errorf("%q has %d cells for %d regions", label, len(cells), width)
	}
	m.RTT[from] = slices.Repeat([]time.Duration{Blank}, width)
	for to, cell := range cells[:min(len(cells), width)] {
		var err error
		if m.RTT[from][to], err = format.parseRoundTrip(cell); err != nil {
			return fmt.Errorf("from %q to %q: %w", label, m.Regions[to], err)
		}
	}
	return nil
}

// captions returns the text around the table: its corner, titles and notes.
func (s sheet) captions() []string {
	captions := []string{s.header.cells[0]}
	for _, r := range s.titles {
		captions = append(captions, r.cells...)
	}
	for _, r := range s.rows {
		if !slices.ContainsFunc(r.cells[1:], startsWithDigit) && indexOfRegion(s.header.cells[1:], r.cells[0]) < 0 {
			captions = append(captions, r.cells[0])
		}
	}
	return captions
}
