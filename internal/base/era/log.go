package era

import (
	"math"
	"slices"
	"sort"
	"time"
)

// Forever is the end of the last era.
const Forever = time.Duration(math.MaxInt64)

// A Cluster tells the damage that faults have done so far.
type Cluster[ID ~int] interface {
	Alive(ID) bool
	Paused(ID) bool
	Incarnation(ID) int
	Reaches(from, to ID) bool
}

// A Log holds the era before any fault, and then one for each fault.
type Log[ID ~int] []Era[ID]

// NewLog returns the log of a whole cluster.
func NewLog[ID ~int](nodes int) Log[ID] {
	running := slices.Repeat([]bool{true}, nodes+1)
	running[0] = false
	return Log[ID]{{From: math.MinInt64, Running: running, Incarnations: make([]int, nodes+1)}}
}

// Last is the present era.
func (l Log[ID]) Last() Era[ID] { return l[len(l)-1] }

// Faulted says that a fault has happened.
func (l Log[ID]) Faulted() bool { return len(l) > 1 }

// After adds the era that a fault begins, or the end of one. The cluster already reflects the fault.
func (l Log[ID]) After(action string, ends bool, at time.Duration, cluster Cluster[ID]) Log[ID] {
	last := l.Last()
	size := len(last.Running)
	next := Era[ID]{From: max(at, last.From), Running: make([]bool, size), Incarnations: make([]int, size), Action: action, ends: ends, apart: last.apart}
	for id := ID(1); int(id) < size; id++ {
		next.Running[id] = cluster.Alive(id) && !cluster.Paused(id)
		next.Incarnations[id] = cluster.Incarnation(id)
	}
	if action == "partition" || action == "cut" || action == "heal" {
		next.apart = make([][]bool, size)
		for a := ID(1); int(a) < size; a++ {
			next.apart[a] = make([]bool, a)
			for b := ID(1); b < a; b++ {
				next.apart[a][b] = !cluster.Reaches(a, b) || !cluster.Reaches(b, a)
			}
		}
	}
	return append(l, next)
}

// Index finds the era that holds a moment.
func (l Log[ID]) Index(at time.Duration) int {
	return sort.Search(len(l), func(i int) bool { return l[i].From > at }) - 1
}

// End is when an era gave way to the next.
func (l Log[ID]) End(index int) time.Duration {
	if index+1 == len(l) {
		return Forever
	}
	return l[index+1].From
}

// During returns the eras that overlap a span of time.
func (l Log[ID]) During(from, to time.Duration) Log[ID] {
	return l[l.Index(min(from, to)) : l.Index(to)+1]
}

// InTouch says that in all the eras a peer ran, and no cut parted it from a node.
// The node itself need not run: one that was paused is wrong to blame others.
func (l Log[ID]) InTouch(id, peer ID) bool {
	return !slices.ContainsFunc(l, func(e Era[ID]) bool { return !e.Running[peer] || e.Cuts(id, peer) })
}

// Begun returns the eras that start with a fault which is not the end of another.
func (l Log[ID]) Begun() Log[ID] {
	return slices.DeleteFunc(slices.Clone(l[1:]), func(e Era[ID]) bool { return e.ends })
}
