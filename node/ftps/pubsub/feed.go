package pubsub

import (
	"encoding/binary"
	"maps"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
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
	// dropped says that the publisher went without leaving, and so may be back.
	dropped bool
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
	f.subscription.tell(Event{Kind: ViewChanged, Topic: f.name, View: newView(f.topic.View())})
}

func (f *feed) receive(p *client.Publication) {
	if p.Position > 0 {
		f.receiveDurable(p)
		return
	}
	number, size := binary.Uvarint(p.Label)
	serial, _ := binary.Uvarint(p.Label[max(size, 0):])
	if f.recent == nil || f.recent.publisher != p.From || f.recent.serial != serial {
		if known := f.next[p.From]; known == nil || known.serial != serial {
			f.next[p.From] = &cursor{source: source{topic: f.name, from: deployed.Address(p.From)}, publisher: p.From, serial: serial, number: number}
		}
		f.recent = f.next[p.From]
	}
	s, due := f.subscription, f.recent
	if number > due.number {
		s.tell(Event{Kind: Missed, Topic: f.name, From: due.from, Number: int(due.number), Count: int(number - due.number)})
	}
	if number >= due.number && s.failure == nil {
		due.number = number + 1
		s.filling.push(&due.source, int(number), p.Payload)
		s.noteQueued()
	}
}

func (f *feed) install(view wire.View) {
	var lost []*cursor
	f.recent = nil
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
