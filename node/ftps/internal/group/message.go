package group

import (
	"math"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A message is any that passes between members. Code says which fields each
// kind uses. Ranks and counts refer to the view of the member that they concern.
type message struct {
	kind  node.Kind
	group wire.Group
	view  wire.ViewID // the sender's

	origin            int
	number            int // of this batch, or of the sender's last
	stable, delivered int
	isOrder, wantsAck bool
	// raw is a whole batch as it came, and body the part after the header.
	raw, body []byte

	about   wire.ViewID
	other   wire.View // proposed, probing or on offer
	parents []wire.ViewID
	ranks   []int
	counts  []int
	repairs []repair
	reason  absence
	hops    int
	isReply bool
}

// A repair has its holder send one member an origin's batches after a number.
type repair struct{ origin, to, after int }

// absence is why a member is not in a view.
type absence uint8

const (
	movedOn absence = iota
	left
	evictedYou
)

// maxCounter leaves room to count on from any view that is accepted.
const maxCounter = math.MaxInt / 2

func (m *message) Code(c *wire.Codec) {
	wire.Int(c, &m.group)
	c.ViewID(&m.view)
	switch m.kind {
	case wire.Data, wire.Order, wire.Repair:
		wire.Int(c, &m.origin)
		wire.Int(c, &m.number)
		wire.Int(c, &m.stable)
		c.Bool(&m.isOrder)
		c.Bool(&m.wantsAck)
		c.Slice(&m.body, maxBatchBytes)
	case wire.Ack, wire.Heartbeat:
		wire.Int(c, &m.number)
		wire.Int(c, &m.stable)
		wire.Int(c, &m.delivered)
	case wire.Suspect:
		wire.List(c, &m.ranks, wire.MaxMembers, wire.Int)
	case wire.Propose:
		c.View(&m.other)
		wire.List(c, &m.parents, wire.MaxMembers, (*wire.Codec).ViewID)
	case wire.Report, wire.Cut:
		c.ViewID(&m.about)
		wire.List(c, &m.counts, wire.MaxMembers, wire.Int)
		wire.List(c, &m.repairs, wire.MaxMembers*wire.MaxMembers, func(c *wire.Codec, r *repair) {
			wire.Int(c, &r.origin)
			wire.Int(c, &r.to)
			wire.Int(c, &r.after)
		})
	case wire.Ready, wire.Refuse, wire.Abort:
		c.ViewID(&m.about)
	case wire.Absent:
		c.ViewID(&m.about)
		wire.Int(c, &m.reason)
	case wire.Probe, wire.Offer:
		c.View(&m.other)
		wire.Int(c, &m.hops)
		c.Bool(&m.isReply)
	case wire.Install:
	default:
		c.Require(false)
	}
	c.Require(m.other.ID.Counter < maxCounter)
}
