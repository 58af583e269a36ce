package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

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
	latencies                      *hdrhistogram.Histogram
	slowest                        time.Duration
	announces, joins               []time.Duration

	viewChanges int
	viewChange  time.Duration
	// The rest is about the last fault. recovering says that it left views to change.
	faultAt, detectedAt, installedAt time.Duration
	recovering                       bool
	failover                         *time.Duration
}

// A tally is one client's.
type tally struct {
	topics    []history.Count
	delivered int64
	// steps counts deliveries by [history.Step].
	steps            []int64
	first, last, gap time.Duration
	// least is the shortest latency of what fell due in each quarter of the load.
	least                           [4]time.Duration
	blocked, lastPublished, resumed time.Duration
}

func newMeter(c load.Config) meter {
	m := meter{config: c, nodes: make([]tally, c.Gossip()+1), latencies: hdrhistogram.New(1, int64(longestLatency), 3)}
	for id := node.ID(1); c.IsClient(id); id++ {
		m.nodes[id].topics = make([]history.Count, c.Topics)
	}
	return m
}

func (m *meter) add(id node.ID, r *history.Checkpoint) error {
	t := &m.nodes[id]
	t.blocked, t.lastPublished = t.blocked+r.Blocked, max(t.lastPublished, r.Published)
	for _, n := range r.Topics {
		sum := &t.topics[n.Topic]
		sum.Published += n.Published
		sum.Abandoned += n.Abandoned
		sum.Others.Arrived += n.Others.Arrived
		m.published += n.Published
		m.filtered += n.Others.Arrived - n.Others.Passed
	}
	if len(r.Latencies) == 0 {
		return nil
	}
	count, least := int64(0), never
	for _, l := range r.Latencies {
		if m.latencies.RecordValues(int64(l.Took), l.Count) != nil {
			return fmt.Errorf("node %d delivered a message %s after it fell due, which cannot be", id, l.Took)
		}
		count, least, m.slowest = count+l.Count, min(least, l.Took), max(m.slowest, l.Took)
	}
	if t.delivered == 0 {
		t.first, t.last = r.First, m.start
	}
	t.gap, t.last = max(t.gap, r.Gap, r.First-t.last), max(t.last, r.Last)
	t.delivered, m.delivered = t.delivered+count, m.delivered+count

	step := max(0, int((r.Last-m.start)/history.Step))
	t.steps = append(t.steps, make([]int64, max(0, step+1-len(t.steps)))...)
	t.steps[step] += count
	quarter := &t.least[min(max((r.Last-least-m.start)*4/m.config.Duration, 0), 3)]
	if *quarter == 0 || least < *quarter {
		*quarter = least
	}
	return nil
}

// changedView notes one process's change, which began when it was blocked.
func (m *meter) changedView(id node.ID, blocked, at time.Duration, first bool) {
	m.installedAt = max(m.installedAt, at)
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

func (m *meter) fault(at time.Duration, disturbs bool) {
	m.faultAt, m.detectedAt, m.recovering, m.failover = at, 0, disturbs, nil
}

func (m *meter) suspected(at time.Duration) {
	if m.faultAt != 0 && at >= m.faultAt && (m.detectedAt == 0 && m.recovering || at < m.detectedAt) {
		m.detectedAt = at
	}
}

func (m *meter) recovered() {
	m.recovering = false
	if m.installedAt >= m.faultAt {
		m.failover = new(m.installedAt - m.faultAt)
	}
}

func median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[(len(times)-1)/2]
}
