package pubsub

import (
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	// maxAbsences wait for a flush to report them. Further ones are only logged.
	maxAbsences = 1024
	// gatherTimeouts is how many suspicion timeouts a publisher waits for subscribers
	// that the gossip service hears, and the group does not.
	gatherTimeouts = 4
)

// An audience is who is owed a publisher's messages.
type audience struct {
	// subscribers have shown themselves, and have neither ended nor been dropped.
	subscribers map[node.ID]wire.Member
	// wanted is how many of them the publisher was told to wait for.
	wanted int
	// expected had subscribed before the announcement, and are true while the gossip
	// service hears them. The map is nil until the service has answered.
	expected map[node.ID]bool
	// gathered counts the ticks since the publisher joined its group.
	gathered int
	absences []absence
}

// An absence is the messages that a subscriber did not confirm. It is open until the
// subscriber is back.
type absence struct {
	subscriber node.ID
	from, to   int
	// ended says that the subscription did, as opposed to being cut off.
	open, ended bool
}

// A presence is a subscriber's word to a publisher. It shares a stream with the
// group's acknowledgements, so none that is sent later can overtake it.
type presence struct {
	topic string
	ended bool
	// A subscription that has ended read the messages of the announcement serial up
	// to the number unread. If none had reached it, serial is 0.
	serial uint64
	unread int
}

func (m *presence) Code(c *wire.Codec) {
	c.String(&m.topic, wire.MaxTopic)
	c.Bool(&m.ended)
	wire.Int(c, &m.serial)
	wire.Int(c, &m.unread)
}

// inquire asks the gossip service for the subscribers.
func (p *Publisher) inquire() {
	p.client.port.Repeat(p.client.gossip, wire.Inquiry, wire.Servers, &gossip.Inquiry{Topic: p.name, Serial: p.serial})
}

// gather runs in each tick.
func (p *Publisher) gather() {
	if p.begun || !p.topic.Placed() {
		return
	}
	p.inquire()
	if !p.topic.Ready() {
		return
	}
	p.gathered++
	if p.expected == nil && p.outOfPatience() {
		p.end(topicError(p.name, client.ErrNoGossip))
		return
	}
	p.callSubscribers()
}

func (p *Publisher) outOfPatience() bool {
	return p.gathered > gatherTimeouts*p.client.port.TimeoutTicks
}

func (p *Publisher) callSubscribers() {
	p.beginIfAttended()
	if !p.begun && !p.topic.Durable() {
		p.census()
	}
}

func (p *Publisher) onAudience(answer gossip.Audience) {
	if p.begun {
		return
	}
	if p.expected == nil {
		p.expected = map[node.ID]bool{}
		for _, subscriber := range slices.Concat(answer.Awake, answer.Silent) {
			p.expected[subscriber] = true
		}
		delete(p.expected, p.client.node.Self()) // it joins together with the publisher
	}
	for subscriber, wasAwake := range p.expected {
		switch {
		case slices.Contains(answer.Awake, subscriber):
			p.expected[subscriber] = true
		case slices.Contains(answer.Silent, subscriber):
			p.expected[subscriber] = false
		case wasAwake: // it has ended
			delete(p.expected, subscriber)
		}
	}
	p.beginIfAttended()
}

func (p *Publisher) beginIfAttended() {
	if p.begun || !p.topic.Ready() || !p.topic.Durable() && !p.attended() {
		return
	}
	p.begun = true
	for _, subscriber := range slices.Sorted(maps.Keys(p.expected)) {
		if !p.hasShown(subscriber) {
			p.client.log.Printf("beginning %q without the subscriber at %s, which does not answer", p.name, eventloop.AddressOf(subscriber))
			p.noteAbsence(absence{subscriber: subscriber, open: true})
		}
	}
	p.send()
}

func (p *Publisher) attended() bool {
	for subscriber, awake := range p.expected {
		if awake && !p.hasShown(subscriber) && !p.outOfPatience() {
			return false
		}
	}
	return p.expected != nil && len(p.subscribers) >= p.wanted
}

func (p *Publisher) onPresence(subscriber node.ID, m presence) {
	rank := p.view.Rank(subscriber)
	switch {
	case rank < 0:
	case m.ended:
		p.unsubscribed(subscriber, m)
	default:
		p.subscribers[subscriber] = p.view.Members[rank]
		if a := p.openAbsence(subscriber); a != nil {
			a.to, a.open = p.firstInView, false
			if a.ended {
				a.to = p.backlog.published
			}
		}
		p.beginIfAttended()
	}
}

// unsubscribed owes nothing more to a subscriber that had read all there was.
func (p *Publisher) unsubscribed(subscriber node.ID, m presence) {
	delete(p.subscribers, subscriber)
	delete(p.expected, subscriber)
	if m.serial == p.serial && m.unread < p.backlog.total && p.openAbsence(subscriber) == nil {
		p.client.log.Printf("the subscriber at %s has ended, and confirmed only the first %d messages on %q", eventloop.AddressOf(subscriber), m.unread, p.name)
		p.noteAbsence(absence{subscriber: subscriber, from: m.unread, open: true, ended: true})
	}
}

// dropAbsent follows a change of view.
func (p *Publisher) dropAbsent() {
	for subscriber, member := range p.subscribers {
		if slices.Contains(p.view.Members, member) {
			continue
		}
		delete(p.subscribers, subscriber)
		if p.evicted || slices.Contains(p.topic.Dropped(), member) {
			p.client.log.Printf("dropped the subscriber at %s, which has confirmed only the first %d messages on %q", eventloop.AddressOf(subscriber), p.backlog.confirmed, p.name)
			p.noteAbsence(absence{subscriber: subscriber, from: p.backlog.confirmed, open: true})
		}
	}
}

func (a *audience) hasShown(subscriber node.ID) bool {
	_, shown := a.subscribers[subscriber]
	return shown
}

func (a *audience) noteAbsence(missed absence) {
	if len(a.absences) < maxAbsences {
		a.absences = append(a.absences, missed)
	}
}

func (a *audience) openAbsence(subscriber node.ID) *absence {
	for i, missed := range a.absences {
		if missed.open && missed.subscriber == subscriber {
			return &a.absences[i]
		}
	}
	return nil
}

// reportAbsences keeps only the open ones, which have cost no message so far.
func (p *Publisher) reportAbsences() (losses []error) {
	p.absences = slices.DeleteFunc(p.absences, func(a absence) bool {
		if a.open {
			a.to = p.backlog.published
		}
		if a.to > a.from {
			losses = append(losses, &UnconfirmedError{First: a.from, Count: a.to - a.from, Total: p.backlog.published, Subscriber: eventloop.AddressOf(a.subscriber)})
		}
		return a.to > a.from || !a.open
	})
	return losses
}
