package check

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/load"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// durability is the property that every acknowledged publication is on a majority of
// the disks, and reaches every durable subscriber once and in one order.
const durability = 12

// entryAllowance is the most that retention may count for an entry beside its bytes.
const entryAllowance = 128

// A topicLog is a topic as its subscribers saw it, all of them together.
type topicLog struct {
	// spans are sorted, and have holes where no subscriber got a position.
	spans []history.Span
	// end is the position after the last that any store has committed.
	end int64
}

type sourceKey struct {
	sender wire.Member
	topic  int
}

// A source is one incarnation of a publisher, on one topic.
type source struct {
	sourceKey
	published int64
	// acks is how the acknowledged total grew, and disks how each store's did.
	acks  []milestone
	disks map[node.ID][]milestone
}

type milestone struct {
	total int64
	at    time.Duration
}

func (s *source) total() int64 {
	if len(s.acks) == 0 {
		return 0
	}
	return s.acks[len(s.acks)-1].total
}

type readerKey struct {
	subscriber node.ID
	topic      int
}

// A reader is one subscriber's way through a topic, over all its incarnations.
type reader struct {
	// next is the current subscription's, and is 0 until that is open. furthest is
	// the highest that it has been, and saved the lowest at which its name may resume.
	next, furthest, saved int64
	toldGone              bool
}

func (d *Durable) source(sender wire.Member, topic int) *source {
	key := sourceKey{sender, topic}
	if d.sourceFor[key] == nil {
		d.sourceFor[key] = &source{sourceKey: key, disks: map[node.ID][]milestone{}}
		d.sources = append(d.sources, d.sourceFor[key])
	}
	return d.sourceFor[key]
}

func (d *Durable) acknowledged(from wire.Member, at time.Duration, r *history.Acknowledged) error {
	s := d.source(from, r.Topic)
	s.acks = append(s.acks, milestone{r.Total, at})
	for _, l := range r.Latencies {
		if l.Took < 0 || l.Took > longestLatency {
			return fmt.Errorf("%s had an acknowledgement %s after the message fell due, which cannot be", name(from), l.Took)
		}
		d.ackLatencies.Add(l.Took, l.Count)
	}
	return nil
}

func (d *Durable) synced(store node.ID, at time.Duration, r *history.Synced) {
	d.stores[store].last = r.Last
	d.written += r.Bytes + r.Records*entryAllowance
	for _, h := range r.Holdings {
		s := d.source(h.Sender, h.Topic)
		if held := s.disks[store]; len(held) == 0 || held[len(held)-1].total < h.Total {
			s.disks[store] = append(held, milestone{h.Total, at})
		}
	}
}

func (d *Durable) asked(key readerKey, at time.Duration) {
	if d.readers[key] == nil {
		d.readers[key] = &reader{furthest: 1, saved: 1}
	}
	if d.readers[key].next = 0; d.load.Load && d.logs[key.topic].end > 1 {
		d.subscriberCatchUps.begin(key, d.logs[key.topic].end, at)
	}
}

func (d *Durable) read(from wire.Member, at time.Duration, reading *history.Reading) error {
	for _, p := range reading.Passages {
		key := readerKey{from.Node, p.Topic}
		r := d.readers[key]
		if r == nil {
			return violated(8, "%s got topic %d, which it does not subscribe to", name(from), p.Topic)
		}
		if problem := d.move(r, p); problem != "" {
			return violated(durability, "%s, on topic %d, %s", name(from), p.Topic, problem)
		}
		r.furthest = max(r.furthest, r.next)
		d.subscriberCatchUps.reach(key, r.next, at)
	}
	return nil
}

// move returns what is wrong with a passage, if anything is.
func (d *Durable) move(r *reader, p history.Passage) (problem string) {
	switch {
	case p.Move == history.Saved:
		r.saved = max(r.saved, p.Position)
		return ""
	case p.Move == history.Opened:
		return r.open(p.Position, d.config.Resume)
	case p.Altered:
		return fmt.Sprintf("got an altered message at position %d", p.Position)
	case p.Position < r.next:
		return fmt.Sprintf("got position %d twice", p.Position)
	case p.Position > r.next:
		return fmt.Sprintf("has a gap: it got position %d where %d was due", p.Position, r.next)
	}
	if r.next += p.Count; p.Move == history.Gone {
		r.toldGone = true
		return ""
	}
	return d.logs[p.Topic].add(p.Span)
}

func (r *reader) open(position int64, resume load.Resume) (problem string) {
	switch {
	case position > r.furthest || resume == load.FromStart && position != 1:
		return fmt.Sprintf("has a gap: it resumed from %s at position %d, and had come to %d", resume, position, r.furthest)
	case resume == load.FromName && position < r.saved:
		return fmt.Sprintf("resumed at position %d, although the stores had saved %d for its name", position, r.saved)
	}
	r.next, r.saved = position, position
	return ""
}

// add compares a span with what other subscriptions got at its positions.
func (l *topicLog) add(s history.Span) (problem string) {
	for s.Count > 0 {
		i := sort.Search(len(l.spans), func(i int) bool { return l.spans[i].Position+l.spans[i].Count > s.Position })
		part := s
		if i < len(l.spans) && l.spans[i].Position <= s.Position {
			known := l.spans[i]
			if serial := known.Serial + s.Position - known.Position; known.Sender != s.Sender || serial != s.Serial {
				return fmt.Sprintf("got message %d of %s at position %d, where another got message %d of %s", s.Serial, name(s.Sender), s.Position, serial, name(known.Sender))
			}
			part.Count = min(s.Count, known.Position+known.Count-s.Position)
		} else {
			if i < len(l.spans) {
				part.Count = min(s.Count, l.spans[i].Position-s.Position)
			}
			l.spans = slices.Insert(l.spans, i, part)
		}
		s.Position, s.Serial, s.Count = s.Position+part.Count, s.Serial+part.Count, s.Count-part.Count
	}
	return ""
}

func (d *Durable) judgeLogs() error {
	for _, s := range d.sources {
		if err := d.judgeAcks(s); err != nil {
			return err
		}
	}
	for topic := range d.logs {
		if err := d.judgeLog(topic); err != nil {
			return err
		}
		// A log is trimmed only when a majority has written more than it may hold.
		for id := node.ID(1); d.config.IsClient(id) && d.written < d.storeMajority()*d.config.Retain; id++ {
			if r := d.readers[readerKey{id, topic}]; r != nil && r.toldGone {
				return violated(durability, "node %d was told that publications on topic %d are gone, although the log was never full", id, topic)
			}
		}
	}
	return nil
}

func (d *Durable) judgeAcks(s *source) error {
	for _, ack := range s.acks {
		holders := 0
		for _, held := range s.disks {
			if i := sort.Search(len(held), func(i int) bool { return held[i].total >= ack.total }); i < len(held) && held[i].at <= ack.at {
				holders++
			}
		}
		if holders < d.storeMajority() {
			return violated(durability, "message %d of %s on topic %d was acknowledged when only %d of the %d stores had it on disk",
				ack.total-1, name(s.sender), s.topic, holders, d.config.Stores)
		}
	}
	return nil
}

// judgeLog finds each sender's messages in the log: once, in order, and up to the
// last that was acknowledged. Positions that no subscriber got can hide some.
func (d *Durable) judgeLog(topic int) error {
	// A cursor is a sender's next message, and the holes before its last.
	type cursor struct{ serial, holes int64 }
	cursors, position, holes := map[wire.Member]cursor{}, int64(1), int64(0)
	for _, s := range d.logs[topic].spans {
		holes, position = holes+s.Position-position, s.Position+s.Count
		switch last := cursors[s.Sender]; {
		case s.Serial < last.serial:
			return violated(durability, "topic %d has message %d of %s twice, or out of order, at position %d", topic, s.Serial, name(s.Sender), s.Position)
		case s.Serial-last.serial > holes-last.holes:
			return violated(durability, "topic %d lacks message %d of %s, and has a later one at position %d", topic, last.serial, name(s.Sender), s.Position)
		case d.running(s.Sender) && s.Serial+s.Count > d.source(s.Sender, topic).published:
			return violated(durability, "topic %d has message %d of %s, which was never sent", topic, s.Serial+s.Count-1, name(s.Sender))
		}
		cursors[s.Sender] = cursor{s.Serial + s.Count, holes}
	}
	holes += max(d.logs[topic].end-position, 0)
	for _, s := range d.sources {
		if last := cursors[s.sender]; s.topic == topic && s.total()-last.serial > holes-last.holes {
			return violated(durability, "message %d of %s on topic %d was acknowledged, and is lost", s.total()-1, name(s.sender), topic)
		}
	}
	return nil
}

// unread names the subscribers that the faults kept from reading to the end.
func (d *Durable) unread() (unchecked []string) {
	for _, id := range d.ledger.subscribers() {
		for topic, l := range d.logs {
			if r := d.readers[readerKey{id, topic}]; r != nil && d.trial.Alive(id) && r.furthest < l.end {
				unchecked = append(unchecked, fmt.Sprintf("that node %d gets the last publications, since it reaches no leading store", id))
				break
			}
		}
	}
	return unchecked
}
