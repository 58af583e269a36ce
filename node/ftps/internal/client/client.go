// Package client is what publishers and subscribers run. It asks the servers
// once for each topic's group (connect.go), joins that, and filters what the
// group delivers (member.go). After an eviction it holds publications back
// (exile.go), and it can refill servers that restarted (restore.go). A
// durable topic goes through the stores instead of a group (stream.go).
package client

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/group"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Config describes a client.
type Config struct {
	Timing wire.Timing
	Gossip node.ID
	// AnyLookups spreads subscriptions over the servers.
	AnyLookups bool
	// Restores has the client register its open topics again and again.
	Restores bool
	// ManualAcks holds the publishers back until deliveries are acknowledged
	// with [Client.Receipts]. Durable topics wait for [Topic.Acknowledge] instead.
	ManualAcks bool
	// Durable is nil for a client that takes no durable topics. Stores is as in
	// [durable.Config].
	Durable DurableApplication
	Stores  []node.ID
}

// A Publication is valid only during the call that hands it over.
type Publication struct {
	From wire.Member
	// Label is a header of the application's, of at most 255 bytes.
	Topic, Label, Payload []byte
	// Position counts a durable topic's publications from 1, and is otherwise 0.
	Position int
}

// An Application uses a client. Its methods may call any of the client's but Flush.
type Application interface {
	// Placed says that a server has named the topic's group. Ready follows once
	// that is joined, or else Failed, which closes the topic.
	Placed(*Topic)
	Ready(*Topic)
	Failed(*Topic, error)
	// Receive hands over a publication on a ready subscription.
	Receive(*Topic, *Publication)
	// Writable says that a blocked publication is worth trying again.
	Writable()

	// Install, Notify and Arrive show a group as it is below the filter.
	Install(wire.Group, wire.View)
	Notify(wire.Group, wire.Event)
	Arrive(wire.Group, *Publication)
}

// A Topic is one announcement or subscription.
type Topic struct {
	request directory.Request
	search  search
	replay  Replay
	// asked is when a subscription began.
	asked time.Duration
	// A placed topic has a member, or a stream if it is durable.
	member *member
	stream *stream
	ready  bool
}

// Name is the topic's.
func (t *Topic) Name() string { return t.request.Topic }

// Announced says that the topic is no subscription.
func (t *Topic) Announced() bool { return t.request.Intent == directory.Announce }

// Group is known from [Application.Placed] until the topic is closed.
func (t *Topic) Group() wire.Group {
	if t.Durable() {
		return t.stream.entry.Group()
	}
	return t.member.id
}

// Ready says that the topic is open, and its group joined.
func (t *Topic) Ready() bool { return t.ready }

// Awaited says that a server did not know the topic, so that the subscription had to wait.
func (t *Topic) Awaited() bool { return t.search.predates }

// Unstable counts the client's latest publications, in the current
// view of a ready topic's group, that some member has yet to acknowledge.
func (t *Topic) Unstable() int { return t.member.group.Unstable() }

// Sent counts the client's multicasts in the current view of a ready topic's
// group, on any topic. All but the last [Topic.Unstable] are stable.
func (t *Topic) Sent() int { return t.member.group.Sent() }

// View is the current view of a ready topic's group.
func (t *Topic) View() wire.View { return t.member.group.View() }

// Placed says that the topic is open, is not durable, and has a known group.
func (t *Topic) Placed() bool { return t.member != nil }

// Dropped is [group.Group.Dropped] for a ready topic.
func (t *Topic) Dropped() []wire.Member { return t.member.group.Dropped() }

// Held says that the client was evicted from a ready topic's group, and refuses
// publications until it has merged back or is [wire.Stranded].
func (t *Topic) Held() bool { return t.member.exile != nil }

// A Client is one process's use of FTPS. Its owner passes it the process's events.
type Client struct {
	config  Config
	hub     *group.Hub
	app     Application
	members []*member
	stores  *durable.Client
	streams []*stream
	head    []byte
	filter  map[string]*Topic
	// recent spares a run of publications on one topic the look-up in filter.
	recent *Topic
	finder
}

// New starts a client. It takes the timers that [group.Hub] does, and [durable.FlushTimer].
func New(env node.Env, config Config, app Application) *Client {
	c := &Client{config: config, app: app, filter: map[string]*Topic{}, hub: group.NewHub(env, config.Timing, config.Gossip)}
	// A reply to an earlier incarnation must match no request of this one.
	c.lastID, c.located = int(env.Rand().Int32()), -1
	c.hub.ManualAcks = config.ManualAcks
	c.stores = durable.New(c.hub.Port, durable.Config{Stores: config.Stores, Gossip: config.Gossip}, app.Writable)
	return c
}

// Announce makes ready to publish, and creates the topic if need be.
func (c *Client) Announce(name string, qos stack.Stack) *Topic {
	return c.open(directory.Request{Intent: directory.Announce, Topic: name, Stack: qos})
}

// Subscribe never creates the topic: it fails on an unknown one, or waits for
// it. A client has one subscription to a topic at a time. Unless replay is the zero
// value, a topic that is not durable fails with [ErrNotDurable].
func (c *Client) Subscribe(name string, wait bool, replay Replay) *Topic {
	request := directory.Request{Intent: directory.Subscribe, Topic: name}
	if wait {
		request.Intent = directory.Await
	}
	t := c.open(request)
	t.replay, t.asked = replay, c.hub.Env.Now()
	return t
}

// Close unsubscribes, or ends an announcement. With its last topic the client
// leaves a group, once all that it published there is stable.
func (c *Client) Close(t *Topic) {
	c.asking = slices.DeleteFunc(c.asking, func(other *Topic) bool { return other == t })
	if t.member != nil {
		t.member.remove(t)
	} else if t.Durable() {
		t.stream.close()
	}
}

// Publish copies a publication into the current view of the topic's group.
func (c *Client) Publish(t *Topic, label, payload []byte) error {
	switch {
	case len(payload) > wire.MaxPayload:
		return ErrTooLarge
	case !t.ready || !t.Announced():
		return ErrNotReady
	case t.Durable():
		if !t.stream.writer.Publish(label, payload) {
			return ErrBlocked
		}
	case !t.member.multicast(t.Name(), label, payload):
		return ErrBlocked
	}
	return nil
}

// Port is for an application's own messages.
func (c *Client) Port() *wire.Port { return c.hub.Port }

// Receipts stand for all that the client has received so far, one for each group.
// They are for an application that asked for [Config.ManualAcks].
func (c *Client) Receipts() (receipts []group.Receipt) {
	for _, m := range c.members {
		receipts = append(receipts, m.group.Receipt())
	}
	return receipts
}

// Flush sends what was published without waiting for more.
func (c *Client) Flush() {
	c.hub.Flush()
	c.stores.Flush()
}

// Receive implements [node.Protocol].
func (c *Client) Receive(_ node.Env, from node.ID, m node.Message) {
	switch m.Kind {
	case wire.Reply:
		c.onReply(from, m.Data)
	case wire.Hints:
		c.onHints(from, m.Data)
		c.hub.Receive(from, m)
	case wire.Attached, wire.Stored, wire.Feed:
		c.stores.Receive(from, m)
	default:
		c.hub.Receive(from, m)
	}
}

// Timer implements [node.TimerHandler].
func (c *Client) Timer(_ node.Env, id node.TimerID) {
	c.hub.Timer(id)
	if id == durable.FlushTimer {
		c.stores.Flush()
	}
	if id == wire.TickTimer {
		c.stores.Tick()
		c.watchRequests()
		for _, m := range c.members {
			m.watchJoin()
			m.watchExile()
		}
		c.restoreTopics()
	}
}

// PeerUp implements [node.LinkHandler].
func (c *Client) PeerUp(_ node.Env, peer node.ID) { c.hub.PeerUp(peer) }

// PeerDown implements [node.LinkHandler].
func (c *Client) PeerDown(_ node.Env, peer node.ID) {
	c.hub.PeerDown(peer)
	c.loseServer(peer)
	c.stores.PeerDown(peer)
}

// Writable implements [node.WritableHandler].
func (c *Client) Writable(node.Env, node.ID) { c.hub.Writable() }
