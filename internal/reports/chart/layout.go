package chart

import (
	"math"
	"slices"
)

const (
	// tiny stands for a distance of zero, which cannot be divided by.
	tiny = 1e-9
	// nodeLink is the length of a node's link, where one between routers has 1.
	nodeLink     = 0.6
	layoutRounds = 100
)

// layOut keeps the routers' places if all have one. Otherwise it puts vertices about as far
// apart as the graph does, by stress majorization (Gansner, Koren and North, 2004).
func (n *Network) layOut() []Place {
	if !slices.ContainsFunc(n.Vertices, func(v Vertex) bool { return v.IsRouter && v.At == nil }) && slices.ContainsFunc(n.Vertices, isRouter) {
		return n.layOutMap()
	}
	distances := n.distances()
	places := firstGuess(distances)
	for range layoutRounds {
		for i := range places {
			places[i] = leastStress(places, i, distances[i])
		}
	}
	return levelled(places)
}

func isRouter(v Vertex) bool { return v.IsRouter }

// layOutMap puts each node beside its router, on the side away from the middle.
func (n *Network) layOutMap() []Place {
	places := make([]Place, len(n.Vertices))
	var routers []Place
	for i, v := range n.Vertices {
		if v.IsRouter {
			places[i], routers = *v.At, append(routers, *v.At)
		}
	}
	low, high := bounds(routers)
	reach, middle := max(math.Hypot(high.X-low.X, high.Y-low.Y)/20, tiny), centre(routers)
	nodesOf := map[int][]int{}
	for _, l := range n.Links {
		switch a, b := n.Vertices[l.A].IsRouter, n.Vertices[l.B].IsRouter; {
		case a && !b:
			nodesOf[l.A] = append(nodesOf[l.A], l.B)
		case b && !a:
			nodesOf[l.B] = append(nodesOf[l.B], l.A)
		}
	}
	for router, at := range slices.Clone(places) {
		outwards := math.Atan2(at.Y-middle.Y, at.X-middle.X)
		for i, node := range nodesOf[router] {
			sin, cos := math.Sincos(outwards + 2*math.Pi*float64(i)/max(float64(len(nodesOf[router])), 8))
			places[node] = Place{at.X + reach*cos, at.Y + reach*sin}
		}
	}
	return places
}

// distances are those of the shortest paths, by Floyd and Warshall. Parts that no link joins are a little further apart than any others.
func (n *Network) distances() [][]float64 {
	d := make([][]float64, len(n.Vertices))
	for i := range d {
		d[i] = slices.Repeat([]float64{math.Inf(1)}, len(d))
		d[i][i] = 0
	}
	for _, l := range n.Links {
		length := nodeLink
		if n.Vertices[l.A].IsRouter && n.Vertices[l.B].IsRouter {
			length = 1
		}
		d[l.A][l.B], d[l.B][l.A] = length, length
	}
	longest := 0.0
	for via := range d {
		for _, row := range d {
			for to, onward := range d[via] {
				if row[via]+onward < row[to] {
					row[to] = row[via] + onward
					longest = max(longest, row[to])
				}
			}
		}
	}
	for _, row := range d {
		for to := range row {
			row[to] = min(row[to], longest+1)
		}
	}
	return d
}

// firstGuess orders vertices by their distances from two that are far apart, and from a third.
func firstGuess(d [][]float64) []Place {
	farthest := func(from []float64) int { return slices.Index(from, slices.Max(from)) }
	left := farthest(d[farthest(d[0])])
	right := farthest(d[left])
	fromBoth := make([]float64, len(d))
	for i := range d {
		fromBoth[i] = min(d[left][i], d[right][i])
	}
	places := make([]Place, len(d))
	for i := range places {
		// The last term parts the vertices that the graph does not tell apart.
		places[i] = Place{d[left][i] - d[right][i], d[farthest(fromBoth)][i]/100 - float64(i)/float64(len(d))}
	}
	return places
}

// leastStress is the mean of where each other vertex would like one to be. Near ones count most.
func leastStress(places []Place, vertex int, distances []float64) (best Place) {
	var weights float64
	for other, p := range places {
		if other == vertex {
			continue
		}
		dx, dy, wanted := places[vertex].X-p.X, places[vertex].Y-p.Y, distances[other]
		stretch, weight := wanted/max(math.Sqrt(dx*dx+dy*dy), tiny), 1/(wanted*wanted)
		best.X += weight * (p.X + stretch*dx)
		best.Y += weight * (p.Y + stretch*dy)
		weights += weight
	}
	return Place{best.X / max(weights, tiny), best.Y / max(weights, tiny)}
}

// levelled turns a drawing so that it is as wide as can be.
func levelled(places []Place) []Place {
	middle := centre(places)
	var xx, xy, yy float64
	for _, p := range places {
		x, y := p.X-middle.X, p.Y-middle.Y
		xx, xy, yy = xx+x*x, xy+x*y, yy+y*y
	}
	sin, cos := math.Sincos(math.Atan2(2*xy, xx-yy) / 2)
	for i, p := range places {
		places[i] = Place{p.X*cos + p.Y*sin, p.Y*cos - p.X*sin}
	}
	return places
}

func centre(places []Place) (mean Place) {
	for _, p := range places {
		mean.X += p.X / float64(len(places))
		mean.Y += p.Y / float64(len(places))
	}
	return mean
}

func bounds(places []Place) (low, high Place) {
	low, high = places[0], places[0]
	for _, p := range places {
		low, high = Place{min(low.X, p.X), min(low.Y, p.Y)}, Place{max(high.X, p.X), max(high.Y, p.Y)}
	}
	return low, high
}
