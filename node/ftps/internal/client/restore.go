package client

import (
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// restoreTopics tells the servers' coordinator of every open topic, twice in a
// suspicion timeout. Servers that all restart lose their table, and would give
// the next publisher a group in which this client is not.
func (c *Client) restoreTopics() {
	if !c.config.Restores || len(c.members)+len(c.streams) == 0 || len(c.servers) == 0 {
		return
	}
	period := c.hub.TimeoutTicks / 2
	if c.stores.NeedsLog() { // the replies name it
		period = 2
	}
	switch c.hub.Ticks % period {
	case 0: // a tick ahead, as they may have come back at other addresses
		c.hub.Repeat(c.config.Gossip, wire.Locate, wire.Servers, &gossip.Locate{Group: wire.Servers})
	case 1:
		for _, m := range c.members {
			for _, t := range m.topics {
				c.restore(t, directory.Entry{Stack: m.stack, Number: int(m.id.Number())})
			}
		}
		for _, s := range c.streams {
			c.restore(s.topic, s.entry)
		}
	}
}

func (c *Client) restore(t *Topic, e directory.Entry) {
	request := directory.Request{ID: t.request.ID, Intent: directory.Restore, Topic: t.Name(), Stack: e.Stack, Number: e.Number}
	c.hub.Repeat(c.servers[0], wire.Request, wire.Servers, &request)
}

// onRestored fails a topic that came back too late to keep its group.
func (c *Client) onRestored(reply directory.Reply) {
	if !c.config.Restores {
		return
	}
	t := c.placed(reply.ID)
	if t != nil && (reply.Verdict == directory.Full || reply.Verdict == directory.Found && reply.Entry.Group() != t.Group()) {
		c.fail(t, ErrMoved)
	}
}

// placed returns the open topic that a request was for, or nil.
func (c *Client) placed(request int) *Topic {
	for _, m := range c.members {
		for _, t := range m.topics {
			if t.request.ID == request {
				return t
			}
		}
	}
	for _, s := range c.streams {
		if s.topic.request.ID == request {
			return s.topic
		}
	}
	return nil
}
