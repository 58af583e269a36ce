package shrink

import (
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	// Variations cost hundreds of trials, and seldom make a schedule of mostUnvaried faults smaller.
	mostUnvaried   = 4
	mostVariations = 800
)

// variations yields schedules that lack one fault of s, and in which the others have changed at random. A fault
// often only decides a race, which the others can win without it if they last longer, or hit another node or moment.
func variations(s Schedule) iter.Seq[Schedule] {
	return func(yield func(Schedule) bool) {
		v := varier{random: seed.Rand(0, keyOf(s)), reach: fault.End(s) / 2}
		for _, f := range s {
			for _, target := range f.Targets {
				v.nodes = append(v.nodes, target.IDs...)
			}
		}
		for i := range mostVariations {
			gone := i % len(s)
			if !yield(v.vary(slices.Concat(s[:gone], s[gone+1:]))) {
				return
			}
		}
	}
}

type varier struct {
	random *rand.Rand
	// reach bounds the change of a time.
	reach time.Duration
	// nodes are those that the schedule names.
	nodes []node.ID
}

func (v varier) oneIn(n int) bool { return v.random.IntN(n) == 0 }

func (v varier) span() time.Duration {
	return time.Duration(v.random.Float64() * float64(v.reach)).Truncate(shortest)
}

func (v varier) vary(s Schedule) Schedule {
	for i := range s {
		if v.oneIn(4) {
			earlier, later := v.span(), v.span()
			s = movedForward(s, s[i], min(earlier-later, s[i].At))
		}
	}
	for i := range s {
		f := &s[i]
		if f.For > 0 && v.oneIn(2) {
			f.For += v.span()
		}
		f.Targets = slices.Clone(f.Targets)
		for j, target := range f.Targets {
			if len(target.IDs) > 0 && v.oneIn(4) {
				f.Targets[j].IDs = []node.ID{v.nodes[v.random.IntN(len(v.nodes))]}
			}
		}
		f.Text = f.String()
	}
	return s
}
