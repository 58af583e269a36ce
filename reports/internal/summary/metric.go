package summary

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/suggest"
	"github.com/lossybench/lossybench/reports"
)

// A Metric is a figure that can be read from trials.
type Metric string

// The metrics that --metric takes. Mean and P99 are of the latency of messages
// in a load, and otherwise of trials. The others are medians over trials.
const (
	Latency    Metric = "latency"
	Mean       Metric = "mean"
	P99        Metric = "p99"
	Throughput Metric = "throughput"
	Messages   Metric = "messages"
	Failover   Metric = "failover"
)

// Further metrics, each a median over the trials that have it.
const (
	Ideal          Metric = "ideal"
	Lateness       Metric = "lateness"
	Retransmits    Metric = "retransmits"
	Detection      Metric = "detect"
	Reelection     Metric = "re-elect"
	Leaderless     Metric = "leaderless"
	TwoLeaders     Metric = "two leaders"
	ByteThroughput Metric = "bytes/s"
	OfferedRate    Metric = "offered/s"
	AchievedRate   Metric = "achieved/s"
	Announce       Metric = "announce"
	GroupJoin      Metric = "join"
	Filtered       Metric = "filtered"
	ViewChanges    Metric = "views"
	ViewChange     Metric = "view change"
	Blocked        Metric = "blocked"
	DeliveryGap    Metric = "delivery gap"
)

// MetricNames lists what --metric takes.
func MetricNames() []string {
	return []string{string(Latency), string(Mean), string(P99), string(Throughput), string(Messages), string(Failover)}
}

// ParseMetric reads the value of --metric, which is latency if empty.
func ParseMetric(name string) (Metric, error) {
	for _, known := range MetricNames() {
		if strings.EqualFold(strings.TrimSpace(cmp.Or(name, string(Latency))), known) {
			return Metric(known), nil
		}
	}
	return "", suggest.Unknown("metric", name, MetricNames())
}

// Title names the metric for a heading or an axis.
func (m Metric) Title() string {
	switch m {
	case Mean:
		return "mean latency"
	case P99:
		return "p99 latency"
	default:
		return "median " + string(m)
	}
}

// HigherIsBetter is false for times and costs.
func (m Metric) HigherIsBetter() bool { return m == Throughput }

// Unit is what the metric is measured in.
func (m Metric) Unit() Unit {
	switch m {
	case Throughput, ByteThroughput, OfferedRate, AchievedRate:
		return PerSecond
	case Messages, Retransmits, Filtered, ViewChanges:
		return Count
	default:
		return Seconds
	}
}

// Format writes a value of the metric for people.
func (m Metric) Format(value float64) string { return m.Unit().Format(value) }

// Of reads the metric from one trial, if the trial has it. A timeout has the
// worst value of each metric that --metric takes; a wrong run has none.
func (m Metric) Of(t *reports.Trial) (value float64, ok bool) {
	switch {
	case m == Ideal:
		return seconds(t.Ideal)
	case m == Lateness && t.Host != nil:
		return t.Host.MeanLateness.Seconds(), true
	case t.Status == reports.StatusOK:
		return m.ofOutcome(t)
	case t.Status != reports.StatusTimeout:
		return 0, false
	case m == Throughput:
		return 0, true
	default:
		return never(), m == Latency || m == Mean || m == P99 || m == Messages || m == Failover && len(t.Schedule) > 0
	}
}

func (m Metric) ofOutcome(t *reports.Trial) (float64, bool) {
	switch m {
	case Latency, Mean, P99:
		if t.Load == nil {
			return seconds(t.Latency)
		}
		return m.ofDeliveries(t)
	case Messages:
		return float64(t.TotalMessages()), true
	case Retransmits:
		return float64(t.Retransmits), true
	case Failover:
		return seconds(t.Failover)
	case Detection:
		return seconds(t.Detection)
	}
	if value, ok := m.ofElection(t.Election); ok {
		return value, true
	}
	if value, ok := m.ofLoad(t.Load); ok {
		return value, true
	}
	return m.ofGroups(t.Groups)
}

func (m Metric) ofDeliveries(t *reports.Trial) (float64, bool) {
	switch {
	case m == Latency && t.Latency != nil:
		return t.Latency.Seconds(), true
	case m == Latency:
		return never(), t.Undelivered > 0
	case m == Mean:
		return deliveries(t.Load).Mean()
	default:
		return deliveries(t.Load).Quantile(tailShare)
	}
}

func (m Metric) ofElection(e *reports.Election) (float64, bool) {
	switch {
	case e == nil:
	case m == Reelection:
		return seconds(e.Reelection)
	case m == Leaderless:
		return e.Leaderless.Seconds(), true
	case m == TwoLeaders:
		return e.TwoLeaders.Seconds(), true
	}
	return 0, false
}

func (m Metric) ofLoad(l *reports.Load) (float64, bool) {
	switch {
	case l == nil:
	case m == Throughput:
		return l.Throughput, true
	case m == ByteThroughput:
		return l.ByteThroughput, true
	case m == OfferedRate:
		return l.OfferedRate, l.OfferedRate > 0
	case m == AchievedRate:
		return l.AchievedRate, true
	}
	return 0, false
}

func (m Metric) ofGroups(g *reports.Groups) (float64, bool) {
	switch {
	case g == nil:
	case m == Announce:
		return g.Announce.Seconds(), true
	case m == GroupJoin:
		return g.Join.Seconds(), true
	case m == Filtered:
		return float64(g.Filtered), true
	case m == ViewChanges:
		return float64(g.ViewChanges), true
	case m == ViewChange:
		return g.ViewChange.Seconds(), true
	case m == Blocked:
		return g.Blocked.Seconds(), true
	case m == DeliveryGap:
		return g.DeliveryGap.Seconds(), true
	}
	return 0, false
}

func seconds(d *time.Duration) (float64, bool) {
	if d == nil {
		return 0, false
	}
	return d.Seconds(), true
}

func never() float64 { return math.Inf(1) }

func finite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }
