package link

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/graph/path"
	"gonum.org/v1/gonum/graph/simple"
)

// randomGraph is a ring of routers with as many chords, and has the nodes on them in turn.
func randomGraph(random *rand.Rand, routers, nodes int) *Graph {
	g := &Graph{Nodes: nodes}
	model := func() Model {
		return Model{Delay: time.Duration(random.IntN(20)) * ms, Rate: int64(1+random.IntN(100)) * 1e6}
	}
	for i := range routers {
		g.Routers = append(g.Routers, Router{Name: fmt.Sprint("r", i)})
		g.Join(RouterAt(i), RouterAt((i+1)%routers), model())
		g.Join(RouterAt(i), RouterAt((i+1+random.IntN(routers-1))%routers), model())
	}
	for i := range nodes {
		g.Join(Vertex(i+1), RouterAt(i%routers), Model{Delay: time.Duration(random.IntN(2)) * ms})
	}
	return g
}

// withoutTransit is the graph for gonum, in which only one node may send.
func withoutTransit(g *Graph, sender int) *simple.WeightedDirectedGraph {
	other := simple.NewWeightedDirectedGraph(0, math.Inf(1))
	for _, e := range g.Edges {
		earlier, _ := other.Weight(int64(e.From), int64(e.To))
		if (e.From.IsRouter() || int(e.From) == sender) && float64(e.Delay) < earlier {
			other.SetWeightedEdge(simple.WeightedEdge{F: simple.Node(e.From), T: simple.Node(e.To), W: float64(e.Delay)})
		}
	}
	return other
}

func TestRoutesAgreeWithBellmanAndFord(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		g := randomGraph(random, 2+random.IntN(8), 20)
		// A node with a second edge would be a short cut, if it forwarded.
		g.Join(1, RouterAt(1), Model{})
		g.Join(2, 3, Model{Delay: 5 * ms})
		n := Network{Graph: g}
		var worst Model
		shortest := time.Hour
		for from := 1; from <= g.Nodes; from++ {
			tree, _ := path.BellmanFordFrom(simple.Node(from), withoutTransit(g, from))
			for to := 1; to <= g.Nodes; to++ {
				got := n.Between(from, to)
				if float64(got.Delay) != tree.WeightTo(int64(to)) {
					t.Fatalf("seed %d: from %d to %d takes %v, want %v", seed, from, to, got.Delay, time.Duration(tree.WeightTo(int64(to))))
				}
				if from != to {
					worst, shortest = worst.Worse(got), min(shortest, got.Delay)
				}
			}
		}
		if n.Worst(g.Nodes) != worst || n.ShortestDelay(g.Nodes) != shortest {
			t.Errorf("seed %d: the routes go from %v to %+v, want %v and %+v", seed, n.ShortestDelay(g.Nodes), n.Worst(g.Nodes), shortest, worst)
		}
	}
}

func TestARoutersLoopCarriesOnlyItsOwnNodesTraffic(t *testing.T) {
	g := Dumbbell(4, Model{Delay: 5 * ms})
	g.Edges = append(g.Edges, Edge{From: RouterAt(0), To: RouterAt(0), Model: Model{Delay: 7 * ms}})
	n := Network{Graph: g}
	if n.Between(1, 2).Delay != 7*ms || n.Between(1, 3).Delay != 5*ms || n.Between(3, 4).Delay != 0 || n.Worst(4).Delay != 7*ms {
		t.Errorf("the delays are %v, %v and %v", n.Between(1, 2).Delay, n.Between(1, 3).Delay, n.Between(3, 4).Delay)
	}
}

func TestAGraphWithoutARouteNamesTheCause(t *testing.T) {
	a, b := RouterAt(0), RouterAt(1)
	for want, edges := range map[string][][2]Vertex{
		"node 3 has no edge":                      {{1, 2}, {2, 1}},
		"lead only the other way":                 {{1, a}, {a, 1}, {2, a}, {a, 2}, {3, a}},
		"only routers forward":                    {{1, 2}, {2, 1}, {2, 3}, {3, 2}},
		"the router a and the router b are in pa": {{1, a}, {a, 1}, {2, a}, {a, 2}, {3, b}, {b, 3}},
	} {
		g := &Graph{Nodes: 3, Routers: []Router{{Name: "a"}, {Name: "b"}}}
		for _, ends := range edges {
			g.Edges = append(g.Edges, Edge{From: ends[0], To: ends[1]})
		}
		wantError(t, want, Network{Graph: g}.Validate(3), want)
	}
}

// BenchmarkRouting checks a graph and finds the route of every pair.
func BenchmarkRouting(b *testing.B) {
	const size = 1000
	for b.Loop() {
		n := Network{Graph: randomGraph(rand.New(rand.NewPCG(1, 0)), size, size)}
		if err := n.Validate(size); err != nil {
			b.Fatal(err)
		}
		for pair := range size * size {
			n.Graph.Route(pair/size+1, pair%size+1)
		}
	}
}
