package check

import (
	"maps"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// The figures of a durable trial.
const (
	ackLatency        = "ack_latency_ns"
	ackP99            = "ack_p99_ns"
	storeCatchUp      = "store_catch_up_ns"
	subscriberCatchUp = "subscriber_catch_up_ns"
)

// DurableMetrics describes the figures that [Durable] adds to an outcome.
func DurableMetrics() (metrics []node.Metric) {
	for _, name := range []string{ackLatency, ackP99, storeCatchUp, subscriberCatchUp} {
		metrics = append(metrics, node.Metric{Name: name, Unit: "ns", Better: node.Lower})
	}
	return metrics
}

type durableMeter struct {
	ackLatencies       meter.Latencies
	storeCatchUps      catchUps[node.ID]
	subscriberCatchUps catchUps[readerKey]
	leaders            map[int]election // by term
	lastFault          time.Duration
}

type election struct {
	wire.Member
	at time.Duration
}

func newDurableMeter() durableMeter {
	return durableMeter{
		leaders:            map[int]election{},
		storeCatchUps:      catchUps[node.ID]{goals: map[node.ID]milestone{}},
		subscriberCatchUps: catchUps[readerKey]{goals: map[readerKey]milestone{}},
	}
}

// catchUps times processes that return, until they have what was committed then.
type catchUps[Key comparable] struct {
	goals   map[Key]milestone
	longest time.Duration
}

func (c *catchUps[Key]) begin(key Key, goal int64, at time.Duration) {
	c.goals[key] = milestone{goal, at}
}

func (c *catchUps[Key]) reach(key Key, total int64, at time.Duration) {
	// The last reports of an earlier incarnation may come after its successor's goal is set.
	if goal, known := c.goals[key]; known && at >= goal.at && total >= goal.total {
		c.longest = max(c.longest, at-goal.at)
		delete(c.goals, key)
	}
}

// report gives no figure if one that should have caught up never did.
func (c *catchUps[Key]) report(extra map[string]float64, name string, expected func(Key) bool) {
	if c.longest > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(c.goals)), expected) {
		extra[name] = float64(c.longest)
	}
}

func (d *Durable) measure(outcome *node.Outcome) {
	// To the leader, to a follower and back, and to the subscriber.
	if outcome.Hops = 4; d.config.Stores == 1 {
		outcome.Hops = 2
	}
	outcome.Detection, outcome.Failover = nil, d.storeFailover()
	outcome.Extra = map[string]float64{}
	d.storeCatchUps.report(outcome.Extra, storeCatchUp, d.runs)
	d.subscriberCatchUps.report(outcome.Extra, subscriberCatchUp, func(key readerKey) bool {
		return d.runs(key.subscriber) && !d.config.Visits(key.subscriber)
	})

	// What a live publisher never had acknowledged, or never could send, ranks above all others.
	total := d.ledger.abandoned
	for _, s := range d.sources {
		if total += s.total(); d.trial.Alive(s.sender.Node) && d.trial.Incarnation(s.sender.Node) == s.sender.Incarnation {
			total += max(s.published-s.total(), 0)
		}
	}
	acks := reports.Load{Undelivered: max(0, total-d.ackLatencies.Total())}
	if median := d.ackLatencies.Store(&acks); median != nil {
		outcome.Extra[ackLatency] = float64(*median)
	}
	if acks.P99 != nil {
		outcome.Extra[ackP99] = float64(*acks.P99)
	}
}

// storeFailover runs from the last fault to the first acknowledgement under the
// last leader. It is nil if that leader is older than the fault, or acknowledged nothing.
func (d *Durable) storeFailover() *time.Duration {
	var elected time.Duration
	for _, e := range d.leaders {
		elected = max(elected, e.at)
	}
	first := never
	for _, s := range d.sources {
		if i := slices.IndexFunc(s.acks, func(ack milestone) bool { return ack.at > elected }); i >= 0 {
			first = min(first, s.acks[i].at)
		}
	}
	if d.lastFault < d.load.Start-lead || elected < d.lastFault || first == never {
		return nil
	}
	return new(first - d.lastFault)
}
