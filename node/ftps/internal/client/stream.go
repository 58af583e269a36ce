package client

import (
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A DurableApplication is what an [Application] must also be to use durable topics.
// For those it gets no views, and no call to Arrive.
type DurableApplication interface {
	// Stored says that a majority of the stores has the topic's next count
	// publications on disk. It may follow [Client.Close].
	Stored(t *Topic, count int)
	// Gone says that count publications from a position on are no longer stored.
	Gone(t *Topic, position, count int)
	// Closed follows [Client.Close], once the stores have all the topic's
	// publications or its position, or else with the reason why they never will.
	Closed(*Topic, error)
}

// A Replay says where a subscription to a durable topic begins.
type Replay struct {
	// Name and Start are as in [durable.Subscription].
	Name  string
	Start durable.Start
}

// A stream is a client's use of one durable topic, as a member is of a group.
type stream struct {
	client *Client
	topic  *Topic
	entry  directory.Entry
	// It has one of the two.
	writer  *durable.Writer
	reader  *durable.Reader
	closed  bool
	arrival Publication
}

// Durable is known from [Application.Placed] on. Such a topic has no view, and no census.
func (t *Topic) Durable() bool { return t.stream != nil }

// Position is the next one that a ready, durable subscription will deliver. It is 0
// for any other topic.
func (t *Topic) Position() int {
	if !t.Durable() || t.stream.reader == nil {
		return 0
	}
	return t.stream.reader.Next()
}

// Stranded is [durable.Reader.Stranded] for a subscription.
func (t *Topic) Stranded() bool { return t.Durable() && t.stream.reader.Stranded() }

// Acknowledge says that the application is done with all before a position of a durable subscription.
func (t *Topic) Acknowledge(position int) { t.stream.reader.Acknowledge(position) }

// HasLeader says that the client has durable topics, and is served by the leading store.
func (c *Client) HasLeader() bool { return c.stores.HasLeader() }

// Leaderless is the number of ticks for which the client's durable topics have
// found no majority of the stores.
func (c *Client) Leaderless() int { return c.stores.Leaderless() }

func (c *Client) openStream(t *Topic, entry directory.Entry) {
	if c.config.Durable == nil {
		c.fail(t, QoSError{entry.Stack.Name})
		return
	}
	s := &stream{client: c, topic: t, entry: entry, arrival: Publication{Topic: []byte(t.Name())}}
	if t.Announced() {
		s.writer = c.stores.Writer(t.Name(), writerEvents{s})
	} else {
		// All of a topic that the subscriber had to wait for is newer than the subscription,
		// so the subscriber must be told if some is gone already.
		if t.replay.Start == durable.Now && t.search.predates {
			t.replay.Start = 1
		}
		s.reader = c.stores.Reader(durable.Subscription{
			Topic: t.Name(), Name: t.replay.Name, Start: t.replay.Start, Waited: c.hub.Env.Now() - t.asked, ManualAcks: c.config.ManualAcks,
		}, readerEvents{s})
	}
	t.stream, c.streams = s, append(c.streams, s)
	c.app.Placed(t)
}

func (s *stream) Opened() {
	s.topic.ready = true
	s.client.app.Ready(s.topic)
}

// forget returns false if the stream was closed before.
func (s *stream) forget() bool {
	if s.closed {
		return false
	}
	s.closed, s.topic.ready = true, false
	s.client.streams = slices.DeleteFunc(s.client.streams, func(other *stream) bool { return other == s })
	return true
}

func (s *stream) close() {
	switch {
	case !s.forget():
	case s.writer != nil:
		s.writer.Close()
	default:
		s.reader.Close()
	}
}

func (s *stream) Ended(err error) {
	if s.forget() {
		s.client.app.Failed(s.topic, err)
	} else {
		s.client.config.Durable.Closed(s.topic, err)
	}
}

// writerEvents is a stream as a [durable.Publisher].
type writerEvents struct{ *stream }

func (w writerEvents) Stored(count int) { w.client.config.Durable.Stored(w.topic, count) }

// readerEvents is a stream as a [durable.Subscriber].
type readerEvents struct{ *stream }

func (r readerEvents) Gone(position, count int) {
	r.client.config.Durable.Gone(r.topic, position, count)
}

func (r readerEvents) Deliver(position int, from wire.Member, label, payload []byte) {
	p := &r.arrival
	p.Position, p.From, p.Label, p.Payload = position, from, label, payload
	r.client.app.Receive(r.topic, p)
}
