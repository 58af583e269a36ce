package check

import (
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/load"
)

// longestLatency is more than any trial lasts.
const longestLatency = 100 * time.Hour

// A ledger gathers a trial's measurements.
type ledger struct {
	config load.Config
	// start is the load's, and 0 until it is set.
	start time.Duration
	nodes []tally // by id, over all incarnations

	published, filtered int64
	abandoned, waived   int64
	deliveries          meter.Meter[node.ID]
	announces, joins    []time.Duration

	viewChanges int
	viewChange  time.Duration
}

// A tally is one client's.
type tally struct {
	// client is its place among the subscribers that are measured, or -1.
	client    int
	topics    []history.Count
	delivered int64
	// last is its latest delivery.
	last                            time.Duration
	resumptions                     []resumption
	blocked, lastPublished, resumed time.Duration
}

func newLedger(c load.Config) ledger {
	m := ledger{config: c, nodes: make([]tally, c.Gossip()+1)}
	for id := node.ID(1); c.IsClient(id); id++ {
		m.nodes[id] = tally{client: -1, topics: make([]history.Count, c.Topics)}
	}
	for i, id := range m.subscribers() {
		m.nodes[id].client = i
	}
	return m
}

func (m *ledger) add(id node.ID, r *history.Checkpoint) error {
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
	for _, l := range r.Latencies {
		if l.Took < 0 || l.Took > longestLatency {
			return fmt.Errorf("node %d delivered a message %s after it fell due, which cannot be", id, l.Took)
		}
		t.delivered += l.Count
	}
	m.deliveries.AddBatch(meter.Batch{Client: t.client, Latencies: r.Latencies, First: r.First, Last: r.Last, Gap: r.Gap, GapEnd: r.GapEnd})
	t.last = max(t.last, r.Last)
	for i := len(t.resumptions) - 1; i >= 0 && t.resumptions[i].delivered == 0; i-- {
		t.resumptions[i].delivered = r.First
	}
	return nil
}

// changedView notes one process's change, which began when it was blocked.
func (m *ledger) changedView(id node.ID, blocked, at time.Duration, first bool) {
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
