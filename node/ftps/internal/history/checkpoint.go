package history

import (
	"time"

	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Step is the longest between a busy client's checkpoints. The deliveries in
// one all fall in the same step, counted from the load's start.
const Step = 100 * time.Millisecond

// A Checkpoint is what a client did since its last one.
type Checkpoint struct {
	Groups []Traffic
	Topics []Count

	// Latencies are those of other clients' publications that passed the
	// filter. First and Last are when. Gap is the longest wait between two, and
	// GapEnd is when it ended.
	Latencies                []Latency
	First, Last, Gap, GapEnd time.Duration

	// Blocked is the time that publications were refused, and Published when
	// the last one was taken.
	Blocked, Published time.Duration
	// Finished says that this client's part in the load is over.
	Finished bool
}

// Traffic is what passed in a group's current view, below the filter.
type Traffic struct {
	Group wire.Group
	// Sent counts from the view's start, and Order is a hash of all deliveries since.
	Sent  int64
	Order uint64
	// Ranges are in order for each sender. Under causal order they are all in order.
	Ranges []Range
}

// A Range is some deliveries whose labels number them First, First+1, and so on.
type Range struct {
	Sender wire.Member
	// SentIn is the counter of the view that their labels name.
	SentIn       int
	First, Count int64
	// After is, under causal order, how many messages this process had sent in the view
	// at each of these deliveries.
	After int64
	// LastAt is when the last of them was delivered.
	LastAt time.Duration
	// Altered says that label, topic and payload do not belong together.
	Altered bool
}

// A Count is what happened on one topic.
type Count struct {
	Topic int
	// Abandoned publications fell due, and were never made. Waived ones fell due
	// while a visitor had left the topic, or was coming back.
	Published, Abandoned, Waived int64
	Others, Own                  Crossing
}

// A Crossing counts publications on both sides of the filter.
type Crossing struct{ Arrived, Passed int64 }

// A Latency stands for some deliveries that took within a thousandth of it.
type Latency = meter.Sample

// Name implements [Record].
func (*Checkpoint) Name() string { return "checkpoint" }

// Code describes the format.
func (r *Checkpoint) Code(c *wire.Codec) {
	wire.List(c, &r.Groups, maxItems, codeTraffic)
	wire.List(c, &r.Topics, maxItems, func(c *wire.Codec, n *Count) {
		wire.Int(c, &n.Topic)
		for _, v := range [...]*int64{&n.Published, &n.Abandoned, &n.Waived, &n.Others.Arrived, &n.Others.Passed, &n.Own.Arrived, &n.Own.Passed} {
			wire.Int(c, v)
		}
	})
	wire.List(c, &r.Latencies, maxItems, codeLatency)
	for _, v := range [...]*time.Duration{&r.First, &r.Last, &r.Gap, &r.GapEnd, &r.Blocked, &r.Published} {
		c.Time(v)
	}
	c.Bool(&r.Finished)
}

func codeLatency(c *wire.Codec, l *Latency) {
	c.Time(&l.Took)
	wire.Int(c, &l.Count)
}

func codeTraffic(c *wire.Codec, t *Traffic) {
	wire.Int(c, &t.Group)
	wire.Int(c, &t.Sent)
	wire.Int(c, &t.Order)
	wire.List(c, &t.Ranges, maxItems, func(c *wire.Codec, r *Range) {
		c.Member(&r.Sender)
		wire.Int(c, &r.SentIn)
		wire.Int(c, &r.First)
		wire.Int(c, &r.Count)
		wire.Int(c, &r.After)
		c.Time(&r.LastAt)
		c.Bool(&r.Altered)
	})
}
