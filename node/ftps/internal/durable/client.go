// Package durable is the client's side of durable topics, and the messages that it
// exchanges with the stores. A client talks to the leading store only. Whenever it
// finds a new leader or may have lost a message, it sends again all that is not
// acknowledged, and the stores drop what they already have.
package durable

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// FlushTimer is the one timer that a client takes.
const FlushTimer node.TimerID = 1 << 31

// Why a writer or a reader fails.
var (
	ErrTooManyTopics = errors.New("the stores have no room for another topic")
	ErrTooManyNames  = errors.New("the stores have no room for another subscriber's name")
	ErrOtherStores   = errors.New("the servers now use other stores, which have another log")
	ErrNameTaken     = errors.New("another subscriber has taken over this name")
	ErrLost          = errors.New("a store was restored from an old copy, and the log has lost")
)

// A BeyondEndError refuses a start that the topic has not reached.
type BeyondEndError struct{ Next int }

func (e BeyondEndError) Error() string {
	return fmt.Sprintf("it has no such position yet: the next publication will be number %d", e.Next)
}

// Config describes a client.
type Config struct {
	// Stores are known in advance. If there are none, Gossip is asked for them, and the
	// client uses only those of the log that [Client.Expect] names.
	Stores []node.ID
	Gossip node.ID
}

// A Client is one process's use of the stores. Its owner passes it the process's events.
type Client struct {
	config Config
	port   *wire.Port
	self   wire.Member
	// writable is called when a refused publication is worth trying again.
	writable func()

	log     LogID
	owner   uint32
	stores  []node.ID
	leader  node.ID
	current Attached
	// heard is the tick in which a leader was last heard from.
	heard int

	writers []*Writer
	readers []*Reader
	lastID  int
	// inFlight is the size of all writers' publications that are not acknowledged.
	inFlight int
	// window bounds inFlight, and portion is the size of batch that the link to the leader can take.
	window, portion   int
	refused, flushing bool
	scratch           []byte
}

// New returns a client, which is silent until it has a writer or a reader.
func New(port *wire.Port, config Config, writable func()) *Client {
	env := port.Env
	return &Client{
		config: config, port: port, self: wire.Member{Node: env.Self(), Incarnation: env.Incarnation()},
		writable: writable, stores: config.Stores, window: leastWindow(port.Timing),
	}
}

// idle says that the client has no writer or reader, and nothing left to save.
func (c *Client) idle() bool { return len(c.writers)+len(c.readers) == 0 }

// HasLeader says that the client needs a leader, and has one.
func (c *Client) HasLeader() bool { return !c.idle() && c.leader != 0 }

// Leaderless is the number of ticks for which the client has needed a leader in vain.
func (c *Client) Leaderless() int {
	if c.idle() {
		return 0
	}
	return c.port.Ticks - c.heard
}

// newID starts the search for a leader, if nothing needed one so far.
func (c *Client) newID() int {
	if c.lastID == 0 {
		// An answer to an earlier incarnation must match nothing of this one.
		random := c.port.Env.Rand()
		c.lastID, c.current.Attempt = int(random.Int32()), int(random.Int32())
		c.owner = random.Uint32() | 1
	}
	if c.idle() {
		c.heard = c.port.Ticks
		c.detach()
		c.seek()
	}
	c.lastID++
	return c.lastID
}

// Tick follows each of the port's ticks.
func (c *Client) Tick() {
	if c.idle() {
		return
	}
	if c.leader != 0 && c.Leaderless() > c.port.TimeoutTicks {
		c.detach()
	}
	// Heartbeats that stay out are the first sign of a new leader.
	if c.leader == 0 || c.Leaderless() > 2 {
		c.seek()
	} else {
		c.port.Repeat(c.leader, wire.Attach, wire.Stores, &Attach{c.current.Attempt})
	}
	for _, r := range c.readers {
		r.tick()
	}
}

func (c *Client) seek() {
	if len(c.config.Stores) == 0 {
		c.port.Repeat(c.config.Gossip, wire.Locate, wire.Stores, &gossip.Locate{Group: wire.Stores})
	}
	for _, store := range c.stores {
		c.port.Repeat(store, wire.Attach, wire.Stores, &Attach{c.current.Attempt})
	}
}

// Expect names the log that the servers use, unless it is 0. If that is not the log
// of the client's writers and readers, they fail.
func (c *Client) Expect(log LogID) {
	if log == 0 || log == c.log {
		return
	}
	if c.log != 0 {
		c.failAll(ErrOtherStores)
		c.detach()
	}
	c.log = log
	if !c.idle() {
		c.seek()
	}
}

// NeedsLog says that the client waits for [Client.Expect].
func (c *Client) NeedsLog() bool { return !c.idle() && c.log == 0 }

// Hint takes the gossip service's list of the stores.
func (c *Client) Hint(stores []node.ID) {
	if len(stores) == 0 { // a restarted service knows less than this client
		return
	}
	for _, store := range stores {
		if !slices.Contains(c.stores, store) {
			c.port.Repeat(store, wire.Attach, wire.Stores, &Attach{c.current.Attempt})
		}
	}
	c.stores = stores
}

func (c *Client) detach() {
	c.leader, c.current.Token = 0, 0
	c.current.Attempt++
}

// PeerDown says that messages to and from a peer may be lost.
func (c *Client) PeerDown(peer node.ID) {
	if peer == c.leader {
		c.detach()
	}
}

// Receive takes a message from a store.
func (c *Client) Receive(from node.ID, m node.Message) {
	if m.Kind == wire.Attached {
		var a Attached
		if c.port.Decode(m.Data, &a) && a.Attempt == c.current.Attempt {
			c.onAttached(from, a)
		}
		return
	}
	if from != c.leader {
		return
	}
	c.heard = c.port.Ticks
	if m.Kind == wire.Feed {
		var feed Feed
		if c.port.Decode(m.Data, &feed) && c.reader(feed.ID) != nil {
			c.reader(feed.ID).onFeed(&feed)
		}
		return
	}
	var stored Stored
	if !c.port.Decode(m.Data, &stored) {
		return
	}
	if r := c.reader(stored.ID); r != nil {
		r.onStored(stored)
	} else if i := slices.IndexFunc(c.writers, func(w *Writer) bool { return w.id == stored.ID }); i >= 0 {
		c.writers[i].onStored(stored)
	}
}

func (c *Client) reader(id int) *Reader {
	if i := slices.IndexFunc(c.readers, func(r *Reader) bool { return r.id == id }); i >= 0 {
		return c.readers[i]
	}
	return nil
}

func (c *Client) onAttached(from node.ID, a Attached) {
	switch {
	case a.Token == 0:
		if from == c.leader {
			c.detach()
			c.seek()
		}
	case len(c.config.Stores) == 0 && a.Log != c.log:
	case from == c.leader && a == c.current:
		c.heard = c.port.Ticks
	case a.Term >= c.current.Term:
		c.leader, c.current, c.heard = from, a, c.port.Ticks
		c.portion = c.port.Pace(from, wire.Stores, 1)
		// Readers go in the order of their opening, so that a name's last mark comes before its next open.
		for _, r := range c.readers {
			r.resume()
		}
		for _, w := range slices.Clone(c.writers) {
			w.resume()
		}
	}
}

func (c *Client) failAll(err error) {
	c.current.Term = 0
	for _, w := range slices.Clone(c.writers) {
		w.fail(err)
	}
	for _, r := range slices.Clone(c.readers) {
		r.fail(err)
	}
}

// write does nothing without a leader, since the next one is sent everything.
func (c *Client) write(id int, command *Command) {
	if c.leader != 0 {
		c.portion = c.port.Pace(c.leader, wire.Stores, 1)
		c.scratch = c.port.Encode(c.scratch[:0], command)
		c.port.Send(c.leader, wire.Write, wire.Stores, &Write{Token: c.current.Token, ID: id, Command: c.scratch})
	}
}

func (s Stored) err() error {
	switch s.Verdict {
	case Done:
		return nil
	case TooManyNames:
		return ErrTooManyNames
	case NameTaken:
		return ErrNameTaken
	case BeyondEnd:
		return BeyondEndError{s.Next}
	case Overtaken:
		return fmt.Errorf("messages before position %d may have come while this subscriber waited, and the stores have discarded them or cannot tell which they are", s.Next)
	}
	return ErrTooManyTopics
}
