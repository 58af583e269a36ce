package pubsub

import (
	"maps"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A feed is one topic of a subscription, as the event loop sees it. It skips
// messages that are sent again, and finds gaps.
type feed struct {
	subscription *Subscription
	name         string
	topic        *client.Topic
	// next holds the number of the message that is due from each publisher.
	next   map[wire.Member]*cursor
	recent *cursor
	lease  lease
	// group and members are kept, since a topic that fails has lost them.
	group   wire.Group
	members []wire.Member
	// companions have been in every view since the feed joined, at joinedAt.
	companions []wire.Member
	joinedAt   time.Duration
	// returned is the position of a durable topic after the last that Next has returned,
	// and confirmed the one after the last that the reader is done with.
	returned  atomic.Int64
	confirmed int
}

// A cursor is how far a feed has come in the messages of one publisher.
type cursor struct {
	source
	publisher      wire.Member
	serial, number uint64
	// first is the number at which the feed began.
	first uint64
	// dropped says that the publisher went without leaving, and so may be back.
	dropped bool
}

func (c *cursor) announcement() gossip.Announcement {
	return gossip.Announcement{Publisher: c.publisher.Node, Serial: c.serial}
}

// A source never changes, so the reader may use it without the lock.
type source struct {
	topic string
	from  netip.AddrPort
	// returned is its feed's, and is nil unless the topic is durable.
	returned *atomic.Int64
}

func (f *feed) ready() {
	if first := f.topic.Position(); first > 0 {
		f.subscription.client.log.Printf("subscribed to %q from position %d", f.name, first)
		f.subscription.tell(Event{Kind: ViewChanged, Topic: f.name, Position: Position(first), View: new(View)})
		return
	}
	f.subscription.client.log.Printf("subscribed to %q in %s", f.name, deployed.GroupName(f.topic.Group()))
	f.group, f.members = f.topic.Group(), f.topic.View().Members
	f.companions, f.joinedAt = slices.Clone(f.members), f.subscription.client.port.Env.Now()
	f.subscription.tell(Event{Kind: ViewChanged, Topic: f.name, View: newView(f.topic.View())})
	// A client that was in the group already causes no new view, and so gets no census.
	for _, member := range f.members {
		f.sendPresence(member, presence{})
	}
}

func (f *feed) sendPresence(to wire.Member, word presence) {
	c := f.subscription.client
	word.topic = f.name
	if to.Node == c.node.Self() {
		c.passPresence(to.Node, word)
	} else {
		c.port.Send(to.Node, wire.Presence, f.group, &word)
	}
}

// sayFarewell tells each publisher how far the subscription has read.
func (f *feed) sayFarewell(firstUnread map[*source]int) {
	f.sendInterest(true)
	for _, member := range f.members {
		word := presence{ended: true}
		if at := f.next[member]; at != nil {
			word.serial, word.unread = at.serial, int(at.number)
			if number, behind := firstUnread[&at.source]; behind {
				word.unread = number
			}
		}
		f.sendPresence(member, word)
	}
}

func (f *feed) receive(p *client.Publication) {
	if p.Position > 0 {
		f.receiveDurable(p)
		return
	}
	var l label
	l.parse(p.Label)
	s, at := f.subscription, f.recent
	if at == nil || at.publisher != p.From || at.serial != l.serial {
		at = f.cursorOf(p.From, l)
		f.recent = at
	}
	if l.number > at.number {
		f.reportGap(at, at.number, l.number)
		at.number = l.number
	}
	switch {
	case s.failure != nil:
	case l.census:
		f.sendPresence(p.From, presence{})
	case l.number == at.number:
		at.number++
		s.filling.push(&at.source, int(l.number), p.Payload)
		s.noteQueued()
	}
}

// cursorOf starts a new publisher at message 0, unless its earlier messages are older than the feed.
func (f *feed) cursorOf(publisher wire.Member, l label) *cursor {
	at := f.next[publisher]
	if at == nil || at.serial != l.serial {
		at = &cursor{source: source{topic: f.name, from: deployed.Address(publisher)}, publisher: publisher, serial: l.serial}
		f.next[publisher] = at
		switch passer := f.lease.passer; {
		case passer != nil && *passer == at.announcement():
			f.lease.passer = nil
		case slices.Contains(f.companions, publisher) || l.census && l.idle > f.subscription.client.port.Env.Now()-f.joinedAt:
			at.first, at.number = l.number, l.number
		}
	}
	f.reportPasser() // a gap comes before the messages that follow it
	return at
}

func (f *feed) reportGap(at *cursor, from, to uint64) {
	if to > from {
		f.subscription.tell(Event{Kind: Missed, Topic: f.name, From: at.from, Number: int(from), Count: int(to - from)})
	}
}

func (f *feed) install(view wire.View) {
	var lost []*cursor
	f.recent, f.members = nil, view.Members
	f.companions = slices.DeleteFunc(f.companions, func(m wire.Member) bool { return !slices.Contains(view.Members, m) })
	maps.DeleteFunc(f.next, func(publisher wire.Member, at *cursor) (left bool) {
		switch {
		case slices.Contains(view.Members, publisher):
			at.dropped = false
		case slices.Contains(f.topic.Dropped(), publisher):
			at.dropped, lost = true, append(lost, at)
		default:
			return !at.dropped
		}
		return false
	})
	for _, at := range lost {
		f.subscription.tell(Event{Kind: PublisherLost, Topic: f.name, From: at.from, Number: int(at.number)})
	}
	f.subscription.tell(Event{Kind: ViewChanged, Topic: f.name, View: newView(view)})
}

func (f *feed) evict() { f.subscription.tell(Event{Kind: Missed, Topic: f.name}) }
