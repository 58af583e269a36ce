package reports

import "time"

// A Trace is every message of one trial. Times count from the trial's start.
type Trace struct {
	Cell
	Number int `json:"trial"`
	// Processes is the number of lanes: nodes 1..Processes.
	Processes int            `json:"processes"`
	Messages  []TraceMessage `json:"messages"`
	Marks     []TraceMark    `json:"marks"`
	Faults    []Fault        `json:"faults,omitempty"`
	// Truncated says that a node sent or received more than a trace holds.
	Truncated bool `json:"truncated,omitempty"`
}

// A TraceMessage is one message's flight.
type TraceMessage struct {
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
}

// A TraceMark is a moment of one node, such as a new view or leader.
type TraceMark struct {
	Node  int           `json:"node"`
	At    time.Duration `json:"at_ns"`
	Label string        `json:"label"`
}
