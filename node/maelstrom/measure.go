package maelstrom

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/operations"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/internal/era"
	"github.com/lossybench/lossybench/reports"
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
	load := c.load()
	all, unserved := make([]operations.Operation, len(load)), map[outcome]float64{}
	var answerBytes int
	quickest, firstEnd, lastEnd := era.Forever, era.Forever, time.Duration(0)
	for i, op := range load {
		if !op.served() {
			// The wait for a timeout does not make the load longer.
			all[i] = operations.Operation{End: op.Due, Failed: true}
			unserved[op.Outcome]++
			continue
		}
		all[i] = operations.Operation{End: op.Ended, Latency: op.Ended - op.Due}
		quickest, firstEnd, lastEnd = min(quickest, all[i].Latency), min(firstEnd, op.Ended), max(lastEnd, op.Ended)
		answerBytes += len(op.Answer)
	}
	log := operations.NewLog(all, load[0].Due+c.duration)
	result := log.Outcome()
	// The first operation's latency is left out, or a long delay would look like a low throughput.
	started, served, serving := float64(len(load)), float64(result.Delivered), max(c.duration, lastEnd-firstEnd).Seconds()
	result.Throughput, result.ByteThroughput = served/serving, float64(answerBytes)/serving
	result.OfferedRate, result.AchievedRate = c.rate, started/max(c.duration, c.clientStatus.Starting).Seconds()
	result.Saturated, result.Outages = !c.eras.Faulted() && log.BacklogGrew(), c.outages(quickest)
	result.Extra = map[string]float64{
		metricAvailability: served / started, metricFailed: unserved[failed], metricUnknown: unserved[unknown],
		metricMessages: float64(c.traffic.Sent+c.clientStatus.Served) / started,
		metricCut:      float64(c.traffic.Cut), metricDropped: float64(c.traffic.Dropped),
	}
	if spreads := c.spreadTimes(); len(spreads) > 0 {
		slices.Sort(spreads)
		result.Extra[metricVisible], result.Extra[metricVisibleMax] = float64(spreads[(len(spreads)-1)/2]), float64(spreads[len(spreads)-1])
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

// A stall is a time in which one client's answers were overdue.
type stall struct {
	node     node.ID
	from, to time.Duration
	// endless says that the load ended before the stall did.
	endless bool
}

// stalls takes the least latency of the trial. A client expects one answer in each period.
func (h *history) stalls(quickest time.Duration) (stalls []stall) {
	load, period := h.load(), time.Duration(float64(h.clients)/h.rate*float64(time.Second))
	for client := range min(h.clients, len(load)) {
		var ends []time.Duration
		var last *operation
		for i := client; i < len(load); i += h.clients {
			if last = load[i]; last.served() {
				ends = append(ends, last.Ended)
			}
		}
		slices.Sort(ends)
		expected := load[client].Due + quickest
		for _, end := range ends {
			if end-expected > period {
				stalls = append(stalls, stall{node: last.Node, from: expected, to: end})
			}
			expected = end + period
		}
		if !last.served() {
			stalls = append(stalls, stall{last.Node, expected, last.Due + quickest + period, true})
		}
	}
	return stalls
}

// outages charges each fault with the longest stall between it and the next. The
// time in which a client's own node did not run is no fault of the protocol.
func (c *checker) outages(quickest time.Duration) []reports.Outage {
	stalls := c.stalls(quickest)
	return c.eras.Outages(0, func(from, to time.Duration) (longest time.Duration, unrecovered bool) {
		for _, s := range stalls {
			var length time.Duration
			start, end := max(s.from, from), min(s.to, to)
			for i := c.eras.Index(start); start < end && i <= c.eras.Index(end); i++ {
				if c.eras[i].Running[s.node] {
					length += min(end, c.eras.End(i)) - max(start, c.eras[i].From)
				}
			}
			longest = max(longest, length)
			unrecovered = unrecovered || length > 0 && (s.endless || s.to > to) && c.eras[c.eras.Index(end-1)].Running[s.node]
		}
		return longest, unrecovered
	})
}
