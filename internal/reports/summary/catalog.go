package summary

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// The built-in metrics that code refers to. Mean and percentiles are of the latency of messages in a load,
// and otherwise of trials. SuspicionRate is over all trials together, and the others
// are medians over trials.
var (
	Latency        = Metric{name: "latency"}
	Mean           = Metric{name: "mean"}
	P99            = Metric{kind: percentile, name: "p99", share: 0.99}
	RunTime        = Metric{name: "run time"}
	Messages       = Metric{name: "messages"}
	Ideal          = Metric{name: "ideal"}
	Lateness       = Metric{name: "lateness"}
	TailDelay      = Metric{name: "tail delay"}
	Outage         = Metric{name: "outage"}
	Failover       = Metric{name: "failover"}
	TwoLeaders     = Metric{name: "two leaders"}
	FalseEvictions = Metric{name: "false evictions"}
	SuspicionRate  = Metric{name: "false suspicions per node-hour"}
	Bytes          = Metric{name: "bytes"}
	Spinning       = Metric{name: "spinning"}
	CPU            = Metric{name: "cpu"}
	Throughput     = Metric{name: "throughput"}
	ByteThroughput = Metric{name: "bytes/s"}
	OfferedRate    = Metric{name: "offered/s"}
	Undelivered    = Metric{name: "undelivered"}
	Unpublished    = Metric{name: "unpublished"}
	Announce       = Metric{name: "announce"}
	ViewChange     = Metric{name: "view change"}
	DeliveryGap    = Metric{name: "delivery gap"}
	AchievedRate   = Metric{name: "achieved/s"}
	Goodput        = Metric{name: "goodput"}
	Jain           = Metric{name: "jain"}
	QueueDelay     = Metric{name: "queue delay"}
	PingWait       = Metric{name: "ping wait"}
)

// descriptions and catalog are built on first use, since every node would pay for an initialiser.
var (
	descriptions = sync.OnceValue(func() []description {
		return append(computedMetrics(), storedMetrics()...)
	})
	catalog = sync.OnceValue(func() map[Metric]*description {
		byMetric := map[Metric]*description{}
		for _, d := range slices.Concat(descriptions(), figuresOfOneTrial()) {
			byMetric[d.metric] = &d
		}
		return byMetric
	})
)

func (m Metric) describe() *description {
	switch m.kind {
	case percentile:
		return &description{metric: m, key: m.name + "_ns", unit: Seconds, timeout: ranksWorst, scope: everyCell,
			read: ofDeliveries(func(h Histogram) (float64, bool) { return h.Quantile(m.share) })}
	case ownFigure:
		return describeOwn(m)
	case faultOutage:
		return describeOutage(m)
	case flowGoodput:
		return describeFlow(m)
	default:
		return catalog()[m]
	}
}

func describeOwn(m Metric) *description {
	unit, scale := Plain, 1.0
	if m.own.Unit == "ns" || strings.HasSuffix(m.own.Name, "_ns") {
		unit, scale = Seconds, float64(time.Second)
	}
	return &description{
		metric: m, key: ownPrefix + m.own.Name, unit: unit, timeout: keptIfStored,
		higherIsBetter: m.own.Better == reports.Higher, undirected: m.own.Better != reports.Higher && m.own.Better != reports.Lower,
		read: func(t *reports.Trial) (float64, bool) {
			value, ok := t.Extra[m.own.Name]
			return value / scale, ok
		},
	}
}

// Metrics lists all that the cell has.
func (c *Cell) Metrics() []Metric {
	return slices.Concat(slices.DeleteFunc(BuiltIn(), func(m Metric) bool { return !c.Has(m) }), c.FlowMetrics(), c.OwnMetrics())
}

// OwnMetrics lists the workload's own figures that the cell has.
func (c *Cell) OwnMetrics() []Metric {
	var own []Metric
	for _, declared := range c.declared {
		if m := Own(declared); c.Has(m) {
			own = append(own, m)
		}
	}
	return own
}

// computedMetrics declares the metrics that are more than one field of a trial.
func computedMetrics() []description {
	return []description{
		{metric: Latency, key: "latency_ns", unit: Seconds, timeout: ranksWorst, scope: everyCell, read: medianLatency,
			help: "This is the duration of an election, or the median latency of a load's messages."},
		{metric: Mean, key: "mean_ns", unit: Seconds, timeout: ranksWorst, scope: everyCell, read: ofDeliveries(Histogram.Mean),
			help: "This is the mean latency of a load's messages, or else of the trials. Reports compute it."},
		{metric: Messages, key: "messages", unit: Count, timeout: ranksWorst, scope: everyCell, read: totalMessages,
			help: "This counts the protocol's messages, without background messages. A trial stores a count for each type."},
		{metric: Outage, key: "outage_ns", unit: Seconds, timeout: ranksWorst, scope: cellsWithFaults, read: totalOutage,
			help: "This is the sum of a trial's outages. Reports compute it."},
		{metric: SuspicionRate, key: "false_suspicions_per_node_hour", unit: Plain, read: suspicionRate, exposure: nodeHours,
			help: "This divides the false suspicions by the number of nodes and the hours that they ran. Reports compute it."},
		{metric: Metric{name: "utilisation"}, key: "utilisation", unit: Share, higherIsBetter: true, explains: true, table: "flows",
			read: ofBottleneck(func(e *reports.Edge) float64 { return e.Utilisation }),
			help: "This is the share of the bottleneck's capacity that was used, with headers, retransmissions and cross traffic. The bottleneck is the rate limit for which this is highest. Reports take it from the first of the trial's edges."},
		{metric: QueueDelay, key: "queue_delay_ns", unit: Seconds, explains: true, table: "flows",
			read: ofBottleneck(func(e *reports.Edge) float64 { return e.DelayMedian.Seconds() }),
			help: "This is the median time that a packet waited in the bottleneck's queue. Reports take it from the first of the trial's edges."},
		{metric: Metric{name: "max queue delay"}, key: "max_queue_delay_ns", unit: Seconds, explains: true, table: "flows",
			read: ofBottleneck(func(e *reports.Edge) float64 { return e.DelayMax.Seconds() }),
			help: "This is the longest time that a packet waited there."},
	}
}

// withholds says that a trial has a field for the metric, but did not measure it.
func withholds(t *reports.Trial, m Metric) bool {
	switch m {
	case Messages, Bytes:
		return !t.CountsMessages()
	case ByteThroughput:
		return t.Load != nil && t.Throughput > 0 && t.ByteThroughput == 0
	case Throughput, AchievedRate:
		return t.Flows != nil // Its operations are only pings.
	case TailDelay:
		return t.Load == nil
	}
	return false
}

func totalMessages(t *reports.Trial) (float64, bool) { return float64(t.TotalMessages()), true }

// ofDeliveries reads a statistic of a load's messages. Any other trial has only its one latency.
func ofDeliveries(statistic func(Histogram) (float64, bool)) func(*reports.Trial) (float64, bool) {
	return func(t *reports.Trial) (float64, bool) {
		if t.Load == nil {
			return seconds(t.Latency)
		}
		return statistic(Deliveries(t.Load))
	}
}

func medianLatency(t *reports.Trial) (float64, bool) {
	switch {
	case t.Load == nil:
		return seconds(t.Latency)
	case t.Latency == nil:
		return never(), t.Undelivered > 0
	default:
		return atMostSlowest(t.Load, *t.Latency).Seconds(), true
	}
}

func nodeHours(t *reports.Trial) float64 { return float64(t.Nodes) * t.Elapsed.Hours() }

func suspicionRate(t *reports.Trial) (float64, bool) {
	if t.FalseSuspicions == nil || nodeHours(t) == 0 {
		return 0, false
	}
	return float64(*t.FalseSuspicions) / nodeHours(t), true
}

func seconds(d *time.Duration) (float64, bool) {
	if d == nil {
		return 0, false
	}
	return d.Seconds(), true
}
