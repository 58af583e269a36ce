// Package reports holds the records of a run and the files that store them.
// Its subpackages derive every table, plot and metric from those records.
package reports

import (
	"encoding/json"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/link"
)

// A Trial is one line of trials.jsonl.
type Trial struct {
	Cell
	// Number counts a cell's trials from 0.
	Number int    `json:"trial"`
	Seed   uint64 `json:"seed"`
	// Name is also that of the trial's trace, capture and qlogs, as in 0-ring-5-tcp/trial-3.
	// It is empty in results from before trials had names.
	Name string `json:"name,omitempty"`
	// Regions holds each node's region under a matrix, node 1 first.
	Regions []string `json:"regions,omitempty"`
	// NodeNames holds what a topology file calls each node, node 1 first, unless that is 1..n.
	NodeNames []string `json:"node_names,omitempty"`
	// Graph is nil for a mesh, and for a graph with more than [MaxStoredEdges].
	Graph *link.Graph `json:"laid_out_graph,omitempty"`
	// Drawn holds the faults that chaos drew for this trial, as lines of a schedule.
	Drawn []string `json:"drawn_faults,omitempty"`
	// Finished is the wall-clock time at which the trial ended.
	Finished time.Time `json:"finished,omitzero"`
	Result
	// Unmet lists the conditions under expect that the trial missed. A trial that failed misses all.
	Unmet []string `json:"unmet,omitempty"`
}

// CountsMessages says that Messages and Bytes hold all that the protocol sent.
func (t Trial) CountsMessages() bool { return !t.OwnSockets() && !t.CutShort && t.Flows == nil }

// A Cell is one combination of a sweep's axes.
type Cell struct {
	Workload string `json:"workload"`
	Nodes    int    `json:"nodes"`
	// Transport is a name such as tcp. It is none for an ordered one in the simulator, and if [Cell.OwnSockets] holds.
	Transport string `json:"transport"`
	// Network is the backend: kernel, userspace, virtual or sim.
	Network string      `json:"network"`
	Link    link.Record `json:"link"`
	// Params holds every parameter of the workload and of the transport.
	Params map[string]string `json:"params"`
	// Derived names those of Params that nobody set, and that follow from the other settings.
	Derived []string `json:"derived,omitempty"`
	// Schedule is the faults that were asked for. A line that starts with [ChaosWord] stands for each trial's [Trial.Drawn].
	Schedule []string `json:"fault_schedule,omitempty"`
}

// ChaosWord starts a line such as "chaos 10s" in a cell's schedule.
const ChaosWord = "chaos"

// Key is equal for two cells exactly when all their settings are. It is not for display.
func (c Cell) Key() string {
	c.Derived = nil
	if len(c.Params) == 0 {
		c.Params = nil
	}
	key, _ := json.Marshal(c) // only NaN fails, and no link has one
	return string(key)
}

// OwnSockets says that the workload opened its own sockets. Its trials then have no
// ideal, and their packets are counted but their messages and payload bytes are not.
func (c Cell) OwnSockets() bool {
	return c.Transport == "none" && backend.Backend(c.Network).HasPackets()
}

// TransportSettings are what a trial's transport really got, read back.
type TransportSettings struct {
	TCPCongestion string        `json:"tcp_congestion,omitempty"`
	TCPRTOMin     time.Duration `json:"tcp_rto_min_ns,omitempty"`
	// The first congestion windows are in packets.
	TCPInitialWindow  int `json:"tcp_initial_window,omitempty"`
	QUICInitialWindow int `json:"quic_initial_window,omitempty"`
	UDPBuffer         int `json:"udp_buffer_bytes,omitempty"`
	// GSO says that the stack handed the fabric batches of packets.
	GSO bool `json:"gso"`
	// PacketSize is the largest IP packet that the transport sends.
	PacketSize       int           `json:"packet_bytes"`
	HandshakeTimeout time.Duration `json:"handshake_timeout_ns"`
	IdleTimeout      time.Duration `json:"idle_timeout_ns"`
}

// Status is how a trial ended.
type Status string

// The statuses of a trial. Only StatusOK comes with an [Outcome], although a
// timeout may keep [Outcome.Extra].
const (
	StatusOK        Status = "ok"
	StatusTimeout   Status = "timeout"
	StatusViolation Status = "violation"
	StatusError     Status = "error"
)

// A Result is all that running one trial found.
type Result struct {
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	// Witness is nil unless the check of a history found a violation.
	Witness *Witness `json:"witness,omitempty"`
	// HostBound says that the host, not the network, set the latency. It is
	// nil where that cannot be read.
	HostBound *bool `json:"host_bound"`
	Outcome
	Ideal *time.Duration `json:"ideal_ns,omitempty" figure:"ideal,context,anyway" help:"This is the latency in the simulator, where only the link delay takes time. It is absent if that latency has no meaning."`
	Traffic
	// CutShort says that a protocol without heartbeats still had timers set when its
	// trial ended. They might have sent more, so its messages and bytes are not counted.
	CutShort bool          `json:"cut_short,omitempty"`
	Faults   []Fault       `json:"faults,omitempty"`
	Setup    time.Duration `json:"setup_ns" figure:"setup,context,nonzero" help:"This is the time to start and connect the cluster."`
	Elapsed  time.Duration `json:"elapsed_ns" figure:"elapsed,context,ranked,always" help:"This is the duration of the trial itself."`
	Spinning time.Duration `json:"spinning_ns,omitempty" figure:"spinning,context,nonzero" help:"In virtual time, the programs were charged this long for loops that do not wait, added up over all their threads."`
	// Edges are the graph's edges and the rate limits that carried packets, the fullest first.
	Edges []Edge `json:"edges,omitempty"`
	// Host is nil in the simulator and in virtual time.
	Host *HostLoad `json:"host,omitempty"`
	// Transports is nil in the simulator.
	Transports *TransportSettings `json:"transport_settings,omitempty"`
	// RoundTrip is the worst estimate that an end of a connection held when the
	// trial started. It is nil in the simulator, and without connections.
	RoundTrip *RoundTripEstimate `json:"rtt_estimate,omitempty"`
}

// A RoundTripEstimate is what a transport believed about a link. It sets how
// long the transport waits before it sends a lost packet again.
type RoundTripEstimate struct {
	// Link is the true round trip.
	Link      time.Duration `json:"link_ns"`
	Smoothed  time.Duration `json:"smoothed_ns" figure:"rtt estimate,context,anyway" column:"rtt_smoothed_ns" help:"This is the transport's estimate of the round-trip time."`
	Variation time.Duration `json:"variation_ns"`
	// Settled says that the wait was within 4 ms, or a tenth of Link, of the right one.
	Settled bool `json:"settled"`
}

// Traffic counts what a trial sent, without the cluster's set-up.
type Traffic struct {
	// Messages counts protocol messages by type, and Background those that
	// never stop, such as heartbeats.
	Messages    map[string]int64 `json:"messages"`
	Background  map[string]int64 `json:"background_messages,omitempty"`
	Bytes       int64            `json:"bytes" figure:"bytes,ranked,always" help:"This is the total payload of the protocol's messages, without framing."`
	Packets     Packets          `json:"packets"`
	Retransmits int64            `json:"retransmits" figure:"retransmits,context,ranked,always" help:"For TCP, this is the stack's own count of retransmitted segments. For QUIC, lossybench counts the packets that repeat earlier data."`
	BrokenLinks int64            `json:"broken_links" figure:"broken links,context,ranked,always" help:"This counts how often a node saw a connection end."`
	// LostMessages is nil on a reliable transport.
	LostMessages *int64 `json:"lost_messages,omitempty" figure:"lost messages,total,context,anyway" table:"load" help:"This many messages, with those in the background, were sent as datagrams and never reached their receiver. It is absent on a reliable transport."`
}

// TotalMessages adds up Messages.
func (t Traffic) TotalMessages() int64 {
	var sum int64
	for _, count := range t.Messages {
		sum += count
	}
	return sum
}

// Packets counts IP packets of at most one MTU, by fate.
type Packets struct {
	Sent       int64 `json:"sent" figure:"packets sent,context,ranked,always" column:"packets_sent" help:"The nodes sent this number of IP packets, each of at most one MTU."`
	Lost       int64 `json:"lost" figure:"packets lost,context,ranked,always" column:"packets_lost" help:"The loss model dropped this number of packets."`
	QueueDrops int64 `json:"queue_drops" figure:"queue drops,context,ranked,always" help:"This number of packets found the queue of a rate limit full, or were dropped from it by CoDel."`
	HostDrops  int64 `json:"host_drops" figure:"host drops,context,ranked,always" help:"The host or quic-go dropped this number of packets, although the link model did not ask for that."`
	FaultDrops int64 `json:"fault_drops" figure:"fault drops,context,ranked,always" help:"A partition, a cut or a dead node stopped this number of packets."`
	Duplicated int64 `json:"duplicated" figure:"packets duplicated,context,ranked,always" column:"packets_duplicated" help:"This number of packets were delivered twice."`
	Marked     int64 `json:"marked,omitempty" figure:"packets marked,context,ranked,always" column:"packets_marked" help:"With ECN, a queue marked this number of packets instead of dropping them."`
}

// HostLoad is the evidence for [Result.HostBound].
type HostLoad struct {
	MeanLateness time.Duration  `json:"mean_lateness_ns" figure:"lateness,context,anyway" help:"On average, the fabric delivered a packet this long after its scheduled time."`
	MaxLateness  time.Duration  `json:"max_lateness_ns" figure:"max lateness,context,anyway" help:"This is the latest that the fabric was with any packet."`
	CPU          *time.Duration `json:"cpu_ns" figure:"cpu,context,ranked" help:"All nodes together ran for this long. It is null if the system does not report it."`
	CPUWait      *time.Duration `json:"cpu_wait_ns" figure:"cpu wait,context" help:"All nodes together waited this long for a core. It is null if the system does not report it."`
	TailDelay    time.Duration  `json:"tail_delay_ns,omitempty" figure:"tail delay,context" help:"Stalls of the host may have added this much to a load's p99."`
}

// A Fault is one that really happened.
type Fault struct {
	// Text is the fault as it was asked for.
	Text   string `json:"fault"`
	Action string `json:"action"`
	// At counts from the trial's start.
	At    time.Duration `json:"at_ns"`
	Nodes []int         `json:"nodes,omitempty"`
}

// Live is a snapshot of a trial that is still running. Counts are since its start.
type Live struct {
	Traffic
	Published, Delivered int64
}
