package link

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/base/timeheap"
)

// noEdge stands for an index into a graph's edges.
const noEdge = -1

// routing is what a graph has worked out so far. Its slices are indexed by [Graph.slot].
type routing struct {
	indexed sync.Once
	// out and in list the edges that are up, and loops has each router's edge to itself.
	out, in [][]int32
	loops   []int32

	mu    sync.Mutex
	trees map[Vertex][]int32

	surveyed sync.Once
	survey   survey
}

func (g *Graph) slot(v Vertex) int { return int(v) + len(g.Routers) }

func (g *Graph) index() *routing {
	r := &g.routing
	r.indexed.Do(func() {
		slots := g.slot(Vertex(g.Nodes)) + 1
		r.out, r.in, r.trees = make([][]int32, slots), make([][]int32, slots), map[Vertex][]int32{}
		r.loops = slices.Repeat([]int32{noEdge}, slots)
		for i, e := range g.Edges {
			from, to := g.slot(e.From), g.slot(e.To)
			switch {
			case from == to:
				r.loops[from] = int32(i)
			case !e.Down:
				r.out[from] = append(r.out[from], int32(i))
				r.in[to] = append(r.in[to], int32(i))
			}
		}
	})
	return r
}

// gateway is the edge to a node's router, if the node has no other way out.
// Such nodes share their router's tree, so that ten thousand of them cost little.
func (g *Graph) gateway(node Vertex) (edge int32, root Vertex) {
	out := g.index().out[g.slot(node)]
	if len(out) == 1 && g.Edges[out[0]].To.IsRouter() {
		return out[0], g.Edges[out[0]].To
	}
	return noEdge, node
}

// shortestPaths is Dijkstra's algorithm. It returns the last edge of the best path to each
// vertex, and those edges with the nearest first. Of equal delays, fewer edges win.
func (g *Graph) shortestPaths(root Vertex) (last, nearestFirst []int32) {
	type distance struct {
		delay time.Duration
		edges uint64
	}
	out := g.index().out
	last = slices.Repeat([]int32{noEdge}, len(out))
	best := slices.Repeat([]distance{{delay: math.MaxInt64}}, len(out))
	done := make([]bool, len(out))
	var frontier timeheap.Heap[Vertex]
	best[g.slot(root)] = distance{}
	frontier.Push(0, 0, root)
	for frontier.Len() > 0 {
		v := frontier.Pop()
		here := g.slot(v)
		if done[here] {
			continue
		}
		done[here] = true
		if v != root {
			nearestFirst = append(nearestFirst, last[here])
			if !v.IsRouter() {
				continue
			}
		}
		for _, i := range out[here] {
			e := &g.Edges[i]
			there := g.slot(e.To)
			via := distance{best[here].delay + e.Delay, best[here].edges + 1}
			if via.delay < best[there].delay || via.delay == best[there].delay && via.edges < best[there].edges {
				best[there], last[there] = via, i
				frontier.Push(via.delay, via.edges, e.To)
			}
		}
	}
	return last, nearestFirst
}

func (g *Graph) tree(root Vertex) []int32 {
	r := g.index()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trees[root] == nil {
		r.trees[root], _ = g.shortestPaths(root)
	}
	return r.trees[root]
}

// Route lists the indexes of the edges from one node to another, on the path with the least
// delay. It is nil if no path exists, and empty from a node to itself.
func (g *Graph) Route(from, to int) []int {
	route := []int{}
	if from == to {
		return route
	}
	gateway, root := g.gateway(Vertex(from))
	last := g.tree(root)
	for v := Vertex(to); v != root; {
		edge := last[g.slot(v)]
		if edge == noEdge {
			return nil
		}
		route, v = append(route, int(edge)), g.Edges[edge].From
	}
	if gateway == noEdge {
		slices.Reverse(route)
		return route
	}
	loop := g.routing.loops[g.slot(root)]
	if len(route) == 1 && loop != noEdge {
		route = append(route, int(loop))
	}
	route = append(route, int(gateway))
	slices.Reverse(route)
	return route
}

// Follow returns the delay of a route that may be another state's of this graph, and
// whether a packet gets through.
func (g *Graph) Follow(route []int) (delay time.Duration, open bool) {
	open = route != nil
	for _, i := range route {
		delay += g.Edges[i].Delay
		open = open && !g.Edges[i].Down
	}
	return delay, open
}

// then is about what two links in a row do to a packet. Only its delay and its rate are exact.
func (m Model) then(next Model) Model {
	both := m.Worse(next)
	both.Delay, both.Jitter = m.Delay+next.Delay, m.Jitter+next.Jitter
	both.Loss = m.Loss + next.Loss - m.Loss*next.Loss
	return both
}

func (n Network) along(route []int) (whole Model) {
	for _, i := range route {
		whole = whole.then(n.AtMeanRate(n.Graph.Edges[i].Model))
	}
	return whole
}

// A survey sums up the routes between all nodes.
type survey struct {
	worst    Model
	shortest time.Duration
	// apart is nil, or a node and another that it cannot reach.
	apart *[2]int
}

func (n Network) survey() survey {
	r := n.Graph.index()
	r.surveyed.Do(func() { r.survey = n.surveyRoutes() })
	return r.survey
}

func (n Network) surveyRoutes() survey {
	g := n.Graph
	samples := g.distinctNodes()
	s := survey{shortest: math.MaxInt64}
	reaching := make([]Model, len(g.routing.out))
	for _, from := range samples {
		gateway, root := g.gateway(from)
		last, nearestFirst := g.shortestPaths(root)
		reaching[g.slot(root)] = Model{}
		if gateway != noEdge {
			reaching[g.slot(root)] = n.AtMeanRate(g.Edges[gateway].Model)
		}
		for _, i := range nearestFirst {
			e := &g.Edges[i]
			reaching[g.slot(e.To)] = reaching[g.slot(e.From)].then(n.AtMeanRate(e.Model))
		}
		for _, to := range samples {
			edge, whole := last[g.slot(to)], reaching[g.slot(to)]
			switch {
			case to == from:
				continue
			case edge == noEdge:
				if s.apart == nil {
					s.apart = &[2]int{int(from), int(to)}
				}
				continue
			case g.Edges[edge].From == root:
				whole = n.along(g.Route(int(from), int(to))) // It may take the router's loop.
			}
			s.worst, s.shortest = s.worst.Worse(whole), min(s.shortest, whole.Delay)
		}
	}
	s.shortest = min(s.shortest, s.worst.Delay)
	return s
}

// distinctNodes keeps two of the nodes that have equal edges to one router, and no others.
func (g *Graph) distinctNodes() (samples []Vertex) {
	type kind struct {
		router   Vertex
		up, down Model
	}
	seen := map[kind]int{}
	for node := Vertex(1); int(node) <= g.Nodes; node++ {
		gateway, router := g.gateway(node)
		in := g.routing.in[g.slot(node)]
		if gateway != noEdge && len(in) == 1 && g.Edges[in[0]].From == router {
			k := kind{router, g.Edges[gateway].Model, g.Edges[in[0]].Model}
			seen[k]++
			if seen[k] > 2 {
				continue
			}
		}
		samples = append(samples, node)
	}
	return samples
}
