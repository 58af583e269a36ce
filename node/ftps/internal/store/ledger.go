package store

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// These bounds keep a snapshot within one message.
const (
	maxTopics = 2048
	// MaxNames counts a name once for each of its topics.
	MaxNames = 8192
	// maxSessions publishers are remembered. The one that wrote longest ago makes room.
	maxSessions = 16384
)

// A ledger is the state that the log's commands make. Every store computes the same.
type ledger struct {
	topics   map[string]*topic
	sessions map[uint64]session
	names    int
}

type topic struct {
	// next is the position of the next publication.
	next int
	// marks holds each name's next position.
	marks map[string]int
	// runs are the batches that are still in the log. They are in no snapshot.
	runs []run
	// size is the weight of all runs so far.
	size int
}

// A run is a batch with its place in the log and in its topic.
type run struct {
	durable.Batch
	index, position int
	// offset is the topic's size before the run.
	offset int
}

// A session is one publisher: its next serial, and the entry that last moved it.
type session struct{ next, index int }

func newLedger() *ledger {
	return &ledger{topics: map[string]*topic{}, sessions: map[uint64]session{}}
}

// apply keeps the command's bytes.
func (l *ledger) apply(index int, c *durable.Command) durable.Stored {
	result := durable.Stored{Action: c.Action}
	t := l.topics[c.Topic]
	if t == nil {
		if len(l.topics) >= maxTopics {
			result.Verdict = durable.TooManyTopics
			return result
		}
		t = &topic{next: 1, marks: map[string]int{}}
		l.topics[c.Topic] = t
	}
	switch c.Action {
	case durable.Publish:
		result.Next = l.publish(index, t, c)
	case durable.Open:
		result.Next, result.Verdict = l.open(t, c)
	case durable.Mark:
		if mark, known := t.marks[c.Name]; known {
			t.marks[c.Name] = max(mark, min(c.Position, t.next))
		}
		result.Next = c.Position
	}
	return result
}

// publish takes only the batch that is its session's next. So one that is sent again
// counts once, and one that follows a lost batch does not count.
func (l *ledger) publish(index int, t *topic, c *durable.Command) (next int) {
	s, known := l.sessions[c.Session]
	if !known {
		s.next = c.Acknowledged
	}
	if c.Serial != s.next {
		return s.next
	}
	if !known && len(l.sessions) >= maxSessions {
		l.forgetOldestSession()
	}
	l.sessions[c.Session] = session{s.next + c.Batch.Count, index}
	t.runs = append(t.runs, run{c.Batch, index, t.next, t.size})
	t.next, t.size = t.next+c.Batch.Count, t.size+c.Batch.Weight()
	return s.next + c.Batch.Count
}

func (l *ledger) forgetOldestSession() {
	ids := slices.Collect(maps.Keys(l.sessions))
	delete(l.sessions, slices.MinFunc(ids, func(a, b uint64) int { return cmp.Compare(l.sessions[a].index, l.sessions[b].index) }))
}

// open gives 0 for the oldest position, which differs between the stores.
func (l *ledger) open(t *topic, c *durable.Command) (position int, verdict durable.Verdict) {
	if mark, known := t.marks[c.Name]; known {
		return mark, durable.Done
	}
	switch position = int(c.Start); {
	case c.Start == durable.Now:
		position = t.next
	case c.Start == durable.Oldest:
		position = 0
	case position > t.next:
		return t.next, durable.BeyondEnd
	}
	if c.Name != "" {
		if l.names >= MaxNames {
			return 0, durable.TooManyNames
		}
		t.marks[c.Name], l.names = position, l.names+1
	}
	return position, durable.Done
}

// oldest is the first position that is still stored.
func (t *topic) oldest() int {
	if len(t.runs) == 0 {
		return t.next
	}
	return t.runs[0].position
}

// runsFrom returns the runs that hold a position or later ones.
func (t *topic) runsFrom(position int) []run {
	return t.runs[sort.Search(len(t.runs), func(i int) bool { return t.runs[i].position+t.runs[i].Count > position }):]
}

// discard forgets the batch of an entry, which must be the topic's oldest if it has one.
func (t *topic) discard(index int) {
	if len(t.runs) > 0 && t.runs[0].index == index {
		t.runs[0], t.runs = run{}, t.runs[1:]
	}
}

// Code describes a snapshot.
func (l *ledger) Code(c *wire.Codec) {
	l.names = 0
	codeMap(c, l.topics, maxTopics, func(name *string, t **topic) {
		if *t == nil {
			*t = &topic{marks: map[string]int{}}
		}
		c.String(name, wire.MaxTopic)
		wire.Int(c, &(*t).next)
		codeMap(c, (*t).marks, MaxNames, func(name *string, mark *int) {
			c.String(name, durable.MaxName)
			wire.Int(c, mark)
		})
		l.names += len((*t).marks)
	})
	codeMap(c, l.sessions, maxSessions, func(id *uint64, s *session) {
		wire.Int(c, id)
		wire.Int(c, &s.next)
		wire.Int(c, &s.index)
	})
}

// codeMap writes a map in the order of its keys, or reads into an empty one.
func codeMap[K cmp.Ordered, V any](c *wire.Codec, m map[K]V, limit int, code func(*K, *V)) {
	keys := slices.Sorted(maps.Keys(m))
	wire.List(c, &keys, limit, func(_ *wire.Codec, key *K) {
		var value V
		if len(m) == len(keys) { // only when writing
			value = m[*key]
		}
		code(key, &value)
		m[*key] = value
	})
}
