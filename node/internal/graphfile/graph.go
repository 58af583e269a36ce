// Package graphfile reads an undirected graph from an edge list, GraphML or DOT.
package graphfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

// maxLinks bounds what a short DOT file can ask for.
const maxLinks = 1_000_000

// A Graph has the nodes 1..n, numbered in the order of their ids in the file.
type Graph struct {
	// IDs holds what the file calls each node, node 1 first.
	IDs []string
	// Links are in the order of the file, each with its lower node first.
	Links [][2]int
	// Warnings say what was ignored.
	Warnings []string
	// Doubt, if set, says how else the file could be read.
	Doubt error
}

// A draft is a graph as its file has it.
type draft struct {
	// nodes may repeat, and need not include the ends of the links.
	nodes []string
	links [][2]string
	// ignored names what the file says beside the graph's shape.
	ignored []string
	doubt   error
}

func (d *draft) ignore(what string) {
	if !slices.Contains(d.ignored, what) {
		d.ignored = append(d.ignored, what)
	}
}

// Parse recognises the format from the text. It refuses a graph that is not connected.
func Parse(text string) (*Graph, error) {
	d, err := read(text)
	if err != nil {
		return nil, err
	}
	g := d.number()
	return g, g.checkConnected()
}

func read(text string) (*draft, error) {
	const networkx = `convert it with Python's networkx: nx.write_graphml(nx.Graph(%s), "graph.graphml")`
	advice := "write one link a line, like `1 2`"
	format := textfile.FormatOf(text)
	switch format {
	case textfile.Plain:
		return readEdgeList(text)
	case textfile.GraphML:
		return readGraphML(text)
	case textfile.DOT:
		return readDOT(text)
	case textfile.GML:
		advice = "convert it with Graphviz: gml2gv FILE > graph.dot"
	case textfile.GEXF:
		advice = fmt.Sprintf(networkx, `nx.read_gexf(FILE).edges()`)
	case textfile.Pajek:
		advice = fmt.Sprintf(networkx, `nx.read_pajek(FILE).edges()`)
	case textfile.JSON:
		advice = `for a list of links, convert it with: jq -r '(.links // .edges)[] | [.source, .target] | @csv' FILE > edges.csv`
	case textfile.MatrixMarket:
		advice = `convert it with: grep -v '^%' FILE | tail -n +2 > edges.txt`
	case textfile.DIMACS:
		advice = `convert it with: sed -n 's/^[ea] //p' FILE > edges.txt`
	case textfile.Markdown:
		advice = textfile.ConvertMarkdown
	}
	return nil, fmt.Errorf("the file is %s, and a graph must be an edge list, GraphML or DOT: %s", format, advice)
}

func (d *draft) number() *Graph {
	ids := slices.Clone(d.nodes)
	for _, l := range d.links {
		ids = append(ids, l[0], l[1])
	}
	slices.Sort(ids)
	g := &Graph{IDs: slices.Compact(ids), Doubt: d.doubt}
	slices.SortStableFunc(g.IDs, compareIDs)
	numbers := make(map[string]int, len(g.IDs))
	for i, id := range g.IDs {
		numbers[id] = i + 1
	}
	seen := map[[2]int]bool{}
	selfLinks, repeats := 0, 0
	for _, l := range d.links {
		a, b := numbers[l[0]], numbers[l[1]]
		switch link := [2]int{min(a, b), max(a, b)}; {
		case a == b:
			selfLinks++
		case seen[link]:
			repeats++
		default:
			seen[link], g.Links = true, append(g.Links, link)
		}
	}
	if selfLinks > 0 {
		d.ignore(count(selfLinks, "link") + " from a node to itself")
	}
	if repeats > 0 {
		d.ignore(count(repeats, "repeated link") + " (every link works in both directions)")
	}
	if len(d.ignored) > 0 {
		g.Warnings = []string{"ignored " + strings.Join(d.ignored, "; ")}
	}
	return g
}

func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// compareIDs orders numbers by value, also inside names, so that n2 comes before n10.
func compareIDs(a, b string) int {
	x, aErr := strconv.Atoi(a)
	y, bErr := strconv.Atoi(b)
	switch {
	case aErr == nil && bErr == nil:
		return cmp.Compare(x, y)
	case aErr == nil:
		return -1
	case bErr == nil:
		return 1
	}
	return strings.Compare(sortKey(a), sortKey(b))
}

// sortKey lowers the case, and pads each number with zeros.
func sortKey(id string) string {
	const digits, width = "0123456789", 20
	var key strings.Builder
	for id = strings.ToLower(id); id != ""; {
		if n := len(id) - len(strings.TrimLeft(id, digits)); n > 0 {
			key.WriteString(strings.Repeat("0", max(width-n, 0)) + id[:n])
			id = id[n:]
		} else {
			key.WriteByte(id[0])
			id = id[1:]
		}
	}
	return key.String()
}

func (g *Graph) checkConnected() error {
	if len(g.IDs) == 0 {
		return nil
	}
	neighbours := make([][]int, len(g.IDs)+1)
	for _, l := range g.Links {
		neighbours[l[0]], neighbours[l[1]] = append(neighbours[l[0]], l[1]), append(neighbours[l[1]], l[0])
	}
	reached := make([]bool, len(g.IDs)+1)
	reached[0], reached[1] = true, true
	for queue := []int{1}; len(queue) > 0; queue = queue[1:] {
		for _, peer := range neighbours[queue[0]] {
			if !reached[peer] {
				reached[peer], queue = true, append(queue, peer)
			}
		}
	}
	if lost := slices.Index(reached, false); lost > 0 {
		return fmt.Errorf("the graph is disconnected: no path leads from node %s to node %s", show(g.IDs[0]), show(g.IDs[lost-1]))
	}
	return nil
}

// show quotes an id unless it is a number.
func show(id string) string {
	if _, err := strconv.Atoi(id); err == nil {
		return id
	}
	return fmt.Sprintf("%.40q", id)
}
