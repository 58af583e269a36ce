package pubsub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// SubscribeOptions may all be left out.
type SubscribeOptions struct {
	// Wait accepts topics that nobody has announced yet. Their publishers wait for this
	// subscriber, and each topic starts with a [ViewChanged] event when it is joined.
	Wait bool
	// StopOnMiss closes the subscription after its first [Missed] event, even if
	// nobody is reading it. Otherwise it goes on with later messages.
	StopOnMiss bool
	// From is where durable topics begin, which by default is [Now].
	From Position
	// Name has the stores keep this subscriber's position in each durable topic. A
	// name that they know goes on from there, whatever From says, except that it passes
	// over expired messages before From. It is taken from any subscriber that uses it.
	Name string
}

// Check refuses options that no topic could take.
func (o SubscribeOptions) Check() error {
	switch {
	case o.From < Oldest:
		return fmt.Errorf("a subscription cannot begin at position %d", o.From)
	case len(o.Name) > durable.MaxName:
		return fmt.Errorf("a subscriber's name has at most %d bytes, not %d", durable.MaxName, len(o.Name))
	}
	return nil
}

// A Kind says what an [Event] is. Later releases may add kinds.
type Kind uint8

// The kinds of event.
const (
	// Message brings the Payload of message Number of the publisher From.
	Message Kind = iota
	// ViewChanged brings the View in which the following messages were sent.
	ViewChanged
	// Missed says that Count messages of the publisher From will never come,
	// starting with Number. A Count of 0 says that the number is unknown: From
	// published while this client was silent or, without a From, this client was evicted
	// and misses whatever anyone publishes until it has merged back.
	Missed
	// PublisherLost says that From was dropped from the group before its message
	// Number. If it comes back, it sends again what was not confirmed.
	PublisherLost
	// Expired says that the stores no longer have Count messages of a durable topic,
	// from Position on. The subscription goes on after them.
	Expired
)

// An Event is one thing that happened on a topic. Its Kind says which fields are set.
type Event struct {
	Kind  Kind
	Topic string
	From  netip.AddrPort
	// Number counts a publisher's messages from 0.
	Number, Count int
	// Position takes the place of Number on a durable topic. Such a topic has one
	// [ViewChanged] event, with an empty view and the position at which it begins.
	Position Position
	// Payload is valid until the next call to [Subscription.Next].
	Payload []byte
	View    *View
}

// A Subscription receives the messages of some topics. One goroutine at a time may
// read it, and any may close it.
type Subscription struct {
	client  *Client
	options SubscribeOptions
	feeds   []*feed
	// failure is why it has ended, or nil.
	failure error

	// The event loop fills one queue while the reader has the other.
	filling, reading queue
	// Of the events so far, the reader is done with read.
	queued, read int
	// returned counts the events of the batch that Next has returned. An orderly end
	// takes them as read too, which makes finished events in all.
	returned atomic.Int64
	finished int
	aborted  bool
}

// Subscribe joins the groups of some topics. Messages that are published after it
// returns will arrive. A client has one subscription to a topic at a time.
func (c *Client) Subscribe(ctx context.Context, topics []string, options SubscribeOptions) (*Subscription, error) {
	if len(topics) == 0 {
		return nil, errors.New("a subscription needs a topic")
	}
	if err := options.Check(); err != nil {
		return nil, err
	}
	s := &Subscription{client: c, options: options}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		if err := client.CheckTopic(name); err != nil {
			return nil, err
		}
		s.feeds = append(s.feeds, &feed{subscription: s, name: name, next: map[wire.Member]*cursor{}})
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, ErrClosed
	}
	c.post(s.open)
	if err := c.await(ctx, func() bool { return s.failure != nil || !slices.ContainsFunc(s.feeds, (*feed).opening) }); err != nil {
		c.post(func() { s.end(ErrClosed) })
		return nil, err
	}
	if s.failure != nil && (s.queued == 0 || !errors.Is(s.failure, ErrClosed)) {
		return nil, s.failure
	}
	for _, f := range s.feeds {
		if s.failure == nil && !f.topic.Ready() {
			c.log.Printf("waiting for %q", f.name)
		}
	}
	return s, nil
}

// opening says that a message which is published now could still pass the feed by.
func (f *feed) opening() bool {
	if f.topic == nil {
		return true
	}
	s := f.subscription
	waiting := f.topic.Awaited() && f.lease.granted || f.topic.Stranded()
	return !f.topic.Ready() && (!s.options.Wait || !waiting)
}

func (s *Subscription) open() {
	c := s.client
	for _, other := range c.subscriptions {
		for _, taken := range other.feeds {
			if slices.ContainsFunc(s.feeds, func(f *feed) bool { return f.name == taken.name }) {
				s.failure = topicError(taken.name, errors.New("this client subscribes to it already"))
				return
			}
		}
	}
	for _, f := range s.feeds {
		f.lease.token = c.port.Env.Rand().Int()
		f.sendInterest(false)
		f.topic = c.core.Subscribe(f.name, s.options.Wait, client.Replay{Name: s.options.Name, Start: durable.Start(s.options.From)})
	}
	c.subscriptions = append(c.subscriptions, s)
}

// Next waits for the next event. Once the subscription has ended, Next returns the
// events that came before, and then the reason, which is [ErrClosed] after Close.
//
// Events come in batches. A call that finds the batch used up confirms it to the
// publishers. So a slow reader holds them back, and is evicted after evict-after.
func (s *Subscription) Next(ctx context.Context) (event Event, _ error) {
	if s.Buffered() == 0 {
		if err := s.refill(ctx); err != nil {
			return Event{}, err
		}
	}
	s.returned.Store(int64(s.reading.taken) + 1)
	s.reading.pop(&event)
	return event, nil
}

// Buffered counts the events that are left in the batch. When it is 0, a reader
// that buffers its own work should finish that work before it calls Next.
func (s *Subscription) Buffered() int { return len(s.reading.entries) - s.reading.taken }

func (s *Subscription) refill(ctx context.Context) error {
	c := s.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.reading.taken > 0 {
		s.read += s.reading.taken
		s.reading.reset()
		s.returned.Store(0)
		s.confirmReturned()
		eventloop.Wake(c.node)
	}
	err := c.await(ctx, func() bool { return len(s.filling.entries) > 0 || s.failure != nil })
	if len(s.filling.entries) == 0 {
		return cmp.Or(s.failure, err)
	}
	s.filling, s.reading = s.reading, s.filling
	return nil
}

// Close unsubscribes. It does not wait. It confirms the events that Next had returned
// by then, and the publishers learn that the others were not read. A name goes on
// after those events, once [Client.Close] has saved that position.
func (s *Subscription) Close() {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	if !s.aborted {
		s.confirmReturned()
	}
	s.finishReturned()
	s.client.post(func() { s.end(ErrClosed) })
}

// Abort is Close for a reader that could not handle its events. It confirms nothing
// of the current batch.
func (s *Subscription) Abort() {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	s.aborted = true
	s.client.post(func() { s.end(ErrClosed) })
}

func (s *Subscription) finishReturned() {
	if !s.aborted {
		s.finished = s.read + int(s.returned.Load())
	}
}

// firstUnread gives the number of each publisher's first message that the reader is not done with.
func (s *Subscription) firstUnread() map[*source]int {
	first := map[*source]int{}
	for _, entries := range [][]entry{s.filling.entries, s.reading.entries[max(0, s.finished-s.read):]} {
		for _, e := range slices.Backward(entries) {
			first[e.source] = e.number
		}
	}
	return first
}

// end runs in the event loop, and may run twice.
func (s *Subscription) end(cause error) {
	if s.failure != nil {
		return
	}
	c := s.client
	s.failure, c.recent = cause, nil
	c.subscriptions = slices.DeleteFunc(c.subscriptions, func(other *Subscription) bool { return other == s })
	s.acknowledge()
	firstUnread := s.firstUnread()
	for _, f := range s.feeds {
		f.sayFarewell(firstUnread)
		if s.options.Name != "" && f.topic.Ready() {
			c.saving = append(c.saving, f.topic)
		}
		c.core.Close(f.topic)
	}
}

// tell queues an event other than a message.
func (s *Subscription) tell(event Event) {
	s.filling.entries = append(s.filling.entries, entry{other: &event})
	if s.noteQueued(); event.Kind == Missed && s.options.StopOnMiss {
		s.end(ErrClosed)
	}
}

func (s *Subscription) noteQueued() {
	if s.queued++; s.filling.size() > maxUnread {
		s.end(fmt.Errorf("the subscription was ended, because %d MiB of its events were not read", maxUnread>>20))
	}
}
