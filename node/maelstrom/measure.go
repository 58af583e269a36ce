package maelstrom

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
)

// The figures in a trial's extra.
const (
	metricAvailability = "availability"
	metricMessages     = "messages_per_op"
	metricFailed       = "ops_failed"
	metricUnknown      = "ops_unknown"
	metricCut          = "messages_cut"
	metricDropped      = "messages_dropped"
	metricVisible      = "visible_ns"
	metricVisibleMax   = "visible_max_ns"
)

func (m *model) metrics() []node.Metric {
	metrics := []node.Metric{
		{Name: metricAvailability, Better: node.Higher},
		{Name: metricMessages, Unit: "messages", Better: node.Lower},
		{Name: metricFailed, Unit: "ops", Better: node.Lower},
		{Name: metricUnknown, Unit: "ops", Better: node.Lower},
		{Name: metricCut, Unit: "messages"},
		{Name: metricDropped, Unit: "messages"},
	}
	if m.growsSet {
		metrics = append(metrics, node.Metric{Name: metricVisible, Unit: "ns", Better: node.Lower}, node.Metric{Name: metricVisibleMax, Unit: "ns", Better: node.Lower})
	}
	return metrics
}

// served also counts the errors with which a correct store must answer.
func (op *operation) served() bool {
	if op.Request.Key != 0 && op.Outcome == failed {
		return op.Code == codeKeyDoesNotExist || op.Code == codePreconditionFailed
	}
	return op.Outcome == succeeded
}

// load leaves out the final reads. The history must be sorted.
func (h *history) load() []*operation { return h.ended[:h.operations()] }

func (c *checker) measure() node.Outcome {
	var operations meter.Meter[node.ID]
	var answerBytes int
	load, unserved := c.load(), map[outcome]float64{}
	for i, op := range load {
		if op.served() {
			operations.Add(meter.Operation{Client: i % c.clients, Due: op.Due, Returned: op.Ended})
			answerBytes += len(op.Answer)
			continue
		}
		// The wait for a timeout does not make the load longer.
		operations.Add(meter.Operation{Client: i % c.clients, Due: op.Due, Returned: op.Due, Failed: true})
		unserved[op.Outcome]++
	}
	var clients []meter.Client[node.ID]
	for _, first := range load[:min(c.clients, len(load))] {
		clients = append(clients, meter.Client[node.ID]{Node: first.Node, Period: time.Duration(float64(c.clients) / c.rate * float64(time.Second))})
	}
	result := operations.Outcome(meter.Load[node.ID]{
		Start: load[0].Due, End: load[0].Due + c.duration, Rate: c.rate,
		Size: float64(answerBytes) / float64(max(operations.Succeeded(), 1)), Clients: clients, Eras: c.eras,
	})
	started := float64(len(load))
	result.AchievedRate = started / max(c.duration, c.clientStatus.Starting).Seconds()
	result.Extra = map[string]float64{
		metricAvailability: meter.Availability(result.Load), metricFailed: unserved[failed], metricUnknown: unserved[unknown],
		metricMessages: float64(c.traffic.Sent+c.clientStatus.Served) / started,
		metricCut:      float64(c.traffic.Cut), metricDropped: float64(c.traffic.Dropped),
	}
	spreads := c.spreadTimes()
	if len(spreads) > 0 {
		result.Extra[metricVisible], result.Extra[metricVisibleMax] = float64(meter.Median(spreads)), float64(slices.Max(spreads))
	}
	return result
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
	reads, _ := c.finalReads()
	reads = slices.DeleteFunc(reads, func(op *operation) bool { _, died := c.died[op.Node]; return died })
	for _, op := range c.load() {
		if op.Request.Type == read || !c.survived(op) || len(reads) == 0 {
			continue
		}
		everywhere := op.called()
		for _, final := range reads {
			everywhere = max(everywhere, cmp.Or(c.seen[final.Node][op.Request.MsgID], final.returned()))
		}
		times = append(times, everywhere-op.called())
	}
	return times
}
