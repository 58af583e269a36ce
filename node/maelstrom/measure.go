package maelstrom

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
)

// The figures in a trial's extra.
const (
	metricMessages   = "messages_per_op"
	metricCut        = "messages_cut"
	metricDropped    = "messages_dropped"
	metricVisible    = "visible_ns"
	metricVisibleMax = "visible_max_ns"
)

func metricsOf(m *model.Model) []node.Metric {
	metrics := []node.Metric{
		{Name: metricMessages, Unit: "messages", Better: node.Lower},
		{Name: metricCut, Unit: "messages"},
		{Name: metricDropped, Unit: "messages"},
	}
	if m.GrowsSet {
		metrics = append(metrics, node.Metric{Name: metricVisible, Unit: "ns", Better: node.Lower}, node.Metric{Name: metricVisibleMax, Unit: "ns", Better: node.Lower})
	}
	return append(load.Metrics(), metrics...)
}

func (c *checker) Outcome() (node.Outcome, error) {
	result, err := c.Checker.Outcome()
	if err != nil {
		return result, err
	}
	result.Extra[metricMessages] = float64(c.traffic.Sent) / float64(len(c.History.Operations))
	result.Extra[metricCut], result.Extra[metricDropped] = float64(c.traffic.Cut), float64(c.traffic.Dropped)
	spreads := c.spreadTimes()
	if len(spreads) > 0 {
		result.Extra[metricVisible], result.Extra[metricVisibleMax] = float64(meter.Median(spreads)), float64(slices.Max(spreads))
	}
	return result, nil
}

func (c *checker) noteSeen(id node.ID, values []int, at time.Duration) {
	if c.seen[id] == nil {
		c.seen[id] = map[int]time.Duration{}
	}
	for _, value := range values {
		c.seen[id][value] = at
	}
}

// spreadTimes gives each acknowledged value the time from when a node got it until
// the probes had found it on every node that was never killed.
func (c *checker) spreadTimes() (times []time.Duration) {
	if c.probe == 0 {
		return nil
	}
	// The check has shown that the final reads hold every such value.
	reads, _ := c.History.FinalReads()
	reads = slices.DeleteFunc(reads, func(op *model.Operation) bool { _, died := c.History.Died[op.Node]; return died })
	for _, op := range c.History.Load() {
		if op.Request.Type == model.Read || !c.History.Survived(op) || len(reads) == 0 {
			continue
		}
		everywhere := op.Called()
		for _, final := range reads {
			everywhere = max(everywhere, cmp.Or(c.seen[final.Node][op.Request.MsgID], final.Returned()))
		}
		times = append(times, everywhere-op.Called())
	}
	return times
}
