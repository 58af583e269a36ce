package store

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	// A client that meets one of these bounds is dismissed or gets no answer. It asks
	// again in its next tick.
	maxClients = 1024
	maxBacklog = 64 << 20
	// feedBytes is the size at which a feed's message is closed.
	feedBytes = 128 << 10
)

// service is the part of a store that faces the clients.
type service struct {
	// clients are all that ask who leads, in the order in which they came.
	clients []*client
	// proposals wait for their entries to be applied, and answers to be sent.
	proposals, answers []proposal
	batches            []durable.Batch
}

type client struct {
	id             node.ID
	attempt, heard int
	// token is 0 unless this store leads.
	token   uint64
	feeds   []*feed
	waiters []waiter
}

// A feed is one subscription. Positions are as in [durable.Fetch].
type feed struct {
	id         int
	topic      string
	name       string
	owner      uint32
	next, done int
}

type proposal struct {
	client      *client
	index, term int
	result      durable.Stored
}

func (s *Store) client(id node.ID) *client {
	if i := slices.IndexFunc(s.clients, func(c *client) bool { return c.id == id }); i >= 0 {
		return s.clients[i]
	}
	return nil
}

func (s *Store) serve(from node.ID, m node.Message) {
	c := s.client(from)
	if c != nil {
		c.heard = s.port.Ticks
	}
	switch m.Kind {
	case wire.Attach:
		var attach durable.Attach
		if s.port.Decode(m.Data, &attach) {
			s.onAttach(c, from, attach)
		}
	case wire.Write:
		var write durable.Write
		if s.port.Decode(m.Data, &write) && c.holds(write.Token) {
			s.onWrite(c, write)
		}
	case wire.Fetch:
		var fetch durable.Fetch
		if s.port.Decode(m.Data, &fetch) && c.holds(fetch.Token) {
			c.onFetch(fetch)
		}
	}
}

func (c *client) holds(token uint64) bool { return c != nil && token != 0 && token == c.token }

func (s *Store) onAttach(c *client, from node.ID, attach durable.Attach) {
	if c == nil || c.attempt != attach.Attempt {
		if s.dismiss(from); len(s.clients) >= maxClients {
			return
		}
		c = &client{id: from, attempt: attach.Attempt, heard: s.port.Ticks}
		s.clients = append(s.clients, c)
	}
	s.sendAttached(c)
}

func (s *Store) sendAttached(c *client) {
	if c.token == 0 && s.replica.Leads() {
		c.token = s.port.Env.Rand().Uint64() | 1
	}
	// Never dropped for congestion: a client must not go on with a token that is void.
	s.port.Send(c.id, wire.Attached, wire.Stores, &durable.Attached{Attempt: c.attempt, Log: s.roster.log(), Term: s.replica.Term(), Token: c.token})
}

// startOver tells the clients at once that this store has begun or ceased to lead.
func (s *Store) startOver() {
	s.proposals = nil
	for _, c := range s.clients {
		c.token, c.feeds, c.waiters = 0, nil, nil
		s.sendAttached(c)
	}
}

func (s *Store) dismiss(id node.ID) {
	s.clients = slices.DeleteFunc(s.clients, func(c *client) bool { return c.id == id })
}

func (s *Store) forgetSilentClients() {
	s.clients = slices.DeleteFunc(s.clients, func(c *client) bool { return s.port.Ticks-c.heard > 2*s.port.TimeoutTicks })
}

func (s *Store) onWrite(c *client, write durable.Write) {
	command, ok := decode(write.Command)
	switch {
	case !ok:
	case s.replica.Backlog() >= maxBacklog || len(c.waiters) > maxTopics:
		s.dismiss(c.id)
	case command.Action == durable.Backdate || command.Action == durable.Seal:
		c.waiters = append(c.waiters, waiter{id: write.ID, command: command, since: max(s.now()-command.Waited, 1)})
	default:
		s.propose(c, write.ID, write.Command)
	}
}

func (s *Store) propose(c *client, id int, command []byte) {
	s.proposals = append(s.proposals, proposal{c, s.replica.Propose(command), s.replica.Term(), durable.Stored{ID: id}})
}

// applied finds who waits for an entry. In a later term, the entry may be another's.
func (s *Store) applied(index int, result durable.Stored) {
	if len(s.proposals) == 0 || s.proposals[0].index != index || s.proposals[0].term != s.replica.Term() {
		return
	}
	p := s.proposals[0]
	result.ID, s.proposals = p.result.ID, s.proposals[1:]
	p.result = result
	// An acknowledgement covers its writer's earlier ones.
	if n := len(s.answers) - 1; n >= 0 && result.Action == durable.Publish {
		last := s.answers[n]
		if last.client == p.client && last.result.ID == result.ID && last.result.Verdict == durable.Done {
			s.answers = s.answers[:n]
		}
	}
	s.answers = append(s.answers, p)
}

func (s *Store) answer() {
	for i := range s.answers {
		s.port.Send(s.answers[i].client.id, wire.Stored, wire.Stores, &s.answers[i].result)
	}
	s.answers = s.answers[:0]
}

func (c *client) onFetch(fetch durable.Fetch) {
	switch i := slices.IndexFunc(c.feeds, func(f *feed) bool { return f.id == fetch.ID }); {
	case i >= 0 && fetch.Topic == "":
		c.feeds = slices.Delete(c.feeds, i, i+1)
	case i >= 0:
		c.feeds[i].done = fetch.Done
	case fetch.Topic != "" && len(c.feeds) < maxTopics:
		c.feeds = append(c.feeds, &feed{fetch.ID, fetch.Topic, fetch.Name, fetch.Owner, fetch.Next, fetch.Done})
	}
}

// checkFeeds ends the feeds that cannot go on, and tells their readers why.
func (s *Store) checkFeeds() {
	if !s.replica.Current() {
		return
	}
	for _, c := range s.clients {
		c.feeds = slices.DeleteFunc(c.feeds, func(f *feed) bool {
			result := s.current.judge(f)
			if result.Verdict != durable.Done {
				s.port.Send(c.id, wire.Stored, wire.Stores, &result)
			}
			return result.Verdict != durable.Done
		})
	}
}

func (l *ledger) judge(f *feed) durable.Stored {
	t := l.topics[f.topic]
	switch {
	case t == nil:
		return durable.Stored{ID: f.id, Verdict: durable.Lost, Next: 1}
	case f.next > t.next:
		return durable.Stored{ID: f.id, Verdict: durable.Lost, Next: t.next}
	case f.name != "" && t.marks[f.name].owner != f.owner:
		return durable.Stored{ID: f.id, Verdict: durable.NameTaken}
	}
	return durable.Stored{}
}

// feedAll gives each of a client's feeds one message in turn, so that the replay of
// one topic does not hold up another.
func (s *Store) feedAll() {
	for _, c := range s.clients {
		for more := true; more; {
			more = false
			for i, f := range c.feeds {
				if t := s.current.topics[f.topic]; t == nil || f.next >= t.next {
					continue
				}
				if s.port.Congested(c.id, wire.Stores) {
					c.feeds, more = slices.Concat(c.feeds[i:], c.feeds[:i]), false
					break
				}
				more = s.feed(c, f) || more
			}
		}
	}
}

// feed sends one message, unless the window is full.
func (s *Store) feed(c *client, f *feed) (sent bool) {
	t := s.current.topics[f.topic]
	m := durable.Feed{ID: f.id, Position: t.next, Oldest: t.oldest(), Batches: s.batches[:0]}
	// What is gone frees no room, or a reader that is stuck would be sent ever more.
	if f.done < f.next && f.done < m.Oldest {
		return false
	}
	next := t.next
	if runs := t.runsFrom(f.next); len(runs) > 0 {
		limit := min(runs[0].offset+min(feedBytes, s.pace(c.id)), t.runsFrom(min(f.done, f.next))[0].offset+durable.FeedWindow)
		if runs[0].offset >= limit {
			return false
		}
		for m.Position = runs[0].position; len(runs) > 0 && runs[0].offset < limit; runs = runs[1:] {
			m.Batches, next = append(m.Batches, runs[0].Batch), runs[0].position+runs[0].Count
		}
	}
	f.next = next
	s.port.Send(c.id, wire.Feed, wire.Stores, &m)
	clear(m.Batches)
	s.batches = m.Batches
	return true
}
