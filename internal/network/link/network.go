package link

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Defaults of a [Network].
const (
	DefaultMTU      = 1500
	DefaultLocalRTT = time.Millisecond
)

// A Network is all the links between nodes 1..n. The zero value does nothing
// to packets. Its methods expect one that [Network.Validate] has passed.
type Network struct {
	// Model applies to every link, before Matrix and Overrides.
	Model
	Shared
	// Traces holds each trace that a link or a fault names.
	Traces map[string]*Trace
	// Matrix, if not nil, gives each link its delay.
	Matrix *Matrix
	// Regions are dealt to the nodes in turn; none means all of the matrix's.
	Regions []string
	// Overrides apply in order, so a later one wins.
	Overrides []Override
	// Graph, if not nil, replaces the links between the nodes. Its edges already
	// have what Model says of them.
	Graph *Graph
}

// A Setting is a per-link key with its value as the user wrote it.
type Setting struct{ Key, Value string }

// An Override changes the links between two sets of nodes. An empty set is all.
type Override struct {
	From, To []int
	// FromRoles and ToRoles, if set, are how results write an end that names roles, whose ids depend on the trial.
	FromRoles, ToRoles string
	// OneWay spares the links that lead back.
	OneWay   bool
	Settings []Setting
}

func includes(nodes []int, node int) bool { return len(nodes) == 0 || slices.Contains(nodes, node) }

// Covers says whether the override applies to a directed link.
func (o Override) Covers(from, to int) bool {
	return (includes(o.From, from) && includes(o.To, to)) ||
		(!o.OneWay && includes(o.From, to) && includes(o.To, from))
}

func (o Override) String() string {
	list := func(nodes []int) string {
		names := make([]string, len(nodes))
		for i, node := range nodes {
			names[i] = strconv.Itoa(node)
		}
		return cmp.Or(strings.Join(names, ","), "all")
	}
	return DescribeEntry(cmp.Or(o.FromRoles, list(o.From)), cmp.Or(o.ToRoles, list(o.To)), o.OneWay, o.Settings)
}

// DescribeEntry is how results write the settings of some links or edges.
func DescribeEntry(from, to string, oneWay bool, settings []Setting) string {
	arrow := "<->"
	if oneWay {
		arrow = "->"
	}
	words := []string{from + arrow + to}
	for _, s := range settings {
		words = append(words, s.Key+"="+s.Value)
	}
	return strings.Join(words, " ")
}

// PacketSize is the MTU in force.
func (n Network) PacketSize() int { return cmp.Or(n.MTU, DefaultMTU) }

// Between is what happens to packets from one node to another: the model of their
// link, or the sum of their route's edges.
func (n Network) Between(from, to int) Model {
	if n.Graph != nil {
		return n.along(n.Graph.Route(from, to))
	}
	return n.Direct(from, to)
}

// Direct is the model of the link that only the packets from one node to another take.
// In a graph, that comes before their route, and does nothing until a fault changes it.
func (n Network) Direct(from, to int) Model {
	if n.Graph != nil {
		return Model{}
	}
	model := n.Model
	if n.Matrix != nil {
		roundTrip := n.Matrix.RTT[n.regionOf(from)][n.regionOf(to)]
		if roundTrip == Blank {
			roundTrip = cmp.Or(n.LocalRTT, DefaultLocalRTT)
		}
		model.Delay = roundTrip / 2
	}
	for _, o := range n.Overrides {
		if o.Covers(from, to) {
			model.Apply(o.Settings)
		}
	}
	return model
}

// regionOf indexes the matrix.
func (n Network) regionOf(node int) int {
	if len(n.Regions) == 0 {
		return (node - 1) % len(n.Matrix.Regions)
	}
	return indexOfRegion(n.Matrix.Regions, n.Regions[(node-1)%len(n.Regions)])
}

// RegionsOf names each node's region, node 1 first. It is nil without a matrix.
func (n Network) RegionsOf(nodes int) []string {
	if n.Matrix == nil {
		return nil
	}
	regions := make([]string, nodes)
	for i := range regions {
		regions[i] = n.Matrix.Regions[n.regionOf(i+1)]
	}
	return regions
}

// distinctLinks yields at least one link of each kind, without visiting all n²:
// nodes in one region that the same overrides name are interchangeable.
func (n Network) distinctLinks(nodes int) iter.Seq2[int, int] {
	var samples []int
	seen := map[string]int{}
	for node := 1; node <= nodes; node++ {
		var kind []byte
		if n.Matrix != nil {
			kind = fmt.Append(kind, n.regionOf(node))
		}
		for _, o := range n.Overrides {
			kind = fmt.Append(kind, includes(o.From, node), includes(o.To, node))
		}
		if seen[string(kind)]++; seen[string(kind)] <= 2 {
			samples = append(samples, node)
		}
	}
	return func(yield func(from, to int) bool) {
		for _, from := range samples {
			for _, to := range samples {
				if from != to && !yield(from, to) {
					return
				}
			}
		}
	}
}

// Overrules says that overrides give every link of a mesh its own value of a key.
func (n Network) Overrules(key string, nodes int) bool {
	isKey := func(s Setting) bool { return s.Key == key }
	for from, to := range n.distinctLinks(nodes) {
		sets := func(o Override) bool { return o.Covers(from, to) && slices.ContainsFunc(o.Settings, isKey) }
		if !slices.ContainsFunc(n.Overrides, sets) {
			return false
		}
	}
	return nodes > 1
}

// Validate says why the network cannot join that many nodes, if it cannot.
func (n Network) Validate(nodes int) error {
	if err := n.validateRegions(); err != nil {
		return err
	}
	if err := n.checkCrossTraffic(nodes); err != nil {
		return err
	}
	if n.Graph != nil {
		return n.validateGraph(nodes)
	}
	for _, o := range n.Overrides {
		if err := n.validateOverride(o, nodes); err != nil {
			return fmt.Errorf("link %s: %w", o, err)
		}
	}
	if err := cmp.Or(n.Check(n.PacketSize()), n.checkCapacity(n.Model)); err != nil {
		return err
	}
	for from, to := range n.distinctLinks(nodes) {
		if n.Matrix != nil {
			if a, b := n.regionOf(from), n.regionOf(to); a != b && n.Matrix.RTT[a][b] == Blank {
				return fmt.Errorf("matrix %s has no round trip from %q to %q, which nodes %d and %d need",
					n.Matrix.Name, n.Matrix.Regions[a], n.Matrix.Regions[b], from, to)
			}
		}
		if err := n.Between(from, to).Check(n.PacketSize()); err != nil {
			return fmt.Errorf("link %d->%d: %w", from, to, err)
		}
	}
	return nil
}

// checkCrossTraffic goes by the links that the nodes could use.
func (n Network) checkCrossTraffic(nodes int) error {
	all := float64(n.CrossTraffic) * float64(nodes) * float64(nodes-1)
	if n.Graph != nil {
		all = 0
		for _, e := range n.Graph.Edges {
			all += float64(e.CrossTraffic)
		}
	}
	if all > maxAllCrossTraffic {
		return fmt.Errorf("the cross traffic of all links adds up to %s, more than the limit of 10gbit: give it to fewer links", bitRate(int64(all)).Text)
	}
	return nil
}

func (n Network) validateRegions() error {
	switch {
	case n.Matrix == nil && len(n.Regions) > 0:
		return errors.New("regions need a matrix")
	case n.Matrix == nil && n.LocalRTT != 0:
		return errors.New("local-rtt needs a matrix")
	case n.Matrix != nil && n.Delay != 0:
		return errors.New("delay and matrix both set the delay of every link: give only one")
	}
	for _, region := range n.Regions {
		if err := n.Matrix.CheckRegion(region); err != nil {
			return err
		}
	}
	return nil
}

func (n Network) validateOverride(o Override, nodes int) error {
	for _, node := range slices.Concat(o.From, o.To) {
		if node < 1 || node > nodes {
			return fmt.Errorf("there is no node %d among 1..%d", node, nodes)
		}
	}
	return n.CheckSettings(o.Settings)
}

// CheckSettings refuses per-link settings that cannot be made together on this network.
func (n Network) CheckSettings(settings []Setting) error {
	var given Model
	for _, s := range settings {
		var one Model
		if err := one.Set(s.Key, s.Value); err != nil {
			return err
		}
		given.Rate, given.RateTrace = cmp.Or(one.Rate, given.Rate), cmp.Or(one.RateTrace, given.RateTrace)
	}
	return n.checkCapacity(given)
}

// DelayOnly is the network without any impairment but its delays.
func (n Network) DelayOnly() Network {
	plain := Network{Model: Model{Delay: n.Delay}, Matrix: n.Matrix, Regions: n.Regions}
	plain.MTU, plain.LocalRTT = n.MTU, n.LocalRTT
	if n.Graph != nil {
		edges := slices.Clone(n.Graph.Edges)
		for i, e := range edges {
			edges[i].Model = Model{Delay: e.Delay}
		}
		plain.Graph = n.Graph.WithEdges(edges)
	}
	for _, o := range n.Overrides {
		o.Settings = slices.DeleteFunc(slices.Clone(o.Settings), func(s Setting) bool { return s.Key != "delay" })
		if len(o.Settings) > 0 {
			plain.Overrides = append(plain.Overrides, o)
		}
	}
	return plain
}

// Worst takes each field from the link that is worst in it: the highest value,
// but the lowest Rate that is a limit, the nodes' rates included. A trace counts
// as its mean rate.
func (n Network) Worst(nodes int) Model {
	var worst Model
	if nodes < 2 {
		worst = n.AtMeanRate(n.Model)
	}
	worst.Rate = slower(worst.Rate, slower(n.NodeRate, n.NodeRateIn))
	if n.Graph != nil {
		return worst.Worse(n.survey().worst)
	}
	for from, to := range n.distinctLinks(nodes) {
		worst = worst.Worse(n.AtMeanRate(n.Between(from, to)))
	}
	return worst
}

// MarksPackets says that some link or edge has ECN, whether or not a route takes it at first.
func (n Network) MarksPackets(nodes int) bool {
	return n.ECN || n.Worst(nodes).ECN || n.Graph != nil && slices.ContainsFunc(n.Graph.Edges, func(e Edge) bool { return e.ECN })
}

// ShortestDelay is that of the quickest link.
func (n Network) ShortestDelay(nodes int) time.Duration {
	if n.Graph != nil {
		return n.survey().shortest
	}
	shortest := n.Worst(nodes).Delay
	for from, to := range n.distinctLinks(nodes) {
		shortest = min(shortest, n.Between(from, to).Delay)
	}
	return shortest
}

// Record describes the network for the result files.
func (n Network) Record() Record {
	// A network has one record, whether or not its defaults were spelled out.
	record := n.settings()
	record.JitterShape, record.LocalRTT = "", 0
	if n.Jitter > 0 {
		record.JitterShape = cmp.Or(n.JitterShape, Uniform)
	}
	if n.Reroute == DefaultReroute {
		record.Reroute = 0
	}
	if n.MTU == DefaultMTU {
		record.MTU = 0
	}
	if n.Matrix != nil {
		if record.Matrix = n.Matrix.Name; n.Matrix.OneWay {
			record.Matrix += " (one-way)"
		}
		if len(n.Regions) > 0 {
			// Another placement is another network, whose trials must not be pooled.
			record.Matrix += " (" + strings.Join(n.RegionsOf(len(n.Regions)), ", ") + ")"
		}
		if n.Matrix.hasBlankDiagonal() {
			record.LocalRTT = cmp.Or(n.LocalRTT, DefaultLocalRTT)
		}
	}
	overrides := make([]string, len(n.Overrides))
	for i, o := range n.Overrides {
		overrides[i] = o.String()
	}
	record.Overrides = strings.Join(overrides, "; ")
	return record
}
