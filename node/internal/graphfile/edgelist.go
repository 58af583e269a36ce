package graphfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

// An edgeList has one link a line.
type edgeList struct {
	// header has no cells if the file has none.
	header line
	lines  []line
	// numbered says that the ids are numbers, and not names.
	numbered bool
	// from and to are columns.
	from, to int
}

func (l line) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d, %.40q: %w", l.number, l.text, fmt.Errorf(format, args...))
}

func readEdgeList(text string) (*draft, error) {
	lines := readLines(text)
	splitLines(lines)
	list, d := findLinks(lines), new(draft)
	if len(list.lines) == 0 {
		return d, nil
	}
	if list.isAdjacencyMatrix() {
		return nil, errors.New("the file is an adjacency matrix, and not a list of links: " +
			`convert it with: awk -F'[ ,;\t]+' '{for (i = 1; i <= NF; i++) if ($i + 0) print NR, i}' FILE > edges.txt`)
	}
	for _, l := range list.lines {
		link, err := list.link(l)
		if err != nil {
			return nil, err
		}
		if d.links = append(d.links, link); l.attributes || len(l.cells) > 2 {
			d.ignore("all but the two ids of each line, such as weights")
		}
	}
	if list.isAdjacencyList() {
		return nil, errors.New("the file could be an adjacency list, and not a list of weighted links: " + adjacencyListAdvice)
	}
	return d, errors.Join(list.checkCounts(d), checkSpellings(d))
}

const adjacencyListAdvice = `convert an adjacency list with: awk '!/^#/ {for (i = 2; i <= NF; i++) print $1, $i}' FILE > edges.txt`

// findLinks parts the links from the titles and the header above them.
func findLinks(lines []line) edgeList {
	list := edgeList{lines: lines, to: 1}
	if at := slices.IndexFunc(lines, func(l line) bool { return slices.ContainsFunc(words(l.text), startsWithDigit) }); at >= 0 && mostlyNumbers(lines[at:], 0, 1) {
		// Among numbers, any words above the first link are headings.
		if list.lines = lines[at:]; at > 0 {
			list.header = lines[at-1]
		}
	} else if at := slices.IndexFunc(lines, isHeader); at >= 0 && !sharesACell(lines[at], lines[at+1:]) {
		list.header, list.lines = lines[at], lines[at+1:]
	}
	list.lines = slices.DeleteFunc(list.lines, func(l line) bool { return l.text == list.header.text })
	if len(list.lines) == 0 {
		return list
	}
	// Lines of two numbers are links, whatever separates the numbers and whatever the header says.
	if !slices.ContainsFunc(list.lines, func(l line) bool { return !isTwoNumbers(words(l.text)) }) {
		for i, l := range list.lines {
			list.lines[i].cells = words(l.text)
		}
	}
	// A title has another number of cells than the links have.
	if header := list.header.cells; len(header) >= len(list.lines[0].cells) && len(list.lines[0].cells) > 2 {
		if from, to, found := textfile.EndColumns(header); found {
			list.from, list.to = from, to
		} else if slices.Contains([]string{"", "id", "index", "edge", "link"}, strings.ToLower(header[0])) {
			list.from, list.to = 1, 2
		}
	}
	list.numbered = mostlyNumbers(list.lines, list.from, list.to)
	return list
}

func isTwoNumbers(cells []string) bool {
	return len(cells) == 2 && isWhole(cells[0]) && isWhole(cells[1])
}

func mostlyNumbers(lines []line, from, to int) bool {
	numbers := 0
	for _, l := range lines {
		cells := l.cells
		if ids := words(l.text); isTwoNumbers(ids) {
			cells = ids
		}
		for _, column := range []int{from, to} {
			if column < len(cells) && isWhole(cells[column]) {
				numbers++
			}
		}
	}
	return numbers >= len(lines)
}

func isHeader(l line) bool {
	_, _, found := textfile.EndColumns(l.cells)
	return found || len(l.cells) > 1 && !slices.ContainsFunc(l.cells[:2], func(cell string) bool {
		return !textfile.HasWord(cell, "node", "node1", "node2", "vertex", "vertex1", "vertex2", "u", "v")
	})
}

// sharesACell tells a link from a header: in a connected graph, one of a link's ends has another link.
func sharesACell(header line, rest []line) bool {
	if len(rest) == 0 {
		_, _, namesEnds := textfile.EndColumns(header.cells)
		return !namesEnds
	}
	return slices.ContainsFunc(rest, func(l line) bool {
		return l.text != header.text && slices.ContainsFunc(l.cells, func(cell string) bool { return cell != "" && slices.Contains(header.cells, cell) })
	})
}

func (list edgeList) link(l line) (ends [2]string, err error) {
	const comment = "start a comment with #"
	if len(l.cells) <= max(list.from, list.to) {
		return ends, l.errorf("a link is two node ids, like `1 2`; %s", comment)
	}
	for i, id := range []string{l.cells[list.from], l.cells[list.to]} {
		number, whole := wholeNumber(id)
		switch {
		case textfile.IsMissing(id):
			return ends, l.errorf("%.20q is not a node id", id)
		case whole != list.numbered:
			return ends, l.errorf("%.20q is not a node id like the others: use only whole numbers or only names; %s", id, comment)
		case whole:
			id = strconv.Itoa(number)
		}
		ends[i] = id
	}
	if len(list.header.cells) > 2 && len(l.cells) <= len(list.header.cells) && len(list.lines[0].cells) > 2 {
		return ends, nil // The header explains the other cells.
	}
	if first := list.lines[0]; len(l.cells) != len(first.cells) {
		return ends, l.errorf("it has %d cells, and line %d has %d: give every link a weight or none; %s", len(l.cells), first.number, len(first.cells), adjacencyListAdvice)
	}
	if i := slices.IndexFunc(l.cells[2:], func(cell string) bool { return !isWeight(cell) }); i >= 0 {
		return ends, l.errorf("%.20q is not a weight: put quotes around a name with spaces, or add a header such as source,target,label; %s", l.cells[2+i], comment)
	}
	return ends, nil
}

// isWeight allows a unit, as in 5ms.
func isWeight(cell string) bool {
	return isNumber(cell) || startsWithDigit(cell) && !strings.ContainsAny(cell, " ,;")
}

func (list edgeList) isAdjacencyMatrix() bool {
	if len(list.lines) < 3 {
		return false
	}
	binary, symmetric := true, true
	for a, l := range list.lines {
		if len(l.cells) != len(list.lines) || slices.ContainsFunc(l.cells, func(cell string) bool { return !isNumber(cell) }) {
			return false
		}
		for b, cell := range l.cells {
			n, whole := wholeNumber(cell)
			binary = binary && whole && (n == 0 || n == 1)
			symmetric = symmetric && (b > a || cell == list.lines[b].cells[a]) && (b != a || whole && n == 0)
		}
	}
	return binary || symmetric
}

// isAdjacencyList is for a graph whose nodes all have the same degree, so that its lines have one length.
func (list edgeList) isAdjacencyList() bool {
	neighbours := map[string][]string{}
	for _, l := range list.lines {
		if len(l.cells) < 3 || neighbours[l.cells[0]] != nil {
			return false
		}
		neighbours[l.cells[0]] = l.cells[1:]
	}
	for id, peers := range neighbours {
		if slices.ContainsFunc(peers, func(peer string) bool { return peer == id || !slices.Contains(neighbours[peer], id) }) {
			return false
		}
	}
	return true
}

// checkCounts is for files whose first line gives the numbers of nodes and links.
func (list edgeList) checkCounts(d *draft) error {
	ids := map[string]bool{}
	for _, link := range d.links[1:] {
		ids[link[0]], ids[link[1]] = true, true
	}
	if d.links[0] != [2]string{strconv.Itoa(len(ids)), strconv.Itoa(len(d.links) - 1)} {
		return nil
	}
	const advice = "could be the numbers of nodes and links: if so, delete it, and if it is a link, move it down"
	// As a link, the line is plausible only if the ids are then 1..n.
	ids[d.links[0][0]], ids[d.links[0][1]] = true, true
	for id := range len(ids) {
		if !ids[strconv.Itoa(id+1)] {
			return list.lines[0].errorf("this %s", advice)
		}
	}
	d.doubt = fmt.Sprintf("line %d is read as a link, but %s", list.lines[0].number, advice)
	return nil
}

// checkSpellings refuses to make several nodes of Paris, PARIS and "Paris.".
func checkSpellings(d *draft) error {
	spellings := map[string]string{}
	for _, link := range d.links {
		for _, id := range link {
			plain := strings.Trim(strings.ToLower(norm.NFKC.String(id)), `.,;:*"'`)
			if other, seen := spellings[plain]; seen && other != id {
				return fmt.Errorf("%s and %s differ only in case, width or punctuation: spell one node in one way, or rename one of two", show(other), show(id))
			}
			spellings[plain] = id
		}
	}
	return nil
}
