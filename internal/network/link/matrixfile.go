package link

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/textfile"
)

const layoutAdvice = "write a header of regions such as from,A,B and then a row that starts with each region, such as A,,62; " +
	"or write one pair a line, under the header source,destination,rtt; start any other line with #"

// A sheet is what a matrix file says, in whichever layout.
type sheet struct {
	separator rune
	regions   []string
	// indexes finds a region by its name in lower case.
	indexes   map[string]int
	spellings textfile.Spellings
	// entries leaves out the blank ones.
	entries []entry
	// heading is the corner of a square table, or the heading of a column of times.
	heading string
	// notes are the rows around the table.
	notes []textfile.Row
	// remarks tell the user what was left out or named.
	remarks []string
}

// An entry is one time as it is written. Its ends index the regions.
type entry struct {
	line, from, to int
	text           string
}

// readSheet reads one of three layouts, and the first row of the table says which:
// a square with labels, a list of pairs, or a square of numbers.
func readSheet(text string) (*sheet, error) {
	switch format := textfile.FormatOf(text); format {
	case textfile.Plain:
	case textfile.Markdown:
		return nil, fmt.Errorf("the file is %s, and a matrix must be CSV: %s", format, textfile.ConvertMarkdown)
	default:
		return nil, fmt.Errorf("the file is %s, and a matrix must be CSV: %s", format, layoutAdvice)
	}
	table := textfile.ReadTable(text)
	s := &sheet{separator: table.Separator, indexes: map[string]int{}, spellings: textfile.Spellings{}, notes: table.Comments}
	top := slices.IndexFunc(table.Rows, func(row textfile.Row) bool { return len(row.Filled()) > 2 || !isName(row.Cell(0)) })
	if top < 0 {
		return nil, errors.New("found no table: " + layoutAdvice)
	}
	titles, rows := table.Rows[:top], table.Rows[top:]
	s.notes = append(s.notes, titles...)
	first := rows[0]
	switch {
	case isPair(first):
		return s, s.readPairs(textfile.Row{}, rows)
	case labelsRows(first, rows[1:]) && s.separator != ' ': // Spaces cannot show a blank entry.
		return s, s.readSquare(first, rows[1:])
	case !hasName(first.Cells) || isTime(first.Cell(0)):
		return s, s.readNumbers(table.Rows[max(top-1, 0):top], rows)
	case len(rows) > 1 && !hasName(rows[1].Cells) && !namesPairs(first):
		return s, s.readNumbers(rows[:1], rows[1:])
	case !slices.ContainsFunc(first.Cells, isTime):
		return s, s.readPairs(first, rows[1:])
	}
	return nil, fmt.Errorf("line %d does not start a table: %s", first.Line, layoutAdvice)
}

func hasName(cells []string) bool { return slices.ContainsFunc(cells, isName) }

func isPair(row textfile.Row) bool {
	return len(row.Cells) > 2 && len(row.Filled()) <= 3 && isName(row.Cell(0)) && isName(row.Cell(1)) && !isName(row.Cell(2))
}

func namesPairs(header textfile.Row) bool {
	_, _, namesEnds := header.EndColumns()
	return namesEnds || namesTime(header.Cell(2))
}

// countsUp says that cells are 0, 1, 2... or 1, 2, 3...
func countsUp(cells []string) bool {
	first := slices.Index([]string{"0", "1"}, cells[0])
	for i, cell := range cells {
		if first < 0 || cell != strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}

// labelsRows says that a header names a region which starts one of the rows.
func labelsRows(header textfile.Row, rows []textfile.Row) bool {
	regions := header.Filled()[1:]
	if len(regions) == 0 || len(rows) == 0 {
		return false
	}
	// The first row of a square of numbers also repeats the first column, but its corner is on the diagonal.
	if isTime(header.Cell(0)) || !hasName(header.Cells) && (header.Cell(0) != "" || isBlank(rows[0].Cell(1)) && !countsUp(regions)) {
		return false
	}
	return slices.ContainsFunc(rows[:min(len(rows), maxRegions)], func(row textfile.Row) bool {
		return row.Cell(0) != "" && indexOfRegion(regions, row.Cell(0)) >= 0
	})
}

func (s *sheet) readSquare(header textfile.Row, rows []textfile.Row) error {
	s.heading = header.Cell(0)
	for i, name := range header.Filled()[1:] {
		region, err := s.addRegion(name)
		if err == nil && region != i {
			err = fmt.Errorf("region %q has two columns", name)
		}
		if err != nil {
			return fmt.Errorf("line %d, column %d: %w", header.Line, i+2, err)
		}
	}
	hasRow := make([]bool, len(s.regions))
	var extra []textfile.Row
	for _, row := range rows {
		label, times := row.Cells[0], row.Cells[1:]
		from, known := s.indexes[strings.ToLower(label)]
		// Only a triangle's rows, which stop at the diagonal, may be short.
		isShort := len(times) < len(s.regions) && len(times) != from && len(times) != from+1
		switch {
		case !known && slices.ContainsFunc(times, isTime):
			extra = append(extra, row)
		case !known:
			s.notes = append(s.notes, row)
		case hasRow[from]:
			return fmt.Errorf("line %d: region %q has two rows", row.Line, label)
		case isShort || len(row.Filled()) > 1+len(s.regions):
			return fmt.Errorf("line %d: %q has %d cells for %d regions", row.Line, label, len(times), len(s.regions))
		default:
			hasRow[from] = true
			for to, cell := range times {
				s.addEntry(entry{row.Line, from, to, cell})
			}
		}
	}
	if extra == nil {
		return nil
	}
	// If a column also lacks its row, one of the two names may be misspelt.
	label := extra[0].Cell(0)
	if slices.Contains(hasRow, false) {
		return fmt.Errorf("line %d: %w", extra[0].Line, suggest.Unknown("region", label, s.regions))
	}
	s.remarks = append(s.remarks, fmt.Sprintf("rows that have no column, such as %.60q, are left out", label))
	return nil
}

// withoutNotes sets aside the rows that are one cell of text.
func (s *sheet) withoutNotes(rows []textfile.Row) (rest []textfile.Row) {
	for _, row := range rows {
		if len(row.Filled()) == 1 && isName(row.Cell(0)) {
			s.notes = append(s.notes, row)
		} else {
			rest = append(rest, row)
		}
	}
	return rest
}

// readNumbers reads a square without labels. A row above it names the regions
// if it has a cell for each. Otherwise they are numbered.
func (s *sheet) readNumbers(above, rows []textfile.Row) error {
	s.notes = append(s.notes, above...)
	rows = s.withoutNotes(rows)
	first := rows[0].Filled()
	if len(first) > 2 && countsUp(first) {
		if len(rows) != len(first)+1 {
			return fmt.Errorf("line %d could hold labels or times: %s", rows[0].Line, layoutAdvice)
		}
		above, rows = rows[:1], rows[1:]
	}
	if err := checkSquare(rows); err != nil {
		return fmt.Errorf("%w: %s", err, layoutAdvice)
	}
	header := textfile.Row{Cells: []string{""}}
	if len(above) > 0 && len(above[0].Filled()) == len(rows) {
		header = textfile.Row{Line: above[0].Line, Cells: append(header.Cells, above[0].Filled()...)}
	} else {
		for i := range rows {
			header.Cells = append(header.Cells, strconv.Itoa(i+1))
		}
		s.remarks = append(s.remarks, fmt.Sprintf("the regions are numbered from 1 to %d", len(rows)))
	}
	for i, row := range rows {
		rows[i].Cells = append([]string{header.Cells[i+1]}, row.Cells...)
	}
	return s.readSquare(header, rows)
}

// checkSquare also keeps a list of pairs, or a triangle that leaves out its diagonal,
// from passing for a matrix because it happens to be square.
func checkSquare(rows []textfile.Row) error {
	isFull := func(row textfile.Row) bool { return len(row.Cells) >= len(rows) }
	isWider := func(row textfile.Row) bool { return len(row.Filled()) > len(rows) }
	if len(rows) < 2 || !slices.ContainsFunc(rows, isFull) || slices.ContainsFunc(rows, isWider) {
		return fmt.Errorf("a table without labels on its left must be square, and this one with %d rows is not", len(rows))
	}
	triangle := len(rows[0].Filled()) == 1 || rows[1].Cell(0) == ""
	for i, row := range rows {
		local := sizeOf(row.Cell(i))
		shorter := func(cell string) bool { return sizeOf(cell) > 0 && sizeOf(cell) < local }
		if local > 0 && (triangle || slices.ContainsFunc(row.Cells, shorter)) {
			return fmt.Errorf("line %d: %q is on the diagonal, but does not look like the time within a region", row.Line, row.Cell(i))
		}
	}
	return nil
}

// readPairs takes a header without cells for none.
func (s *sheet) readPairs(header textfile.Row, rows []textfile.Row) (err error) {
	from, to, namesEnds := header.EndColumns()
	if !namesEnds {
		from, to = 0, 1
	}
	times, width := 2, max(len(header.Filled()), 3)
	if width > 3 && !namesEnds {
		return fmt.Errorf("line %d is neither of the two headers: %s", header.Line, layoutAdvice)
	}
	if header.Cells != nil {
		if times, err = timeColumn(header, from, to); err != nil {
			return err
		}
		s.heading = header.Cell(times)
	}
	if width > 3 {
		s.remarks = append(s.remarks, fmt.Sprintf("the times come from the column %.60q", s.heading))
	}
	for _, row := range s.withoutNotes(rows) {
		source, destination := row.Cell(from), row.Cell(to)
		// Only a header tells a region that is called 7 from a time.
		isNumbered := !namesPairs(header) && (isTime(source) || isTime(destination))
		switch {
		case slices.Equal(row.Cells, header.Cells):
		case len(row.Filled()) > width:
			return fmt.Errorf("line %d has %d cells, where a pair has %d: write decimals with a point", row.Line, len(row.Filled()), width)
		case textfile.IsMissing(source) || textfile.IsMissing(destination) || isNumbered:
			return fmt.Errorf("line %d does not name two regions: %s", row.Line, layoutAdvice)
		case !namesPairs(header) && (slices.Contains(header.Cells, source) || slices.Contains(header.Cells, destination)):
			return fmt.Errorf("line %d has no time, and line %d shows that it is no header: %s", header.Line, row.Line, layoutAdvice)
		default:
			a, sourceErr := s.addRegion(source)
			b, destinationErr := s.addRegion(destination)
			if err := cmp.Or(sourceErr, destinationErr); err != nil {
				return fmt.Errorf("line %d: %w", row.Line, err)
			}
			s.addEntry(entry{row.Line, a, b, row.Cell(times)})
		}
	}
	if len(s.regions) == 0 {
		return errors.New("found no pair under the header")
	}
	return nil
}

func namesTime(heading string) bool {
	return textfile.HasWord(heading, "rtt", "latency", "delay", "ping", "trip", "roundtrip", "owd", "ms")
}

// timeColumn is the only column beside the two ends, or else the only one whose heading fits.
func timeColumn(header textfile.Row, from, to int) (int, error) {
	isTypical := func(heading string) bool { return textfile.HasWord(heading, "avg", "average", "mean", "median", "p50") }
	isOther := func(heading string) bool {
		return textfile.HasWord(heading, "jitter", "loss", "std", "stddev", "mdev", "timestamp")
	}
	for _, fits := range []func(heading string) bool{
		func(h string) bool { return h != "" },
		func(h string) bool { return namesTime(h) && isTypical(h) && !isOther(h) },
		func(h string) bool { return namesTime(h) && !isOther(h) },
		func(h string) bool { return isTypical(h) && isUnderstood(h) },
	} {
		var fitting []int
		for column, heading := range header.Cells {
			if column != from && column != to && fits(heading) {
				fitting = append(fitting, column)
			}
		}
		if len(fitting) == 1 {
			return fitting[0], nil
		}
	}
	return 0, fmt.Errorf("line %d: it is not clear which of the columns %.200q holds the times: call only that column rtt", header.Line, header.Filled())
}

// addRegion returns the index of a region, which it adds if it is new.
func (s *sheet) addRegion(name string) (int, error) {
	key := strings.ToLower(name)
	at, known := s.indexes[key]
	switch {
	case known:
		return at, nil
	case name == "":
		return 0, errors.New("the region has no name")
	case len(s.regions) == maxRegions:
		return 0, fmt.Errorf("there are more than the limit of %d regions", maxRegions)
	}
	s.indexes[key] = len(s.regions)
	s.regions = append(s.regions, name)
	return s.indexes[key], s.spellings.Add(key)
}

func (s *sheet) addEntry(e entry) {
	if !isBlank(e.text) {
		s.entries = append(s.entries, e)
	}
}
