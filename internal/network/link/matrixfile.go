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

// maxTitleRows bounds the search for the start of the table.
const maxTitleRows = 50

const layoutAdvice = "write a header of regions such as from,A,B and then a row for each region, such as A,,62; " +
	"or write one pair a line, under the header source,destination,rtt"

// A sheet is what a matrix file says, in whichever layout.
type sheet struct {
	separator rune
	regions   []string
	// indexes finds a region by its name in lower case.
	indexes map[string]int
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

// readSheet takes the first row that starts one of the three layouts: a square
// table with labels, a list of pairs, or a square of numbers.
func readSheet(text string) (*sheet, error) {
	switch format := textfile.FormatOf(text); format {
	case textfile.Plain:
	case textfile.Markdown:
		return nil, fmt.Errorf("the file is %s, and a matrix must be CSV: %s", format, textfile.ConvertMarkdown)
	default:
		return nil, fmt.Errorf("the file is %s, and a matrix must be CSV: %s", format, layoutAdvice)
	}
	for _, separator := range textfile.Separators {
		rows := textfile.Rows(text, separator)
		for i, row := range rows[:min(len(rows), maxTitleRows)] {
			s := &sheet{separator: separator, indexes: map[string]int{}, notes: slices.Clone(rows[:i])}
			labels, isSquare := labelColumn(rows[i:])
			switch {
			case startsPairs(rows[i:]):
				return s, s.readPairs(rows[i:])
			case isSquare && separator != ' ': // Spaces cannot show a blank corner.
				return s, s.readSquare(row, rows[i+1:], labels)
			case startsNumbers(rows[i:]):
				return s, s.readNumbers(rows[i:])
			}
		}
	}
	return nil, errors.New("found no table: " + layoutAdvice)
}

func isNote(row textfile.Row) bool {
	first := row.Cell(0)
	return strings.HasPrefix(first, "#") && !textfile.IsMissing(first) || len(row.Filled()) == 1 && isName(first)
}

func hasName(cells []string) bool { return slices.ContainsFunc(cells, isName) }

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

// labelColumn says whether the first row is the header of a square table, which it
// is if it names the label of a later row.
func labelColumn(rows []textfile.Row) (column int, found bool) {
	header := rows[0].Filled()
	if len(rows) < 2 || len(header) < 2 {
		return 0, false
	}
	// The first row of a square of numbers also repeats the first column, but its corner is on the diagonal.
	if !hasName(header) && (header[0] != "" || isBlank(rows[1].Cell(1)) && !countsUp(header[1:])) {
		return 0, false
	}
	for _, row := range rows[1:min(len(rows), maxRegions)] {
		column = max(slices.IndexFunc(row.Cells, isName), 0)
		at := indexOfRegion(header, row.Cells[column])
		if at >= 0 && at != column && header[at] != "" && (column == 0 || !hasName(row.Cells[column+1:])) {
			return column, true
		}
	}
	return 0, false
}

// addColumns returns the region of each column that holds times. The regions are in
// the order of the columns, or of the rows if the columns are shuffled.
func (s *sheet) addColumns(header textfile.Row, rows []textfile.Row, labels int) (map[int]int, error) {
	var columns []int
	for column, name := range header.Cells {
		isText := func(row textfile.Row) bool { return isName(row.Cell(column)) }
		isUsed := func(row textfile.Row) bool {
			return isTime(row.Cell(column)) || name != "" && strings.EqualFold(row.Cell(labels), name)
		}
		// A margin or a column of remarks is no region.
		if column != labels && (slices.ContainsFunc(rows, isUsed) || name != "" && !slices.ContainsFunc(rows, isText)) {
			columns = append(columns, column)
		}
	}
	if len(columns) > 0 && columns[0] < labels {
		rowOf := func(column int) uint { // The largest value stands for none.
			return uint(slices.IndexFunc(rows, func(row textfile.Row) bool { return strings.EqualFold(row.Cell(labels), header.Cells[column]) }))
		}
		slices.SortStableFunc(columns, func(a, b int) int { return cmp.Compare(rowOf(a), rowOf(b)) })
	}
	regions := map[int]int{}
	for i, column := range columns {
		region, err := s.addRegion(header.Cells[column])
		if err == nil && region != i {
			err = fmt.Errorf("region %q has two columns", header.Cells[column])
		}
		if err != nil {
			return nil, fmt.Errorf("line %d, column %d: %w", header.Line, column+1, err)
		}
		regions[column] = region
	}
	return regions, nil
}

func (s *sheet) readSquare(header textfile.Row, rows []textfile.Row, labels int) error {
	s.heading = header.Cell(labels)
	regionOf, err := s.addColumns(header, rows, labels)
	if err != nil {
		return err
	}
	width := len(header.Filled())
	hasRow := make([]bool, len(s.regions))
	var extra []textfile.Row
	for _, row := range rows {
		label := row.Cell(labels)
		from, known := s.indexes[strings.ToLower(label)]
		// Only a triangle's rows, which stop at the diagonal, may be short.
		times := len(row.Cells) - labels - 1
		isShort := len(row.Cells) < width && times != from && times != from+1
		switch {
		case !known && slices.ContainsFunc(row.Cells[1:], isTime):
			extra = append(extra, row)
			continue
		case !known:
			s.notes = append(s.notes, row)
			continue
		case hasRow[from]:
			return fmt.Errorf("line %d: region %q has two rows", row.Line, label)
		case isShort || len(row.Filled()) > max(width, labels+1):
			return fmt.Errorf("line %d: %q has %d cells for %d regions", row.Line, label, len(row.Cells)-1, len(s.regions))
		}
		hasRow[from] = true
		for column, cell := range row.Cells {
			to, isRegion := regionOf[column]
			if isRegion {
				s.addEntry(entry{row.Line, from, to, cell})
			}
		}
	}
	if extra == nil {
		return nil
	}
	// If a column also lacks its row, one of the two names may be misspelt.
	label := extra[0].Cell(labels)
	if slices.Contains(hasRow, false) {
		return fmt.Errorf("line %d: %w", extra[0].Line, suggest.Unknown("region", label, s.regions))
	}
	s.remarks = append(s.remarks, fmt.Sprintf("rows that have no column, such as %.60q, are left out", label))
	return nil
}

func startsNumbers(rows []textfile.Row) bool {
	isNumbers := func(row textfile.Row) bool { return len(row.Cells) > 1 && !hasName(row.Cells) }
	return isNumbers(rows[0]) || !hasName(rows[0].Cells) && len(rows) > 1 && isNumbers(rows[1])
}

// readNumbers reads a square without labels. The row above it names the regions
// if it has a cell for each. Otherwise they are numbered.
func (s *sheet) readNumbers(rows []textfile.Row) error {
	var above textfile.Row
	if len(s.notes) > 0 {
		above = s.notes[len(s.notes)-1]
	}
	var body []textfile.Row
	for _, row := range rows {
		if isNote(row) || hasName(row.Cells) && !slices.ContainsFunc(row.Cells, isTime) {
			s.notes = append(s.notes, row)
		} else {
			body = append(body, row)
		}
	}
	if len(body) > 1 && len(body[0].Filled()) > 2 && countsUp(body[0].Filled()) {
		if len(body) != len(body[0].Filled())+1 {
			return fmt.Errorf("line %d could hold labels or times: %s", body[0].Line, layoutAdvice)
		}
		above, body = body[0], body[1:]
	}
	if err := checkSquare(body); err != nil {
		return fmt.Errorf("%w: %s", err, layoutAdvice)
	}
	names := above.Filled()
	if len(names) != len(body) || slices.Contains(names, "") {
		names = nil
		for i := range body {
			names = append(names, strconv.Itoa(i+1))
		}
		s.remarks = append(s.remarks, fmt.Sprintf("the regions are numbered from 1 to %d", len(body)))
	}
	labelled := make([]textfile.Row, len(body))
	for i, row := range body {
		labelled[i] = textfile.Row{Line: row.Line, Cells: append([]string{names[i]}, row.Cells...)}
	}
	return s.readSquare(textfile.Row{Line: above.Line, Cells: append([]string{""}, names...)}, labelled, 0)
}

// checkSquare also keeps a list of pairs, or a triangle that leaves out its diagonal,
// from passing for a matrix because it happens to be square.
func checkSquare(body []textfile.Row) error {
	isFull := func(row textfile.Row) bool { return len(row.Cells) >= len(body) }
	isWider := func(row textfile.Row) bool { return len(row.Filled()) > len(body) }
	if len(body) < 2 || !slices.ContainsFunc(body, isFull) || slices.ContainsFunc(body, isWider) {
		return fmt.Errorf("a table without labels must be square, and this one with %d rows is not", len(body))
	}
	triangle := len(body[0].Filled()) == 1 || body[1].Cell(0) == ""
	for i, row := range body {
		local := sizeOf(row.Cell(i))
		shorter := func(cell string) bool { return sizeOf(cell) > 0 && sizeOf(cell) < local }
		if local > 0 && (triangle || slices.ContainsFunc(row.Cells, shorter)) {
			return fmt.Errorf("line %d: %q is on the diagonal, but does not look like the time within a region", row.Line, row.Cell(i))
		}
	}
	return nil
}

// startsWithPair says that the first row is two names and a time. If the time is
// mistyped, another row must show that the first name is a region.
func startsWithPair(rows []textfile.Row) bool {
	first := rows[0]
	if isNote(first) || len(first.Cells) < 3 || len(first.Filled()) > 3 || !isName(first.Cell(0)) || !isName(first.Cell(1)) {
		return false
	}
	return !isName(first.Cell(2)) || slices.ContainsFunc(rows[1:], func(row textfile.Row) bool {
		return isTime(row.Cell(2)) && slices.Contains(row.Cells, first.Cell(0))
	})
}

// startsPairs says that the first row is a pair, or the header of pairs.
func startsPairs(rows []textfile.Row) bool {
	header := rows[0]
	if startsWithPair(rows) {
		// In a square table, the second column has times.
		return !slices.ContainsFunc(rows, func(row textfile.Row) bool { return isTime(row.Cell(1)) && !isNote(row) })
	}
	_, isSquare := labelColumn(rows)
	if isSquare || len(rows) < 2 || len(header.Filled()) < 3 {
		return false
	}
	_, _, namesEnds := header.EndColumns()
	isThreeNames := len(header.Filled()) == 3 && isName(header.Cell(0)) && isName(header.Cell(1)) && isName(header.Cell(2))
	isAbovePair := startsWithPair(rows[1:]) && !isNote(header)
	isHeader := namesEnds || isThreeNames && (namesTime(header.Cell(2)) || isAbovePair)
	if !isHeader {
		return false
	}
	// A title may have the words of a header, but the real header then follows it.
	_, isSquare = labelColumn(rows[1:])
	_, _, namesEnds = rows[1].EndColumns()
	return startsWithPair(rows[1:]) || slices.ContainsFunc(rows[1].Cells, isTime) || !isSquare && !namesEnds
}

func (s *sheet) readPairs(rows []textfile.Row) error {
	var header textfile.Row
	from, to, times := 0, 1, 2
	if !startsWithPair(rows) {
		header, rows = rows[0], rows[1:]
		source, destination, found := header.EndColumns()
		if found {
			from, to = source, destination
		}
		var err error
		if times, err = timeColumn(header, from, to); err != nil {
			return err
		}
		s.heading = header.Cell(times)
	}
	width := max(len(header.Filled()), 3)
	if width > 3 {
		s.remarks = append(s.remarks, fmt.Sprintf("the times come from the column %.60q", s.heading))
	}
	for _, row := range rows {
		switch {
		case isNote(row):
			s.notes = append(s.notes, row)
		case slices.Equal(row.Cells, header.Cells):
		case len(row.Filled()) > width:
			return fmt.Errorf("line %d has %d cells, where a pair has %d: write decimals with a point", row.Line, len(row.Filled()), width)
		case textfile.IsMissing(row.Cell(from)) || textfile.IsMissing(row.Cell(to)):
			return fmt.Errorf("line %d does not name two regions", row.Line)
		default:
			source, sourceErr := s.addRegion(row.Cell(from))
			destination, destinationErr := s.addRegion(row.Cell(to))
			if err := cmp.Or(sourceErr, destinationErr); err != nil {
				return fmt.Errorf("line %d: %w", row.Line, err)
			}
			s.addEntry(entry{row.Line, source, destination, row.Cell(times)})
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
	return s.indexes[key], nil
}

func (s *sheet) addEntry(e entry) {
	if !isBlank(e.text) {
		s.entries = append(s.entries, e)
	}
}
