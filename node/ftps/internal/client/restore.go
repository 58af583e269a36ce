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
	switch c.hub.Ticks % (c.hub.Patience / 2) {
	case 0: // a tick ahead, as they may have come back at other addresses
		c.hub.Repeat(c.config.Gossip, wire.Locate, wire.Servers, gossip.Locate{})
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
	for _, m := range c.members {
		moved := reply.Verdict == directory.Full || reply.Verdict == directory.Found && reply.Entry.Group() != m.id
		for _, t := range m.topics {
			if moved && t.request.ID == reply.ID {
				c.fail(t, ErrMoved)
				return
			}
		}
	}
}
