package pubsub

import (
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/group"
)

const (
	// maxUnread bounds a queue. Windows keep it far shorter, but each new view opens
	// a new window, and a client's own messages wait for no confirmation.
	maxUnread  = 256 << 20
	entryBytes = 32
)

// A queue is a batch of events.
type queue struct {
	entries  []entry
	payloads []byte
	// taken counts the entries that were popped, and offset the bytes of their payloads.
	taken, offset int
	// expired are the popped entries of that kind. A reader that stops at one has not passed it.
	expired []entry
}

// An entry is a message, or else another event. On a durable topic, its number is
// the last position that it covers.
type entry struct {
	source       *source
	number, size int
	other        *Event
}

func (q *queue) size() int { return len(q.payloads) + entryBytes*len(q.entries) }

func (q *queue) push(from *source, number int, payload []byte) {
	q.entries = append(q.entries, entry{source: from, number: number, size: len(payload)})
	q.payloads = append(q.payloads, payload...)
}

// pop fills in a zero event, which is too large to be copied for each message.
func (q *queue) pop(event *Event) {
	e, start := &q.entries[q.taken], q.offset
	q.taken, q.offset = q.taken+1, start+e.size
	if e.other != nil {
		if e.other.Kind == Expired {
			q.expired = append(q.expired, *e)
		}
		*event = *e.other
		return
	}
	event.Topic, event.From, event.Payload = e.source.topic, e.source.from, q.payloads[start:q.offset:q.offset]
	if e.source.returned == nil {
		event.Number = e.number
		return
	}
	e.source.returned.Store(int64(e.number) + 1)
	event.Position = Position(e.number)
}

// reset is for a reader that asks for more, and so goes on after what has expired.
func (q *queue) reset() {
	for _, e := range q.expired {
		e.source.returned.Store(max(e.source.returned.Load(), int64(e.number)+1))
	}
	*q = queue{entries: q.entries[:0], payloads: q.payloads[:0]}
}

// confirmations are a group's receipts that wait for readers, the oldest first.
type confirmations []confirmation

// A confirmation can be given once each subscription has been read up to its mark.
type confirmation struct {
	receipt group.Receipt
	marks   []mark
}

type mark struct {
	subscription *Subscription
	queued       int
}

func (c *confirmations) add(receipt group.Receipt, subscriptions []*Subscription) {
	var marks []mark
	inGroup := func(f *feed) bool { return f.topic.Ready() && f.topic.Group() == receipt.Group() }
	for _, s := range subscriptions {
		if s.read < s.queued && slices.ContainsFunc(s.feeds, inGroup) {
			marks = append(marks, mark{s, s.queued})
		}
	}
	if last := len(*c) - 1; last >= 0 && slices.Equal((*c)[last].marks, marks) {
		(*c)[last].receipt = receipt
	} else {
		*c = append(*c, confirmation{receipt, marks})
	}
}

// acknowledge does not wait for a subscription that has ended, which has told the
// publishers what it did not read.
func (c *confirmations) acknowledge() {
	unread := func(m mark) bool { return m.subscription.read < m.queued && m.subscription.failure == nil }
	due := 0
	for due < len(*c) && !slices.ContainsFunc((*c)[due].marks, unread) {
		due++
	}
	if due > 0 {
		(*c)[due-1].receipt.Acknowledge()
		*c = slices.Delete(*c, 0, due)
	}
}
