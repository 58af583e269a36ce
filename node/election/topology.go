package election

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	paramTopology = "topology"
	paramDensity  = "density"
)

func topologyParams() []node.Param {
	return []node.Param{{
		Name: paramTopology, Help: "tree, path, ring, star, grid, complete, random, or a file: an edge list, GraphML, GML or DOT",
		Default: "tree, or ring with --fault", File: true, Describe: describeGraph,
		Parse: node.OneOf("tree", "path", "ring", "star", "grid", "complete", "random"),
		Derive: func(sweep node.Sweep) string {
			if sweep.Faults {
				return "ring" // One death would split a tree.
			}
			return "tree"
		},
	}, {
		Name: paramDensity, Help: "fraction of all pairs of nodes that have a link, with topology=random",
		Default: "0.5", Parse: node.FloatBetween(0, 1),
		Applies: func(p node.Params) bool { return p.String(paramTopology) == "random" },
	}}
}

// topology returns a connected graph on the nodes 1..n.
func topology(setup node.Setup) ([]node.Link, error) {
	name, n := setup.Params.String(paramTopology), setup.Nodes
	if text, ok := setup.Params.File(paramTopology); ok {
		links, err := linksIn(text, n)
		if err != nil {
			return nil, fmt.Errorf("topology %s: %w", name, err)
		}
		return links, nil
	}
	random := seed.Rand(setup.Seed, "topology")
	var links []node.Link
	switch name {
	case "tree":
		links = randomTree(n, random)
	case "path":
		links = grid(n, n)
	case "ring":
		links = cycle(n)
	case "star":
		for _, leaf := range span(2, node.ID(n)) {
			links = append(links, node.Link{A: 1, B: leaf})
		}
	case "grid":
		links = grid(n, int(math.Ceil(math.Sqrt(float64(n)))))
	case "complete":
		return node.CompleteGraph(n), nil
	case "random":
		density := setup.Params.Float(paramDensity)
		size := int(math.Round(density * float64(n*(n-1)/2)))
		if size < n-1 {
			return nil, fmt.Errorf("density=%g leaves %d nodes disconnected: it gives %d links, and they need %d, a density of %g",
				density, n, size, n-1, math.Ceil(2000/float64(n))/1000)
		}
		links = randomGraph(n, size, random)
	}
	ids := random.Perm(n)
	for i, l := range links {
		links[i] = node.Link{A: node.ID(ids[l.A-1] + 1), B: node.ID(ids[l.B-1] + 1)}
	}
	return links, nil
}

// grid fills rows of the given width; the last may be short.
func grid(n, width int) []node.Link {
	var links []node.Link
	for _, id := range span(2, node.ID(n)) {
		if int(id-1)%width != 0 {
			links = append(links, node.Link{A: id - 1, B: id})
		}
		if int(id) > width {
			links = append(links, node.Link{A: id - node.ID(width), B: id})
		}
	}
	return links
}

func cycle(n int) []node.Link {
	links := grid(n, n)
	if n > 2 {
		links = append(links, node.Link{A: 1, B: node.ID(n)})
	}
	return links
}

// randomTree draws any of the n^(n-2) trees with equal chance once its ids are
// shuffled (Aldous, "The random walk construction of uniform spanning trees").
func randomTree(n int, random *rand.Rand) []node.Link {
	var links []node.Link
	for _, id := range span(2, node.ID(n)) {
		links = append(links, node.Link{A: min(id-1, node.ID(1+random.IntN(n))), B: id})
	}
	return links
}

// randomGraph adds random links to a random tree, so that it is connected.
func randomGraph(n, size int, random *rand.Rand) []node.Link {
	links := randomTree(n, random)
	taken := make(map[node.Link]bool, size)
	for _, l := range links {
		taken[l] = true
	}
	for len(links) < size {
		a, b := node.ID(1+random.IntN(n)), node.ID(1+random.IntN(n))
		if l := (node.Link{A: min(a, b), B: max(a, b)}); a != b && !taken[l] {
			taken[l], links = true, append(links, l)
		}
	}
	return links
}

func neighboursOf(self node.ID, links []node.Link) []node.ID {
	var neighbours []node.ID
	for _, l := range links {
		if l.A == self || l.B == self {
			neighbours = append(neighbours, l.A+l.B-self)
		}
	}
	slices.Sort(neighbours)
	return neighbours
}
