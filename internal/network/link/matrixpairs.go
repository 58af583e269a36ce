package link

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

// A pairList is a matrix file that has one pair of regions a line.
type pairList struct {
	// The sheet's header has no cells if the file has none, and its rows have no labels.
	sheet
	// from and to are columns.
	from, to int
}

func (r row) cell(column int) string {
	if column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

func isName(cell string) bool { return !isBlank(cell) && !isNumber(cell) }

func namesTime(heading string) bool {
	return textfile.HasWord(heading, "rtt", "latency", "delay", "ping", "trip", "roundtrip", "owd", "ms")
}

// findPairList goes by the header's words, or else by rows of two names and a number.
func findPairList(rows []row) (pairList, bool) {
	head := rows[:min(len(rows), maxTitleRows)]
	for i, r := range head {
		from, to, named := textfile.EndColumns(r.cells)
		if !named && r.width() == 3 && namesTime(r.cells[2]) && isName(r.cells[0]) && isName(r.cells[1]) && !isNumber(r.cells[2]) {
			from, to, named = 0, 1, true
		}
		// The header of a square matrix may follow a title that has the same words.
		if named && r.width() > 2 && i+1 < len(rows) && !labelsRows(r, rows[i+1:]) && !startsSquare(rows[i+1:]) {
			return pairList{sheet{titles: rows[:i], header: r, rows: rows[i+1:]}, from, to}, true
		}
	}
	first := slices.IndexFunc(head, func(r row) bool {
		return r.width() == 3 && isName(r.cells[0]) && isName(r.cells[1]) && isNumber(r.cells[2])
	})
	if first < 0 || slices.ContainsFunc(rows[first:], func(r row) bool { return isNumber(r.cell(1)) }) {
		return pairList{}, false
	}
	isRegion := func(name string) bool {
		return filled(name) && slices.ContainsFunc(rows[first:], func(r row) bool {
			return strings.EqualFold(r.cells[0], name) || strings.EqualFold(r.cell(1), name)
		})
	}
	// Earlier rows that name a region are pairs without a number, or the header of a square matrix.
	for ; first > 0 && (isRegion(rows[first-1].cells[0]) || isRegion(rows[first-1].cell(1))); first-- {
		if !filled(rows[first-1].cells[0]) || isRegion(rows[first-1].cell(2)) {
			return pairList{}, false
		}
	}
	return pairList{sheet{titles: rows[:first], rows: rows[first:]}, 0, 1}, true
}

func startsSquare(rows []row) bool {
	return len(rows) > 1 && !slices.ContainsFunc(rows[0].cells, isNumber) && labelsRows(rows[0], rows[1:]) && !isName(rows[1].cell(1))
}

// labelsRows says that a header is that of a square matrix, one of whose regions may be called "TO".
func labelsRows(header row, rows []row) bool {
	labels := map[string]bool{}
	for _, r := range rows {
		labels[strings.ToLower(r.cells[0])] = filled(r.cells[0])
	}
	return slices.ContainsFunc(header.cells[1:], func(cell string) bool { return labels[strings.ToLower(cell)] })
}

// timeColumn chooses the column of times, and warns if that took a choice.
func (l pairList) timeColumn() (column int, warning string, err error) {
	var others []int
	var headings []string
	for i, heading := range l.header.cells {
		if i != l.from && i != l.to && filled(heading) {
			others, headings = append(others, i), append(headings, heading)
		}
	}
	switch {
	case l.header.cells == nil:
		return 2, "", nil
	case len(others) == 1 && namesTime(headings[0]):
		return others[0], "", nil
	case len(others) == 1:
		return others[0], fmt.Sprintf("has a column %q, which is read as times", headings[0]), nil
	}
	typical := func(heading string) bool { return textfile.HasWord(heading, "avg", "average", "mean", "median", "p50") }
	for _, fits := range []func(string) bool{
		func(heading string) bool { return namesTime(heading) && typical(heading) },
		namesTime,
		func(heading string) bool { return typical(heading) && !strings.ContainsAny(heading, " _-") },
	} {
		fitting := slices.DeleteFunc(slices.Clone(others), func(i int) bool {
			return !fits(l.header.cells[i]) || textfile.HasWord(l.header.cells[i], "jitter", "loss", "std", "stddev", "mdev", "timestamp")
		})
		if len(fitting) == 1 {
			return fitting[0], fmt.Sprintf("has the columns %.200q, of which only %q is read", headings, l.header.cells[fitting[0]]), nil
		}
	}
	return 0, "", fmt.Errorf("line %d: it is not clear which of the columns %.200q holds the round trips: keep only that column, or call only that column rtt", l.header.line, headings)
}

// pairs returns a sheet whose rows are a source, a time and a destination. Notes join its titles.
func (l pairList) pairs(column int) (sheet, error) {
	s := sheet{separator: l.separator, titles: slices.Clone(l.titles)}
	width := max(l.header.width(), 3)
	for _, r := range l.rows {
		from, to := r.cell(l.from), r.cell(l.to)
		switch {
		case r.width() == 1 && !isNumber(r.cells[0]), strings.HasPrefix(r.cells[0], "#") && !textfile.IsMissing(r.cells[0]):
			s.titles = append(s.titles, r)
		case slices.Equal(r.cells, l.header.cells):
		case r.width() > width:
			return s, fmt.Errorf("line %d has %d cells, where a pair has %d: write decimals with a point", r.line, r.width(), width)
		case textfile.IsMissing(from) || textfile.IsMissing(to):
			return s, fmt.Errorf("line %d does not name two regions", r.line)
		default:
			s.rows = append(s.rows, row{r.line, []string{from, r.cell(column), to}})
		}
	}
	return s, nil
}

func (l pairList) matrix() (*Matrix, error) {
	column, warning, err := l.timeColumn()
	if err != nil {
		return nil, err
	}
	s, err := l.pairs(column)
	if err != nil {
		return nil, err
	}
	m := &Matrix{captions: []string{l.header.cell(column)}}
	if warning != "" {
		m.Warnings = []string{warning}
	}
	for _, r := range s.titles {
		m.captions = append(m.captions, r.cells...)
	}
	format := numberFormat{decimalMark: s.decimalMark(2)}
	if format.unit, err = unitIn(m.captions); err != nil {
		return nil, err
	}
	if err := m.addPairs(s.rows, format); err != nil {
		return nil, err
	}
	m.mirrorTriangle()
	return m, nil
}

// addPairs orders the regions as the rows first name them.
func (m *Matrix) addPairs(rows []row, format numberFormat) error {
	index := map[string]int{}
	for _, r := range rows {
		for _, region := range []string{r.cells[0], r.cells[2]} {
			if _, known := index[strings.ToLower(region)]; !known {
				index[strings.ToLower(region)], m.Regions = len(m.Regions), append(m.Regions, region)
			}
		}
	}
	if len(m.Regions) == 0 || len(m.Regions) > maxRegions {
		return fmt.Errorf("the pairs name %d regions, and a matrix has from 1 to %d", len(m.Regions), maxRegions)
	}
	for range m.Regions {
		m.RTT = append(m.RTT, slices.Repeat([]time.Duration{Blank}, len(m.Regions)))
	}
	for _, r := range rows {
		from, to := r.cells[0], r.cells[2]
		roundTrip, err := format.parseRoundTrip(r.cells[1])
		entry := &m.RTT[index[strings.ToLower(from)]][index[strings.ToLower(to)]]
		switch {
		case err != nil:
			return fmt.Errorf("line %d: from %q to %q: %w", r.line, from, to, err)
		case *entry != Blank && roundTrip != Blank && *entry != roundTrip:
			return fmt.Errorf("line %d: from %q to %q is %v, but an earlier line says %v: keep one line for each pair", r.line, from, to, roundTrip, *entry)
		}
		*entry = max(*entry, roundTrip)
	}
	return nil
}
