package gossip

import (
	"cmp"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A group knows only its members, and not who is waiting for a topic, joining, or
// stopped. So subscribers hold leases here. A new publisher waits for those that
// renew theirs, and the others learn from their next renewal that it did not.

// An Interest takes, renews or ends a subscriber's lease.
type Interest struct {
	Topic string
	// Token tells this subscription from an earlier one at the same address.
	Token int
	Ended bool
}

// Code describes the format.
func (i *Interest) Code(c *wire.Codec) {
	c.String(&i.Topic, wire.MaxTopic)
	wire.Int(c, &i.Token)
	c.Bool(&i.Ended)
}

// An Announcement is one use of a topic by a publisher.
type Announcement struct {
	Publisher node.ID
	Serial    uint64
}

// A Lease answers an [Interest].
type Lease struct {
	Token int
	// Renewed is false if the service did not know the subscriber.
	Renewed bool
	// Passed counts the announcements that found the subscriber silent, of which Last is the latest.
	Passed int
	Last   Announcement
}

// Code describes the format.
func (l *Lease) Code(c *wire.Codec) {
	wire.Int(c, &l.Token)
	c.Bool(&l.Renewed)
	wire.Int(c, &l.Passed)
	wire.Int(c, &l.Last.Publisher)
	wire.Int(c, &l.Last.Serial)
}

// An Inquiry asks for a topic's subscribers. A publisher repeats it until it begins.
type Inquiry struct {
	Topic  string
	Serial uint64
}

// Code describes the format.
func (i *Inquiry) Code(c *wire.Codec) {
	c.String(&i.Topic, wire.MaxTopic)
	wire.Int(c, &i.Serial)
}

// An Audience answers an [Inquiry]. It leaves out subscribers whose connection has ended,
// and silent ones that earlier publishers have reported, as a group would evict them.
type Audience struct {
	Serial        uint64
	Awake, Silent []node.ID
}

// Code describes the format.
func (a *Audience) Code(c *wire.Codec) {
	wire.Int(c, &a.Serial)
	wire.List(c, &a.Awake, wire.MaxMembers, wire.Int)
	wire.List(c, &a.Silent, wire.MaxMembers, wire.Int)
}

// A holder is a subscriber, which was last heard in some tick.
type holder struct {
	Lease
	heard int
	// givenUp is the tick in which a publisher first found it silent since then, or 0.
	givenUp      int
	disconnected bool
}

func (s *Service) silent(h *holder) bool {
	return h.disconnected || s.port.Ticks-h.heard > s.port.TimeoutTicks*3/2
}

func (s *Service) onInterest(from node.ID, data []byte) {
	var interest Interest
	if !s.port.Decode(data, &interest) {
		return
	}
	h := s.holders[interest.Topic][from]
	if h != nil && (interest.Ended || h.Token != interest.Token) {
		s.release(interest.Topic, from)
		h = nil
	}
	if interest.Ended {
		return
	}
	if h == nil {
		if !s.makeRoom() {
			return
		}
		h = &holder{Lease: Lease{Token: interest.Token}}
		s.hold(interest.Topic, from, h)
	}
	h.heard, h.givenUp, h.disconnected = s.port.Ticks, 0, false
	s.port.Repeat(from, wire.Lease, wire.Servers, &h.Lease)
	h.Renewed = true
}

func (s *Service) hold(topic string, subscriber node.ID, h *holder) {
	if s.holders[topic] == nil {
		s.holders[topic] = map[node.ID]*holder{}
	}
	s.holders[topic][subscriber] = h
	s.leases++
}

func (s *Service) release(topic string, subscriber node.ID) {
	delete(s.holders[topic], subscriber)
	if len(s.holders[topic]) == 0 {
		delete(s.holders, topic)
	}
	s.leases--
}

// makeRoom forgets the silent only when it must, since they may come back at any time.
func (s *Service) makeRoom() bool {
	if s.leases < maxEntries {
		return true
	}
	for topic, holders := range s.holders {
		for subscriber, h := range holders {
			if s.silent(h) {
				s.release(topic, subscriber)
			}
		}
	}
	return s.leases < maxEntries
}

func (s *Service) onInquiry(from node.ID, data []byte) {
	var inquiry Inquiry
	if !s.port.Decode(data, &inquiry) || !s.complete() {
		return
	}
	audience, asker := Audience{Serial: inquiry.Serial}, Announcement{from, inquiry.Serial}
	for subscriber, h := range s.holders[inquiry.Topic] {
		list := &audience.Awake
		if s.silent(h) {
			list, h.givenUp = &audience.Silent, cmp.Or(h.givenUp, s.port.Ticks)
			if h.Last != asker {
				h.Passed, h.Last = h.Passed+1, asker
			}
		}
		reported := h.givenUp > 0 && s.port.Ticks-h.givenUp > s.port.TimeoutTicks
		if !h.disconnected && !reported && len(*list) < wire.MaxMembers {
			*list = append(*list, subscriber)
		}
	}
	s.port.Repeat(from, wire.Audience, wire.Servers, &audience)
}

func (s *Service) disconnect(peer node.ID) {
	for _, holders := range s.holders {
		if h := holders[peer]; h != nil {
			h.disconnected = true
		}
	}
}
