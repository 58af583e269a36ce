package model

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// A dependency is a reason why one transaction comes before another.
type dependency uint8

const (
	writeWrite dependency = iota
	writeRead
	readWrite
	realTime
)

// A vertex is a transaction, by its place in the history, or a junction. A junction
// puts many transactions before many others, with one edge for each.
type vertex int32

type edge struct {
	from, to vertex
	kind     dependency
}

// A graph holds the dependencies among a history's transactions.
type graph struct {
	h        *History
	vertexes vertex
	places   map[*Operation]vertex
	edges    []edge
	// The edges from v are edges[starts[v]:starts[v+1]], once index has run.
	starts []int32
}

func newGraph(h *History) *graph {
	g := &graph{h: h, vertexes: vertex(len(h.Operations)), places: make(map[*Operation]vertex, len(h.Operations))}
	for i, op := range h.Operations {
		g.places[op] = vertex(i)
	}
	return g
}

func (g *graph) vertexOf(op *Operation) vertex { return g.places[op] }
func (g *graph) isJunction(v vertex) bool      { return int(v) >= len(g.h.Operations) }

func (g *graph) addJunction() vertex {
	g.vertexes++
	return g.vertexes - 1
}

func (g *graph) join(from, to vertex, kind dependency) {
	g.edges = append(g.edges, edge{from, to, kind})
}

func (g *graph) add(from, to *Operation, kind dependency) {
	g.join(g.vertexOf(from), g.vertexOf(to), kind)
}

// addRealTime puts each transaction before all that were called after it returned. Each return is a junction on one line.
func (g *graph) addRealTime() {
	returned := slices.DeleteFunc(slices.Clone(g.h.Operations), func(op *Operation) bool { return op.Status != Succeeded })
	slices.SortStableFunc(returned, func(a, b *Operation) int { return cmp.Compare(a.Returned(), b.Returned()) })
	g.edges = slices.Grow(g.edges, 3*len(g.h.Operations))
	first := g.vertexes
	for i, op := range returned {
		moment := g.addJunction()
		g.join(g.vertexOf(op), moment, realTime)
		if i > 0 {
			g.join(moment-1, moment, realTime)
		}
	}
	for v, op := range g.h.Operations {
		g.h.step()
		before := sort.Search(len(returned), func(i int) bool { return returned[i].Returned() >= op.Called() })
		if before > 0 {
			g.join(first+vertex(before-1), vertex(v), realTime)
		}
	}
}

func (g *graph) index() {
	slices.SortFunc(g.edges, func(a, b edge) int { return cmp.Or(int(a.from-b.from), int(a.kind)-int(b.kind), int(a.to-b.to)) })
	g.starts = make([]int32, g.vertexes+1)
	for _, e := range g.edges {
		g.starts[e.from+1]++
	}
	for v := range g.vertexes {
		g.starts[v+1] += g.starts[v]
	}
}

func (g *graph) out(v vertex) []edge { return g.edges[g.starts[v]:g.starts[v+1]] }

// cycle returns a cycle of dependencies up to a kind, or nil.
func (g *graph) cycle(strongest dependency) []edge {
	onPath, followed := make([]bool, g.vertexes), make([]int32, g.vertexes)
	for start := range vertex(len(g.h.Operations)) {
		for path := []vertex{start}; len(path) > 0; {
			g.h.step()
			v := path[len(path)-1]
			rest := g.out(v)[followed[v]:]
			if len(rest) == 0 || rest[0].kind > strongest {
				onPath[v], path = false, path[:len(path)-1]
				continue
			}
			onPath[v] = true
			followed[v]++
			if onPath[rest[0].to] {
				loop := path[slices.Index(path, rest[0].to):]
				return g.shortestThrough(slices.Min(loop), strongest)
			}
			path = append(path, rest[0].to)
		}
	}
	return nil
}

// shortestThrough takes a transaction that is on a cycle. The edges that it returns pass over junctions.
func (g *graph) shortestThrough(start vertex, strongest dependency) (cycle []edge) {
	reached, arrivals := make([]bool, g.vertexes), make([]edge, g.vertexes)
	for queue := []vertex{start}; !reached[start]; queue = queue[1:] {
		for through := []vertex{queue[0]}; len(through) > 0; through = through[1:] {
			g.h.step()
			for _, e := range g.out(through[0]) {
				if e.kind > strongest || reached[e.to] {
					continue
				}
				reached[e.to], arrivals[e.to] = true, edge{queue[0], e.to, e.kind}
				if g.isJunction(e.to) {
					through = append(through, e.to)
				} else {
					queue = append(queue, e.to)
				}
			}
		}
	}
	for v := start; v != start || cycle == nil; v = arrivals[v].from {
		cycle = append(cycle, arrivals[v])
	}
	slices.Reverse(cycle)
	return cycle
}

// shorten looks for a shorter cycle through one of a cycle's own transactions.
func (g *graph) shorten(cycle []edge, strongest dependency) []edge {
	for i := 1; i < min(len(cycle), mostShown) && len(cycle) > 2; i++ {
		other := g.shortestThrough(cycle[i].from, strongest)
		if len(other) < len(cycle) {
			return g.shorten(other, strongest)
		}
	}
	return cycle
}

// explain names the transactions by their ids.
func (g *graph) explain(cycle []edge) (shown []*Operation, text string) {
	phrases := []string{"%[2]d overwrote a value of %[1]d", "%[2]d read a value of %[1]d", "%[1]d missed a write of %[2]d", "%[2]d began after %[1]d had ended"}
	var reasons []string
	for _, e := range cycle {
		from, to := g.h.Operations[e.from], g.h.Operations[e.to]
		shown = append(shown, from)
		reasons = append(reasons, fmt.Sprintf(phrases[e.kind], from.Request.MsgID, to.Request.MsgID))
	}
	return shown, strings.Join(reasons[:min(len(reasons), mostShown)], ", and ")
}
