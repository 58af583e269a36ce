package client

import (
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/group"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A multicast is the lengths of its topic and its label, a byte each, and then
// those two and the payload.
const envelopeBytes = 2

// A member is a client's place in one group.
type member struct {
	client *Client
	id     wire.Group
	stack  stack.Stack
	group  *group.Group
	topics []*Topic

	since           int
	joined, leaving bool
	exile           *exile
	arrival         Publication
}

// place puts a topic in the group that a server has named.
func (c *Client) place(t *Topic, entry directory.Entry) {
	if entry.Stack.IsDurable() {
		c.openStream(t, entry)
		return
	}
	if t.replay != (Replay{}) {
		c.fail(t, ErrNotDurable)
		return
	}
	id := entry.Group()
	i := slices.IndexFunc(c.members, func(m *member) bool { return m.id == id })
	if i < 0 {
		if _, err := entry.Stack.Layers(); err != nil {
			c.fail(t, err)
			return
		}
		i, c.members = len(c.members), append(c.members, &member{client: c, id: id, stack: entry.Stack})
		c.members[i].join()
	}
	m := c.members[i]
	t.member, m.topics = m, append(m.topics, t)
	c.app.Placed(t)
	m.admit(t)
}

func (m *member) join() {
	m.since, m.joined, m.leaving, m.exile = m.client.hub.Ticks, false, false, nil
	m.group = m.client.hub.Join(m.id, m.stack, m)
}

// admit makes a topic ready, if it is still open and the group is joined.
func (m *member) admit(t *Topic) {
	if t.member != m || !m.joined || m.leaving {
		return
	}
	t.ready = true
	if t.request.Intent != directory.Announce {
		m.client.filter[t.Name()] = t
	}
	m.client.app.Ready(t)
}

func (m *member) remove(t *Topic) {
	if m.client.filter[t.Name()] == t {
		delete(m.client.filter, t.Name())
	}
	t.member, t.ready, m.client.recent = nil, false, nil
	if m.topics = slices.DeleteFunc(m.topics, func(other *Topic) bool { return other == t }); len(m.topics) == 0 {
		m.leaving = true
		m.group.Leave()
	}
}

// watchJoin gives up on a join. One that waits for the group to work through a
// backlog gets as long as the group gives its slowest member.
func (m *member) watchJoin() {
	if m.joined {
		return
	}
	hub := m.client.hub
	limit, cause := giveUpTimeouts*hub.TimeoutTicks, ErrNoGossip
	if m.group.Admitting() || m.group.GossipAnswers() {
		limit, cause = limit+hub.Timing.Ticks(m.stack.EvictAfter), ErrNotAdmitted
	}
	for hub.Ticks-m.since > limit && len(m.topics) > 0 && !m.leaving {
		m.client.fail(m.topics[0], cause)
	}
}

func (m *member) multicast(topic string, label, payload []byte) bool {
	if m.exile != nil {
		return false
	}
	c := m.client
	c.head = append(append(append(c.head[:0], byte(len(topic)), byte(len(label))), topic...), label...)
	return m.group.Multicast(c.head, payload)
}

// Deliver implements [group.Application].
func (m *member) Deliver(from wire.Member, data []byte) {
	if len(data) < envelopeBytes {
		return
	}
	labelAt := envelopeBytes + int(data[0])
	payloadAt := labelAt + int(data[1])
	if payloadAt > len(data) {
		return
	}
	c, p := m.client, &m.arrival
	p.From, p.Topic, p.Label, p.Payload = from, data[envelopeBytes:labelAt], data[labelAt:payloadAt], data[payloadAt:]
	c.app.Arrive(m.id, p)
	if t := c.subscription(p.Topic); t != nil && (m.stack.LoopBack || from != c.hub.Self()) {
		c.app.Receive(t, p)
	}
}

// subscription is the topic filter.
func (c *Client) subscription(topic []byte) *Topic {
	if c.recent == nil || c.recent.Name() != string(topic) {
		c.recent = c.filter[string(topic)]
	}
	return c.recent
}

// Install implements [group.Application].
func (m *member) Install(view wire.View) {
	released := m.exile != nil && m.exile.endsWith(view)
	if released {
		m.exile = nil
	}
	m.client.app.Install(m.id, view)
	if released {
		m.Writable()
	}
}

// Writable implements [group.Application].
func (m *member) Writable() { m.client.app.Writable() }

// Notify implements [group.Application].
func (m *member) Notify(event wire.Event) {
	c := m.client
	if event == wire.Evicted && m.joined {
		m.exile = &exile{from: m.group.EvictedBy(), since: c.hub.Ticks}
	}
	c.app.Notify(m.id, event)
	switch {
	case event == wire.Joined:
		m.joined = true
		for _, t := range slices.Clone(m.topics) {
			m.admit(t)
		}
	case event == wire.Left && len(m.topics) > 0: // wanted again meanwhile
		m.join()
	case event == wire.Left:
		c.members = slices.DeleteFunc(c.members, func(other *member) bool { return other == m })
	}
}
