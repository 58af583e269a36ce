package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

const graphKey = "graph"

// A graphPlan is a graph before the number of nodes and their roles are known.
type graphPlan struct {
	// name is a preset or a file. It is empty if entries make the edges.
	name string
	// shape lays out the preset or the file.
	shape func(nodes int) *link.Graph
	// random holds the highest value of each random setting that only the file gives.
	random  []link.Setting
	entries []edgeEntry
}

// An edgeEntry is one of graph, which makes edges, or of links, which changes them.
type edgeEntry struct {
	override
	makes bool
	// fixed and swept are its settings with one value and with several.
	fixed, swept []link.Setting
}

// readGraph reads a list of edges, or else the names of presets and files.
func (d *Draft) readGraph(into *layer, section entry) (err error) {
	if !slices.ContainsFunc(section.asList(), func(item *tree) bool { return item.shape == mapping }) {
		return d.readKey(into, section, NetworkKeys())
	}
	into.edges, err = d.readEntries(section)
	return err
}

// graphEntries is nil unless a list of edges describes the network.
func (r *resolver) graphEntries(named namedLayer) []override {
	switch {
	case r.flags.values[graphKey] != nil || named.values[graphKey] != nil:
		return nil
	case named.edges != nil:
		return named.edges
	}
	return r.file.edges
}

// setGraph must follow the other link settings.
func (r *resolver) setGraph(n *network, v value) error {
	if strings.EqualFold(v.text, link.DumbbellName) {
		n.plan.name = link.DumbbellName
		middle := n.Model
		n.plan.shape = func(nodes int) *link.Graph { return link.Dumbbell(nodes, middle) }
		return nil
	}
	return r.setGraphFile(n, v)
}

func (p graphPlan) isGraph() bool { return p.name != "" || p.entries != nil }

// describe leaves the swept settings to the overrides, so that a table shows only those.
func (p graphPlan) describe(record *link.Record) {
	var edges, changes []string
	for _, s := range p.random {
		changes = append(changes, "edges of the file up to "+s.Key+"="+s.Value)
	}
	for _, e := range p.entries {
		changed := e.swept
		if e.makes {
			edges = append(edges, e.text(e.fixed))
		} else {
			changed = slices.Concat(e.fixed, e.swept)
		}
		if len(changed) > 0 {
			changes = append(changes, e.text(changed))
		}
	}
	record.Graph, record.Overrides = cmp.Or(p.name, strings.Join(edges, "; ")), strings.Join(changes, "; ")
}

func (e edgeEntry) text(settings []link.Setting) string {
	first, second, oneWay, _ := e.endValues() // expandNetwork has tried it.
	list := func(values []value) string { return cmp.Or(strings.ToLower(strings.Join(texts(values), ",")), "all") }
	return link.DescribeEntry(list(first), list(second), oneWay, settings)
}

// laidOut gives a network its graph, if it has a plan for one, and finds the roles that it names.
func (n network) laidOut(processes int, roles map[string][]node.ID) (network, error) {
	if !n.plan.isGraph() {
		return n.withRoles(roles)
	}
	if n.Graph != nil && n.Graph.Nodes == processes {
		return n, nil
	}
	b := graphBuilder{Graph: &link.Graph{Nodes: processes}, base: n.Model, roles: roles, own: map[edgeSetting]bool{}}
	if n.plan.shape != nil {
		b.Graph = n.plan.shape(processes)
	}
	b.index()
	for _, e := range n.plan.entries {
		if err := b.apply(e); err != nil {
			return n, err
		}
	}
	if err := b.checkRouters(n.plan); err != nil {
		return n, n.blame(err)
	}
	n.Graph, n.ownSettings = b.Graph, b.own
	return n, nil
}

// A graphBuilder applies entries to a graph.
type graphBuilder struct {
	*link.Graph
	// base is the model of a new edge.
	base    link.Model
	roles   map[string][]node.ID
	routers map[string]link.Vertex
	joined  map[[2]link.Vertex]bool
	// own holds what the entries have set.
	own map[edgeSetting]bool
}

func (b *graphBuilder) index() {
	b.routers, b.joined = map[string]link.Vertex{}, map[[2]link.Vertex]bool{}
	for i, router := range b.Routers {
		b.routers[router.Name] = link.RouterAt(i)
	}
}

func (b *graphBuilder) apply(e edgeEntry) error {
	first, second, oneWay, _ := e.endValues() // expandNetwork has tried it.
	from, err := b.vertices(first, e.makes)
	if err != nil {
		return err
	}
	to, err := b.vertices(second, e.makes)
	if err != nil {
		return err
	}
	if e.makes && len(from)*len(to) > link.MaxEdges-len(b.Edges) {
		return e.at.errorf("this entry takes the graph past the limit of %d edges", link.MaxEdges)
	}
	if e.makes {
		b.join(from, to, oneWay)
	}
	found := false
	settings := slices.Concat(e.fixed, e.swept)
	sources, targets := setOf(from), setOf(to)
	for i := range b.Edges {
		edge := &b.Edges[i]
		if sources[edge.From] && targets[edge.To] || !oneWay && sources[edge.To] && targets[edge.From] {
			found = true
			edge.Apply(settings)
			for _, s := range settings {
				b.own[settingOfEdge(i, s.Key)] = true
			}
		}
	}
	switch {
	case found:
		return nil
	case e.makes:
		return e.at.errorf("an edge needs two different ends, as in 'between: 1-2, and: left'")
	}
	return e.at.errorf("no edge of the graph joins these ends: with a graph, links changes its edges, so name a router")
}

func setOf(vertices []link.Vertex) map[link.Vertex]bool {
	set := map[link.Vertex]bool{}
	for _, v := range vertices {
		set[v] = true
	}
	return set
}

func (b *graphBuilder) join(from, to []link.Vertex, oneWay bool) {
	add := func(from, to link.Vertex) {
		ends := [2]link.Vertex{from, to}
		if from != to && !b.joined[ends] {
			b.joined[ends] = true
			b.Edges = append(b.Edges, link.Edge{From: from, To: to, Model: b.base})
		}
	}
	for _, a := range from {
		for _, z := range to {
			add(a, z)
			if !oneWay {
				add(z, a)
			}
		}
	}
}

// vertices reads one end of an entry. All is every node to an entry that makes edges, and
// every router too to one that changes them.
func (b *graphBuilder) vertices(values []value, makes bool) (vertices []link.Vertex, _ error) {
	if len(values) == 0 || len(values) == 1 && strings.EqualFold(values[0].text, "all") {
		first := link.Vertex(1)
		if !makes {
			first = link.RouterAt(len(b.Routers) - 1)
		}
		for v := first; int(v) <= b.Nodes; v++ {
			vertices = append(vertices, v)
		}
		return vertices, nil
	}
	for _, v := range values {
		more, err := b.named(v, makes)
		if err != nil {
			return nil, err
		}
		vertices = append(vertices, more...)
	}
	return vertices, nil
}

func (b *graphBuilder) named(v value, makes bool) (vertices []link.Vertex, _ error) {
	for _, id := range b.roles[strings.ToLower(v.text)] {
		vertices = append(vertices, link.Vertex(id))
	}
	if vertices != nil {
		return vertices, nil
	}
	if strings.IndexFunc(v.text, unicode.IsLetter) == 0 {
		router, err := b.router(v, makes)
		return []link.Vertex{router}, err
	}
	ids, err := parseEnd([]value{v})
	for _, id := range ids {
		if id > b.Nodes {
			return nil, v.errorf("there is no node %d among 1..%d", id, b.Nodes)
		}
		vertices = append(vertices, link.Vertex(id))
	}
	return vertices, err
}

func (b *graphBuilder) router(v value, makes bool) (link.Vertex, error) {
	name := link.RouterName(v.text)
	router, known := b.routers[name]
	switch {
	case known:
		return router, nil
	case !makes:
		return 0, v.wrap(suggest.Unknown("router", v.text, slices.Sorted(maps.Keys(b.routers))))
	case fault.IsCommonWord(name):
		return 0, v.errorf("%s has a meaning of its own in faults, so no router can have that name", name)
	}
	b.routers[name] = link.RouterAt(len(b.Routers))
	b.Routers = append(b.Routers, link.Router{Name: name})
	return b.routers[name], nil
}

// checkRouters refuses a written router that leads nowhere, since any slip in a name makes one.
func (b *graphBuilder) checkRouters(plan graphPlan) error {
	if plan.name != "" || b.Nodes == 1 {
		return nil
	}
	neighbours := map[link.Vertex]map[link.Vertex]bool{}
	for _, e := range b.Edges {
		for _, ends := range [][2]link.Vertex{{e.From, e.To}, {e.To, e.From}} {
			if neighbours[ends[0]] == nil {
				neighbours[ends[0]] = map[link.Vertex]bool{}
			}
			neighbours[ends[0]][ends[1]] = true
		}
	}
	for i, router := range b.Routers {
		if len(neighbours[link.RouterAt(i)]) < 2 {
			return fmt.Errorf("%s is no node and no role, so it is a router, but it has only one neighbour and can forward nothing: is the name misspelt?", router.Name)
		}
	}
	return nil
}
