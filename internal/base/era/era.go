// Package era keeps the state of a cluster from one fault to the next. Reports
// reach a checker late and out of order, so each is judged by the era in which it
// was made. The package is generic only because package node imports it.
package era

import (
	"slices"
	"time"
)

// An Era is the state of the cluster between two faults.
type Era[ID ~int] struct {
	From time.Duration
	// Running and Incarnations are indexed by id.
	Running      []bool
	Incarnations []int
	// Action is that of the fault which began the era.
	Action string
	// ends says that it only ended an earlier fault.
	ends bool
	// apart is nil until something is cut, and then marks the pairs that are cut
	// in either direction.
	apart [][]bool
}

// Joins says that both nodes run and can hold a conversation.
func (e Era[ID]) Joins(a, b ID) bool { return e.Running[a] && e.Running[b] && !e.Cuts(a, b) }

// Cuts says that packets between two nodes are stopped in at least one direction.
func (e Era[ID]) Cuts(a, b ID) bool { return a != b && e.apart != nil && e.apart[max(a, b)][min(a, b)] }

// RunningNodes lists the nodes that are neither dead nor paused.
func (e Era[ID]) RunningNodes() []ID {
	var ids []ID
	for id, running := range e.Running {
		if running {
			ids = append(ids, ID(id))
		}
	}
	return ids
}

// Components returns sorted components, in the order of their lowest members.
// neighbours is indexed by id, and is nil for a complete graph.
func (e Era[ID]) Components(neighbours [][]ID) [][]ID {
	var components [][]ID
	running, seen := e.RunningNodes(), make([]bool, len(e.Running))
	for _, lowest := range running {
		if seen[lowest] {
			continue
		}
		seen[lowest] = true
		members := []ID{lowest}
		for i := 0; i < len(members) && len(members) < len(running); i++ {
			peers := running
			if neighbours != nil {
				peers = neighbours[members[i]]
			}
			for _, peer := range peers {
				if !seen[peer] && e.Joins(members[i], peer) {
					seen[peer], members = true, append(members, peer)
				}
			}
		}
		slices.Sort(members)
		components = append(components, members)
	}
	return components
}
