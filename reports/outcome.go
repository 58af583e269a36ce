package reports

import "time"

// An Outcome is what a workload's checker measured. The embedded parts are
// flattened in JSON, and are nil where they do not apply.
type Outcome struct {
	// Latency is the trial's headline time: an election's length, or the
	// median time from publishing to delivery.
	Latency *time.Duration `json:"latency_ns,omitempty"`
	// RunTime takes the place of Latency for programs that report no operations. It
	// runs from when every node is ready until the trial ends.
	RunTime *time.Duration `json:"run_time_ns,omitempty"`
	// Hops is the number of messages on the path that set Latency.
	Hops int `json:"hops,omitempty"`
	// Failover runs from the last entry of [Trial.Faults] until the last
	// survivor knows the leader, or until deliveries resume. That entry is the
	// end of a fault that has a length, so prefer Outages to compare faults.
	Failover *time.Duration `json:"failover_ns,omitempty"`
	// Detection runs from the last fault to the first suspicion that it caused.
	Detection *time.Duration `json:"detect_ns,omitempty"`
	// Outages has one entry for each fault that began in the trial, in order of
	// time. A heal, a resume and the end of a fault's length have no entry.
	Outages []Outage `json:"outages,omitempty"`
	*Election
	*Load
	*Groups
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
	// is the longest time in which a running subscriber had no delivery although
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
	Leader  int   `json:"leader"`
	Leaders []int `json:"leaders,omitempty"`
	// Reelection is the part of Failover after Detection.
	Reelection *time.Duration `json:"reelect_ns,omitempty"`
	// Leaderless and TwoLeaders are the times, after the first leader, in
	// which no running node, or more than one, took itself for the leader.
	Leaderless    time.Duration `json:"leaderless_ns"`
	TwoLeaders    time.Duration `json:"two_leaders_ns"`
	LeaderChanges int           `json:"leader_changes"`
	// FalseSuspicions and FalseTimeouts gave up on a node that was running and reachable.
	FalseSuspicions int `json:"false_suspicions"`
	FalseTimeouts   int `json:"false_timeouts"`
}

// Load is the outcome of a stream of messages.
type Load struct {
	Published int64 `json:"published"`
	// Delivered and Undelivered count once for each subscriber.
	Delivered   int64 `json:"delivered"`
	Undelivered int64 `json:"undelivered"`
	// Unpublished counts the messages that fell due while their publisher was
	// dead, rejoining after a restart, or paused for good, once each. The protocol
	// never had them, so they are not in Published, Undelivered or the latencies. It
	// is 0 for a load that runs as fast as it can, where no message has a due time.
	Unpublished int64 `json:"unpublished,omitempty"`
	// Throughput is messages a second that each subscriber received, averaged
	// over subscribers, and ByteThroughput their payload.
	Throughput     float64 `json:"throughput"`
	ByteThroughput float64 `json:"throughput_bytes"`
	// OfferedRate and AchievedRate are publications a second. The first is
	// absent when the load runs as fast as it can.
	OfferedRate  float64 `json:"offered_rate,omitempty"`
	AchievedRate float64 `json:"achieved_rate"`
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
	// LongestGap is the longest time without a successful operation, and is nil unless the
	// workload reports single operations. Throughput is then that of all clients together.
	// A [Trial] stores it as delivery_gap_ns, the key of [Groups.DeliveryGap].
	LongestGap *time.Duration `json:"-"`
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
	// Announce and Join are median times to learn a topic's group and to join it.
	Announce time.Duration `json:"announce_ns"`
	Join     time.Duration `json:"join_ns"`
	// Filtered counts deliveries that the topic filter threw away.
	Filtered int64 `json:"filtered"`
	// ViewChanges counts the views installed after set-up, and ViewChange is
	// the length of the longest change.
	ViewChanges int           `json:"view_changes"`
	ViewChange  time.Duration `json:"view_change_ns"`
	// Blocked is the time that a publisher could not send, averaged over publishers.
	Blocked time.Duration `json:"blocked_ns"`
	// DeliveryGap is the longest that a surviving subscriber went without a delivery.
	DeliveryGap time.Duration `json:"delivery_gap_ns"`
	// FalseSuspects counts the times that a member suspected another that was
	// running and reachable. A [Trial] stores it as false_suspicions, the key of
	// [Election.FalseSuspicions]. It is nil in results from before it was measured.
	FalseSuspects *int `json:"-"`
	// FalseEvictions counts the times that a view left out a member which was
	// running, was reachable and had not asked to leave. It is nil in results
	// from before it was measured.
	FalseEvictions *int `json:"false_evictions,omitempty"`
	// Unchecked names the evidence that a fault erased.
	Unchecked []string `json:"unchecked,omitempty"`
}
