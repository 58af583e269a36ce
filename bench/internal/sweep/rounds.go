package sweep

import (
	"iter"

	"github.com/lossybench/lossybench/bench/internal/scenario"
)

// keptFor is the most counted trials that a cell runs in a row under --reuse.
const keptFor = 10

// A step is one trial to run. Warm-ups have negative numbers.
type step struct {
	cell   scenario.Cell
	number int
}

// A trialID is a cell's index and a trial's number.
type trialID struct{ cell, number int }

// steps orders those trials of some cells that are not done. Each round visits every
// cell, and the cells of a group take turns to go first, so that drift favours none.
func (s *Sweep) steps(cells []scenario.Cell, done map[trialID]bool) iter.Seq[step] {
	length := 1
	if s.Reuse {
		length = keptFor
	}
	groups := groupsOf(cells)
	return func(yield func(step) bool) {
		warmed := map[int]int{}
		for round := 0; len(groups) > 0 && round*length < s.Trials; round++ {
			for _, group := range groups {
				for turn := range group {
					c := group[(turn+round)%len(group)]
					var numbers []int
					for number := round * length; number < min((round+1)*length, s.Trials); number++ {
						if !done[trialID{c.Index, s.firstTrial + number}] {
							numbers = append(numbers, s.firstTrial+number)
						}
					}
					// A kept cluster is what warms up, and each visit starts a new one.
					if numbers != nil && c.Backend.InRealTime() && (s.Reuse || warmed[c.Index] == 0) {
						for range s.Warmup {
							if warmed[c.Index]++; !yield(step{c, -warmed[c.Index]}) {
								return
							}
						}
					}
					for _, number := range numbers {
						if !yield(step{c, number}) {
							return
						}
					}
				}
			}
		}
	}
}

func groupsOf(cells []scenario.Cell) [][]scenario.Cell {
	var groups [][]scenario.Cell
	for i, c := range cells {
		if i == 0 || c.Group != cells[i-1].Group {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
	}
	return groups
}
