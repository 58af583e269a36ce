package durable

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	// FeedWindow bounds the weight of what a reader has been sent and is not done with.
	FeedWindow = 4 << 20
	// queueOverhead is what a subscriber's queue takes for a publication, beside its bytes.
	queueOverhead = 32
)

// Weight is what a batch counts toward [FeedWindow].
func (b *Batch) Weight() int { return len(b.Data) + b.Count*queueOverhead }

// A Subscriber is told what a [Reader] gets.
type Subscriber interface {
	// Opened says that [Reader.Next] is now the position at which the subscription begins.
	Opened()
	// Deliver hands over a publication, which is valid only during the call.
	Deliver(position int, from wire.Member, label, payload []byte)
	// Gone says that count publications from a position on are no longer stored.
	// The subscription goes on after them.
	Gone(position, count int)
	// Ended is the last call. The error is nil after Close, once the position is saved.
	Ended(error)
}

// A Subscription says what to read.
type Subscription struct {
	Topic string
	// Name, if set, has the stores keep the reader's position. A name that they
	// know goes on from there, whatever Start says, except that it passes
	// over positions before Start that are no longer stored.
	Name  string
	Start Start
	// Waited is how long ago the subscriber asked for the topic.
	Waited time.Duration
	// ManualAcks leaves it to the subscriber to call [Reader.Acknowledge].
	ManualAcks bool
}

// A Reader receives one topic, in the order of its log. Replay and live delivery
// are one and the same: the leader sends whatever is committed after next.
type Reader struct {
	Subscription
	client     *Client
	subscriber Subscriber
	id         int
	// next is the first position not delivered, and is 0 until the reader is open.
	// The subscriber has finished with all before done.
	next, done int
	// The leader was told of done when it was fetched, and the log when it was
	// marked. saved is the mark that is committed.
	fetched, marked, saved int
	// fresh estimates the weight from fetched up to next, which the leader counts against the window.
	fresh int
	// floating says that the reader begins wherever the topic does, and has not begun.
	floating, closing bool
	// asked is when the subscriber asked, and stranded says that it has been without a leader since.
	asked    time.Duration
	stranded bool
}

// Reader starts a subscription. The subscriber is called only later.
func (c *Client) Reader(s Subscription, subscriber Subscriber) *Reader {
	r := &Reader{Subscription: s, client: c, subscriber: subscriber, id: c.newID()}
	r.asked = c.port.Env.Now() - s.Waited
	c.readers = append(c.readers, r)
	r.resume()
	return r
}

// Next is the first position that has not been delivered.
func (r *Reader) Next() int { return r.next }

// Acknowledge says that the subscriber has finished with all before a position.
func (r *Reader) Acknowledge(position int) {
	if r.closing {
		return
	}
	if r.done = max(r.done, position); r.fresh >= FeedWindow/8 && r.done > r.fetched {
		r.fetch()
	}
}

// Close ends deliveries at once, and the reader once its position is saved.
func (r *Reader) Close() {
	r.closing = true
	r.fetch()
	r.report()
	r.client.flushSoon()
}

func (r *Reader) resume() {
	switch {
	case r.next == 0 && !r.closing:
		r.open()
	case !r.closing:
		r.fetch()
	}
	r.marked = r.saved
	r.report()
}

// open backdates a reader that had to wait, or it would race the publishers that came after it.
func (r *Reader) open() {
	c := r.client
	command := Command{Action: Open, Topic: r.Topic, Name: r.Name, Start: r.Start, Owner: c.owner}
	waited := c.port.Env.Now() - r.asked
	if r.Start == Now && (r.stranded || waited > c.port.Timing.Timeout) {
		command.Action, command.Waited = Backdate, waited
	}
	c.write(r.id, &command)
}

// Stranded says that the reader has found no leader for longer than the timeout. It will
// get all that is published from now on, or fail.
func (r *Reader) Stranded() bool { return r.stranded }

func (r *Reader) tick() {
	if r.client.Leaderless() > r.client.port.TimeoutTicks {
		r.stranded = true
	}
	r.report()
}

func (r *Reader) fetch() {
	c := r.client
	fetch := Fetch{Token: c.current.Token, ID: r.id, Topic: r.Topic, Name: r.Name, Owner: c.owner, Next: r.next, Done: r.done}
	if r.closing {
		fetch.Topic = ""
	}
	r.fresh = int(float64(r.fresh) * float64(r.next-r.done) / float64(max(r.next-r.fetched, 1)))
	r.fetched = r.done
	c.port.Send(c.leader, wire.Fetch, wire.Stores, &fetch)
}

// report tells the stores how far the subscriber has come, if that has changed.
func (r *Reader) report() {
	if r.done > r.fetched && !r.closing {
		r.fetch()
	}
	if r.Name != "" && r.done > r.marked {
		r.marked = r.done
		r.client.write(r.id, &Command{Action: Mark, Topic: r.Topic, Name: r.Name, Position: r.done, Owner: r.client.owner})
	}
}

func (r *Reader) onStored(s Stored) {
	switch {
	case s.Verdict == Lost:
		r.fail(fmt.Errorf("%w positions %d to %d", ErrLost, s.Next, r.next-1))
	case s.Verdict != Done:
		r.fail(s.err())
	case s.Action == Mark:
		r.saved = max(r.saved, s.Next)
		r.settle()
	case r.next == 0 && !r.closing:
		r.next, r.done, r.marked, r.saved = s.Next, s.Next, s.Next, s.Next
		r.floating = s.Floating
		if r.floating { // the log does not say which position that was
			r.marked, r.saved = 0, 0
		}
		r.fetch()
		r.subscriber.Opened()
	}
}

func (r *Reader) onFeed(feed *Feed) {
	if r.next == 0 || r.closing {
		return
	}
	unwanted := min(int(r.Start), feed.Oldest)
	if r.floating {
		unwanted, r.floating = feed.Oldest, false
	}
	if unwanted > r.next {
		if r.done == r.next {
			r.done = unwanted
		}
		r.next = unwanted
	}
	if first := r.next; feed.Oldest > first {
		r.next = feed.Oldest
		r.subscriber.Gone(first, feed.Oldest-first)
	}
	position := feed.Position
	for i := range feed.Batches {
		b := &feed.Batches[i]
		r.fresh += b.Weight()
		for label, payload := range b.All() {
			// After a change of leader or of link, some may come twice.
			if position == r.next && !r.closing {
				if r.next++; !r.ManualAcks {
					r.done = r.next
				}
				r.subscriber.Deliver(position, b.From, label, payload)
			}
			position++
		}
	}
	if !r.ManualAcks {
		r.Acknowledge(r.next)
	}
}

func (r *Reader) settle() {
	if r.closing && (r.Name == "" || r.saved >= r.done) {
		r.fail(nil)
	}
}

func (r *Reader) fail(err error) {
	if i := slices.Index(r.client.readers, r); i >= 0 {
		r.closing, r.client.readers = true, slices.Delete(r.client.readers, i, i+1)
		r.subscriber.Ended(err)
	}
}
