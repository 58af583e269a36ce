// Package pubsub publishes and subscribes on a running FTPS system. The commands
// `lossybench ftps pub` and `sub` are built on it, and docs/ftps-by-hand.md is
// its manual.
//
// Nothing is lost in silence. A [Publisher] learns which of its messages a
// subscriber did not confirm, and a [Subscription] gets an [Event] when it has
// missed some.
package pubsub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Errors that a caller may want to tell apart, with [errors.Is].
var (
	// ErrClosed says that the client, the publisher or the subscription is closed.
	ErrClosed = errors.New("it is closed")
	// ErrUnknownTopic refuses a subscription that does not wait for its topic.
	ErrUnknownTopic = client.ErrUnknownTopic
	// ErrEvicted says that the other members of a group went on without this client.
	ErrEvicted = errors.New("evicted")
)

// Config says where a client finds its system.
type Config struct {
	// Gossip is the address of the gossip service.
	Gossip netip.AddrPort
	// Node is this client's end of the network, from [Listen]. [Connect] takes it
	// over, even if it fails. Nil means a free port on loopback, with plain TCP.
	Node *Node
	// Log, if set, gets a line for each view, eviction and opened topic. The client
	// waits for each write.
	Log io.Writer
}

func (c Config) check() error {
	gossip := c.Gossip.Addr().Unmap()
	onLoopback := c.Node == nil || eventloop.AddressOf(c.Node.Self()).Addr().IsLoopback()
	switch {
	case !gossip.Is4() || c.Gossip.Port() == 0:
		return fmt.Errorf("the gossip service needs an IPv4 address and a port, not %s", c.Gossip)
	case onLoopback && !gossip.IsLoopback():
		return fmt.Errorf("the gossip service at %s is not on loopback: give the client a node at which the others can reach it", c.Gossip)
	}
	return nil
}

// A Client is one member of an FTPS system. Any goroutine may use it.
type Client struct {
	node   *Node
	gossip node.ID
	log    deployed.Journal
	stop   context.CancelFunc
	ended  chan struct{}

	// mu guards what follows, and all publishers and subscriptions. The event loop
	// holds it during each call to the protocol, and only that loop may call core.
	mu   sync.Mutex
	core *client.Client
	port *wire.Port
	// tickedAt is the time of the last tick.
	tickedAt time.Duration
	commands []func()
	// changed is nil until someone waits.
	changed chan struct{}

	reached, closed, stopped bool
	publishers               []*Publisher
	announcements            uint64
	subscriptions            []*Subscription
	// groups holds those that have not been left.
	groups map[wire.Group]*confirmations
	// recent spares a run of messages on one topic the search for their subscription.
	recent *feed
	// saving lists the closed subscriptions whose names' positions are not yet stored, and
	// the publishers whose seals are not. unsaved says why some never will be.
	saving     []*client.Topic
	unsaved    error
	storesLost bool
}

// Connect returns a client once it has reached the gossip service. It gives up
// after 8 s, or when ctx ends. After that ctx has no effect on the client.
func Connect(ctx context.Context, config Config) (_ *Client, err error) {
	if err := config.check(); err != nil {
		if config.Node != nil {
			config.Node.Close()
		}
		return nil, err
	}
	c := &Client{
		node: config.Node, gossip: eventloop.IDOf(config.Gossip), log: deployed.Journal{Log: config.Log},
		ended: make(chan struct{}), groups: map[wire.Group]*confirmations{},
	}
	if c.node == nil {
		if c.node, err = Listen(Network{}); err != nil {
			return nil, err
		}
	}
	eventloop.Enter(c.node, c.gossip)
	var running context.Context
	running, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	go c.run(running)

	limited, cancel := context.WithTimeout(ctx, 4*deployed.Timing.Timeout)
	defer cancel()
	c.mu.Lock()
	err = c.await(limited, func() bool { return c.reached })
	c.mu.Unlock()
	if err != nil {
		c.halt()
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w at %s: check that it runs, with the same transport and certificates", client.ErrNoGossip, config.Gossip))
	}
	return c, nil
}

func (c *Client) run(ctx context.Context) {
	defer close(c.ended)
	_ = c.node.Run(ctx, protocol{c}) // it only ends with ctx
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	c.announceChange()
}

func (c *Client) halt() {
	c.stop()
	<-c.ended
}

// Address is how the other members know this client.
func (c *Client) Address() netip.AddrPort { return eventloop.AddressOf(c.node.Self()) }

// Close ends all publishers and subscriptions, leaves their groups in good order,
// and frees the port. If ctx ends first, the others see this client fail instead.
// Messages that were not sent yet are dropped, so close each [Publisher] first.
// It also waits until the stores have the positions of subscriptions with a name.
func (c *Client) Close(ctx context.Context) error {
	c.mu.Lock()
	again := c.closed
	c.closed = true
	c.post(func() {
		for len(c.publishers) > 0 {
			c.publishers[0].end(ErrClosed)
		}
		for len(c.subscriptions) > 0 {
			c.subscriptions[0].finishReturned()
			c.subscriptions[0].end(ErrClosed)
		}
	})
	err := c.await(ctx, func() bool { return c.stopped || len(c.commands) == 0 && len(c.groups)+len(c.saving) == 0 })
	err = cmp.Or(err, c.unsaved)
	c.mu.Unlock()
	if !again {
		select {
		case <-time.After(eventloop.Linger(c.node)):
		case <-ctx.Done():
		}
	}
	c.halt()
	return err
}

// post has the event loop run a command. The caller holds the lock.
func (c *Client) post(command func()) {
	if !c.stopped {
		c.commands = append(c.commands, command)
		eventloop.Wake(c.node)
	}
}

// await waits until done. The caller holds the lock, and holds it again afterwards.
func (c *Client) await(ctx context.Context, done func() bool) error {
	for !done() {
		if c.stopped {
			return ErrClosed
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if c.changed == nil {
			c.changed = make(chan struct{})
		}
		changed := c.changed
		c.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		c.mu.Lock()
	}
	return nil
}

func (c *Client) announceChange() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// A View is who is in a topic's group at one time. Topics share groups, so a
// member need not use this topic.
type View struct {
	// Number rises with each view that a member sees.
	Number  int
	Members []netip.AddrPort
}

func newView(v wire.View) *View {
	view := &View{Number: v.ID.Counter}
	for _, m := range v.Members {
		view.Members = append(view.Members, deployed.Address(m))
	}
	return view
}

func topicError(topic string, err error) error { return fmt.Errorf("topic %q: %w", topic, err) }
