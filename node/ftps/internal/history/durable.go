package history

import "github.com/lossybench/lossybench/node/ftps/internal/wire"

// Acknowledged says that a publisher was told that more of its publications are stored.
type Acknowledged struct {
	Topic int
	// Total counts all of this incarnation's on the topic.
	Total int64
	// Latencies are those of the new ones, from the time that they fell due.
	Latencies []Latency
}

// Name implements [Record].
func (*Acknowledged) Name() string { return "acknowledged" }

// Code describes the format.
func (r *Acknowledged) Code(c *wire.Codec) {
	wire.Int(c, &r.Topic)
	wire.Int(c, &r.Total)
	wire.List(c, &r.Latencies, maxItems, codeLatency)
}

// A Move is what happens to a durable subscription at a position.
type Move uint8

// The moves.
const (
	Opened    Move = iota // it begins here
	Delivered             // it got a span
	Gone                  // it was told that Count publications are no longer stored
	Saved                 // it is closed, and the stores have this position for its name
)

// A Span is some publications of one sender, which its labels number from Serial on.
type Span struct {
	Position, Count int64
	Sender          wire.Member
	Serial          int64
}

// A Passage is one move of one subscription.
type Passage struct {
	Topic int
	Move  Move
	Span
	// Altered says that label, topic and payload do not belong together.
	Altered bool
}

// Reading is what a client's durable subscriptions did in one call.
type Reading struct{ Passages []Passage }

// Name implements [Record].
func (*Reading) Name() string { return "reading" }

// Code describes the format.
func (r *Reading) Code(c *wire.Codec) {
	wire.List(c, &r.Passages, maxItems, func(c *wire.Codec, p *Passage) {
		wire.Int(c, &p.Topic)
		wire.Int(c, &p.Move)
		wire.Int(c, &p.Position)
		wire.Int(c, &p.Count)
		c.Member(&p.Sender)
		wire.Int(c, &p.Serial)
		c.Bool(&p.Altered)
	})
}

// An End is the position after a topic's last committed publication.
type End struct {
	Topic int
	Next  int64
}

// Standing is a store's place among the others, and the ends that have moved.
type Standing struct {
	Term  int
	Leads bool
	// Held is the last entry that the store has on disk and knows to be committed.
	Held int
	// Confirmed is the last entry that the store has told its leader to be on disk,
	// since its previous standing.
	Confirmed int
	Ends      []End
}

// Name implements [Record].
func (*Standing) Name() string { return "standing" }

// Code describes the format.
func (r *Standing) Code(c *wire.Codec) {
	wire.Int(c, &r.Term)
	c.Bool(&r.Leads)
	wire.Int(c, &r.Held)
	wire.Int(c, &r.Confirmed)
	wire.List(c, &r.Ends, maxItems, func(c *wire.Codec, e *End) {
		wire.Int(c, &e.Topic)
		wire.Int(c, &e.Next)
	})
}

// A Holding says that a disk has a sender's publications on a topic up to a count.
type Holding struct {
	Sender wire.Member
	Topic  int
	Total  int64
}

// Synced says that a write has reached a store's disk.
type Synced struct {
	// Records and Bytes are its size.
	Records, Bytes int
	// Last is the entry with which the disk now ends.
	Last     int
	Holdings []Holding
}

// Name implements [Record].
func (*Synced) Name() string { return "synced" }

// Code describes the format.
func (r *Synced) Code(c *wire.Codec) {
	wire.Int(c, &r.Records)
	wire.Int(c, &r.Bytes)
	wire.Int(c, &r.Last)
	wire.List(c, &r.Holdings, maxItems, func(c *wire.Codec, h *Holding) {
		c.Member(&h.Sender)
		wire.Int(c, &h.Topic)
		wire.Int(c, &h.Total)
	})
}

// A Sector is a part of an encoded update of a disk. In a trial the checker keeps the
// disks, since it outlives every process: a store tells it each write once that is
// synced, and after a restart gets the whole disk as input.
type Sector struct {
	Data []byte
	// Last ends an update. One that is cut short was never synced.
	Last bool
}

const sectorBytes = 1 << 20

// Sectors divides an encoded update.
func Sectors(update []byte) (sectors []Sector) {
	for ; len(update) > sectorBytes; update = update[sectorBytes:] {
		sectors = append(sectors, Sector{Data: update[:sectorBytes]})
	}
	return append(sectors, Sector{Data: update, Last: true})
}

// Name implements [Record].
func (*Sector) Name() string { return "sector" }

// Code describes the format.
func (r *Sector) Code(c *wire.Codec) {
	c.Slice(&r.Data, sectorBytes)
	c.Bool(&r.Last)
}

// Mount is a restarted store's request for its disk.
type Mount struct{}

// Name implements [Record].
func (*Mount) Name() string { return "mount" }

// Code describes the format.
func (*Mount) Code(*wire.Codec) {}
