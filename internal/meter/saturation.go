package meter

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
)

const (
	// leastBacklog is how many operations a backlog must grow by. A slow load has so
	// few that their latencies can rise by chance.
	leastBacklog = 4
	// Among manyOperations, the quickest of a quarter is no matter of chance.
	manyOperations = 100
)

// saturated says that the offered rate was too high. A fault or an upset also delays
// operations, so only the calm spans between them are evidence.
func (l Load[ID]) saturated(receivers []receiver) bool {
	if l.ClosedLoop {
		return false
	}
	bounds := append([]time.Duration{era.Forever}, l.Upsets...)
	for _, e := range l.Eras[1:] {
		bounds = append(bounds, e.From)
	}
	if len(bounds) == 1 && l.Abandoned {
		return true
	}
	slices.Sort(bounds)
	for _, r := range receivers {
		if len(r.runs) == 0 {
			continue
		}
		from, last := l.Start, r.runs[len(r.runs)-1].to
		for _, bound := range bounds {
			calm := span{from, min(bound, last)}
			lasted := calm.length()
			if from == l.Start {
				// Under a heavy overload, all operations soon time out, and so the successes end early.
				lasted = min(bound, max(last, l.End)) - from
			}
			if lasted >= l.length()/4 && backlogGrew(r.runs, calm) {
				return true
			}
			from = max(from, bound)
		}
	}
	return false
}

// backlogGrew compares the quarters of a span. A stall raises the least latency once,
// and a growing backlog raises it in every quarter. Jitter can do that to a few
// operations, but does not make all of the last quarter slower than all of the first.
func backlogGrew(runs []run, calm span) bool {
	least := [4]time.Duration{era.Forever, era.Forever, era.Forever, era.Forever}
	var mostOfFirst time.Duration
	var count int64
	for _, r := range runs {
		if r.to <= calm.from || r.to > calm.to {
			continue
		}
		quarter := (r.to - calm.from - 1) * 4 / calm.length()
		least[quarter], count = min(least[quarter], r.least), count+r.count
		if quarter == 0 {
			mostOfFirst = max(mostOfFirst, r.most)
		}
	}
	for quarter := 1; quarter < len(least); quarter++ {
		if least[quarter] == era.Forever || least[quarter]-least[quarter-1] <= calm.length()/200 {
			return false
		}
	}
	growth := least[3] - least[0]
	dueEvery := (calm.length() - growth) / time.Duration(count)
	beyondChance := least[3] > mostOfFirst || count >= manyOperations && growth > calm.length()/50
	return beyondChance && growth > leastBacklog*dueEvery
}
