package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

func (s *Store) onAudit(from node.ID, data []byte) {
	var q durable.Audit
	if !s.port.Decode(data, &q) {
		return
	}
	undecided := s.roster.replaces != 0 && !s.roster.founded
	if q.Log != 0 && q.Log != s.roster.log() && !undecided {
		s.fail(fmt.Errorf("the servers use the log %s, and this store's data is not part of it: check --data, "+
			"take a lost store's place with --replace, or start the servers with new folders to begin a new log", q.Log))
		return
	}
	var a durable.Account
	if s.replica != nil {
		a = durable.Account{
			Log: s.roster.log(), Seat: s.roster.seat(), Stores: s.roster.configured, State: s.state(),
			Term: s.replica.Term(), Held: s.replica.Held(), Retain: s.config.Retain,
		}
	}
	if a.State == durable.Leading && len(s.current.topics) != q.Topics {
		a.Topics = s.current.account()
	}
	s.port.Repeat(from, wire.Account, wire.Stores, &a)
}

func (s *Store) state() durable.State {
	switch {
	case s.stalled():
		return durable.Stalled
	case !s.seated():
		return durable.Joining
	case s.replica.Current():
		return durable.Leading
	case s.replica.Follows():
		return durable.Following
	}
	return durable.Electing
}

func (l *ledger) account() (topics []durable.TopicAccount) {
	for _, name := range slices.Sorted(maps.Keys(l.topics)) {
		t := l.topics[name]
		a := durable.TopicAccount{Topic: name, Oldest: t.oldest(), Next: t.next}
		for _, name := range slices.Sorted(maps.Keys(t.marks)) {
			a.Names = append(a.Names, durable.NameAccount{Name: name, Next: cmp.Or(t.marks[name].next, a.Oldest)})
		}
		topics = append(topics, a)
	}
	return topics
}
