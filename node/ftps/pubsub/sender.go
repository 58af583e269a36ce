package pubsub

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// maxAbsences wait for a flush to report them. Further ones are only logged.
const maxAbsences = 1024

// A sender is the part of a publisher that the event loop drives.
//
// It labels each message with its number. So after an eviction it can send again
// all that was not confirmed, and the subscribers skip what they already have.
type sender struct {
	topic *client.Topic
	// serial tells this announcement's numbers from those of an earlier one.
	serial  uint64
	view    wire.View
	backlog backlog
	label   []byte

	// subscribers have answered a census, and have neither left nor been dropped.
	subscribers map[wire.Member]bool
	awaited     int
	begun       bool
	absences    []absence

	// Each view opens with a census. Once that is stable, so are the messages of
	// earlier views. firstInView is the first message after it.
	opened      bool
	firstInView int
	// runs are what was sent in this view and is not confirmed.
	runs []run
	// evicted lasts until the publisher has merged back.
	evicted bool

	// inFlight is a durable publisher's limit, and waited counts the ticks for which it has needed the stores.
	inFlight, waited int
}

// A run is the messages from first up to end, which were multicast in a row.
// After them the client had made sent multicasts in the view, on all its topics.
type run struct{ first, end, sent int }

// An absence is the messages that a dropped subscriber did not confirm. It is open
// until the subscriber is back.
type absence struct {
	subscriber wire.Member
	from, to   int
	open       bool
}

func (p *Publisher) ready() {
	if !p.topic.Durable() {
		p.view = p.topic.View()
	}
	p.client.log.Printf("announced %q in %s", p.name, deployed.GroupName(p.topic.Group()))
	if p.awaited > 0 {
		p.client.log.Printf("waiting for subscribers: %d", p.awaited)
	}
	p.callSubscribers()
}

func (p *Publisher) callSubscribers() {
	if p.beginIfAttended(); !p.begun && p.topic.Ready() {
		p.client.core.Census(p.topic)
	}
}

func (p *Publisher) beginIfAttended() {
	if !p.begun && p.topic.Ready() && len(p.subscribers) >= p.awaited {
		p.begun = true
		p.send()
	}
}

func (p *Publisher) present(subscriber wire.Member) {
	p.subscribers[subscriber] = true
	for i := range p.absences {
		if a := &p.absences[i]; a.open && a.subscriber == subscriber {
			a.to, a.open = p.firstInView, false
		}
	}
	p.beginIfAttended()
}

// send multicasts as much of the backlog as the group takes.
func (p *Publisher) send() {
	b, core := &p.backlog, p.client.core
	if !p.begun || p.failure != nil || p.opened && b.next == b.total {
		return
	}
	if p.topic.Durable() {
		p.sendDurable()
		return
	}
	first := b.next
	if !p.opened {
		if p.opened, p.firstInView = core.Census(p.topic), first; !p.opened {
			return
		}
	} else if !p.sendNext() {
		return
	}
	for more := true; more; {
		more = b.next < b.total && p.sendNext()
	}
	if last := len(p.runs) - 1; last >= 0 && p.topic.Sent()-p.runs[last].sent == b.next-first {
		first, p.runs = p.runs[last].first, p.runs[:last]
	}
	p.runs = append(p.runs, run{first: first, end: b.next, sent: p.topic.Sent()})
}

func (p *Publisher) sendNext() bool {
	p.label = binary.AppendUvarint(binary.AppendUvarint(p.label[:0], uint64(p.backlog.next)), p.serial)
	payload, size := p.backlog.peek()
	if p.client.core.Publish(p.topic, p.label, payload) != nil {
		return false
	}
	p.backlog.advance(size)
	return true
}

// confirm forgets the messages that every member has.
func (p *Publisher) confirm() {
	for ; len(p.runs) > 0; p.runs = p.runs[1:] {
		r := p.runs[0]
		unstable := max(0, r.sent-(p.topic.Sent()-p.topic.Unstable()))
		if r.end-unstable >= r.first {
			p.backlog.confirm(r.end - unstable)
		}
		if unstable > 0 {
			return
		}
	}
}

func (p *Publisher) evict() {
	if p.begun {
		p.evicted, p.opened, p.runs = true, false, nil
		p.backlog.rewind()
		p.client.log.Printf("holding all but the first %d messages on %q until this publisher has merged back", p.backlog.next, p.name)
	}
}

func (p *Publisher) strand() {
	if p.begun {
		p.end(fmt.Errorf("%w, and could not merge back within evict-after", ErrEvicted))
	}
}

func (p *Publisher) install(view wire.View) {
	p.view, p.opened, p.runs = view, false, nil
	if !p.begun {
		clear(p.subscribers)
		return
	}
	if p.topic.Held() {
		return
	}
	for subscriber := range p.subscribers {
		if slices.Contains(view.Members, subscriber) {
			continue
		}
		delete(p.subscribers, subscriber)
		if p.evicted || slices.Contains(p.topic.Dropped(), subscriber) {
			p.client.log.Printf("dropped the subscriber at %s, which has confirmed only the first %d messages on %q", deployed.Address(subscriber), p.backlog.confirmed, p.name)
			if len(p.absences) < maxAbsences {
				p.absences = append(p.absences, absence{subscriber: subscriber, from: p.backlog.confirmed, open: true})
			}
		}
	}
	p.evicted = false
	p.send()
}

// reportAbsences keeps only the open ones, which have cost no message so far.
func (p *Publisher) reportAbsences() (losses []error) {
	p.absences = slices.DeleteFunc(p.absences, func(a absence) bool {
		if a.open {
			a.to = p.backlog.published
		}
		if a.to > a.from {
			losses = append(losses, &UnconfirmedError{First: a.from, Count: a.to - a.from, Total: p.backlog.published, Subscriber: deployed.Address(a.subscriber)})
		}
		return a.to > a.from || !a.open
	})
	return losses
}
