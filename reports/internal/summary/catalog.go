package summary

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lossybench/lossybench/reports"
)

// The built-in metrics. Mean and percentiles are of the latency of messages in a load,
// and otherwise of trials. SuspicionRate is over all trials together, and the others
// are medians over trials.
var (
	Latency        = Metric{name: "latency"}
	Mean           = Metric{name: "mean"}
	P99            = Metric{kind: percentile, name: "p99", share: 0.99}
	RunTime        = Metric{name: "run time"}
	Messages       = Metric{name: "messages"}
	Retransmits    = Metric{name: "retransmits"}
	Ideal          = Metric{name: "ideal"}
	Lateness       = Metric{name: "lateness"}
	TailDelay      = Metric{name: "tail delay"}
	RoundTrip      = Metric{name: "rtt estimate"}
	Outage         = Metric{name: "outage"}
	Failover       = Metric{name: "failover"}
	Detection      = Metric{name: "detect"}
	Reelection     = Metric{name: "re-elect"}
	Leaderless     = Metric{name: "leaderless"}
	TwoLeaders     = Metric{name: "two leaders"}
	FalseSuspects  = Metric{name: "false suspicions"}
	FalseTimeouts  = Metric{name: "false timeouts"}
	FalseEvictions = Metric{name: "false evictions"}
	SuspicionRate  = Metric{name: "false suspicions per node-hour"}
	Bytes          = Metric{name: "bytes"}
	CPU            = Metric{name: "cpu"}
	Throughput     = Metric{name: "throughput"}
	ByteThroughput = Metric{name: "bytes/s"}
	OfferedRate    = Metric{name: "offered/s"}
	AchievedRate   = Metric{name: "achieved/s"}
	Undelivered    = Metric{name: "undelivered"}
	Unpublished    = Metric{name: "unpublished"}
	Announce       = Metric{name: "announce"}
	GroupJoin      = Metric{name: "join"}
	Filtered       = Metric{name: "filtered"}
	ViewChanges    = Metric{name: "views"}
	ViewChange     = Metric{name: "view change"}
	Blocked        = Metric{name: "blocked"}
	DeliveryGap    = Metric{name: "delivery gap"}
)

// descriptions and catalog are built on first use, since every node would pay for an initialiser.
var (
	descriptions = sync.OnceValue(func() []description {
		return slices.Concat(trialMetrics(), faultMetrics(), loadMetrics(), groupMetrics(), costMetrics())
	})
	catalog = sync.OnceValue(func() map[Metric]*description {
		byMetric := map[Metric]*description{}
		for _, d := range descriptions() {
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
	return slices.Concat(slices.DeleteFunc(BuiltIn(), func(m Metric) bool { return !c.Has(m) }), c.OwnMetrics())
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

func trialMetrics() []description {
	return []description{
		{metric: Latency, key: "latency_ns", unit: Seconds, timeout: ranksWorst, scope: everyCell, read: medianLatency},
		{metric: Mean, key: "mean_ns", unit: Seconds, timeout: ranksWorst, scope: everyCell, read: ofDeliveries(Histogram.Mean)},
		{metric: RunTime, key: "run_time_ns", unit: Seconds, explains: true, timeout: ranksWorst,
			read: func(t *reports.Trial) (float64, bool) { return seconds(t.RunTime) }},
		{metric: Messages, key: "messages", unit: Count, timeout: ranksWorst, scope: everyCell,
			read: func(t *reports.Trial) (float64, bool) { return float64(t.TotalMessages()), true }},
		{metric: Retransmits, key: "retransmits", unit: Count, explains: true, timeout: ranksWorst, scope: everyCell,
			read: func(t *reports.Trial) (float64, bool) { return float64(t.Retransmits), true }},
		{metric: Ideal, key: "ideal_ns", unit: Seconds, explains: true, timeout: measuredAnyway,
			read: func(t *reports.Trial) (float64, bool) { return seconds(t.Ideal) }},
		{metric: Lateness, key: "mean_lateness_ns", unit: Seconds, explains: true, timeout: measuredAnyway,
			read: ofPart(host, func(h *reports.HostLoad) float64 { return h.MeanLateness.Seconds() })},
		{metric: TailDelay, key: "tail_delay_ns", unit: Seconds, explains: true, timeout: leftOut, read: tailDelay},
		{metric: RoundTrip, key: "rtt_smoothed_ns", unit: Seconds, explains: true, timeout: measuredAnyway,
			read: ofPart(roundTrip, func(r *reports.RoundTripEstimate) float64 { return r.Smoothed.Seconds() })},
		{metric: Metric{name: "hops"}, key: "hops", unit: Count, explains: true, timeout: leftOut,
			read: func(t *reports.Trial) (float64, bool) { return float64(t.Hops), t.Hops > 0 }},
	}
}

// costMetrics are what a trial took of the network and of the host.
func costMetrics() []description {
	count := func(name string, read func(*reports.Trial) int64) description {
		return description{metric: Metric{name: name}, key: strings.ReplaceAll(name, " ", "_"), unit: Count, timeout: ranksWorst, scope: everyCell,
			explains: name != Bytes.name, read: func(t *reports.Trial) (float64, bool) { return float64(read(t)), true }}
	}
	return []description{
		count(Bytes.name, func(t *reports.Trial) int64 { return t.Bytes }),
		count("packets sent", func(t *reports.Trial) int64 { return t.Packets.Sent }),
		count("packets lost", func(t *reports.Trial) int64 { return t.Packets.Lost }),
		count("packets duplicated", func(t *reports.Trial) int64 { return t.Packets.Duplicated }),
		count("queue drops", func(t *reports.Trial) int64 { return t.Packets.QueueDrops }),
		count("host drops", func(t *reports.Trial) int64 { return t.Packets.HostDrops }),
		count("fault drops", func(t *reports.Trial) int64 { return t.Packets.FaultDrops }),
		count("broken links", func(t *reports.Trial) int64 { return t.BrokenLinks }),
		{metric: Metric{name: "setup"}, key: "setup_ns", unit: Seconds, explains: true, timeout: leftOut,
			read: func(t *reports.Trial) (float64, bool) { return t.Setup.Seconds(), t.Setup > 0 }},
		{metric: Metric{name: "elapsed"}, key: "elapsed_ns", unit: Seconds, explains: true, timeout: ranksWorst, scope: everyCell,
			read: func(t *reports.Trial) (float64, bool) { return t.Elapsed.Seconds(), true }},
		{metric: CPU, key: "cpu_ns", unit: Seconds, explains: true, timeout: ranksWorst,
			read: ofTime(host, func(h *reports.HostLoad) *time.Duration { return h.CPU })},
		{metric: Metric{name: "cpu wait"}, key: "cpu_wait_ns", unit: Seconds, explains: true, timeout: leftOut,
			read: ofTime(host, func(h *reports.HostLoad) *time.Duration { return h.CPUWait })},
		{metric: Metric{name: "max lateness"}, key: "max_lateness_ns", unit: Seconds, explains: true, timeout: measuredAnyway,
			read: ofPart(host, func(h *reports.HostLoad) float64 { return h.MaxLateness.Seconds() })},
	}
}

func faultMetrics() []description {
	return []description{
		{metric: Outage, key: "outage_ns", unit: Seconds, timeout: ranksWorst, scope: cellsWithFaults, read: totalOutage},
		{metric: Failover, key: "failover_ns", unit: Seconds, timeout: ranksWorst, scope: cellsWithFaults,
			read: func(t *reports.Trial) (float64, bool) { return seconds(t.Failover) }},
		{metric: Detection, key: "detect_ns", unit: Seconds, timeout: leftOut,
			read: func(t *reports.Trial) (float64, bool) { return seconds(t.Detection) }},
		{metric: Reelection, key: "reelect_ns", unit: Seconds, timeout: ranksWorst,
			read: ofTime(election, func(e *reports.Election) *time.Duration { return e.Reelection })},
		{metric: Metric{name: "leader changes"}, key: "leader_changes", unit: Count, timeout: leftOut,
			read: ofPart(election, func(e *reports.Election) float64 { return float64(e.LeaderChanges) })},
		{metric: Leaderless, key: "leaderless_ns", unit: Seconds, timeout: ranksWorst,
			read: ofPart(election, func(e *reports.Election) float64 { return e.Leaderless.Seconds() })},
		{metric: TwoLeaders, key: "two_leaders_ns", unit: Seconds, timeout: leftOut,
			read: ofPart(election, func(e *reports.Election) float64 { return e.TwoLeaders.Seconds() })},
		{metric: FalseSuspects, key: "false_suspicions", unit: Count, timeout: leftOut, read: falseSuspicions},
		{metric: SuspicionRate, key: "false_suspicions_per_node_hour", unit: Plain, timeout: leftOut, read: suspicionRate, exposure: nodeHours},
		{metric: FalseTimeouts, key: "false_timeouts", unit: Count, timeout: leftOut,
			read: ofPart(election, func(e *reports.Election) float64 { return float64(e.FalseTimeouts) })},
		{metric: FalseEvictions, key: "false_evictions", unit: Count, timeout: leftOut, read: falseEvictions},
	}
}

func loadMetrics() []description {
	return []description{
		{metric: Throughput, key: "throughput", unit: PerSecond, higherIsBetter: true, timeout: ranksWorst,
			read: ofPart(load, func(l *reports.Load) float64 { return l.Throughput })},
		{metric: ByteThroughput, key: "throughput_bytes", unit: PerSecond, higherIsBetter: true, timeout: ranksWorst,
			read: ofPart(load, func(l *reports.Load) float64 { return l.ByteThroughput })},
		{metric: AchievedRate, key: "achieved_rate", unit: PerSecond, higherIsBetter: true, timeout: ranksWorst,
			read: ofPart(load, func(l *reports.Load) float64 { return l.AchievedRate })},
		{metric: OfferedRate, key: "offered_rate", unit: PerSecond, undirected: true, timeout: leftOut, read: offeredRate},
		{metric: Metric{name: "published"}, key: "published", unit: Count, higherIsBetter: true, timeout: leftOut,
			read: ofPart(load, func(l *reports.Load) float64 { return float64(l.Published) })},
		{metric: Metric{name: "delivered"}, key: "delivered", unit: Count, higherIsBetter: true, timeout: leftOut,
			read: ofPart(load, func(l *reports.Load) float64 { return float64(l.Delivered) })},
		{metric: Undelivered, key: "undelivered", unit: Count, timeout: leftOut,
			read: ofPart(load, func(l *reports.Load) float64 { return float64(l.Undelivered) })},
		{metric: Unpublished, key: "unpublished", unit: Count, timeout: leftOut,
			read: ofPart(load, func(l *reports.Load) float64 { return float64(l.Unpublished) })},
	}
}

func groupMetrics() []description {
	return []description{
		{metric: Announce, key: "announce_ns", unit: Seconds, timeout: leftOut,
			read: ofPart(groups, func(g *reports.Groups) float64 { return g.Announce.Seconds() })},
		{metric: GroupJoin, key: "join_ns", unit: Seconds, timeout: leftOut,
			read: ofPart(groups, func(g *reports.Groups) float64 { return g.Join.Seconds() })},
		{metric: Filtered, key: "filtered", unit: Count, timeout: leftOut,
			read: ofPart(groups, func(g *reports.Groups) float64 { return float64(g.Filtered) })},
		{metric: ViewChanges, key: "view_changes", unit: Count, timeout: leftOut,
			read: ofPart(groups, func(g *reports.Groups) float64 { return float64(g.ViewChanges) })},
		{metric: ViewChange, key: "view_change_ns", unit: Seconds, timeout: ranksWorst,
			read: ofPart(groups, func(g *reports.Groups) float64 { return g.ViewChange.Seconds() })},
		{metric: Blocked, key: "blocked_ns", unit: Seconds, timeout: ranksWorst,
			read: ofPart(groups, func(g *reports.Groups) float64 { return g.Blocked.Seconds() })},
		{metric: DeliveryGap, key: "delivery_gap_ns", unit: Seconds, timeout: ranksWorst,
			read: deliveryGap},
	}
}

func host(t *reports.Trial) *reports.HostLoad               { return t.Host }
func roundTrip(t *reports.Trial) *reports.RoundTripEstimate { return t.RoundTrip }
func election(t *reports.Trial) *reports.Election           { return t.Election }
func load(t *reports.Trial) *reports.Load                   { return t.Load }
func groups(t *reports.Trial) *reports.Groups               { return t.Groups }

// ofPart reads a metric from a part that a trial may lack.
func ofPart[T any](part func(*reports.Trial) *T, read func(*T) float64) func(*reports.Trial) (float64, bool) {
	return func(t *reports.Trial) (float64, bool) {
		if p := part(t); p != nil {
			return read(p), true
		}
		return 0, false
	}
}

// ofTime is like ofPart, for a time that the part may lack.
func ofTime[T any](part func(*reports.Trial) *T, read func(*T) *time.Duration) func(*reports.Trial) (float64, bool) {
	return func(t *reports.Trial) (float64, bool) {
		if p := part(t); p != nil {
			return seconds(read(p))
		}
		return 0, false
	}
}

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

func tailDelay(t *reports.Trial) (float64, bool) {
	if t.Host == nil || t.Load == nil {
		return 0, false
	}
	return t.Host.TailDelay.Seconds(), true
}

func deliveryGap(t *reports.Trial) (float64, bool) {
	if t.Groups != nil {
		return t.DeliveryGap.Seconds(), true
	}
	return ofTime(load, func(l *reports.Load) *time.Duration { return l.LongestGap })(t)
}

func offeredRate(t *reports.Trial) (float64, bool) {
	if t.Load == nil {
		return 0, false
	}
	return t.OfferedRate, t.OfferedRate > 0
}

func falseSuspicions(t *reports.Trial) (float64, bool) {
	switch {
	case t.Election != nil:
		return float64(t.FalseSuspicions), true
	case t.Groups != nil && t.FalseSuspects != nil:
		return float64(*t.FalseSuspects), true
	}
	return 0, false
}

func nodeHours(t *reports.Trial) float64 { return float64(t.Nodes) * t.Elapsed.Hours() }

func suspicionRate(t *reports.Trial) (float64, bool) {
	suspicions, ok := falseSuspicions(t)
	return suspicions / nodeHours(t), ok && nodeHours(t) > 0
}

func falseEvictions(t *reports.Trial) (float64, bool) {
	if t.Groups == nil || t.FalseEvictions == nil {
		return 0, false
	}
	return float64(*t.FalseEvictions), true
}

func seconds(d *time.Duration) (float64, bool) {
	if d == nil {
		return 0, false
	}
	return d.Seconds(), true
}
