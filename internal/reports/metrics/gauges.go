package metrics

import (
	"math"
	"slices"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

var (
	runState     = family{"run_state", "1 for the state that the run is in.", "state"}
	lastTrial    = family{"last_trial_timestamp_seconds", "When a trial last ended, or the run started or resumed if that is later.", ""}
	trialTimeout = family{"trial_timeout_seconds", "The longest that one trial may take.", ""}
	planned      = family{"trials_planned", "Trials that the cell is to have.", ""}
	retransmits  = family{"retransmits", "Segments that TCP sent again, by its own count, or QUIC packets that repeat earlier data, by lossybench's count.", ""}
	loadRate     = family{"load_messages_per_second", "Rate of the running load, or else of the last one, all nodes together.", "stage"}

	electionLatency = family{"election_latency_seconds", "Length of the elections that ended ok.", ""}
	publishLatency  = family{"publish_latency_seconds", "Time from when an operation of a load was due until its answer or delivery.", ""}

	medianLatency = family{"latency_median_seconds", "Median latency over trials, with timeouts ranked slowest.", ""}
	medianBound   = family{"latency_median_bound_seconds", "The 95% interval of the median latency, from six trials up.", "bound"}
	meanLatency   = family{"latency_mean_seconds", "Mean latency.", ""}
	tailLatency   = family{"latency_p99_seconds", "99th percentile of the latency of messages, or else of trials.", ""}
	maxLatency    = family{"latency_max_seconds", "Latency of the slowest message, or else of the slowest trial.", ""}
	idealLatency  = family{"ideal_latency_seconds", "Median latency in the simulator, with delay only.", ""}
	trialMessages = family{"trial_messages", "Protocol messages in the median trial.", ""}
	outage        = family{"outage_seconds", "Median time without service in a trial, all its faults together.", ""}
	failover      = family{"failover_seconds", "Median time to recover from the last fault, or from its end if it has a length.", ""}
	throughput    = family{"throughput_messages_per_second", "Median rate of successful operations, or of messages that each subscriber received.", ""}
	viewChange    = family{"view_change_seconds", "Median length of a trial's longest view change.", ""}
	meanLateness  = family{"fabric_lateness_seconds", "Mean time by which the fabric was late with a packet, in the median trial.", ""}
	maxLateness   = family{"fabric_lateness_max_seconds", "The latest that the fabric was with any packet.", ""}

	metricValue = family{"metric", "Any metric of the report, by the name that --metric takes. Times are in seconds.", "metric"}
	metricLow   = family{"metric_low", "The lower end of that metric's 95% interval.", "metric"}
	metricHigh  = family{"metric_high", "The upper end of that metric's 95% interval.", "metric"}
)

// estimates returns the report's figures for a cell. One that does not apply,
// or that the trials cannot support yet, is left out.
func estimates(of reports.Cell, trials []reports.Trial, declared []reports.Metric) map[series]float64 {
	c := summary.NewCell(of, trials, declared...)
	gauges := map[series]float64{}
	set := func(f *family, labelValue string, value float64) {
		if !math.IsNaN(value) {
			gauges[series{f, labelValue}] = value
		}
	}
	latency := c.Estimate(summary.Latency)
	set(&medianLatency, "", latency.Value)
	set(&medianBound, "low", latency.Low)
	set(&medianBound, "high", latency.High)
	set(&tailLatency, "", c.Percentile(0.99))
	set(&maxLatency, "", c.MaxLatency())
	for f, metric := range map[*family]summary.Metric{
		&meanLatency: summary.Mean, &idealLatency: summary.Ideal, &trialMessages: summary.Messages,
		&failover: summary.Failover, &throughput: summary.Throughput, &viewChange: summary.ViewChange,
		&meanLateness: summary.Lateness, &outage: summary.Outage,
	} {
		set(f, "", c.Estimate(metric).Value)
	}
	// A workload's own figure comes last, and so takes the name of a built-in one.
	byName := map[string]summary.Metric{}
	for _, m := range slices.Concat(c.Metrics(), ownMetrics(declared)) {
		byName[m.String()] = m
	}
	for name, m := range byName {
		if !m.IsPercentile() {
			e := c.Estimate(m)
			set(&metricValue, name, e.Value)
			set(&metricLow, name, e.Low)
			set(&metricHigh, name, e.High)
		}
	}
	// These have no intervals, since testing each latency of a load at each scrape would disturb its trials.
	latencies := c.Histogram()
	for _, percent := range []float64{50, 90, 95, 99, 99.9} {
		value, _ := latencies.Quantile(percent / 100)
		set(&metricValue, summary.Percentile(percent).String(), value)
	}
	var lateness summary.Sample
	for _, t := range trials {
		if t.Host != nil {
			lateness = append(lateness, t.Host.MaxLateness.Seconds())
		}
	}
	set(&maxLateness, "", lateness.Max())
	return gauges
}

func ownMetrics(declared []reports.Metric) []summary.Metric {
	own := make([]summary.Metric, len(declared))
	for i, m := range declared {
		own[i] = summary.Own(m)
	}
	return own
}
