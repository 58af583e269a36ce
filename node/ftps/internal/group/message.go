package group

import (
	"math"

	"github.com/lossybench/lossybench/internal/node"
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
	// body is the part of a batch of size bytes that starts at offset.
	size, offset int
	body         []byte

	about   wire.ViewID
	other   wire.View // proposed, probing, on offer, or gone on without the receiver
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
	case wire.Data, wire.Order, wire.Repair, wire.Piece:
		wire.Int(c, &m.origin)
		wire.Int(c, &m.number)
		wire.Int(c, &m.stable)
		c.Bool(&m.isOrder)
		c.Bool(&m.wantsAck)
		wire.Int(c, &m.size)
		wire.Int(c, &m.offset)
		c.Slice(&m.body, pieceBytes)
		c.Require(m.size > 0 && m.size <= maxBatchBytes && m.offset <= m.size-len(m.body))
	case wire.Ack, wire.Heartbeat:
		wire.Int(c, &m.number)
		wire.Int(c, &m.stable)
		wire.Int(c, &m.delivered)
	case wire.Accuse, wire.Suspect:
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
	case wire.Ready, wire.Waiting, wire.Refuse, wire.Abort, wire.Vouch:
		c.ViewID(&m.about)
	case wire.Absent:
		c.ViewID(&m.about)
		if wire.Int(c, &m.reason); m.reason == evictedYou {
			c.View(&m.other)
		}
	case wire.Probe, wire.Offer:
		c.View(&m.other)
		wire.Int(c, &m.hops)
		c.Bool(&m.isReply)
	case wire.Merge, wire.Survey:
		c.View(&m.other)
	case wire.Install, wire.Ping, wire.Pong:
	default:
		c.Require(false)
	}
	c.Require(m.other.ID.Counter < maxCounter)
}

// repeats says that the message is sent again if it is lost, so that a link
// which is backed up can be spared it.
func (m *message) repeats() bool {
	switch m.kind {
	case wire.Probe, wire.Merge, wire.Survey, wire.Ping, wire.Pong, wire.Waiting:
		return true
	default:
		return m.kind == wire.Absent && m.reason == movedOn
	}
}

// seeks says that the message looks for another view. It is no sign of life to
// one who waits for its sender, as it also comes from a member that hears nothing.
func (m *message) seeks() bool {
	return m.kind == wire.Probe || m.kind == wire.Offer || m.kind == wire.Merge || m.kind == wire.Ping
}
