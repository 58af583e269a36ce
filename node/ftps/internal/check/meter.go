package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/latency"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/load"
)

// longestLatency is more than any trial lasts.
const longestLatency = 100 * time.Hour

// A meter gathers a trial's measurements.
type meter struct {
	config load.Config
	// start is the load's, and 0 until it is set.
	start time.Duration
	nodes []tally // by id, over all incarnations

	published, delivered, filtered int64
	abandoned, waived              int64
	latencies                      latency.Buckets
	announces, joins               []time.Duration

	viewChanges int
	viewChange  time.Duration
}

// A tally is one client's.
type tally struct {
	topics    []history.Count
	delivered int64
	// steps counts deliveries by [history.Step].
	steps            []int64
	first, last, gap time.Duration
	samples          []sample
	// silences and resumptions are kept from the first fault on.
	silences                        []silence
	resumptions                     []resumption
	blocked, lastPublished, resumed time.Duration
}

func newMeter(c load.Config) meter {
	m := meter{config: c, nodes: make([]tally, c.Gossip()+1)}
	for id := node.ID(1); c.IsClient(id); id++ {
		m.nodes[id].topics = make([]history.Count, c.Topics)
	}
	return m
}

func (m *meter) add(id node.ID, r *history.Checkpoint, faulted bool) error {
	t := &m.nodes[id]
	t.blocked, t.lastPublished = t.blocked+r.Blocked, max(t.lastPublished, r.Published)
	for _, n := range r.Topics {
		sum := &t.topics[n.Topic]
		sum.Published += n.Published
		sum.Abandoned += n.Abandoned
		sum.Others.Arrived += n.Others.Arrived
		m.published, m.abandoned, m.waived = m.published+n.Published, m.abandoned+n.Abandoned, m.waived+n.Waived
		m.filtered += n.Others.Arrived - n.Others.Passed
	}
	if len(r.Latencies) == 0 {
		return nil
	}
	count, span := int64(0), sample{at: r.Last, least: never}
	for _, l := range r.Latencies {
		if l.Took < 0 || l.Took > longestLatency {
			return fmt.Errorf("node %d delivered a message %s after it fell due, which cannot be", id, l.Took)
		}
		m.latencies.Add(l.Took, l.Count)
		count, span.least, span.most = count+l.Count, min(span.least, l.Took), max(span.most, l.Took)
	}
	t.samples = append(t.samples, span)
	if t.delivered == 0 {
		t.first, t.last = r.First, m.start
	}
	if faulted {
		t.noteDeliveries(r, span.least)
	}
	t.gap, t.last = max(t.gap, r.Gap, r.First-t.last), max(t.last, r.Last)
	t.delivered, m.delivered = t.delivered+count, m.delivered+count

	step := max(0, int((r.Last-m.start)/history.Step))
	t.steps = append(t.steps, make([]int64, max(0, step+1-len(t.steps)))...)
	t.steps[step] += count
	return nil
}

// changedView notes one process's change, which began when it was blocked.
func (m *meter) changedView(id node.ID, blocked, at time.Duration, first bool) {
	if m.start == 0 {
		return
	}
	if first {
		m.viewChanges++
	}
	// A process that was paused meanwhile would time its pause.
	if blocked > m.nodes[id].resumed {
		m.viewChange = max(m.viewChange, at-blocked)
	}
}

func median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[(len(times)-1)/2]
}
