package load

import (
	"bytes"
	"errors"
	"strconv"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A Resume is where a subscriber goes on after a restart or a visit.
type Resume string

// The ways to resume. A new subscriber begins at the first position in all of them.
const (
	FromName     Resume = "name"
	FromPosition Resume = "position"
	FromStart    Resume = "start"
)

// Durability is the part of a [Config] for the durable QoS, and is zero for any other.
type Durability struct {
	Stores, Retain int
	SyncTime       time.Duration
	Resume         Resume
	// Restarts says that a store may need its disk again.
	Restarts bool
}

// IsStore says that a node is a store. The stores come after the gossip service.
func (c Config) IsStore(id node.ID) bool { return id > c.Gossip() }

// StoreIDs lists the stores.
func (c Config) StoreIDs() (ids []node.ID) {
	for i := range c.Stores {
		ids = append(ids, c.Gossip()+1+node.ID(i))
	}
	return ids
}

// A durableUser is the application above a client whose topics are durable.
type durableUser struct {
	*user
	outboxes []outbox
	// measured holds each topic's first position that no latency has been taken of.
	// It survives a restart, so that a replay is measured only where it is news.
	measured positions
	reading  history.Reading
	taken    history.Acknowledged
}

// An outbox is a publisher's part in one topic.
type outbox struct {
	acknowledged int64
	// due has the time of each publication that is not acknowledged.
	due []time.Duration
}

type positions []int

func (p *positions) Code(c *wire.Codec) { wire.List(c, (*[]int)(p), node.MaxMessageSize, wire.Int) }

func newDurableUser(u *user) *durableUser {
	d := &durableUser{user: u, outboxes: make([]outbox, u.config.Topics)}
	if !u.coder.Decode(u.env.Saved(), &d.measured) {
		d.measured = make(positions, u.config.Topics)
	}
	u.checkpointed = func() { u.env.Save(u.coder.Encode(nil, &d.measured)) }
	return d
}

func (d *durableUser) replay(topic int) client.Replay {
	switch d.config.Resume {
	case FromName:
		return client.Replay{Name: strconv.Itoa(int(d.self.Node)), Start: 1}
	case FromPosition:
		return client.Replay{Start: durable.Start(max(d.measured[topic], 1))}
	}
	return client.Replay{Start: 1}
}

func (d *durableUser) publish(t *client.Topic, due time.Duration) bool {
	out := &d.outboxes[d.topic]
	mark := label{serial: out.acknowledged + int64(len(out.due)), due: due}
	mark.seal = mark.sealFor(d.self, d.topic)
	mark.put(&d.label)
	if err := d.client.Publish(t, d.label[:], d.pad.payload(mark)); err != nil {
		return !errors.Is(err, client.ErrBlocked)
	}
	out.due = append(out.due, due)
	d.count(d.topic).Published++
	return true
}

func (d *durableUser) number(t *client.Topic) int { return topicNumber(t.Name(), len(d.topics)) }

// Stored implements [client.DurableApplication].
func (d *durableUser) Stored(t *client.Topic, count int) {
	out, now := &d.outboxes[d.number(t)], d.env.Now()
	out.acknowledged += int64(count)
	d.taken = history.Acknowledged{Topic: d.number(t), Total: out.acknowledged, Latencies: d.taken.Latencies[:0]}
	for _, due := range out.due[:count] {
		d.taken.Latencies = addLatency(d.taken.Latencies, now-due)
	}
	out.due = out.due[count:]
	d.write(&d.taken)
}

func (d *durableUser) note(t *client.Topic, move history.Move, position, count int) {
	d.reading.Passages = append(d.reading.Passages, history.Passage{
		Topic: d.number(t), Move: move, Span: history.Span{Position: int64(position), Count: int64(count)},
	})
}

// tellReading follows each message. So the checker knows of a delivery before the
// stores can, whenever the client dies.
func (d *durableUser) tellReading() {
	if len(d.reading.Passages) > 0 {
		if !d.running { // the trial may end with this reading
			d.checkpoint()
		}
		d.write(&d.reading)
		d.reading.Passages = d.reading.Passages[:0]
	}
}

// beforeMarking precedes each call in which the client may save its name's position.
// Deliveries that a kill erased from the history would otherwise never come again,
// and count as undelivered.
func (d *durableUser) beforeMarking() {
	if d.config.Resume == FromName && len(d.next.Latencies) > 0 {
		d.checkpoint()
	}
}

// Ready implements [client.Application].
func (d *durableUser) Ready(t *client.Topic) {
	if d.user.Ready(t); t == d.topics[d.number(t)].subscription {
		d.note(t, history.Opened, t.Position(), 0)
	}
}

// Gone implements [client.DurableApplication].
func (d *durableUser) Gone(t *client.Topic, position, count int) {
	d.note(t, history.Gone, position, count)
}

// Closed implements [client.DurableApplication].
func (d *durableUser) Closed(t *client.Topic, err error) {
	if err == nil && t.Position() > 0 {
		d.note(t, history.Saved, t.Position(), 0)
		d.tellReading()
	}
}

// Receive implements [client.Application].
func (d *durableUser) Receive(t *client.Topic, p *client.Publication) {
	mark, topic := readLabel(p.Label), d.number(t)
	altered := mark.seal != mark.sealFor(p.From, topic) || !bytes.Equal(p.Payload, d.pad.payload(mark))
	d.noteDelivery(history.Passage{
		Topic: topic, Move: history.Delivered, Altered: altered,
		Span: history.Span{Position: int64(p.Position), Count: 1, Sender: p.From, Serial: mark.serial},
	})
	if p.Position < d.measured[topic] {
		return
	}
	d.open(d.env.Now())
	if d.measured[topic] = p.Position + 1; p.From.Node != d.self.Node {
		d.count(topic).Others.Arrived++
		d.recorder.Receive(t, p)
	}
}

func (d *durableUser) noteDelivery(p history.Passage) {
	if n := len(d.reading.Passages); n > 0 && !p.Altered {
		last := &d.reading.Passages[n-1]
		if last.Move == history.Delivered && last.Topic == p.Topic && last.Sender == p.Sender &&
			last.Position+last.Count == p.Position && last.Serial+last.Count == p.Serial {
			last.Count++
			return
		}
	}
	d.reading.Passages = append(d.reading.Passages, p)
}
