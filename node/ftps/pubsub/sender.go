package pubsub

import (
	"fmt"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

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

	// sentAt is when the last message was multicast.
	sentAt time.Duration

	audience
	begun bool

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
	sealing, sealed  bool
}

// A run is the messages from first up to end, which were multicast in a row.
// After them the client had made sent multicasts in the view, on all its topics.
type run struct{ first, end, sent int }

func (p *Publisher) ready() {
	if !p.topic.Durable() {
		p.view = p.topic.View()
	}
	p.client.log.Printf("announced %q in %s", p.name, deployed.GroupName(p.topic.Group()))
	if p.wanted > 0 {
		p.client.log.Printf("waiting for subscribers: %d", p.wanted)
	}
	p.callSubscribers()
}

// census returns false if the group cannot take it now.
func (p *Publisher) census() bool {
	idle := p.client.port.Env.Now() - p.sentAt
	p.label = label{number: uint64(p.backlog.next), serial: p.serial, census: true, idle: idle}.appendTo(p.label[:0])
	return p.client.core.Publish(p.topic, p.label, nil) == nil
}

// send multicasts as much of the backlog as the group takes.
func (p *Publisher) send() {
	b := &p.backlog
	if !p.begun || p.failure != nil || p.opened && b.next == b.total {
		return
	}
	if p.topic.Durable() {
		p.sendDurable()
		return
	}
	first := b.next
	if !p.opened {
		p.opened, p.firstInView = p.census(), first
		if !p.opened {
			return
		}
	} else if !p.sendNext() {
		return
	}
	for more := true; more; {
		more = b.next < b.total && p.sendNext()
	}
	if b.next > first {
		p.sentAt = p.client.port.Env.Now()
	}
	if last := len(p.runs) - 1; last >= 0 && p.topic.Sent()-p.runs[last].sent == b.next-first {
		first, p.runs = p.runs[last].first, p.runs[:last]
	}
	p.runs = append(p.runs, run{first: first, end: b.next, sent: p.topic.Sent()})
}

func (p *Publisher) sendNext() bool {
	p.label = label{number: uint64(p.backlog.next), serial: p.serial}.appendTo(p.label[:0])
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
		p.callSubscribers()
		return
	}
	if p.topic.Held() {
		return
	}
	p.dropAbsent()
	p.evicted = false
	p.send()
}
