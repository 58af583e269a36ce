package pubsub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// AnnounceOptions may all be left out.
type AnnounceOptions struct {
	// QoS is the name of a built-in quality of service, or the path of an XML file
	// of layers. The default is sv.
	QoS string
	// Subscribers is how many subscribers to wait for.
	Subscribers int
	// InFlight is the most messages on a durable topic that are sent and not yet
	// acknowledged. Zero leaves only the limit of 4 MiB.
	InFlight int
}

func (o AnnounceOptions) stack() (stack.Stack, error) { return deployed.FindQoS(cmp.Or(o.QoS, "sv")) }

// Check refuses an unknown QoS, and options that do not suit the QoS.
func (o AnnounceOptions) Check() error {
	qos, err := o.stack()
	return cmp.Or(err, o.check(qos))
}

func (o AnnounceOptions) check(qos stack.Stack) error {
	switch {
	case o.Subscribers < 0 || o.Subscribers >= wire.MaxMembers:
		return fmt.Errorf("a publisher can wait for 0 to %d subscribers, not %d", wire.MaxMembers-1, o.Subscribers)
	case qos.IsDurable() && o.Subscribers > 0:
		return errors.New("a durable publisher does not wait for subscribers: they can read the topic from its start at any time")
	case o.InFlight < 0:
		return fmt.Errorf("a publisher cannot have %d messages in flight", o.InFlight)
	case !qos.IsDurable() && o.InFlight > 0:
		return fmt.Errorf("only a durable publisher limits its messages in flight: the QoS %s has a window of bytes", qos.Name)
	}
	return nil
}

// A Publisher sends messages on one topic. Any goroutine may use it.
type Publisher struct {
	client *Client
	name   string
	done   chan struct{}
	// failure is why it has ended, or nil.
	failure error
	sender
}

// An UnconfirmedError counts messages that may not have arrived. Messages are
// numbered from 0, in the order of their publication.
type UnconfirmedError struct {
	// Count messages from First on were not confirmed, out of Total.
	First, Count, Total int
	// Subscriber did not confirm them, because it unsubscribed or lost contact. If it
	// is the zero value, the publisher itself had to stop, because of Cause.
	Subscriber netip.AddrPort
	Cause      error
}

func (e *UnconfirmedError) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("%v: %d of %d messages were not confirmed", e.Cause, e.Count, e.Total)
	}
	return fmt.Sprintf("%d of %d messages were not confirmed by the subscriber at %s, which unsubscribed or lost contact", e.Count, e.Total, e.Subscriber)
}

func (e *UnconfirmedError) Unwrap() error { return e.Cause }

// Announce creates a topic if need be, joins its group, and waits for those that
// have subscribed already, and for more if asked to. A client has one publisher on a topic at a time.
func (c *Client) Announce(ctx context.Context, topic string, options AnnounceOptions) (*Publisher, error) {
	if err := client.CheckTopic(topic); err != nil {
		return nil, err
	}
	qos, err := options.stack()
	if err = cmp.Or(err, options.check(qos)); err != nil {
		return nil, err
	}
	p := &Publisher{client: c, name: topic, done: make(chan struct{})}
	p.wanted, p.inFlight, p.subscribers = options.Subscribers, options.InFlight, map[node.ID]wire.Member{}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, ErrClosed
	}
	c.post(func() {
		if slices.ContainsFunc(c.publishers, func(other *Publisher) bool { return other.name == topic }) {
			p.end(topicError(topic, errors.New("this client has announced it already")))
			return
		}
		c.announcements++
		p.serial, p.topic = c.announcements, c.core.Announce(topic, qos)
		c.publishers = append(c.publishers, p)
	})
	if err := c.await(ctx, func() bool { return p.begun || p.failure != nil }); err != nil {
		c.post(func() { p.end(ErrClosed) })
		return nil, err
	}
	if p.failure != nil {
		return nil, p.failure
	}
	return p, nil
}

// Publish copies each payload, of up to 1 MiB, and queues it as a message. It takes all of them or
// none. It waits while the subscribers are behind, and while an evicted client
// has not merged back. [Publisher.Flush] tells whether the messages arrived.
func (p *Publisher) Publish(ctx context.Context, payloads ...[]byte) error {
	for _, payload := range payloads {
		if len(payload) > wire.MaxPayload {
			return client.ErrTooLarge
		}
	}
	c := p.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.await(ctx, func() bool { return p.failure != nil || !p.backlog.full() }); err != nil || p.failure != nil {
		return cmp.Or(p.failure, err)
	}
	if p.backlog.next == p.backlog.total {
		eventloop.Wake(c.node)
	}
	for _, payload := range payloads {
		p.backlog.add(payload)
	}
	return nil
}

// Flush waits until every subscriber has read all that was published before the
// call. For whatever may not have arrived, the error joins one or more
// [*UnconfirmedError]. A subscriber that has gone is reported once. On a durable
// topic it waits instead until a majority of the stores has the messages on disk.
func (p *Publisher) Flush(ctx context.Context) error {
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	return p.flush(ctx)
}

func (p *Publisher) flush(ctx context.Context) error {
	b, total := &p.backlog, p.backlog.total
	cause := p.client.await(ctx, func() bool { return b.confirmed >= total || p.failure != nil })
	if cause != nil && p.evicted {
		cause = fmt.Errorf("%w, and not back yet: %w", ErrEvicted, cause)
	}
	cause = cmp.Or(p.failure, cause)
	if b.confirmed < total {
		cause = &UnconfirmedError{First: b.confirmed, Count: total - b.confirmed, Total: total, Cause: cause}
	} else if errors.Is(cause, ErrClosed) {
		cause = nil
	}
	return errors.Join(append([]error{cause}, p.reportAbsences()...)...)
}

// Close flushes, and then ends the announcement even if that failed. The topic stays.
func (p *Publisher) Close(ctx context.Context) error {
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	err := p.flush(ctx)
	if err == nil && p.failure == nil && p.topic.Durable() {
		err = p.seal(ctx)
	}
	p.failure = cmp.Or(p.failure, ErrClosed)
	p.client.post(func() { p.end(ErrClosed) })
	return err
}

// Done is closed when the publisher has ended, because it was closed or has
// failed. [Publisher.Close] then returns the reason for a failure.
func (p *Publisher) Done() <-chan struct{} { return p.done }

// View is the latest view of the topic's group. A durable topic has none.
func (p *Publisher) View() View {
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	return *newView(p.view)
}

// end runs in the event loop, and may run twice.
func (p *Publisher) end(cause error) {
	select {
	case <-p.done:
		return
	default:
	}
	c := p.client
	p.failure = cmp.Or(p.failure, cause)
	c.publishers = slices.DeleteFunc(c.publishers, func(other *Publisher) bool { return other == p })
	if p.topic != nil {
		c.core.Close(p.topic)
		if p.topic.Durable() && errors.Is(cause, ErrClosed) && !p.sealed && p.backlog.confirmed == p.backlog.total {
			c.saving = append(c.saving, p.topic)
		}
	}
	close(p.done)
}
