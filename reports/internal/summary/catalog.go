package summary

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lossybench/lossybench/reports"
)

// The built-in metrics. Mean and P99 are of the latency of messages in a load,
// and otherwise of trials. The others are medians over trials.
const (
	Latency        Metric = "latency"
	Mean           Metric = "mean"
	P99            Metric = "p99"
	Messages       Metric = "messages"
	Retransmits    Metric = "retransmits"
	Ideal          Metric = "ideal"
	Lateness       Metric = "lateness"
	TailDelay      Metric = "tail delay"
	RoundTrip      Metric = "rtt estimate"
	Outage         Metric = "outage"
	Failover       Metric = "failover"
	Detection      Metric = "detect"
	Reelection     Metric = "re-elect"
	Leaderless     Metric = "leaderless"
	TwoLeaders     Metric = "two leaders"
	FalseSuspects  Metric = "false suspicions"
	FalseTimeouts  Metric = "false timeouts"
	FalseEvictions Metric = "false evictions"
	Throughput     Metric = "throughput"
	ByteThroughput Metric = "bytes/s"
	OfferedRate    Metric = "offered/s"
	AchievedRate   Metric = "achieved/s"
	Undelivered    Metric = "undelivered"
	Unpublished    Metric = "unpublished"
	Announce       Metric = "announce"
	GroupJoin      Metric = "join"
	Filtered       Metric = "filtered"
	ViewChanges    Metric = "views"
	ViewChange     Metric = "view change"
	Blocked        Metric = "blocked"
	DeliveryGap    Metric = "delivery gap"
)

// These start the names of metrics that only a run's trials can list.
const (
	extraPrefix  = "extra:"
	outagePrefix = "outage:"
)

// catalog is built on first use, since every node would pay for an initialiser.
var catalog = sync.OnceValue(func() map[Metric]*description {
	byName := map[Metric]*description{}
	for _, d := range slices.Concat(trialMetrics(), faultMetrics(), loadMetrics(), groupMetrics()) {
		byName[d.name] = &d
	}
	return byName
})

func (m Metric) describe() *description {
	if d := catalog()[m]; d != nil {
		return d
	}
	if fault, ok := strings.CutPrefix(string(m), outagePrefix); ok {
		return describeOutage(fault)
	}
	return describeExtra(strings.TrimPrefix(string(m), extraPrefix))
}

// Metrics lists all that the cell has.
func (c *Cell) Metrics() []Metric {
	builtIn := slices.DeleteFunc(slices.Sorted(maps.Keys(catalog())), func(m Metric) bool { return !c.Has(m) })
	return slices.Concat(builtIn, c.Extras())
}

// Extras lists the workload's own figures.
func (c *Cell) Extras() []Metric {
	found := map[Metric]bool{}
	for _, t := range c.Trials {
		for key := range t.Extra {
			if t.Status == reports.StatusOK {
				found[Metric(extraPrefix+key)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// describeExtra leaves timeouts out, since it cannot know which direction is worse.
func describeExtra(key string) *description {
	name, isTime := strings.CutSuffix(key, "_ns")
	unit, scale := Plain, 1.0
	if isTime {
		unit, scale = Seconds, float64(time.Second)
	}
	return &description{name: Metric(name), key: "extra_" + key, unit: unit, read: func(t *reports.Trial) (float64, bool) {
		value, ok := t.Extra[key]
		return value / scale, ok
	}}
}

func trialMetrics() []description {
	return []description{
		{name: Latency, key: "latency_ns", unit: Seconds, timeout: ranksWorst, scope: everyCell, read: medianLatency},
		{name: Mean, key: "mean_ns", unit: Seconds, timeout: ranksWorst, scope: everyCell, read: ofDeliveries(Histogram.Mean)},
		{name: P99, key: "p99_ns", unit: Seconds, timeout: ranksWorst, scope: everyCell,
			read: ofDeliveries(func(h Histogram) (float64, bool) { return h.Quantile(tailShare) })},
		{name: Messages, key: "messages", unit: Count, timeout: ranksWorst, scope: everyCell,
			read: func(t *reports.Trial) (float64, bool) { return float64(t.TotalMessages()), true }},
		{name: Retransmits, key: "retransmits", unit: Count, timeout: ranksWorst, scope: everyCell,
			read: func(t *reports.Trial) (float64, bool) { return float64(t.Retransmits), true }},
		{name: Ideal, key: "ideal_ns", unit: Seconds, timeout: measuredAnyway,
			read: func(t *reports.Trial) (float64, bool) { return seconds(t.Ideal) }},
		{name: Lateness, key: "mean_lateness_ns", unit: Seconds, timeout: measuredAnyway,
			read: ofPart(host, func(h *reports.HostLoad) float64 { return h.MeanLateness.Seconds() })},
		{name: TailDelay, key: "tail_delay_ns", unit: Seconds, timeout: leftOut, read: tailDelay},
		{name: RoundTrip, key: "rtt_smoothed_ns", unit: Seconds, timeout: measuredAnyway,
			read: ofPart(roundTrip, func(r *reports.RoundTripEstimate) float64 { return r.Smoothed.Seconds() })},
	}
}

func faultMetrics() []description {
	return []description{
		{name: Outage, key: "outage_ns", unit: Seconds, timeout: ranksWorst, scope: cellsWithFaults, read: totalOutage},
		{name: Failover, key: "failover_ns", unit: Seconds, timeout: ranksWorst, scope: cellsWithFaults,
			read: func(t *reports.Trial) (float64, bool) { return seconds(t.Failover) }},
		{name: Detection, key: "detect_ns", unit: Seconds, timeout: leftOut,
			read: func(t *reports.Trial) (float64, bool) { return seconds(t.Detection) }},
		{name: Reelection, key: "reelect_ns", unit: Seconds, timeout: ranksWorst, read: reelection},
		{name: Leaderless, key: "leaderless_ns", unit: Seconds, timeout: ranksWorst,
			read: ofPart(election, func(e *reports.Election) float64 { return e.Leaderless.Seconds() })},
		{name: TwoLeaders, key: "two_leaders_ns", unit: Seconds, timeout: leftOut,
			read: ofPart(election, func(e *reports.Election) float64 { return e.TwoLeaders.Seconds() })},
		{name: FalseSuspects, key: "false_suspicions", unit: Count, timeout: leftOut, read: falseSuspicions},
		{name: FalseTimeouts, key: "false_timeouts", unit: Count, timeout: leftOut,
			read: ofPart(election, func(e *reports.Election) float64 { return float64(e.FalseTimeouts) })},
		{name: FalseEvictions, key: "false_evictions", unit: Count, timeout: leftOut, read: falseEvictions},
	}
}

func loadMetrics() []description {
	return []description{
		{name: Throughput, key: "throughput", unit: PerSecond, higherIsBetter: true, timeout: ranksWorst,
			read: ofPart(load, func(l *reports.Load) float64 { return l.Throughput })},
		{name: ByteThroughput, key: "throughput_bytes", unit: PerSecond, higherIsBetter: true, timeout: ranksWorst,
			read: ofPart(load, func(l *reports.Load) float64 { return l.ByteThroughput })},
		{name: AchievedRate, key: "achieved_rate", unit: PerSecond, higherIsBetter: true, timeout: ranksWorst,
			read: ofPart(load, func(l *reports.Load) float64 { return l.AchievedRate })},
		{name: OfferedRate, key: "offered_rate", unit: PerSecond, timeout: leftOut, read: offeredRate},
		{name: Undelivered, key: "undelivered", unit: Count, timeout: leftOut,
			read: ofPart(load, func(l *reports.Load) float64 { return float64(l.Undelivered) })},
		{name: Unpublished, key: "unpublished", unit: Count, timeout: leftOut,
			read: ofPart(load, func(l *reports.Load) float64 { return float64(l.Unpublished) })},
	}
}

func groupMetrics() []description {
	return []description{
		{name: Announce, key: "announce_ns", unit: Seconds, timeout: leftOut,
			read: ofPart(groups, func(g *reports.Groups) float64 { return g.Announce.Seconds() })},
		{name: GroupJoin, key: "join_ns", unit: Seconds, timeout: leftOut,
			read: ofPart(groups, func(g *reports.Groups) float64 { return g.Join.Seconds() })},
		{name: Filtered, key: "filtered", unit: Count, timeout: leftOut,
			read: ofPart(groups, func(g *reports.Groups) float64 { return float64(g.Filtered) })},
		{name: ViewChanges, key: "view_changes", unit: Count, timeout: leftOut,
			read: ofPart(groups, func(g *reports.Groups) float64 { return float64(g.ViewChanges) })},
		{name: ViewChange, key: "view_change_ns", unit: Seconds, timeout: ranksWorst,
			read: ofPart(groups, func(g *reports.Groups) float64 { return g.ViewChange.Seconds() })},
		{name: Blocked, key: "blocked_ns", unit: Seconds, timeout: ranksWorst,
			read: ofPart(groups, func(g *reports.Groups) float64 { return g.Blocked.Seconds() })},
		{name: DeliveryGap, key: "delivery_gap_ns", unit: Seconds, timeout: ranksWorst,
			read: ofPart(groups, func(g *reports.Groups) float64 { return g.DeliveryGap.Seconds() })},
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

func reelection(t *reports.Trial) (float64, bool) {
	if t.Election == nil {
		return 0, false
	}
	return seconds(t.Reelection)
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
