package store

import (
	"slices"
	"sort"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A waiter is a command that needs the leader to know all that is committed: a seal, or a
// reader that wants all that was published since it began to wait. The reader says only how
// long ago that was, so no two machines' clocks are compared. A publication reaches a store
// after it was made, so an error can only be toward earlier ones.
type waiter struct {
	id      int
	command durable.Command
	// since is above 0, and so is later than all that the store had at its start.
	since time.Duration
}

func (s *Store) now() time.Duration { return s.config.Epoch + s.port.Env.Now() }

// dateRun follows the application of an entry.
func (s *Store) dateRun(t *topic, index int) {
	last := len(t.runs) - 1
	if last >= 0 && t.runs[last].index == index && s.replica != nil && !s.replica.Inherited(index) {
		t.runs[last].arrived = s.now()
	}
}

// dateSnapshot prepares a ledger that takes the place of the current one.
func (s *Store) dateSnapshot(later *ledger) {
	if s.replica == nil {
		return
	}
	for name, t := range later.topics {
		switch old := s.current.topics[name]; {
		case old == nil || old.next < t.next:
			t.expired = s.now()
		case len(old.runs) > 0:
			t.expired = old.runs[len(old.runs)-1].arrived
		default:
			t.expired = old.expired
		}
	}
}

func (s *Store) dateWrite(u storage.Update) {
	if slices.ContainsFunc(u.Records, publishes) {
		s.notes.published = s.now()
	}
}

func publishes(record []byte) bool {
	command, ok := CommandOf(record)
	return ok && command.Action == durable.Publish
}

// admitWaiters waits until the leader has applied all that was published under earlier ones.
func (s *Store) admitWaiters() {
	if !s.replica.Current() {
		return
	}
	for _, c := range s.clients {
		for _, w := range c.waiters {
			s.admit(c, w)
		}
		c.waiters = nil
	}
}

func (s *Store) admit(c *client, w waiter) {
	if w.command.Action == durable.Backdate {
		position, certain := s.backdate(w)
		if !certain {
			s.port.Send(c.id, wire.Stored, wire.Stores, &durable.Stored{ID: w.id, Verdict: durable.Overtaken, Next: position})
			return
		}
		w.command.Action, w.command.Start = durable.Open, durable.Start(position)
	}
	s.propose(c, w.id, s.port.Encode(nil, &w.command))
}

// backdate finds the first publication that arrived during a wait. That is not
// certain if some are gone, or came before the store last started.
func (s *Store) backdate(w waiter) (position int, certain bool) {
	t := s.current.topics[w.command.Topic]
	if t == nil {
		return 1, true
	}
	position = t.next
	i := sort.Search(len(t.runs), func(i int) bool { return t.runs[i].arrived >= w.since })
	if i < len(t.runs) {
		position = t.runs[i].position
	}
	_, named := t.marks[w.command.Name] // it goes on from its own position
	return position, named || position == 1 || max(t.expired, s.inherited) < w.since
}
