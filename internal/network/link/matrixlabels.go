package link

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// labelAdvice ends each refusal of a table that has only numbers.
const labelAdvice = "add a header of regions whose first cell is a word, such as \"from\", and start each row with its region; " +
	"or, if each line is one pair, add the header source,destination,rtt"

// isNumber also takes a time with its unit. It does not take a name such as "1a".
func isNumber(cell string) bool {
	_, err := numberFormat{decimalMark: ".", unit: "ns"}.parseRoundTrip(strings.Replace(cell, ",", ".", 1))
	return err == nil && !isBlank(cell)
}

// isNumbers says that the row has nothing but numbers and blanks.
func (r row) isNumbers() bool {
	return !slices.ContainsFunc(r.cells, func(cell string) bool { return !isNumber(cell) && !isBlank(cell) })
}

func (r row) isSeveralNumbers() bool { return len(r.cells) > 1 && r.isNumbers() }

// width leaves out empty cells at the end.
func (r row) width() int {
	width := len(r.cells)
	for width > 0 && !filled(r.cells[width-1]) {
		width--
	}
	return width
}

// countsUp says that cells are 0, 1, 2... or 1, 2, 3...
func countsUp(cells []string) bool {
	if len(cells) < 2 {
		return false
	}
	first := slices.Index([]string{"0", "1"}, cells[0])
	for i, cell := range cells {
		if first < 0 || cell != strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}

// hasLabels tells a header from the first row of a symmetric matrix without
// labels, which also repeats the first column.
func (s sheet) hasLabels() bool {
	if !s.header.isNumbers() {
		return true
	}
	// Without labels, the corner is on the diagonal, and blank only if the rest of it is.
	second := s.rows[0].cells
	filledDiagonal := len(second) > 1 && !isBlank(second[1])
	return !filled(s.header.cells[0]) && (filledDiagonal || countsUp(s.header.cells[1:s.header.width()]))
}

// labelledMatrix warns of labels that could be round trips beside a damaged corner.
func labelledMatrix(s sheet) (*Matrix, error) {
	m, err := s.matrix()
	if err == nil && (row{cells: m.Regions}).isNumbers() && !countsUp(m.Regions) {
		m.Warnings = append(m.Warnings, fmt.Sprintf("has numbers on line %d that are read as the names of regions, not as round trips", s.header.line))
	}
	return m, err
}

// unlabelledMatrix reads rows that have no labels. The line above them names the
// regions if it has a cell for each column. Otherwise the regions are numbered.
func unlabelledMatrix(s sheet) (*Matrix, error) {
	var body []row
	columns, above := 0, row{}
	if len(s.titles) > 0 {
		above = s.titles[len(s.titles)-1]
	}
	s.titles = slices.Clone(s.titles)
	for _, r := range s.rows {
		if r.isNumbers() || slices.ContainsFunc(r.cells, isNumber) {
			body, columns = append(body, r), max(columns, r.width())
		} else {
			s.titles = append(s.titles, r)
		}
	}
	if first := body[0].cells[:body[0].width()]; len(first) > 2 && countsUp(first) {
		if len(body) != len(first)+1 {
			return nil, fmt.Errorf("line %d could hold labels or round trips: %s", body[0].line, labelAdvice)
		}
		above, body = body[0], body[1:]
	}
	size := len(body)
	// A blank diagonal leaves the last cell of the last row empty.
	if size < 2 || columns > size || columns < size-1 || !slices.ContainsFunc(body, func(r row) bool { return len(r.cells) >= size }) {
		return nil, fmt.Errorf("found %d rows and %d columns of numbers, but a matrix without labels must be square: %s", size, columns, labelAdvice)
	}
	named := above.width() == size && !slices.Contains(above.cells[:size], "")
	s.header, s.rows = row{line: max(above.line, 1), cells: make([]string, size+1)}, nil
	for i, r := range body {
		label := strconv.Itoa(i + 1)
		if named {
			label = above.cells[i]
		}
		s.header.cells[i+1] = label
		s.rows = append(s.rows, row{r.line, append([]string{label}, r.cells...)})
	}
	m, err := s.matrix()
	if err != nil {
		return nil, err
	}
	if !m.hasPlausibleDiagonal(body[0].width() == 1 || !filled(body[1].cells[0])) {
		return nil, errors.New("the rows have no labels, and the diagonal does not look like round trips within a region: " + labelAdvice)
	}
	if !named {
		m.Warnings = append(m.Warnings, fmt.Sprintf("has no labels, so its regions are numbered from 1 to %d", size))
	}
	return m, nil
}

// hasPlausibleDiagonal keeps a list of pairs, or a triangle that leaves out its
// diagonal, from passing for a matrix because it happens to be square.
func (m *Matrix) hasPlausibleDiagonal(triangle bool) bool {
	for i, row := range m.RTT {
		for _, roundTrip := range row {
			if row[i] > 0 && (triangle || roundTrip > 0 && roundTrip < row[i]) {
				return false
			}
		}
	}
	return true
}
