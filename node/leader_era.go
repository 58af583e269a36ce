package node

import (
	"math"
	"slices"
	"time"
)

// An era is the state of the cluster from one fault to the next. Reports arrive
// late and out of order, so each is judged by the era in which it was made.
type era struct {
	from time.Duration
	// All are indexed by id. apart is nil while nothing is cut, and otherwise
	// marks the pairs that are cut in either direction.
	running      []bool
	incarnations []int
	apart        [][]bool
}

func firstEra(nodes int) era {
	running := slices.Repeat([]bool{true}, nodes+1)
	running[0] = false
	return era{from: math.MinInt64, running: running, incarnations: make([]int, nodes+1)}
}

func (e era) after(fault Fault, trial Trial) era {
	size := len(e.running)
	next := era{from: max(fault.At, e.from), running: make([]bool, size), incarnations: make([]int, size), apart: e.apart}
	for id := ID(1); int(id) < size; id++ {
		next.running[id] = trial.Alive(id) && !trial.Paused(id)
		next.incarnations[id] = trial.Incarnation(id)
	}
	if fault.Action == FaultPartition || fault.Action == FaultCut || fault.Action == FaultHeal {
		next.apart = make([][]bool, size)
		for a := ID(1); int(a) < size; a++ {
			next.apart[a] = make([]bool, a)
			for b := ID(1); b < a; b++ {
				next.apart[a][b] = !trial.Reaches(a, b) || !trial.Reaches(b, a)
			}
		}
	}
	return next
}

// joins says that both nodes run and can hold a conversation.
func (e era) joins(a, b ID) bool {
	return e.running[a] && e.running[b] && !e.cuts(a, b)
}

func (e era) cuts(a, b ID) bool { return a != b && e.apart != nil && e.apart[max(a, b)][min(a, b)] }

func (e era) runningNodes() []ID {
	var ids []ID
	for id, running := range e.running {
		if running {
			ids = append(ids, ID(id))
		}
	}
	return ids
}

func (e era) components() [][]ID {
	running := e.runningNodes()
	return e.explore(func(ID) []ID { return running })
}

func (e era) componentsOver(links []Link) [][]ID {
	neighbours := make([][]ID, len(e.running))
	for _, l := range links {
		neighbours[l.A] = append(neighbours[l.A], l.B)
		neighbours[l.B] = append(neighbours[l.B], l.A)
	}
	return e.explore(func(id ID) []ID { return neighbours[id] })
}

// explore returns sorted components, in the order of their lowest members.
func (e era) explore(neighbours func(ID) []ID) [][]ID {
	var components [][]ID
	running, seen := e.runningNodes(), make([]bool, len(e.running))
	for _, lowest := range running {
		if seen[lowest] {
			continue
		}
		seen[lowest] = true
		members := []ID{lowest}
		for i := 0; i < len(members) && len(members) < len(running); i++ {
			for _, peer := range neighbours(members[i]) {
				if !seen[peer] && e.joins(members[i], peer) {
					seen[peer], members = true, append(members, peer)
				}
			}
		}
		slices.Sort(members)
		components = append(components, members)
	}
	return components
}
