package reports

import (
	"slices"
	"time"
)

// Flows is the outcome of bulk transfers that compete. The trial's [Load] is then a ping beside them.
type Flows struct {
	Goodput  float64        `json:"goodput_bps" figure:"goodput,higher,ranked,bits" help:"The receivers of all flows together read this many bits of payload per second, from the start of the first flow to the end."`
	Jain     *float64       `json:"jain,omitempty" figure:"jain,higher,share" table:"flows" help:"This is Jain's index of the flows' goodputs, from the start of the last flow to the end. It is 1 if they are equal, and 1/n if one of n flows gets everything."`
	PingWait *time.Duration `json:"ping_wait_ns,omitempty" figure:"ping wait" help:"This is the median latency of the pings beside the flows, less their shortest round trip. On a path without jitter, it is the time that a ping waited in queues. A trial with a link or cut fault has none, since the path's delay may have changed."`
	// Each is in the order of the parameter flows.
	Each []Flow `json:"flows"`
	// Start is when the flows' time began, counted from the trial's start, and Step is that of their series.
	Start time.Duration `json:"flows_start_ns"`
	Step  time.Duration `json:"flows_step_ns"`
}

// A Flow is one bulk transfer.
type Flow struct {
	// Name has its ends, its transport and any later start, as in "2>4:quic@5s".
	Name string `json:"name"`
	// Goodput is in bits per second, from the flow's own start to the end.
	Goodput float64 `json:"goodput_bps"`
	// Bytes is what the receiver read in each step.
	Bytes []int64 `json:"bytes"`
	// Window is the sender's congestion window at the end of each step, in bytes. It is 0 without a connection.
	Window []int64 `json:"window_bytes"`
}

func (f *Flows) hasEqualSteps() bool {
	return f.Step > 0 && !slices.ContainsFunc(f.Each, func(flow Flow) bool { return len(flow.Bytes) != len(f.Each[0].Bytes) })
}
