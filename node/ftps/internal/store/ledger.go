package store

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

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
	// marks are by name.
	marks map[string]mark
	// runs are the batches that are still in the log. They are in no snapshot.
	runs []run
	// size is the weight of all runs so far.
	size int
	// expired is no earlier than the arrival of any publication that is gone.
	expired time.Duration
}

// A mark is a name's next position, and the client that opened the name last.
type mark struct {
	next  int
	owner uint32
}

// A run is a batch with its place in the log and in its topic.
type run struct {
	durable.Batch
	index, position int
	// offset is the topic's size before the run.
	offset int
	// serial is the session's next after the run.
	session uint64
	serial  int
	// arrived is when this store applied the run, or 0 if it had the run at its start.
	arrived time.Duration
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
		t = &topic{next: 1, marks: map[string]mark{}}
		l.topics[c.Topic] = t
	}
	switch c.Action {
	case durable.Publish:
		result.Next, result.Verdict = l.publish(index, t, c)
	case durable.Seal:
		result.Verdict = l.recall(c)
	case durable.Open:
		result.Next, result.Verdict = l.open(t, c)
	case durable.Mark:
		result.Next, result.Verdict = c.Position, t.mark(c)
	}
	return result
}

func (t *topic) mark(c *durable.Command) durable.Verdict {
	m, known := t.marks[c.Name]
	if m.owner != c.Owner {
		return durable.NameTaken
	}
	if known {
		t.marks[c.Name] = mark{max(m.next, min(c.Position, t.next)), m.owner}
	}
	return durable.Done
}

// recall says whether the ledger has all that a publisher was told to be stored.
func (l *ledger) recall(c *durable.Command) durable.Verdict {
	s, known := l.sessions[c.Session]
	// No session is forgotten until there are too many.
	if s.next < c.Acknowledged && (known || len(l.sessions) < maxSessions) {
		return durable.Lost
	}
	return durable.Done
}

// publish takes only the batch that is its session's next. So one that is sent again
// counts once, and one that follows a lost batch does not count.
func (l *ledger) publish(index int, t *topic, c *durable.Command) (next int, verdict durable.Verdict) {
	s, known := l.sessions[c.Session]
	verdict = l.recall(c)
	if !known {
		s.next = c.Acknowledged
	}
	if c.Serial != s.next {
		return s.next, verdict
	}
	if !known && len(l.sessions) >= maxSessions {
		delete(l.sessions, l.oldestSession())
	}
	l.sessions[c.Session] = session{s.next + c.Batch.Count, index}
	t.runs = append(t.runs, run{Batch: c.Batch, index: index, position: t.next, offset: t.size, session: c.Session, serial: s.next + c.Batch.Count})
	t.next, t.size = t.next+c.Batch.Count, t.size+c.Batch.Weight()
	return s.next + c.Batch.Count, verdict
}

func (l *ledger) oldestSession() uint64 {
	ids := slices.Collect(maps.Keys(l.sessions))
	return slices.MinFunc(ids, func(a, b uint64) int { return cmp.Compare(l.sessions[a].index, l.sessions[b].index) })
}

// firstMissingFrom returns the first entry whose publications a ledger that should be a
// later one does not count, or 0. Topics and sessions never go back, but a full ledger
// has forgotten the sessions that wrote before all of its own.
func (l *ledger) firstMissingFrom(later *ledger) int {
	remembered := 0
	if len(later.sessions) >= maxSessions {
		remembered = later.sessions[later.oldestSession()].index
	}
	var missing []int
	behind := map[uint64]bool{}
	for id, s := range l.sessions {
		if s.index >= remembered && later.sessions[id].next < s.next {
			behind[id], missing = true, append(missing, s.index)
		}
	}
	for name, t := range l.topics {
		next := cmp.Or(later.topics[name], &topic{next: 1}).next
		for _, r := range t.runs {
			if r.position+r.Count > next || behind[r.session] && r.serial > later.sessions[r.session].next {
				missing = append(missing, r.index)
				break
			}
		}
	}
	if len(missing) == 0 {
		return 0
	}
	return slices.Min(missing)
}

// open gives 0 for the oldest position, which differs between the stores.
func (l *ledger) open(t *topic, c *durable.Command) (position int, verdict durable.Verdict) {
	if m, known := t.marks[c.Name]; known {
		t.marks[c.Name] = mark{m.next, c.Owner}
		return m.next, durable.Done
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
		t.marks[c.Name], l.names = mark{position, c.Owner}, l.names+1
	}
	return position, durable.Done
}

// oldest is the first position that is still stored.
func (t *topic) oldest() int { return t.positionAt(0) }

// positionAt is the first stored position that came with an entry or a later one.
func (t *topic) positionAt(index int) int {
	i := sort.Search(len(t.runs), func(i int) bool { return t.runs[i].index >= index })
	if i == len(t.runs) {
		return t.next
	}
	return t.runs[i].position
}

// runsFrom returns the runs that hold a position or later ones.
func (t *topic) runsFrom(position int) []run {
	return t.runs[sort.Search(len(t.runs), func(i int) bool { return t.runs[i].position+t.runs[i].Count > position }):]
}

// discard forgets the batch of an entry, which must be the topic's oldest if it has one.
func (t *topic) discard(index int) {
	if len(t.runs) > 0 && t.runs[0].index == index {
		t.expired = t.runs[0].arrived
		t.runs[0], t.runs = run{}, t.runs[1:]
	}
}

// Code describes a snapshot.
func (l *ledger) Code(c *wire.Codec) {
	l.names = 0
	codeMap(c, l.topics, maxTopics, func(name *string, t **topic) {
		if *t == nil {
			*t = &topic{marks: map[string]mark{}}
		}
		c.String(name, wire.MaxTopic)
		wire.Int(c, &(*t).next)
		codeMap(c, (*t).marks, MaxNames, func(name *string, m *mark) {
			c.String(name, durable.MaxName)
			wire.Int(c, &m.next)
		})
		l.names += len((*t).marks)
	})
	codeMap(c, l.sessions, maxSessions, func(id *uint64, s *session) {
		wire.Int(c, id)
		wire.Int(c, &s.next)
		wire.Int(c, &s.index)
	})
	if c.More() {
		l.codeOwners(c)
	}
}

func (l *ledger) codeOwners(c *wire.Codec) {
	for _, topic := range slices.Sorted(maps.Keys(l.topics)) {
		marks := l.topics[topic].marks
		for _, name := range slices.Sorted(maps.Keys(marks)) {
			m := marks[name]
			wire.Int(c, &m.owner)
			marks[name] = m
		}
	}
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
