package graphfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

// The checks in this file find files that read as an edge list, but mean another graph.

func (list edgeList) isAdjacencyMatrix() bool {
	if len(list.rows) < 3 {
		return false
	}
	binary, symmetric := true, true
	for a, row := range list.rows {
		if len(row.Cells) != len(list.rows) || slices.ContainsFunc(row.Cells, func(cell string) bool { return !isNumber(cell) }) {
			return false
		}
		for b, cell := range row.Cells {
			n, whole := wholeNumber(cell)
			binary = binary && whole && (n == 0 || n == 1)
			symmetric = symmetric && (b > a || cell == list.rows[b].Cells[a]) && (b != a || whole && n == 0)
		}
	}
	return binary || symmetric
}

// isAdjacencyList is for a graph whose nodes all have the same degree, so that its lines have one length.
func (list edgeList) isAdjacencyList() bool {
	neighbours := map[string][]string{}
	for _, row := range list.rows {
		if len(row.Cells) < 3 || neighbours[row.Cells[0]] != nil {
			return false
		}
		neighbours[row.Cells[0]] = row.Cells[1:]
	}
	for id, peers := range neighbours {
		if slices.ContainsFunc(peers, func(peer string) bool { return peer == id || !slices.Contains(neighbours[peer], id) }) {
			return false
		}
	}
	return true
}

// checkCounts is for files whose first line gives the numbers of nodes and links.
func (d *draft) checkCounts(line int) error {
	ids := map[string]bool{}
	for _, link := range d.links[1:] {
		ids[link.ends[0]], ids[link.ends[1]] = true, true
	}
	if d.links[0].ends != [2]string{strconv.Itoa(len(ids)), strconv.Itoa(len(d.links) - 1)} {
		return nil
	}
	d.doubt = fmt.Errorf("line %d could be the numbers of nodes and links: if so, delete it, and if it is a link, move it down", line)
	// As a link, the line is plausible only if the ids are then 1..n.
	ids[d.links[0].ends[0]], ids[d.links[0].ends[1]] = true, true
	for id := range len(ids) {
		if !ids[strconv.Itoa(id+1)] {
			return d.doubt
		}
	}
	return nil
}

func (d *draft) checkSpellings() error {
	spellings := textfile.Spellings{}
	for _, link := range d.links {
		if err := cmp.Or(spellings.Add(link.ends[0]), spellings.Add(link.ends[1])); err != nil {
			return err
		}
	}
	return nil
}
