package link

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Limits and defaults of a [Graph].
const (
	MaxRouters = 10_000
	// MaxEdges counts each direction.
	MaxEdges       = 200_000
	DefaultReroute = 200 * time.Millisecond
)

// DumbbellName is what users call a [Dumbbell].
const DumbbellName = "dumbbell"

// A Vertex is an end of an edge: a node's id, or for a router a negative number.
type Vertex int

// RouterAt is the vertex of a graph's Routers[index].
func RouterAt(index int) Vertex { return Vertex(-index - 1) }

// RouterIndex undoes [RouterAt].
func (v Vertex) RouterIndex() int { return int(-v - 1) }

// IsRouter says that the vertex forwards packets, which a node never does.
func (v Vertex) IsRouter() bool { return v < 0 }

// A Router forwards packets between its edges, and takes no time for that.
type Router struct {
	Name string `json:"name"`
	// Place is nil unless a file gives it.
	Place *Place `json:"place,omitempty"`
}

// A Place is on the Earth, in degrees.
type Place struct {
	Latitude  float64 `json:"latitude"`
	Longitude float64 `json:"longitude"`
}

// An Edge is one direction between two vertices, with one queue for all its traffic.
// An edge from a router to itself carries the traffic between that router's own nodes.
type Edge struct {
	From Vertex `json:"from"`
	To   Vertex `json:"to"`
	Model
	// Down is set only by faults.
	Down bool `json:"down,omitempty"`
}

// A Graph joins nodes 1..n through routers. It must not change once it has been asked
// for a route, and may then be used from any goroutine.
type Graph struct {
	Nodes   int      `json:"nodes"`
	Routers []Router `json:"routers"`
	Edges   []Edge   `json:"edges"`

	routing routing
}

// WithEdges returns the graph with the same edges in another state.
func (g *Graph) WithEdges(edges []Edge) *Graph {
	return &Graph{Nodes: g.Nodes, Routers: g.Routers, Edges: edges}
}

// NameOf is a router's name, or a node's id.
func (g *Graph) NameOf(v Vertex) string {
	if v.IsRouter() {
		return g.Routers[v.RouterIndex()].Name
	}
	return strconv.Itoa(int(v))
}

// EdgeName is how faults and results write an edge.
func (g *Graph) EdgeName(e Edge) string { return g.NameOf(e.From) + ">" + g.NameOf(e.To) }

// RouterNamed finds a router by any spelling that [RouterName] makes equal.
func (g *Graph) RouterNamed(name string) (Vertex, bool) {
	name = RouterName(name)
	index := slices.IndexFunc(g.Routers, func(r Router) bool { return r.Name == name })
	return RouterAt(index), index >= 0
}

// RouterNames lists the routers in their order.
func (g *Graph) RouterNames() []string {
	names := make([]string, len(g.Routers))
	for i, r := range g.Routers {
		names[i] = r.Name
	}
	return names
}

// RouterName turns any label into one word that a fault can hold: "New York" is
// new_york. A label that does not start with a letter gets an r, so that 7 is no node.
func RouterName(label string) string {
	words := strings.FieldsFunc(strings.ToLower(label), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name := strings.Join(words, "_")
	if strings.IndexFunc(name, unicode.IsLetter) != 0 {
		return "r" + name
	}
	return name
}

// Dumbbell has the first half of the nodes at the router left, and the others at right.
// Only the edge between the two routers does anything to packets.
func Dumbbell(nodes int, middle Model) *Graph {
	left, right := RouterAt(0), RouterAt(1)
	g := &Graph{Nodes: nodes, Routers: []Router{{Name: "left"}, {Name: "right"}}}
	g.Join(left, right, middle)
	for node := 1; node <= nodes; node++ {
		if node <= (nodes+1)/2 {
			g.Join(Vertex(node), left, Model{})
		} else {
			g.Join(Vertex(node), right, Model{})
		}
	}
	return g
}

// Join adds an edge in each direction.
func (g *Graph) Join(a, b Vertex, m Model) {
	g.Edges = append(g.Edges, Edge{From: a, To: b, Model: m}, Edge{From: b, To: a, Model: m})
}

func (n Network) validateGraph(nodes int) error {
	g := n.Graph
	switch {
	case n.Matrix != nil:
		return errors.New("graph and matrix both set the delay between nodes: give only one")
	case g.Nodes != nodes:
		return fmt.Errorf("the graph was laid out for %d nodes, and the trial has %d", g.Nodes, nodes)
	case len(g.Routers) > MaxRouters:
		return fmt.Errorf("the graph has %d routers, more than the limit of %d", len(g.Routers), MaxRouters)
	case len(g.Edges) > MaxEdges:
		return fmt.Errorf("the graph has %d edges, counting each direction, more than the limit of %d", len(g.Edges), MaxEdges)
	}
	for _, e := range g.Edges {
		if err := cmp.Or(e.Check(n.PacketSize()), n.checkCapacity(e.Model)); err != nil {
			return fmt.Errorf("edge %s: %w", g.EdgeName(e), err)
		}
	}
	apart := n.survey().apart
	if apart == nil {
		return nil
	}
	return g.whyApart(Vertex(apart[0]), Vertex(apart[1]))
}

// whyApart names the cause for which no route leads from one node to another.
func (g *Graph) whyApart(from, to Vertex) error {
	for _, node := range []Vertex{from, to} {
		if !slices.ContainsFunc(g.Edges, func(e Edge) bool { return e.From == node || e.To == node }) {
			return fmt.Errorf("node %d has no edge: the graph must join all %d nodes, which include any that the workload adds for its clients", node, g.Nodes)
		}
	}
	var cause string
	switch {
	case g.Route(int(to), int(from)) != nil:
		cause = "the edges between them lead only the other way"
	case g.joinedThroughNodes(from, to):
		cause = "only routers forward packets, and every path passes through another node or against a one-way edge"
	default:
		cause = fmt.Sprintf("%s and %s are in parts of the graph that no edge joins", g.describe(from), g.describe(to))
	}
	return fmt.Errorf("no route leads from node %d to node %d: %s", from, to, cause)
}

// describe names the router of a node, if it has one.
func (g *Graph) describe(node Vertex) string {
	for _, e := range g.Edges {
		if e.From == node && e.To.IsRouter() {
			return "the router " + g.NameOf(e.To)
		}
	}
	return "node " + g.NameOf(node)
}

func (g *Graph) joinedThroughNodes(from, to Vertex) bool {
	neighbours := map[Vertex][]Vertex{}
	for _, e := range g.Edges {
		neighbours[e.From] = append(neighbours[e.From], e.To)
		neighbours[e.To] = append(neighbours[e.To], e.From)
	}
	reached := map[Vertex]bool{from: true}
	for queue := []Vertex{from}; len(queue) > 0; queue = queue[1:] {
		for _, next := range neighbours[queue[0]] {
			if !reached[next] {
				reached[next] = true
				queue = append(queue, next)
			}
		}
	}
	return reached[to]
}
