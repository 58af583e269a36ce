package client

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// giveUpTimeouts is how many suspicion timeouts a request or a join may take.
// The servers need one to notice a dead coordinator, and a join up to two to
// get past dead members.
const giveUpTimeouts = 4

// A finder is the Connect layer: it finds the servers, and tries one after
// another until a request is answered.
type finder struct {
	servers []node.ID // the coordinator first, as far as the gossip service knows
	asking  []*Topic
	lastID  int
	// located is the tick in which the gossip service was last asked.
	located    int
	gossipSeen bool
}

// A search is the course of one request. Times are in ticks.
type search struct {
	// server is 0 between attempts.
	server      node.ID
	attempts    int
	begun, sent int
	redirected  bool
	awaited     bool
	// obstacle is why the servers could not answer, if they have said.
	obstacle error
	// predates says that the topic did not exist when it was asked for.
	predates bool
}

func (c *Client) open(request directory.Request) *Topic {
	c.lastID++
	request.ID = c.lastID
	t := &Topic{request: request, search: search{begun: c.hub.Ticks}}
	c.asking = append(c.asking, t)
	c.attempt(t)
	return t
}

func (c *Client) attempt(t *Topic) {
	s := &t.search
	if (len(c.servers) == 0 || s.attempts > 0) && c.located < c.hub.Ticks {
		c.located = c.hub.Ticks
		c.hub.Repeat(c.config.Gossip, wire.Locate, wire.Servers, &gossip.Locate{Group: wire.Servers})
	}
	if len(c.servers) == 0 {
		return
	}
	turn := s.attempts
	if c.config.AnyLookups && t.request.Intent != directory.Announce {
		turn += int(c.hub.Self().Node)
	}
	s.attempts++
	s.redirected = false
	c.ask(t, c.servers[turn%len(c.servers)])
}

func (c *Client) ask(t *Topic, server node.ID) {
	t.search.server, t.search.sent, t.search.awaited = server, c.hub.Ticks, false
	c.hub.Repeat(server, wire.Request, wire.Servers, &t.request)
}

func (c *Client) onHints(from node.ID, data []byte) {
	var hints gossip.Hints
	if from != c.config.Gossip || !c.hub.Decode(data, &hints) {
		return
	}
	if hints.Group == wire.Stores {
		c.stores.Hint(hints.Nodes)
	}
	if hints.Group != wire.Servers {
		return
	}
	c.gossipSeen = true
	if len(hints.Nodes) == 0 {
		return // a restarted service knows less than this client
	}
	c.servers = hints.Nodes
	for _, t := range c.asking {
		if t.search.attempts == 0 {
			c.attempt(t)
		}
	}
}

func (c *Client) onReply(from node.ID, data []byte) {
	var reply directory.Reply
	if !c.hub.Decode(data, &reply) {
		return
	}
	c.stores.Expect(reply.Log)
	i := slices.IndexFunc(c.asking, func(t *Topic) bool { return t.request.ID == reply.ID })
	if i < 0 {
		c.onRestored(reply)
		return
	}
	t := c.asking[i]
	switch s := &t.search; reply.Verdict {
	case directory.Found:
		c.asking = slices.Delete(c.asking, i, i+1)
		c.place(t, reply.Entry)
	case directory.OtherQoS:
		c.fail(t, QoSError{reply.Entry.Stack.Name})
	case directory.Unknown:
		c.fail(t, ErrUnknownTopic)
	case directory.Full:
		c.fail(t, ErrFull)
	case directory.Awaited:
		s.server, s.begun, s.awaited, s.obstacle = from, c.hub.Ticks, true, nil
		s.predates = true
	case directory.Unsure:
		s.server, s.awaited, s.obstacle = from, true, ErrUnsure
		if t.request.Intent == directory.Await {
			s.begun = c.hub.Ticks
		}
	case directory.Redirect:
		if from == s.server && !s.redirected {
			s.redirected = true
			c.ask(t, reply.Coordinator)
		}
	case directory.NoMajority:
		s.obstacle = ErrNoMajority
		if from == s.server {
			s.server = 0
		}
	}
}

func (c *Client) fail(t *Topic, err error) {
	c.Close(t)
	c.app.Failed(t, err)
}

func (c *Client) loseServer(id node.ID) {
	for _, t := range c.asking {
		if t.search.server == id {
			t.search.server = 0
		}
	}
}

func (c *Client) watchRequests() {
	for _, t := range slices.Clone(c.asking) {
		switch s := &t.search; {
		case !slices.Contains(c.asking, t): // closed by the application meanwhile
		case c.hub.Ticks-s.begun > giveUpTimeouts*c.hub.TimeoutTicks:
			c.fail(t, c.blame(s))
		case s.server != 0 && c.hub.Ticks-s.sent <= c.hub.TimeoutTicks/2:
		case s.server != 0 && s.awaited:
			c.ask(t, s.server)
		default:
			c.attempt(t)
		}
	}
}

func (c *Client) blame(s *search) error {
	switch {
	case s.obstacle != nil:
		return s.obstacle
	case c.gossipSeen:
		return ErrNoServers
	}
	return ErrNoGossip
}
