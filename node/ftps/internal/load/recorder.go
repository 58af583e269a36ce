package load

import (
	"bytes"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// maxNoted ranges or latencies bring a checkpoint forward, to keep it small.
const maxNoted = 1 << 14

// A historyWriter writes records for the checker.
type historyWriter struct {
	env     node.Env
	coder   wire.Coder
	encoded []byte
}

func (w *historyWriter) write(r history.Record) {
	w.encoded = w.coder.Encode(w.encoded[:0], r)
	w.env.Observe(r.Name(), w.encoded)
}

// A recorder folds a client's publications and deliveries into checkpoints.
type recorder struct {
	historyWriter
	self wire.Member
	pad  pad
	// causal has it keep the order of all sends and deliveries, and not only of each sender's.
	causal bool

	groups map[wire.Group]*ledger
	recent *ledger
	// counts is by topic, with one more for names that are no topic's.
	counts []history.Count
	// touched and counted list what the next checkpoint holds.
	touched []*ledger
	counted []int
	ranges  int
	next    history.Checkpoint

	// origin is where steps count from. stepEnd is 0 while there is nothing to tell.
	origin, stepEnd time.Duration
	// checkpointed, if set, follows each checkpoint.
	checkpointed func()
}

// A ledger is a client's traffic in a group's current view.
type ledger struct {
	history.Traffic
	view    uint32
	touched bool
	// latest is the place in Ranges of each sender's last, from 1, and tail the one used last.
	latest map[node.ID]int
	tail   int
}

func (r *recorder) ledger(g wire.Group) *ledger {
	if r.recent == nil || r.recent.Group != g {
		if r.groups[g] == nil {
			r.groups[g] = &ledger{Traffic: history.Traffic{Group: g}, latest: map[node.ID]int{}}
		}
		r.recent = r.groups[g]
	}
	return r.recent
}

func (r *recorder) touch(l *ledger) {
	if !l.touched {
		l.touched, r.touched = true, append(r.touched, l)
	}
}

// count must be followed by adding to what it returns.
func (r *recorder) count(topic int) *history.Count {
	n := &r.counts[topic]
	if n.Topic == 0 { // until the checkpoint, it holds a mark
		n.Topic, r.counted = 1, append(r.counted, topic)
	}
	return n
}

// open makes sure of a checkpoint at the end of the step that now is in.
func (r *recorder) open(now time.Duration) {
	if now < r.stepEnd && r.ranges < maxNoted && len(r.next.Latencies) < maxNoted {
		return
	}
	r.checkpoint()
	left := history.Step - ((now-r.origin)%history.Step+history.Step)%history.Step
	r.stepEnd = now + left
	r.env.SetTimer(checkpointTimer, left)
}

func (r *recorder) checkpoint() {
	if r.stepEnd == 0 {
		return
	}
	next := &r.next
	for _, l := range r.touched {
		next.Groups = append(next.Groups, l.Traffic)
		l.Ranges, l.touched, l.tail = l.Ranges[:0], false, 0
		clear(l.latest)
	}
	for _, topic := range r.counted {
		r.counts[topic].Topic = topic
		next.Topics = append(next.Topics, r.counts[topic])
		r.counts[topic] = history.Count{}
	}
	if r.write(next); r.checkpointed != nil {
		r.checkpointed()
	}
	*next = history.Checkpoint{Groups: next.Groups[:0], Topics: next.Topics[:0], Latencies: next.Latencies[:0]}
	r.touched, r.counted, r.ranges, r.stepEnd = r.touched[:0], r.counted[:0], 0, 0
}

// tell writes a record, after all that came before it.
func (r *recorder) tell(record history.Record) {
	r.checkpoint()
	r.write(record)
}

// Install implements [client.Application].
func (r *recorder) Install(g wire.Group, view wire.View) {
	r.tell(&history.Install{Group: g, View: view})
	l := r.ledger(g)
	l.view, l.Sent, l.Order = uint32(view.ID.Counter), 0, 0
}

// Notify implements [client.Application].
func (r *recorder) Notify(g wire.Group, event wire.Event) {
	r.tell(&history.Event{Group: g, Event: event})
}

// Arrive implements [client.Application].
func (r *recorder) Arrive(g wire.Group, p *client.Publication) {
	now := r.env.Now()
	r.open(now)
	mark, topic := readLabel(p.Label), topicNumber(p.Topic, len(r.counts)-1)
	altered := mark.seal != mark.sealFor(p.From, topic) || !bytes.Equal(p.Payload, r.pad.payload(mark))
	r.crossing(topic, p.From).Arrived++

	l := r.ledger(g)
	l.Order = mix(l.Order, uint64(p.From.Node)<<48^uint64(mark.serial))
	if l.tail == 0 || l.Ranges[l.tail-1].Sender.Node != p.From.Node {
		l.tail = l.latest[p.From.Node]
	}
	var after int64
	if r.causal {
		after = l.Sent
	}
	if l.tail > 0 && (!r.causal || l.tail == len(l.Ranges)) {
		last := &l.Ranges[l.tail-1]
		if last.First+last.Count == mark.serial && last.SentIn == int(mark.view) && last.Sender == p.From && last.After == after && !altered {
			last.Count, last.LastAt = last.Count+1, now
			return
		}
	}
	r.touch(l)
	r.ranges++
	l.Ranges = append(l.Ranges, history.Range{Sender: p.From, SentIn: int(mark.view), First: mark.serial, Count: 1, After: after, LastAt: now, Altered: altered})
	l.tail, l.latest[p.From.Node] = len(l.Ranges), len(l.Ranges)
}

func (r *recorder) crossing(topic int, from wire.Member) *history.Crossing {
	if from == r.self {
		return &r.count(topic).Own
	}
	return &r.count(topic).Others
}

// Receive implements [client.Application]. It counts the publication for the
// subscription that got it, whatever its own topic.
func (r *recorder) Receive(t *client.Topic, p *client.Publication) {
	r.crossing(topicNumber(t.Name(), len(r.counts)-1), p.From).Passed++
	if p.From == r.self {
		return
	}
	next, now := &r.next, r.env.Now()
	took := now - readLabel(p.Label).due
	if len(next.Latencies) == 0 {
		next.First, next.Last = now, now
	}
	if gap := now - next.Last; gap > next.Gap {
		next.Gap, next.GapEnd = gap, now
	}
	next.Last = now
	next.Latencies = addLatency(next.Latencies, took)
}

func addLatency(latencies []history.Latency, took time.Duration) []history.Latency {
	if n := len(latencies); n > 0 {
		if last := &latencies[n-1]; took <= last.Took && took >= last.Took-last.Took>>10 {
			last.Count++
			return latencies
		}
	}
	return append(latencies, history.Latency{Took: took, Count: 1})
}
