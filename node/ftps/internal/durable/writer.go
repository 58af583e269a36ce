package durable

import (
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	// batchBytes is the size at which a batch leaves at once.
	batchBytes = 60 << 10
	// windowBytes bounds a client's publications that are not acknowledged.
	windowBytes = 4 << 20
	// publicationOverhead makes the window bound empty publications too.
	publicationOverhead = 16
)

// A Publisher is told what becomes of a [Writer].
type Publisher interface {
	// Opened says that a leader was found.
	Opened()
	// Stored says that a majority has the writer's next count publications on disk.
	Stored(count int)
	// Ended is the last call. The error is nil after Close, once all is stored and sealed.
	Ended(error)
}

// A Writer publishes on one topic.
type Writer struct {
	client    *Client
	publisher Publisher
	id        int
	topic     string
	session   uint64
	// sent holds the batches after the first acknowledged publications, and
	// serial counts the publications up to its end. A batch never changes once sent.
	sent                     []Batch
	acknowledged, serial     int
	filling                  Batch
	opened, closing, sealing bool
	// sentIn holds the tick of each batch of sent.
	sentIn []int
}

// Writer starts to publish on a topic. The publisher is called only later.
func (c *Client) Writer(topic string, publisher Publisher) *Writer {
	w := &Writer{client: c, publisher: publisher, id: c.newID(), topic: topic, session: c.port.Env.Rand().Uint64()}
	c.writers = append(c.writers, w)
	c.flushSoon()
	return w
}

// Publish copies a publication, or returns false if too many are in flight.
func (w *Writer) Publish(label, payload []byte) bool {
	c := w.client
	if c.inFlight >= c.window {
		c.refused = true
		return false
	}
	before := w.filling.size()
	w.filling.add(label, payload)
	c.inFlight += w.filling.size() - before
	if len(w.filling.Data) >= min(batchBytes, c.portion) {
		w.flush()
	}
	c.flushSoon()
	return true
}

func (b *Batch) size() int { return len(b.Data) + b.Count*publicationOverhead }

func (c *Client) flushSoon() {
	if !c.flushing {
		c.flushing = true
		c.port.Env.SetTimer(FlushTimer, 0)
	}
}

// Flush sends what was published without waiting for more. It also handles
// [FlushTimer]. A [Publisher] or a [Subscriber] must not call it.
func (c *Client) Flush() {
	if !c.flushing {
		return
	}
	c.flushing = false
	c.port.Env.StopTimer(FlushTimer)
	for _, w := range slices.Clone(c.writers) {
		w.flush()
		w.settle()
	}
	for _, r := range slices.Clone(c.readers) {
		r.settle()
	}
}

func (w *Writer) flush() {
	if w.filling.Count == 0 {
		return
	}
	batch := Batch{From: w.client.self, Count: w.filling.Count, Data: slices.Clone(w.filling.Data)}
	w.send(w.serial, batch)
	w.sentIn = append(w.sentIn, w.client.port.Ticks)
	w.sent, w.serial, w.filling = append(w.sent, batch), w.serial+batch.Count, Batch{Data: w.filling.Data[:0]}
}

func (w *Writer) send(serial int, b Batch) {
	w.client.write(w.id, &Command{Action: Publish, Topic: w.topic, Session: w.session, Serial: serial, Acknowledged: w.acknowledged, Batch: b})
}

func (w *Writer) resume() {
	serial := w.acknowledged
	for _, b := range w.sent {
		w.send(serial, b)
		serial += b.Count
	}
	w.sealing = false
	w.settle()
}

// settle opens the writer or seals it, if the time has come. A writer waits for the
// client's earlier writers of its topic, whose publications it must not overtake.
func (w *Writer) settle() {
	c := w.client
	i := slices.Index(c.writers, w)
	switch {
	case i < 0:
	case w.closing && w.serial+w.filling.Count == 0:
		w.fail(nil)
	case w.closing && len(w.sent)+w.filling.Count == 0 && !w.sealing:
		w.sealing = true
		c.write(w.id, &Command{Action: Seal, Topic: w.topic, Session: w.session, Acknowledged: w.acknowledged})
	case !w.opened && !w.closing && c.leader != 0 && !slices.ContainsFunc(c.writers[:i], func(old *Writer) bool { return old.closing && old.topic == w.topic }):
		w.opened = true
		w.publisher.Opened()
	}
}

func (w *Writer) onStored(s Stored) {
	if s.Verdict == Lost {
		w.fail(fmt.Errorf("%w some of the first %d messages of this publisher, which were acknowledged", ErrLost, w.acknowledged))
		return
	}
	if s.Verdict != Done || s.Action == Seal {
		w.fail(s.err())
		return
	}
	before := w.acknowledged
	for len(w.sent) > 0 && w.acknowledged+w.sent[0].Count <= s.Next {
		w.acknowledged += w.sent[0].Count
		w.client.inFlight -= w.sent[0].size()
		w.client.adaptWindow(w.sent[0].size(), w.sentIn[0])
		w.sent[0], w.sent, w.sentIn = Batch{}, w.sent[1:], w.sentIn[1:]
	}
	if w.acknowledged > before {
		w.publisher.Stored(w.acknowledged - before)
		w.settle()
		w.client.reopen()
	}
}

// leastWindow is what the slowest link carries in a quarter of the timeout.
func leastWindow(timing wire.Timing) int {
	if timing.MinRate == 0 {
		return windowBytes
	}
	return int(min(windowBytes, float64(timing.MinRate)/8*timing.Timeout.Seconds()/4)) + 1
}

// adaptWindow slows the writers while acknowledgements are late. The leader sends each
// batch several times, so its links can be full while this client's has room.
func (c *Client) adaptWindow(acknowledged, sentIn int) {
	if c.port.Ticks-sentIn <= c.port.TimeoutTicks/2 {
		c.window = min(c.window+acknowledged, windowBytes)
	} else {
		c.window = max(c.window-acknowledged/2, leastWindow(c.port.Timing))
	}
}

func (c *Client) reopen() {
	if c.refused {
		c.refused = false
		c.writable()
	}
}

// Close ends the writer, once all that it published is stored and sealed.
func (w *Writer) Close() {
	w.closing = true
	w.client.flushSoon()
}

func (w *Writer) fail(err error) {
	c := w.client
	for _, b := range append(w.sent, w.filling) {
		c.inFlight -= b.size()
	}
	c.writers = slices.DeleteFunc(c.writers, func(other *Writer) bool { return other == w })
	c.flushSoon() // another writer may wait for this one
	w.publisher.Ended(err)
	c.reopen()
}
