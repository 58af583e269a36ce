package wire

import "github.com/lossybench/lossybench/internal/node"

// Limits on what a message may hold.
const (
	// MaxMembers lets a member's rank in a view fit in a byte.
	MaxMembers = 256
	MaxTopic   = 255
	MaxPayload = 1 << 20
	// MaxExtra bounds a layer's note or stamp, and what all codecs together add to a batch.
	MaxExtra = 64 << 10
)

// A Group names a group. Its low 16 bits are its number in G, and its stream.
// The rest is a digest of its stack, so that members with different stacks
// never meet, even if the servers lose G and hand the number out again.
type Group uint32

// Servers is the group of the servers.
const Servers Group = 0

// Stores is the name under which the stores of durable topics find each other.
const Stores Group = 1<<16 - 1

// Number is the group's number in G, from 1.
func (g Group) Number() uint16 { return uint16(g) }

// A Member is one incarnation of a node.
type Member struct {
	Node        node.ID
	Incarnation int
}

// A ViewID names a view. Ids rise with the counter; the creator tells apart
// those of concurrent views.
type ViewID struct {
	Counter int
	Creator Member
}

// A View is who is in a group, by rank.
type View struct {
	ID      ViewID
	Members []Member
}

// Member codes a member.
func (c *Codec) Member(m *Member) {
	Int(c, &m.Node)
	Int(c, &m.Incarnation)
}

// ViewID codes a view's id.
func (c *Codec) ViewID(id *ViewID) {
	Int(c, &id.Counter)
	c.Member(&id.Creator)
}

// View codes a view, which has at least one member and no node twice.
func (c *Codec) View(v *View) {
	c.ViewID(&v.ID)
	List(c, &v.Members, MaxMembers, (*Codec).Member)
	if !c.reading {
		return
	}
	c.Require(len(v.Members) > 0)
	for rank, m := range v.Members {
		c.Require(m.Node != 0 && v.Rank(m.Node) == rank)
	}
}

// Rank returns a node's place in the view, or -1.
func (v View) Rank(id node.ID) int {
	for rank, m := range v.Members {
		if m.Node == id {
			return rank
		}
	}
	return -1
}

// An Event is a step in a member's life, other than a new view.
type Event int

// The events.
const (
	// Joined: this member has merged with those that it can reach.
	Joined Event = iota
	// Blocked: a change of view has begun.
	Blocked
	// Suspected: a member was silent for too long, or its link broke.
	Suspected
	// Evicted: the others went on without this member, which will merge again.
	Evicted
	// Left: the leave is complete, and nothing more will be called.
	Left
	// Stranded: an evicted client could not merge again in time, and no longer
	// holds its publications back.
	Stranded
)
