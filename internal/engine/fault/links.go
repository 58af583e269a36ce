package fault

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

type pair struct{ from, to node.ID }

// A linkChange sets some directed links or, with no settings, cuts them.
type linkChange struct {
	pairs    map[pair]bool
	settings []link.Setting
	// port is 0 unless only that one is cut.
	port uint16
	// onGraph takes the place of pairs for a change of edges.
	onGraph *edgeChange
}

// linkState layers the changes in force, so that any one can be taken back.
type linkState struct {
	cluster Cluster
	network link.Network
	changes []*linkChange
	// cuts counts the cuts of each link, and portCuts those of each port. Port 0 is the whole link.
	cuts     map[pair]int
	portCuts map[portOf]int
	// conflicts holds the links whose layered settings cannot hold together.
	conflicts map[pair]bool
}

type portOf struct {
	pair
	port uint16
}

func newLinkState(cluster Cluster, network link.Network) linkState {
	return linkState{cluster: cluster, network: network, cuts: map[pair]int{}, portCuts: map[portOf]int{}, conflicts: map[pair]bool{}}
}

func (l *linkState) add(change *linkChange) {
	l.changes = append(l.changes, change)
	l.update(change, +1)
}

func (l *linkState) remove(change *linkChange) {
	l.changes = slices.DeleteFunc(l.changes, func(c *linkChange) bool { return c == change })
	l.update(change, -1)
}

func (l *linkState) update(change *linkChange, cuts int) {
	for _, p := range sorted(change.pairs) {
		if change.settings != nil {
			model := l.model(p)
			if delete(l.conflicts, p); model.Check(l.network.PacketSize()) != nil {
				l.conflicts[p] = true
			}
			l.cluster.SetLink(p.from, p.to, model)
			continue
		}
		l.cuts[p] += cuts
		at := portOf{p, change.port}
		was := l.portCuts[at] > 0
		l.portCuts[at] += cuts
		is := l.portCuts[at] > 0
		switch {
		case is == was:
		case change.port == 0:
			l.cluster.Cut(p.from, p.to, is)
		default:
			l.cluster.CutPort(p.from, p.to, change.port, is)
		}
	}
}

// check refuses a link that would not do what its settings say, such as lose more
// packets than its bursts can hold.
func (l *linkState) check() error {
	if len(l.conflicts) == 0 {
		return nil
	}
	return l.checkPair(sorted(l.conflicts)[0])
}

// checkWith is what check would say after one more change.
func (l *linkState) checkWith(change *linkChange) error {
	if change.settings == nil {
		return nil
	}
	changed := linkState{network: l.network, changes: append(slices.Clone(l.changes), change)}
	for _, p := range sorted(change.pairs) {
		if err := changed.checkPair(p); err != nil {
			return err
		}
	}
	return nil
}

func (l *linkState) checkPair(p pair) error {
	if err := l.model(p).Check(l.network.PacketSize()); err != nil {
		return fmt.Errorf("link %d->%d: %w", p.from, p.to, err)
	}
	return nil
}

func (l *linkState) model(p pair) link.Model {
	model := l.network.Direct(int(p.from), int(p.to))
	for _, change := range l.changes {
		if change.pairs[p] {
			model.Apply(change.settings)
		}
	}
	return model
}

// sorted fixes the order, which a seeded simulation depends on.
func sorted(pairs map[pair]bool) []pair {
	list := make([]pair, 0, len(pairs))
	for p := range pairs {
		list = append(list, p)
	}
	slices.SortFunc(list, func(a, b pair) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	return list
}

func pairsBetween(from, to []node.ID, oneWay bool) map[pair]bool {
	pairs := map[pair]bool{}
	for _, a := range from {
		for _, b := range to {
			if a == b {
				continue
			}
			pairs[pair{a, b}] = true
			if !oneWay {
				pairs[pair{b, a}] = true
			}
		}
	}
	return pairs
}

// settleSides leaves a node that two sides name, one of them by role, on the smaller.
func settleSides(sides [][]node.ID) {
	sideOf := map[node.ID]int{}
	for i, side := range sides {
		for _, id := range side {
			was, named := sideOf[id]
			if !named || len(side) < len(sides[was]) {
				sideOf[id] = i
			}
		}
	}
	for i, side := range sides {
		sides[i] = those(side, func(id node.ID) bool { return sideOf[id] == i })
	}
}

// pairsAcross puts the nodes that no side names on one more side.
func pairsAcross(sides [][]node.ID, everyone []node.ID) map[pair]bool {
	sideOf := map[node.ID]int{}
	for i, side := range sides {
		for _, id := range side {
			sideOf[id] = i + 1
		}
	}
	pairs := map[pair]bool{}
	for _, a := range everyone {
		for _, b := range everyone {
			if sideOf[a] != sideOf[b] {
				pairs[pair{a, b}] = true
			}
		}
	}
	return pairs
}
