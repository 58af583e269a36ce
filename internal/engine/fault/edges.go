package fault

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

// NamesRouters says that the fault acts on the edges of a graph.
func (f Fault) NamesRouters() bool {
	return slices.ContainsFunc(f.Targets, func(t Target) bool { return len(t.Routers) > 0 })
}

// WithRouters returns a schedule in which the name of a router is no longer taken for a
// role. A router's death becomes a cut of all its edges, and its restart a heal of those.
// It refuses a fault that finds no edge, and a name that is neither a router nor one of roles.
func WithRouters(schedule []Fault, g *link.Graph, roles []string) ([]Fault, error) {
	if g == nil {
		return schedule, nil
	}
	schedule = slices.Clone(schedule)
	var refusal error
	for i := range schedule {
		f := &schedule[i]
		if err := f.bindRouters(g, roles); err != nil {
			refusal = cmp.Or(refusal, fmt.Errorf("fault %q: %w", f.Text, err))
		}
	}
	return schedule, refusal
}

func (f *Fault) bindRouters(g *link.Graph, roles []string) (unknown error) {
	f.Targets = slices.Clone(f.Targets)
	for i, target := range f.Targets {
		f.Targets[i].Roles = nil
		for _, name := range target.Roles {
			router, isRouter := g.RouterNamed(name)
			if isRouter {
				f.Targets[i].Routers = append(f.Targets[i].Routers, g.NameOf(router))
				continue
			}
			f.Targets[i].Roles = append(f.Targets[i].Roles, name)
			if !slices.Contains(roles, roleName(name)) {
				unknown = suggest.Unknown("target", name, slices.Concat(roles, commonWords, g.RouterNames()))
			}
		}
	}
	if unknown != nil || !f.NamesRouters() {
		return unknown
	}
	switch first := f.Targets[0]; {
	case f.Action == node.FaultCut || f.Action == node.FaultLink:
		return f.checkEdges(g)
	case !f.Action.Kills() && f.Action != node.FaultRestart && f.Action != node.FaultHeal:
		return fmt.Errorf("%s cannot name a router: crash or restart it, or use cut or link on its edges, as in 'cut left-right'", f.Action)
	case len(first.IDs) > 0 || !first.fixed():
		return errors.New("it names both routers and nodes: give each kind a fault of its own")
	case f.Action.Kills():
		f.Action, f.Targets = node.FaultCut, append(f.Targets, Target{Word: All})
	default:
		f.Action = node.FaultHeal
	}
	return nil
}

func (f Fault) checkEdges(g *link.Graph) error {
	if f.Port != 0 {
		return errors.New("an edge cannot be cut for one port: name the nodes at both ends of the traffic")
	}
	for _, target := range f.Targets {
		if target.Among != nil || target.Word != "" && target.Word != All {
			return fmt.Errorf("%s selects nodes, and cannot be an end of an edge: name the end, or write all", target.Word)
		}
	}
	edges := f.edgesOf(g, f.candidates(g))
	if len(edges) == 0 {
		return fmt.Errorf("no edge joins the two sides: %s", f.neighboursText(g))
	}
	return nil
}

// candidates lets a role stand for any node.
func (f Fault) candidates(g *link.Graph) (sets [][]node.ID) {
	everyone := make([]node.ID, g.Nodes)
	for i := range everyone {
		everyone[i] = node.ID(i + 1)
	}
	for _, target := range f.Targets {
		sets = append(sets, target.Candidates(everyone))
	}
	return sets
}

func (f Fault) neighboursText(g *link.Graph) string {
	const most = 12
	name := slices.Concat(f.Targets[0].Routers, f.Targets[1].Routers)[0]
	var neighbours []string
	for _, e := range g.Edges {
		if g.NameOf(e.From) == name && len(neighbours) < most {
			neighbours = append(neighbours, g.NameOf(e.To))
		}
	}
	return fmt.Sprintf("the edges of %s lead to %s", name, strings.Join(neighbours, ", "))
}

// edgesOf lists the edges between a fault's two ends, given the nodes of each.
func (f Fault) edgesOf(g *link.Graph, sets [][]node.ID) (edges []int) {
	var holds [2]func(link.Vertex) bool
	for i, target := range f.Targets {
		holds[i] = func(v link.Vertex) bool {
			if v.IsRouter() {
				return target.Word == All || slices.Contains(target.Routers, g.NameOf(v))
			}
			_, found := slices.BinarySearch(sets[i], node.ID(v))
			return found || target.Word == All
		}
	}
	for i, e := range g.Edges {
		if holds[0](e.From) && holds[1](e.To) || !f.OneWay && holds[1](e.From) && holds[0](e.To) {
			edges = append(edges, i)
		}
	}
	return edges
}

// isolates says that a fault is what the death of its first target's routers does.
func (f Fault) isolates() bool {
	return f.Action == node.FaultCut && !f.OneWay && len(f.Targets[0].IDs) == 0 && f.Targets[0].fixed() && f.Targets[1].Word == All
}

func (f Fault) restartsRouterOf(crash Fault) bool {
	return crash.isolates() && crash.mayPrecede(f) &&
		slices.ContainsFunc(crash.Targets[0].Routers, func(name string) bool { return slices.Contains(f.Targets[0].Routers, name) })
}

// An edgeChange is the part of a [linkChange] that acts on a graph.
type edgeChange struct {
	edges []int
	// dead routers have all their edges cut, until each is restarted.
	dead []string
}

func (f Fault) edgeChange(g *link.Graph, sets [][]node.ID) *linkChange {
	if f.isolates() {
		return &linkChange{onGraph: &edgeChange{dead: slices.Clone(f.Targets[0].Routers)}}
	}
	return &linkChange{onGraph: &edgeChange{edges: f.edgesOf(g, sets)}, settings: f.Settings}
}

// changed returns a graph as some changes leave it.
func changed(g *link.Graph, changes []*linkChange) *link.Graph {
	edges := slices.Clone(g.Edges)
	dead := map[string]bool{}
	for _, change := range changes {
		if change.onGraph == nil {
			continue
		}
		for _, i := range change.onGraph.edges {
			edges[i].Apply(change.settings)
			edges[i].Down = edges[i].Down || change.settings == nil
		}
		for _, name := range change.onGraph.dead {
			dead[name] = true
		}
	}
	isDead := func(v link.Vertex) bool { return v.IsRouter() && dead[g.NameOf(v)] }
	for i, e := range edges {
		edges[i].Down = e.Down || isDead(e.From) || isDead(e.To)
	}
	return g.WithEdges(edges)
}

// A graphState is a graph as it is, and as its routes believe it to be.
type graphState struct{ actual, known *link.Graph }

// reaches says that the route which packets take is whole.
func (s graphState) reaches(from, to node.ID) bool {
	if s.actual == nil {
		return true
	}
	_, open := s.actual.Follow(s.known.Route(int(from), int(to)))
	return open
}

func (t *Timeline) changeEdges(s step, sets [][]node.ID) error {
	g := t.config.Network.Graph
	change := s.edgeChange(g, sets)
	if len(change.onGraph.edges)+len(change.onGraph.dead) == 0 {
		return nil
	}
	actual := changed(g, append(slices.Clone(t.links.changes), change))
	for _, i := range change.onGraph.edges {
		if err := actual.Edges[i].Check(t.config.Network.PacketSize()); err != nil {
			return fmt.Errorf("edge %s: %w", g.EdgeName(g.Edges[i]), err)
		}
	}
	at := t.config.Cluster.Now()
	t.links.add(change)
	t.endLater(s, step{Fault: Fault{Action: node.FaultHeal}, undo: change})
	t.showGraph(s)
	t.tell(s, node.Fault{At: at})
	return nil
}

func (t *Timeline) restartRouters(s step) {
	at, restarted := t.config.Cluster.Now(), false
	for _, change := range slices.Clone(t.links.changes) {
		if change.onGraph == nil || len(change.onGraph.dead) == 0 {
			continue
		}
		before := len(change.onGraph.dead)
		change.onGraph.dead = slices.DeleteFunc(change.onGraph.dead, func(name string) bool { return slices.Contains(s.Targets[0].Routers, name) })
		restarted = restarted || len(change.onGraph.dead) < before
		if len(change.onGraph.dead) == 0 {
			t.links.remove(change)
		}
	}
	if restarted {
		t.showGraph(s)
		t.tell(s, node.Fault{At: at})
	}
}

// showGraph brings the edges up to date at once, and their routes after the time to reroute.
func (t *Timeline) showGraph(s step) {
	network := t.config.Network
	if network.Graph == nil {
		return
	}
	before, actual := cmp.Or(t.graph.actual, network.Graph), changed(network.Graph, t.links.changes)
	if slices.Equal(before.Edges, actual.Edges) {
		return
	}
	t.graph = graphState{actual, cmp.Or(t.graph.known, network.Graph)}
	t.config.Cluster.SetGraph(t.graph.actual, t.graph.known)
	if !slices.EqualFunc(before.Edges, actual.Edges, func(a, b link.Edge) bool { return a.Down == b.Down && a.Delay == b.Delay }) {
		due := t.config.Cluster.Now() + cmp.Or(network.Reroute, link.DefaultReroute)
		t.pending = append(t.pending, step{Fault: Fault{Text: "reroute after " + s.Text, Action: node.FaultHeal}, due: due, ends: true, routes: actual})
	}
}

// reroute counts as the end of a fault if it changes who can reach whom.
func (t *Timeline) reroute(s step) {
	at, before := t.config.Cluster.Now(), t.graph
	t.graph.known = s.routes
	t.config.Cluster.SetGraph(t.graph.actual, t.graph.known)
	for from := node.ID(1); int(from) <= t.config.Processes; from++ {
		for to := node.ID(1); int(to) <= t.config.Processes; to++ {
			if before.reaches(from, to) != t.graph.reaches(from, to) {
				t.tell(s, node.Fault{At: at})
				return
			}
		}
	}
}

// maxDetours bounds how many cuts [WorstDetour] tries alone.
const maxDetours = 16

// WorstDetour is the worst route that a schedule's cuts of edges and routers leave: each of
// them alone, and all together.
func WorstDetour(schedule []Fault, network link.Network) (worst link.Model) {
	g := network.Graph
	schedule, _ = WithRouters(schedule, g, nil)
	var cuts []*linkChange
	for _, f := range schedule {
		if f.NamesRouters() && f.Action == node.FaultCut {
			cuts = append(cuts, f.edgeChange(g, f.candidates(g)))
		}
	}
	try := func(cuts []*linkChange) {
		network.Graph = changed(g, cuts)
		worst = worst.Worse(network.Worst(g.Nodes))
	}
	for i := range cuts[:min(len(cuts), maxDetours)] {
		try(cuts[i : i+1])
	}
	if len(cuts) > 1 {
		try(cuts)
	}
	return worst
}
