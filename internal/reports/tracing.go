package reports

import "time"

// The values of [Packet.Dropped].
const (
	// DropLoss is the link's loss model, and DropFaultLoss that model as a fault had changed it.
	DropLoss      = "loss"
	DropFaultLoss = "fault-loss"
	// DropQueue is the full queue of a rate limit.
	DropQueue = "queue"
	// DropAQM is CoDel, which drops to keep a queue short.
	DropAQM = "aqm"
	// DropFault is a partition, a cut or a dead receiver.
	DropFault = "fault"
	// DropHost is the host, against the link model.
	DropHost = "host"
)

// A Packet is one IP packet of a trace.
type Packet struct {
	From int `json:"from"`
	To   int `json:"to"`
	// Name finds the packet in a capture or a qlog.
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
	// Sent is when it entered the emulated network.
	Sent time.Duration `json:"sent_ns"`
	// Queued is its time at rate limits, and Delay the time on the link after that.
	Queued time.Duration `json:"queued_ns,omitempty"`
	Delay  time.Duration `json:"delay_ns,omitempty"`
	// Ended is when it was delivered or dropped. It is nil if the trial ended first.
	Ended *time.Duration `json:"ended_ns,omitempty"`
	// Dropped is the cause of its drop, if there was one.
	Dropped string `json:"dropped,omitempty"`
	// DroppedAt names the edge or queue that dropped it, and QueuedAt the one at which it
	// spent the most of Queued. Each is empty if that is the link from From to To.
	DroppedAt string `json:"dropped_at,omitempty"`
	QueuedAt  string `json:"queued_at,omitempty"`
}

// A Route is what is known about how a message travelled.
type Route struct {
	// RoundTrip and Variation are the estimate that the sender's transport held when
	// the message was sent. They are 0 without a connection.
	RoundTrip time.Duration `json:"rtt_ns,omitempty"`
	Variation time.Duration `json:"rtt_variation_ns,omitempty"`
	// Packets are the transmissions of the bytes that the receiver got last, up to the
	// one that arrived first. There are none if the message's packets are not known.
	Packets []Packet `json:"packets,omitempty"`
	// Ahead says that those packets did not hold the message's end, but bytes before it.
	Ahead bool `json:"ahead,omitempty"`
	// Held is how long the sender's transport may have kept those bytes back: until the
	// last packet that it sent or received on the link before it first sent them.
	Held time.Duration `json:"held_ns,omitempty"`
	// Stalls are the parts of that time in which their stream had no packet on its way,
	// and waited to send earlier data again.
	Stalls []Wait `json:"stalls,omitempty"`
	// LinkDelay stands in for Packets. It is 0 unless the link's delay was constant.
	LinkDelay time.Duration `json:"link_delay_ns,omitempty"`
}

// A Path is the span that a trial's latency measures. The critical messages and
// the waits cover as much of it as the trace can account for.
type Path struct {
	From  time.Duration `json:"from_ns"`
	To    time.Duration `json:"to_ns"`
	Waits []Wait        `json:"waits,omitempty"`
	// Inferred says that only the latency's length ties it to this span: the checker is not an election's.
	Inferred bool `json:"inferred,omitempty"`
}

// The values of [Wait.For].
const (
	WaitTimer = "timer"
	// WaitStart ends when the node's protocol starts.
	WaitStart = "start"
	// WaitBreak ends when the transport tells the protocol of a broken link.
	WaitBreak = "break"
	// WaitResend ends when the transport sends data again.
	WaitResend = "resend"
)

// A Wait is a time in which a node waited for something other than a message.
type Wait struct {
	Node int           `json:"node"`
	For  string        `json:"for"`
	From time.Duration `json:"from_ns"`
	To   time.Duration `json:"to_ns"`
	// Late is how long after its time a timer fired.
	Late time.Duration `json:"late_ns,omitempty"`
}

// A Message is one message's flight.
type Message struct {
	From       int           `json:"from"`
	To         int           `json:"to"`
	Type       string        `json:"type"`
	Background bool          `json:"background,omitempty"`
	Bytes      int           `json:"bytes"`
	Sent       time.Duration `json:"sent_ns"`
	// Received is nil for a message that never arrived.
	Received *time.Duration `json:"received_ns,omitempty"`
	// Critical puts the message on the chain that led to the trial's end.
	Critical bool `json:"critical,omitempty"`
	// Route is set for the messages of the trace's [Path], or without one for the slowest.
	Route *Route `json:"route,omitempty"`
}

// A Mark is a moment of one node, such as a new view or leader.
type Mark struct {
	Node  int           `json:"node"`
	At    time.Duration `json:"at_ns"`
	Label string        `json:"label"`
}
