package reports

import "time"

// An Outcome is what a workload's checker measured. The embedded parts are
// flattened in JSON, and are nil where they do not apply.
//
// A field with a figure tag, here or elsewhere in a [Result], is a built-in metric.
// Every output and the manual follow from its tags, which docs/architecture.md explains.
type Outcome struct {
	// Latency is the trial's headline time: an election's length, or the
	// median time from publishing to delivery.
	Latency         *time.Duration `json:"latency_ns,omitempty"`
	RunTime         *time.Duration `json:"run_time_ns,omitempty" figure:"run time,context,ranked" help:"This takes the place of the latency for programs that report no operations. It runs from when every node is ready until the trial ends."`
	Hops            int            `json:"hops,omitempty" figure:"hops,context,nonzero" help:"This counts the messages in the chain that determined the latency."`
	Failover        *time.Duration `json:"failover_ns,omitempty" figure:"failover,ranked,faults" help:"This is the time from the last entry of the trial's faults until the last survivor knows the leader, or until deliveries resume. For a fault with a length, that entry is the fault's end. For programs, it runs from the fault until a node holds the role again."`
	Detection       *time.Duration `json:"detect_ns,omitempty" figure:"detect" table:"failover" help:"This is the time from the last fault to the first suspicion that the fault caused."`
	FalseSuspicions *int           `json:"false_suspicions,omitempty" figure:"false suspicions,total" table:"mistakes" help:"This counts how often a node suspected another that was running and reachable."`
	DeliveryGap     *time.Duration `json:"delivery_gap_ns,omitempty" figure:"delivery gap,ranked" help:"This is the longest time in which a surviving subscriber received nothing, or in which no operation succeeded."`
	// Outages has one entry for each fault that began in the trial, in order of
	// time. A heal, a resume and the end of a fault's length have no entry.
	Outages []Outage `json:"outages,omitempty"`
	*Election
	*Load
	*Groups
	*Flows
	// Extra holds a workload's own figures, by name.
	Extra map[string]float64 `json:"extra,omitempty"`
}

// An Outage is the loss of service that followed one fault.
type Outage struct {
	// Action is the fault's, as in [Fault.Action].
	Action string `json:"action"`
	// At is when the fault began. It counts from the trial's start, as [Fault.At] does.
	At time.Duration `json:"at_ns"`
	// Length is the time without service between At and the next outage's At, or
	// the trial's end. For an election, it is the total time in which the running
	// nodes did not agree on a running leader that they could reach. For a load, it
	// is the longest time in which a running client had no success although
	// one was due. It is 0 if the fault interrupted nothing.
	Length time.Duration `json:"outage_ns"`
	// Unrecovered says that service had not returned when the next fault began or
	// the trial ended. Length is then only a lower bound.
	Unrecovered bool `json:"unrecovered,omitempty"`
}

// Election is the outcome of a leader election.
type Election struct {
	// Leader is that of the lowest live node; after a split, Leaders lists
	// each component's.
	Leader        int            `json:"leader"`
	Leaders       []int          `json:"leaders,omitempty"`
	Reelection    *time.Duration `json:"reelect_ns,omitempty" figure:"re-elect,ranked" table:"failover" help:"This is the part of the failover that follows the detection."`
	Leaderless    time.Duration  `json:"leaderless_ns" figure:"leaderless,ranked" table:"failover" help:"This is the time, after the first leader was elected, in which no running node was leader."`
	TwoLeaders    time.Duration  `json:"two_leaders_ns" figure:"two leaders" help:"This is the time in which several running nodes were leader."`
	LeaderChanges int            `json:"leader_changes" figure:"leader changes" help:"This counts how often the leader changed."`
	FalseTimeouts int            `json:"false_timeouts" figure:"false timeouts,total" table:"mistakes" help:"This counts how often a node stopped waiting for another that was running and reachable."`
}

// Load is the outcome of a stream of messages.
type Load struct {
	Published       int64   `json:"published" figure:"published,higher" help:"The publishers sent this number of messages."`
	Delivered       int64   `json:"delivered" figure:"delivered,higher" help:"This counts each message once for each subscriber that received it."`
	Undelivered     int64   `json:"undelivered" figure:"undelivered,total" table:"load" help:"This counts each message once for each subscriber that should have received it, but did not."`
	Unpublished     int64   `json:"unpublished,omitempty" figure:"unpublished,total" table:"load" help:"This counts the messages that were due while their publisher was dead, rejoining or paused for good. No other figure includes them."`
	Throughput      float64 `json:"throughput" figure:"throughput,higher,ranked,per-second" help:"This many operations succeeded per second, of all clients together. A message to several receivers counts as the share of them that got it."`
	TotalThroughput float64 `json:"total_throughput,omitempty" figure:"total throughput,higher,nonzero,per-second" help:"This is the throughput with a message counted once for each receiver that got it. For requests, the two are equal."`
	ByteThroughput  float64 `json:"throughput_bytes" figure:"bytes/s,higher,ranked,per-second" table:"load" help:"This is the throughput in bytes of payload per second. Operations that have no size lack it."`
	OfferedRate     float64 `json:"offered_rate,omitempty" figure:"offered/s,neutral,nonzero,per-second" table:"load" help:"This many publications per second were requested. It is absent if the load runs as fast as it can."`
	AchievedRate    float64 `json:"achieved_rate" figure:"achieved/s,higher,ranked,per-second" table:"load" help:"This many publications per second really took place."`
	// ClosedLoop says that an operation started only when the system was ready for it.
	// A stall then delays few operations, so the percentiles hide it.
	ClosedLoop bool `json:"closed_loop,omitempty"`
	// Saturated says that the offered rate was more than the system could carry,
	// so that the backlog grew through the trial.
	Saturated bool `json:"saturated"`
	// A percentile is nil if the sample is too small for it, or if it falls
	// among the undelivered.
	P99        *time.Duration `json:"p99_ns,omitempty"`
	P999       *time.Duration `json:"p999_ns,omitempty"`
	MaxLatency *time.Duration `json:"max_ns,omitempty"`
	Histogram  Histogram      `json:"histogram"`
	Timeline   Timeline       `json:"timeline,omitzero"`
	// LatencyTimeline is nil unless the workload reports single operations.
	LatencyTimeline *LatencyTimeline `json:"latency_timeline,omitempty"`
}

// A LatencyTimeline describes the operations that started in each of some equal steps of time.
type LatencyTimeline struct {
	// Start counts from the trial's start, as [Fault.At] does.
	Start time.Duration `json:"start_ns"`
	Step  time.Duration `json:"step_ns"`
	// Median and Max are of the operations that succeeded, and are 0 in a step without any.
	Median []time.Duration `json:"median_ns"`
	Max    []time.Duration `json:"max_ns"`
	Failed []int           `json:"failed"`
}

// A Histogram holds the buckets of an HDR histogram that are not empty, in
// rising order. Counts[i] samples were at most Values[i], and close to it.
type Histogram struct {
	Values []time.Duration `json:"values_ns"`
	Counts []int64         `json:"counts"`
}

// A Timeline is throughput, as in [Load], in equal steps of time.
type Timeline struct {
	// Start counts from the trial's start, as [Fault.At] does.
	Start      time.Duration `json:"start_ns"`
	Step       time.Duration `json:"step_ns"`
	Throughput []float64     `json:"throughput"`
}

// Groups is the outcome of view-synchronous publish/subscribe.
type Groups struct {
	Announce       time.Duration `json:"announce_ns" figure:"announce" table:"groups" help:"This is the median time to look up a topic's group."`
	Join           time.Duration `json:"join_ns" figure:"join" table:"groups" help:"This is the median time to join a topic's group."`
	Filtered       int64         `json:"filtered" figure:"filtered" table:"groups" help:"The topic filter discarded this number of deliveries."`
	ViewChanges    int           `json:"view_changes" figure:"views" table:"groups" help:"This counts the views that were installed after set-up."`
	ViewChange     time.Duration `json:"view_change_ns" figure:"view change,ranked" table:"groups" help:"This is the duration of the longest view change."`
	Blocked        time.Duration `json:"blocked_ns" figure:"blocked,ranked" table:"groups" help:"This is the time in which a publisher could not send, averaged over the publishers."`
	FalseEvictions *int          `json:"false_evictions,omitempty" figure:"false evictions,total" table:"mistakes" help:"This counts how often a view left out a member that was running, was reachable and had not asked to leave."`
	// Unchecked names the evidence that a fault erased.
	Unchecked []string `json:"unchecked,omitempty"`
}
