package fabric

import (
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
)

// paths holds the hops of a network, and the paths over them that have been used.
type paths struct {
	*queues
	network link.Network
	seed    uint64
	// generation counts resets, which each path catches up with when next used.
	generation int
	// from[a][b] leads from node a to b.
	from []map[int]*path
	// uplinks limit what each node sends, and downlinks what it receives.
	uplinks, downlinks []hop
	// edges are those of the network's graph, in its order. known is the state of
	// the graph that routes follow, which lags behind a fault.
	edges []hop
	known *link.Graph
	// longest is the delay of the longest route, for which a shared queue is sized.
	longest func() time.Duration
}

// A path is the state of the traffic from one node to another.
type path struct {
	from, to   int
	generation int
	// direct is the link that only this traffic takes. A cut of it holds to the path's end.
	direct hop
	route  *route
}

// A route is the hops of a path: the sender's uplink, the direct link, the edges of
// a graph if there is one, and the receiver's downlink. A packet keeps its first route.
type route struct {
	// hops is nil if the receiver cannot be reached.
	hops []*hop
	// graph is the state that the edges were chosen in, and delay is theirs in it.
	graph *link.Graph
	delay time.Duration
}

// directHop is the place of the direct link in every route.
const directHop = 1

func newPaths(nodes int) paths {
	return paths{queues: new(queues), from: make([]map[int]*path, nodes+1), uplinks: make([]hop, nodes+1), downlinks: make([]hop, nodes+1)}
}

func (ps *paths) nodes() int { return len(ps.from) - 1 }

func (ps *paths) reset(network link.Network, seed uint64, now time.Duration) {
	ps.network, ps.seed, ps.resetAt, ps.known = network, seed, now, network.Graph
	ps.generation++
	ps.mtu, ps.salt = network.PacketSize(), seed
	ps.marks, ps.meters, ps.missedQueue = 0, nil, false
	ps.longest = sync.OnceValue(func() time.Duration { return network.Worst(ps.nodes()).Delay })
	ps.resetNodes()
	ps.resetEdges()
	// The cross traffic of a direct link neither waits for its next use nor outlasts its model.
	if ps.hadCrossTraffic || network.CrossTraffic > 0 {
		ps.resetAllPaths()
	}
	// A path with packets still to send cannot wait until it is next used.
	for _, event := range slices.Collect(ps.events.all()) {
		if event.hop == nil || !event.hop.busy {
			continue
		}
		for p := range event.hop.packets() {
			if p.path != nil {
				ps.between(p.path.from, p.path.to)
			}
		}
	}
}

func (ps *paths) resetNodes() {
	up := link.Model{Rate: ps.network.NodeRate, Queue: ps.network.Queue, AQM: ps.network.AQM, ECN: ps.network.ECN}
	down := up
	down.Rate = ps.network.NodeRateIn
	for node := 1; node <= ps.nodes(); node++ {
		ps.uplinks[node].reset(ps.queues, strconv.Itoa(node), reports.AnyNode)
		ps.setModel(&ps.uplinks[node], up, ps.resetAt)
		ps.downlinks[node].reset(ps.queues, reports.AnyNode, strconv.Itoa(node))
		ps.setModel(&ps.downlinks[node], down, ps.resetAt)
	}
}

func (ps *paths) resetEdges() {
	g := ps.network.Graph
	if g == nil {
		return
	}
	if ps.edges == nil {
		ps.edges = make([]hop, len(g.Edges))
	}
	for i, e := range g.Edges {
		h := &ps.edges[i]
		h.reset(ps.queues, g.NameOf(e.From), g.NameOf(e.To))
		h.isEdge, h.firstLoss = true, e.Loss
		h.source.Seed(seed.Derive(ps.seed, "edge", i), ps.seed)
		h.cross.seed(seed.Derive(ps.seed, "edge's cross traffic", i), ps.seed)
		ps.setModel(h, e.Model, ps.resetAt)
	}
}

func (ps *paths) resetAllPaths() {
	for from, paths := range ps.from {
		for _, to := range slices.Sorted(maps.Keys(paths)) {
			ps.between(from, to)
		}
	}
}

func (ps *paths) between(from, to int) *path {
	if ps.from[from] == nil {
		ps.from[from] = map[int]*path{}
	}
	p := ps.from[from][to]
	if p == nil {
		p = &path{from: from, to: to}
		ps.from[from][to] = p
	}
	if p.generation != ps.generation {
		ps.resetPath(p)
	}
	if p.route == nil || p.route.graph != ps.known {
		p.route = ps.findRoute(p)
	}
	return p
}

func (ps *paths) resetPath(p *path) {
	p.generation = ps.generation
	h, m := &p.direct, ps.network.Direct(p.from, p.to)
	h.reset(ps.queues, strconv.Itoa(p.from), strconv.Itoa(p.to))
	h.firstLoss, h.isMeshLink = m.Loss, ps.known == nil
	h.unmeasured = h.isMeshLink && ps.nodes() > maxMeasuredMesh
	h.source.Seed(seed.Derive(ps.seed, "link", p.from, p.to), ps.seed)
	h.phase.Seed(seed.Derive(ps.seed, "phase", p.from, p.to), ps.seed)
	h.cross.seed(seed.Derive(ps.seed, "cross traffic", p.from, p.to), ps.seed)
	ps.setModel(h, m, ps.resetAt)
}

func (ps *paths) findRoute(p *path) *route {
	r := &route{graph: ps.known}
	var edges []int
	if ps.known != nil {
		edges = ps.known.Route(p.from, p.to)
		if edges == nil {
			return r
		}
		r.delay, _ = ps.known.Follow(edges)
	}
	r.hops = append(make([]*hop, 0, len(edges)+3), &ps.uplinks[p.from], &p.direct)
	for _, i := range edges {
		r.hops = append(r.hops, &ps.edges[i])
	}
	r.hops = append(r.hops, &ps.downlinks[p.to])
	return r
}

func (ps *paths) isCut(p *path) bool { return p.direct.cut && p.generation == ps.generation }

// setModel lets every trace begin with the generation, so that no fault restarts one.
func (ps *paths) setModel(h *hop, m link.Model, now time.Duration) {
	h.noteDelay(m)
	h.model, h.lossChance = m, m.Loss
	h.isRandom = m.Loss > 0 || m.Jitter > 0 || m.Duplicate > 0 || m.Reorder > 0
	limit := ps.network.AtMeanRate(m)
	if limit.Rate > 0 && !h.isMeshLink {
		limit.Delay = max(m.Delay, ps.longest())
	}
	h.configure(limit, runningTrace{ps.network.Traces[m.RateTrace], ps.resetAt}, now)
	h.setCrossTraffic(now)
}

// limits says that some hop would hold up a packet that came now.
func (r *route) limits() bool { return slices.ContainsFunc(r.hops, (*hop).limits) }
