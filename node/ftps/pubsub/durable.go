package pubsub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
)

// A Position is a message's place in a durable topic. Positions count from 1, over
// all the topic's publishers.
type Position int

// Where a subscription to a durable topic may begin, beside any other position.
const (
	// Now is the next message that is published.
	Now = Position(durable.Now)
	// Start is the topic's first message.
	Start Position = 1
	// Oldest is the first message that the stores still have.
	Oldest = Position(durable.Oldest)
)

// ErrNoStores says that no majority of the stores could be reached in time. A message
// that was not confirmed may still have been stored.
var ErrNoStores = errors.New("no majority of the stores answers")

const (
	// storesTimeout is how long a publisher, or a subscription that does not wait, goes without stores.
	storesTimeout = 30 * time.Second
	// savingTimeout is how long a client that closes tries to save its positions.
	savingTimeout = 8 * time.Second
)

// sendDurable hands over as much of the backlog as may be in flight.
func (p *Publisher) sendDurable() {
	for b := &p.backlog; b.next < b.total && (p.inFlight == 0 || b.next-b.confirmed < p.inFlight); {
		payload, size := b.peek()
		if p.client.core.Publish(p.topic, nil, payload) != nil {
			return
		}
		b.advance(size)
	}
}

// seal waits until the stores know that all messages were acknowledged. Until then, only
// this publisher could tell that a store has forgotten some.
func (p *Publisher) seal(ctx context.Context) error {
	p.sealing = true
	p.client.post(func() { p.client.core.Close(p.topic) })
	err := p.client.await(ctx, func() bool { return p.failure != nil })
	if errors.Is(p.failure, ErrClosed) {
		return nil
	}
	return cmp.Or(p.failure, err)
}

func (f *feed) receiveDurable(p *client.Publication) {
	if f.recent == nil || f.recent.publisher != p.From {
		f.recent = &cursor{source: source{f.name, deployed.Address(p.From), &f.returned}, publisher: p.From}
	}
	f.subscription.filling.push(&f.recent.source, p.Position, p.Payload)
	f.subscription.noteQueued()
}

// confirmReturned says that the reader is done with all that Next has returned.
func (s *Subscription) confirmReturned() {
	for _, f := range s.feeds {
		f.confirmed = int(f.returned.Load())
	}
}

// acknowledge runs in the event loop.
func (s *Subscription) acknowledge() {
	for _, f := range s.feeds {
		if f.confirmed > 0 {
			f.topic.Acknowledge(f.confirmed)
		}
	}
}

func (a application) Stored(t *client.Topic, count int) {
	if p := a.publisher(t); p != nil {
		p.backlog.confirm(p.backlog.confirmed + count)
		p.send()
	}
}

func (a application) Gone(t *client.Topic, first, count int) {
	if f := a.feed(t); f != nil {
		s := f.subscription
		event := Event{Kind: Expired, Topic: f.name, Position: Position(first), Count: count}
		s.filling.entries = append(s.filling.entries, entry{source: &source{returned: &f.returned}, number: first + count - 1, other: &event})
		s.noteQueued()
	}
}

func (a application) Closed(t *client.Topic, err error) {
	if p := a.publisher(t); p != nil {
		p.sealed = true
		p.end(cmp.Or(unsaved(t, err), ErrClosed))
	}
	if i := slices.Index(a.saving, t); i >= 0 {
		a.saving = slices.Delete(a.saving, i, i+1)
		a.unsaved = errors.Join(a.unsaved, unsaved(t, err))
	}
}

func unsaved(t *client.Topic, cause error) error {
	if cause == nil {
		return nil
	}
	if t.Announced() {
		return topicError(t.Name(), fmt.Errorf("all messages were acknowledged, but the stores did not confirm that they still have them: %w", cause))
	}
	return topicError(t.Name(), fmt.Errorf("the last position was not saved, so some messages will come again: %w", cause))
}

// watchStores runs in each tick, and tells of stores that stay away.
func (a application) watchStores() {
	ticks, away := deployed.Timing.Ticks, a.core.Leaderless()
	if lost := away > ticks(deployed.Timing.Timeout); lost != a.storesLost {
		if a.storesLost = lost; lost {
			a.log.Printf("waiting: %v", ErrNoStores)
		} else if a.core.HasLeader() {
			a.log.Printf("the stores answer again")
		}
	}
	if a.closed && away > ticks(savingTimeout) {
		for len(a.saving) > 0 {
			a.Closed(a.saving[0], ErrNoStores)
		}
	}
	for _, p := range slices.Clone(a.publishers) {
		p.waited++
		if !p.topic.Durable() || p.begun && !p.sealing && p.backlog.confirmed == p.backlog.total {
			p.waited = 0
		}
		switch {
		case min(p.waited, away) <= ticks(storesTimeout):
		case p.sealing:
			a.Closed(p.topic, ErrNoStores)
		default:
			p.end(topicError(p.name, ErrNoStores))
		}
	}
	for _, s := range slices.Clone(a.subscriptions) {
		for _, f := range s.feeds {
			if away > ticks(storesTimeout) && f.topic.Durable() && !f.topic.Ready() && !s.options.Wait {
				s.end(topicError(f.name, ErrNoStores))
			}
		}
	}
}
