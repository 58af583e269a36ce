package link

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxTitleRows bounds the search for the header.
const maxTitleRows = 50

// A row is a line of a matrix file that is not blank.
type row struct {
	line  int
	cells []string
}

// A sheet is a matrix file from its header on. Each row starts with its label.
type sheet struct {
	separator rune
	header    row
	rows      []row
}

func parseMatrix(text string) (*Matrix, error) {
	for _, separator := range "\t;," {
		if s, ok := findSheet(readRows(text, separator)); ok {
			s.separator = separator
			return s.matrix()
		}
	}
	return nil, errors.New("found no table: it needs a header of regions, then rows that each start with " +
		"one of those regions, with cells parted by commas, semicolons or tabs")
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
			return sheet{header: r, rows: rows[i+1:]}, true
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
			return nil, fmt.Errorf("column %d has no region's name", i+2)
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
	m := &Matrix{Regions: regions, RTT: make([][]time.Duration, len(regions))}
	mark := s.decimalMark()
	for _, r := range s.rows {
		if err := m.addRow(r.cells[0], r.cells[1:], mark); err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	for i := range m.RTT {
		if m.RTT[i] == nil {
			m.RTT[i] = slices.Repeat([]time.Duration{Blank}, len(regions))
		}
	}
	m.mirrorTriangle()
	return m, nil
}

func (m *Matrix) addRow(label string, cells []string, mark string) error {
	from, width := indexOfRegion(m.Regions, label), len(m.Regions)
	switch {
	case from < 0 && !slices.ContainsFunc(cells, startsWithDigit):
		return nil // a note, or the header again
	case from < 0:
		return unknownRegion(label, m.Regions)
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
		if m.RTT[from][to], err = parseRoundTrip(cell, mark); err != nil {
			return fmt.Errorf("from %q to %q: %w", label, m.Regions[to], err)
		}
	}
	return nil
}

func startsWithDigit(cell string) bool { return filled(cell) && cell[0] >= '0' && cell[0] <= '9' }

// markIn finds a cell's point or comma, and says whether it could as well
// group thousands, as in 1,234.
func markIn(cell string) (mark string, mayGroup bool) {
	at := strings.IndexAny(cell, ".,")
	if at < 0 {
		return "", false
	}
	after := cell[at+1:]
	digits := len(after) - len(strings.TrimLeft(after, "0123456789"))
	return cell[at : at+1], digits == 3 && at >= 1 && at <= 3 && cell[0] != '0'
}

// decimalMark is the one that the first telling cell uses, or else the one that
// goes with the separator; it is empty if nothing tells.
func (s sheet) decimalMark() string {
	for _, r := range s.rows {
		for _, cell := range r.cells[1:] {
			if mark, mayGroup := markIn(cell); mark != "" && !mayGroup && startsWithDigit(cell) {
				return mark
			}
		}
	}
	if s.separator == ';' {
		return ""
	}
	return "."
}

// parseRoundTrip reads milliseconds, unless the cell has its own unit.
func parseRoundTrip(cell, decimalMark string) (time.Duration, error) {
	if slices.Contains([]string{"", "-", "–", "—", "n/a", "#n/a", "na", "nan", "null"}, strings.ToLower(cell)) {
		return Blank, nil
	}
	if mark, mayGroup := markIn(cell); mayGroup && mark != decimalMark {
		return 0, fmt.Errorf("%q could have decimals or thousands: write it with fewer or more decimals, or without the %q", cell, mark)
	}
	text := strings.Replace(cell, ",", ".", 1)
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		text = strconv.FormatFloat(number, 'f', -1, 64) + "ms"
	}
	roundTrip, err := parseDelay(text)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a round trip from 0 to one hour: write milliseconds, like 12.5", cell)
	}
	return roundTrip, nil
}
