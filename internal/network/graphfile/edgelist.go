package graphfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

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

// readEdgeList reads one layout: titles of one cell, perhaps a header, and then a link a line.
func readEdgeList(text string) (*draft, error) {
	const weights = "all but the two ids of each line, such as weights"
	d := new(draft)
	lines := strings.Split(text, "\n")
	dictionaries := make([]string, len(lines))
	for i, line := range lines {
		line, _, _ = strings.Cut(strings.ReplaceAll(line, "\t# ", " # "), " # ")
		link, attributes, _ := strings.Cut(line, "{") // as networkx writes them
		if strings.HasSuffix(strings.TrimSpace(attributes), "}") {
			line, dictionaries[i] = link, attributes
		}
		if strings.Contains(attributes, ":") {
			d.ignore(weights)
		}
		lines[i] = line
	}
	list := findLinks(textfile.ReadTable(strings.Join(lines, "\n")).Rows)
	if len(list.rows) == 0 {
		return d, nil
	}
	if list.isAdjacencyMatrix() {
		return nil, errors.New("the file is an adjacency matrix, and not a list of links: " +
			`convert it with: awk -F'[ ,;\t]+' '{for (i = 1; i <= NF; i++) if ($i + 0) print NR, i}' FILE > edges.txt`)
	}
	for _, row := range list.rows {
		line := strings.TrimSpace(lines[row.Line-1])
		link, err := list.link(row)
		if opensQuote(line) { // It has made one name of all the lines below it.
			err = errors.New("a quote is not closed")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d, %.40q: %w", row.Line, line, err)
		}
		d.links = append(d.links, draftLink{ends: link, attributes: slices.Concat(list.attributes(row), readDictionary(dictionaries[row.Line-1]))})
		if len(row.Cells) > 2 {
			d.ignore(weights)
		}
	}
	if list.isAdjacencyList() {
		return nil, errors.New("the file could be an adjacency list, and not a list of weighted links: " + adjacencyListAdvice)
	}
	d.findOneWayLinks()
	return d, cmp.Or(d.checkCounts(list.rows[0].Line), d.checkSpellings())
}

// attributes are the cells beside the ends, under their headings or written as key=value.
func (list edgeList) attributes(row textfile.Row) (attributes []attribute) {
	for column, cell := range row.Cells {
		a := attribute{value: cell}
		switch key, value, isPair := strings.Cut(cell, "="); {
		case column == list.from || column == list.to:
			continue
		case isPair:
			a = attribute{key, value}
		case len(row.Cells) <= len(list.header.Cells):
			a.key = cmp.Or(list.header.Cell(column), "the index")
		}
		attributes = append(attributes, a)
	}
	return attributes
}

// dictionaryEntry is compiled on first use, since initialisers run in every node.
var dictionaryEntry = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`['"]([^'"]*)['"] *: *(?:['"]([^'"]*)['"]|([^,}]*))`)
})

// readDictionary reads Python's {'delay': '5ms', 'bw': 10}.
func readDictionary(text string) (attributes []attribute) {
	for _, entry := range dictionaryEntry().FindAllStringSubmatch(text, -1) {
		attributes = append(attributes, attribute{entry[1], entry[2] + strings.TrimSpace(entry[3])})
	}
	return attributes
}

// findOneWayLinks lets a link stand for one direction if another line gives the way back.
func (d *draft) findOneWayLinks() {
	listed := map[[2]string]bool{}
	for _, l := range d.links {
		listed[l.ends] = true
	}
	for i, l := range d.links {
		d.links[i].oneWay = listed[[2]string{l.ends[1], l.ends[0]}]
	}
}

// opensQuote is false for the inches of 19".
func opensQuote(line string) bool {
	last := strings.LastIndexByte(line, '"')
	return strings.Count(line, `"`)%2 == 1 && (last == 0 || strings.IndexByte(textfile.Separators, line[last-1]) >= 0)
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

// findLinks parts the links from what stands above them. Only a header, or links
// between numbers, show that a line of words is no link.
func findLinks(rows []textfile.Row) edgeList {
	for i, row := range rows {
		rows[i].Cells = row.Filled()
		// Tabs and spaces look alike, and two numbers are never one name.
		words := strings.Fields(row.Cells[0])
		if len(rows[i].Cells) == 1 && len(words) > 1 && isWhole(words[0]) && isWhole(words[1]) {
			rows[i].Cells = words
		}
	}
	isNumbered := func(row textfile.Row) bool { return isWhole(row.Cell(0)) && isWhole(row.Cell(1)) }
	top := slices.IndexFunc(rows, func(row textfile.Row) bool { return len(row.Cells) > 1 || startsWithDigit(row.Cell(0)) })
	if top < 0 {
		return edgeList{rows: rows, to: 1}
	}
	header := rows[top]
	if isNumbered(header) {
		return edgeList{rows: rows[top:], to: 1}
	}
	links := slices.DeleteFunc(slices.Clone(rows[top:]), func(row textfile.Row) bool { return slices.Equal(row.Cells, header.Cells) })
	from, to, namesEnds := header.EndColumns()
	// In a connected graph, one of a link's ends has another link.
	isLink := slices.ContainsFunc(links, func(row textfile.Row) bool {
		return slices.ContainsFunc(row.Cells, func(cell string) bool { return cell != "" && slices.Contains(header.Cells, cell) })
	})
	switch {
	case isLink || slices.ContainsFunc(header.Cells, startsWithDigit):
		return edgeList{rows: rows, to: 1}
	case namesEnds && (len(links) == 0 || len(links[0].Cells) > 2 && len(links[0].Cells) <= len(header.Cells)):
		return edgeList{header, links, from, to}
	case !namesEnds && !slices.ContainsFunc(links, isNumbered):
		return edgeList{rows: rows, to: 1}
	case len(links[0].Cells) > 2 && slices.Contains([]string{"", "#", "id", "index", "edge", "link"}, strings.ToLower(header.Cell(0))):
		return edgeList{header, links, 1, 2}
	}
	return edgeList{header, links, 0, 1}
}

// explainsItself says that each cell after the ends has a unit or a name, so that lines may differ in length.
func explainsItself(row textfile.Row) bool {
	return len(row.Cells) > 2 && !slices.ContainsFunc(row.Cells[2:], func(cell string) bool {
		withUnit, _ := byUnit(cell)
		return withUnit.setting == "" && !strings.Contains(cell, "=")
	})
}

func (list edgeList) link(row textfile.Row) (ends [2]string, err error) {
	const comment = "start a comment with #"
	if len(row.Cells) <= max(list.from, list.to) {
		return ends, errors.New("a link is two node ids, like `1 2`, and all lines part them in one way: by spaces, a comma, a semicolon or a tab; " + comment)
	}
	first := list.rows[0]
	numbered := isWhole(first.Cell(list.from)) || isWhole(first.Cell(list.to))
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
	if len(list.header.Cells) > 2 && len(row.Cells) <= len(list.header.Cells) && len(first.Cells) > 2 {
		return ends, nil // The header explains the other cells.
	}
	if len(row.Cells) != len(first.Cells) && (!explainsItself(row) || !explainsItself(first)) {
		return ends, fmt.Errorf("it has %d cells, and line %d has %d: give every link a weight or none; %s", len(row.Cells), first.Line, len(first.Cells), adjacencyListAdvice)
	}
	for _, cell := range row.Cells[2:] {
		// A weight may have a unit, as in 5ms or "1,5 ms", and a name, as in delay=5ms.
		withUnit, _ := byUnit(cell)
		isWeight := isNumber(cell) || withUnit.setting != "" || strings.Contains(cell, "=")
		if !isWeight && (!startsWithDigit(cell) || strings.ContainsAny(cell, " ,;")) {
			return ends, fmt.Errorf("%.20q is not a weight: put quotes around a name with spaces or commas, or add a header such as source,target,label; %s", cell, comment)
		}
	}
	return ends, nil
}
