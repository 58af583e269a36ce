package reports

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
)

// MaxStoredEdges is the size, counting each direction, of the largest graph that each trial stores.
const MaxStoredEdges = 1000

// GraphToStore is the value of [Trial.Graph].
func GraphToStore(g *link.Graph) *link.Graph {
	if g == nil || len(g.Edges) > MaxStoredEdges {
		return nil
	}
	return g
}

// drawable checks a graph that was read from a file.
func drawable(g *link.Graph) bool {
	beyond := link.RouterAt(len(g.Routers))
	return len(g.Edges) > 0 && len(g.Edges) <= MaxStoredEdges &&
		!slices.ContainsFunc(g.Edges, func(e link.Edge) bool { return min(e.From, e.To) <= beyond })
}

// AnyNode is the far end of the limit on all that a node sends, or receives.
const AnyNode = "all"

// An Edge is what one direction of a graph's edge, or of a rate limit, did in a trial.
type Edge struct {
	// From and To are routers or nodes. One of them may be [AnyNode].
	From string `json:"from"`
	To   string `json:"to"`
	// Packets and Bytes count the nodes' IP packets that it sent on. Drops and Marks count those
	// that its queue dropped and marked. None of them counts cross traffic.
	Packets int64 `json:"packets"`
	Bytes   int64 `json:"bytes"`
	Drops   int64 `json:"drops,omitempty"`
	Marks   int64 `json:"marks,omitempty"`

	// The rest is zero without a rate limit. Rate is the limit's mean over the trial, in bits a second.
	Rate int64    `json:"rate_bps,omitempty"`
	AQM  link.AQM `json:"aqm,omitempty"`
	// Utilisation is the share of the capacity that was used, also by cross traffic.
	Utilisation float64 `json:"utilisation,omitempty"`
	// A packet's queueing delay lasts until its first bit is sent.
	DelayMedian time.Duration `json:"delay_median_ns,omitempty"`
	DelayP99    time.Duration `json:"delay_p99_ns,omitempty"`
	DelayMax    time.Duration `json:"delay_max_ns,omitempty"`

	// The rest is kept only for the fullest few. At the time (i+1)*Step, Queue[i] bytes
	// were waiting, and Sent[i] had been sent. Both count cross traffic too.
	Delays Histogram     `json:"delays,omitzero"`
	Step   time.Duration `json:"step_ns,omitempty"`
	Queue  []int64       `json:"queue_bytes,omitempty"`
	Sent   []int64       `json:"sent_bytes,omitempty"`
}

// Name is how faults write the edge.
func (e Edge) Name() string { return e.From + ">" + e.To }

// Bottleneck is the rate limit with the highest utilisation, or nil if no packet met one.
func (r *Result) Bottleneck() *Edge {
	if len(r.Edges) == 0 || r.Edges[0].Rate == 0 {
		return nil
	}
	return &r.Edges[0]
}
