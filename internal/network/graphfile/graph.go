// Package graphfile reads an edge list, GraphML, GML or DOT: as the shape of a protocol's
// links, or with its attributes as the routers and edges of a network.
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

// maxDefaults bounds the attributes that a file gives to all its edges at once. Only those with a meaning count.
const maxDefaults = 32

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
	links []draftLink
	// attributes are those of the nodes.
	attributes map[string][]attribute
	// ignored names what the file says beside the graph's shape.
	ignored []string
	doubt   error
}

type draftLink struct {
	ends       [2]string
	oneWay     bool
	attributes []attribute
}

// describe adds a node, or more attributes to it.
func (d *draft) describe(id string, attributes []attribute) {
	if d.attributes == nil {
		d.attributes = map[string][]attribute{}
	}
	d.nodes, d.attributes[id] = append(d.nodes, id), append(d.attributes[id], attributes...)
}

// declare is describe for a format that lists its nodes.
func (d *draft) declare(id string, attributes []attribute) {
	if len(attributes) > 0 {
		d.ignore("the data of nodes, such as labels")
	}
	d.describe(id, attributes)
}

// joinDeclared adds a link in a format that lists its nodes.
func (d *draft) joinDeclared(format textfile.Format, l draftLink) error {
	for _, id := range l.ends {
		if _, declared := d.attributes[id]; !declared {
			return fmt.Errorf("the %s edge from %s to %s names a node that the file does not declare", format, show(l.ends[0]), show(l.ends[1]))
		}
	}
	if len(l.attributes) > 0 {
		d.ignore("the data of edges, such as weights")
	}
	if l.oneWay {
		d.ignore("the directions of edges")
	}
	d.links = append(d.links, l)
	return nil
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
		return readGML(text)
	case textfile.ASRelations:
		advice = `convert it with: grep -v '^#' FILE | cut -d'|' -f1,2 | tr '|' ' ' > edges.txt`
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
	return nil, fmt.Errorf("the file is %s, and a graph must be an edge list, GraphML, GML or DOT: %s", format, advice)
}

// ids lists each node once, in the order in which they are numbered.
func (d *draft) ids() []string {
	ids := slices.Clone(d.nodes)
	for _, l := range d.links {
		ids = append(ids, l.ends[0], l.ends[1])
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	slices.SortStableFunc(ids, compareIDs)
	return ids
}

func (d *draft) number() *Graph {
	g := &Graph{IDs: d.ids(), Doubt: d.doubt}
	numbers := make(map[string]int, len(g.IDs))
	for i, id := range g.IDs {
		numbers[id] = i + 1
	}
	seen := map[[2]int]bool{}
	selfLinks, repeats := 0, 0
	for _, l := range d.links {
		a, b := numbers[l.ends[0]], numbers[l.ends[1]]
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
