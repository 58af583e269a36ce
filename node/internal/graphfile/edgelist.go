package graphfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

const adjacencyListAdvice = `convert an adjacency list with: awk '!/^#/ {for (i = 2; i <= NF; i++) print $1, $i}' FILE > edges.txt`

// An edgeList has one link a row.
type edgeList struct {
	// header has no cells if the file has none.
	header textfile.Row
	rows   []textfile.Row
	// from and to are columns.
	from, to int
}

func readEdgeList(text string) (*draft, error) {
	const weights = "all but the two ids of each line, such as weights"
	d := new(draft)
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		line = withoutComment(line)
		link, attributes, _ := strings.Cut(line, "{") // as networkx writes them
		if strings.HasSuffix(strings.TrimSpace(attributes), "}") {
			line = link
		}
		if strings.Contains(attributes, ":") {
			d.ignore(weights)
		}
		// An open quote would make one name of all the lines below it.
		if opensQuote(line) {
			return nil, fmt.Errorf("line %d, %.40q: a quote is not closed", i+1, line)
		}
		lines[i] = strings.TrimRight(line, " ")
	}
	list := findLinks(splitRows(strings.Join(lines, "\n")))
	if len(list.rows) == 0 {
		return d, nil
	}
	if list.isAdjacencyMatrix() {
		return nil, errors.New("the file is an adjacency matrix, and not a list of links: " +
			`convert it with: awk -F'[ ,;\t]+' '{for (i = 1; i <= NF; i++) if ($i + 0) print NR, i}' FILE > edges.txt`)
	}
	numbered := mostlyNumbers(list.rows, list.from, list.to)
	for _, row := range list.rows {
		link, err := list.link(row, numbered)
		if err != nil {
			return nil, fmt.Errorf("line %d, %.40q: %w", row.Line, strings.TrimSpace(lines[row.Line-1]), err)
		}
		d.links = append(d.links, link)
		if len(row.Cells) > 2 {
			d.ignore(weights)
		}
	}
	if list.isAdjacencyList() {
		return nil, errors.New("the file could be an adjacency list, and not a list of weighted links: " + adjacencyListAdvice)
	}
	return d, cmp.Or(d.checkCounts(list.rows[0].Line), d.checkSpellings())
}

// words splits at every kind of separator, which is enough where all ids are numbers.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"`, r) })
}

// opensQuote is false for the inches of 19".
func opensQuote(line string) bool {
	last := strings.LastIndexByte(line, '"')
	return strings.Count(line, `"`)%2 == 1 && (last == 0 || strings.IndexByte(textfile.Separators, line[last-1]) >= 0)
}

// withoutComment keeps a spreadsheet's #REF!, which is a link gone wrong, and the # of a name such as "Rack #2".
func withoutComment(line string) string {
	before, after, found := strings.Cut(line, "#")
	if strings.HasPrefix(line, "%") {
		return ""
	}
	if !found || textfile.IsMissing(words("#" + after)[0]) {
		return line
	}
	afterNumbers := !slices.ContainsFunc(words(before), func(word string) bool { return !isNumber(word) && word != "{}" })
	standsAlone := strings.HasPrefix(after, " ") && strings.TrimSpace(before) != before && strings.Count(before, `"`)%2 == 0
	if len(words(before)) == 0 {
		return "" // A spreadsheet may have put the comment in quotes.
	}
	if afterNumbers || standsAlone {
		return before
	}
	return line
}

// splitRows uses the first separator that parts half of the lines.
func splitRows(text string) (rows []textfile.Row) {
	for _, separator := range textfile.Separators {
		rows = textfile.Rows(text, separator)
		parted := 0
		for i, row := range rows {
			cells := row.Filled()
			rows[i].Cells = cells
			// Spaces part the likes of "Perth,+Australia Sydney,+Australia 5".
			last := strings.Fields(cells[len(cells)-1])
			endsInWeight := len(cells) > 2 && len(last) == 2 && isNumber(last[1]) && len(strings.Fields(strings.Join(cells, ","))) == 3
			if len(cells) > 1 && !endsInWeight {
				parted++
			}
		}
		if 2*parted >= len(rows) {
			break
		}
	}
	return rows
}

// asNumberPairs succeeds if each row is two whole numbers, whatever parts them.
func asNumberPairs(rows []textfile.Row) ([]textfile.Row, bool) {
	pairs := make([]textfile.Row, len(rows))
	for i, row := range rows {
		ids := words(strings.Join(row.Cells, " "))
		if len(ids) != 2 || !isWhole(ids[0]) || !isWhole(ids[1]) {
			return nil, false
		}
		pairs[i] = textfile.Row{Line: row.Line, Cells: ids}
	}
	return pairs, true
}

func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return err == nil && strings.ContainsAny(cell, "0123456789")
}

func startsWithDigit(word string) bool { return word != "" && '0' <= word[0] && word[0] <= '9' }

// wholeNumber also reads 2.0 and 2.000e+00, as numpy writes ids.
func wholeNumber(cell string) (int, bool) {
	if n, err := strconv.Atoi(cell); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(cell, 64)
	_, fraction, _ := strings.Cut(cell, ".")
	// 1.000 could be a thousand.
	written := fraction != "" && len(fraction) != 3 || strings.Contains(strings.ToLower(cell), "e+")
	return int(f), err == nil && written && f > -1e9 && f < 1e9 && f == float64(int(f))
}

func isWhole(cell string) bool {
	_, whole := wholeNumber(cell)
	return whole
}

func mostlyNumbers(rows []textfile.Row, from, to int) bool {
	numbers := 0
	for _, row := range rows {
		for _, id := range []string{row.Cell(from), row.Cell(to)} {
			if isWhole(id) {
				numbers++
			}
		}
	}
	return numbers >= len(rows)
}

// findLinks parts the links from the header and the titles above it. Above links
// between numbers, any words are a header.
func findLinks(rows []textfile.Row) edgeList {
	list := edgeList{rows: rows, to: 1}
	first := slices.IndexFunc(rows, func(row textfile.Row) bool {
		return slices.ContainsFunc(words(strings.Join(row.Cells, " ")), startsWithDigit)
	})
	pairs, ok := asNumberPairs(rows[max(first, 0):])
	if ok {
		return edgeList{rows: pairs, to: 1}
	}
	header := slices.IndexFunc(rows, isHeader)
	if first >= 0 && mostlyNumbers(rows[first:], 0, 1) {
		header = first - 1
	} else if header >= 0 && sharesACell(rows[header], rows[header+1:]) {
		return list
	}
	if header < 0 {
		return list
	}
	list.header = rows[header]
	list.rows = slices.DeleteFunc(rows[header+1:], func(row textfile.Row) bool { return slices.Equal(row.Cells, list.header.Cells) })
	// A title has fewer cells than the links have.
	if len(list.rows) == 0 || len(list.rows[0].Cells) < 3 || len(list.header.Cells) < len(list.rows[0].Cells) {
		return list
	}
	from, to, found := list.header.EndColumns()
	if found {
		list.from, list.to = from, to
	} else if slices.Contains([]string{"", "id", "index", "edge", "link"}, strings.ToLower(list.header.Cell(0))) {
		list.from, list.to = 1, 2
	}
	return list
}

func isHeader(row textfile.Row) bool {
	namesNode := func(cell string) bool {
		return textfile.HasWord(cell, "node", "node1", "node2", "vertex", "vertex1", "vertex2", "u", "v")
	}
	_, _, namesEnds := row.EndColumns()
	return namesEnds || namesNode(row.Cell(0)) && namesNode(row.Cell(1))
}

// sharesACell tells a link from a header: in a connected graph, one of a link's ends has another link.
func sharesACell(header textfile.Row, rest []textfile.Row) bool {
	if len(rest) == 0 {
		_, _, namesEnds := header.EndColumns()
		return !namesEnds
	}
	isShared := func(cell string) bool { return cell != "" && slices.Contains(header.Cells, cell) }
	return slices.ContainsFunc(rest, func(row textfile.Row) bool {
		return !slices.Equal(row.Cells, header.Cells) && slices.ContainsFunc(row.Cells, isShared)
	})
}

func (list edgeList) link(row textfile.Row, numbered bool) (ends [2]string, err error) {
	const comment = "start a comment with #"
	if len(row.Cells) <= max(list.from, list.to) {
		return ends, errors.New("a link is two node ids, like `1 2`, parted by spaces, a comma, a semicolon or a tab; " + comment)
	}
	for i, id := range []string{row.Cells[list.from], row.Cells[list.to]} {
		number, whole := wholeNumber(id)
		switch {
		case textfile.IsMissing(id):
			return ends, fmt.Errorf("%.20q is not a node id", id)
		case whole != numbered:
			return ends, fmt.Errorf("%.20q is not a node id like the others: use only whole numbers or only names; %s", id, comment)
		case whole:
			id = strconv.Itoa(number)
		}
		ends[i] = id
	}
	first := list.rows[0]
	if len(list.header.Cells) > 2 && len(row.Cells) <= len(list.header.Cells) && len(first.Cells) > 2 {
		return ends, nil // The header explains the other cells.
	}
	if len(row.Cells) != len(first.Cells) {
		return ends, fmt.Errorf("it has %d cells, and line %d has %d: give every link a weight or none; %s", len(row.Cells), first.Line, len(first.Cells), adjacencyListAdvice)
	}
	for _, cell := range row.Cells[2:] {
		// A weight may have a unit, as in 5ms.
		if !isNumber(cell) && (!startsWithDigit(cell) || strings.ContainsAny(cell, " ,;")) {
			return ends, fmt.Errorf("%.20q is not a weight: put quotes around a name with spaces, or add a header such as source,target,label; %s", cell, comment)
		}
	}
	return ends, nil
}
