package eventloop

import (
	"encoding/binary"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/timeheap"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
)

// An EventSink takes what a protocol wants to outlive it.
type EventSink interface {
	Observe(Observation)
	Save(state []byte)
	Append(record []byte)
	Flush()
}

// A Runner drives one protocol on an endpoint, and is its [node.Env]. Each
// frame starts with the trial's tag, the message's kind and its stamp.
type Runner struct {
	Core
	// printed is nil unless the protocol has a child.
	printed  <-chan struct{}
	handlers Handlers
	endpoint *transport.Endpoint
	clock    clock.Clock
	sink     EventSink
	tag      uint8

	// StartedAt is when the protocol started, or 0.
	StartedAt time.Duration
	// now is 0 until the current call to the protocol asks for it.
	now    time.Duration
	timers Timers
	disk   Disk
	header []byte
	// recorded says that this turn has observed or saved something, and
	// sinkFirst that it has sent a message since.
	recorded, sinkFirst bool
	// links is nil where no trial waits for messages to drain.
	links map[node.ID]*LinkCounts
	// Rewired says that a link came, went or broke.
	Rewired bool
}

// NewRunner returns a runner for one trial, whose tag is never 0. It starts
// with the disk that an earlier incarnation left.
func (l *Loop) NewRunner(config Config, protocol node.Protocol, sink EventSink, tag uint8, disk Disk) *Runner {
	r := &Runner{
		handlers: HandlersOf(protocol), endpoint: l.Endpoint, clock: l.clock, sink: sink, tag: tag, disk: disk,
	}
	config.Now = r.Now
	r.Core = NewCore(config)
	if config.Messages != nil {
		r.links = map[node.ID]*LinkCounts{}
	}
	return r
}

// ready returns the protocol, started, for a new call.
func (r *Runner) ready() *Handlers {
	if r.StartedAt == 0 {
		r.StartedAt = r.Now()
		r.handlers.Start(r)
	}
	r.now = 0
	r.Spontaneous()
	return &r.handlers
}

// Start starts the protocol, unless a message has already done so.
func (r *Runner) Start() { r.ready() }

// Input gives the protocol data from outside the network.
func (r *Runner) Input(data []byte) { r.ready().Input(r, data) }

// Links lists the links that have carried protocol messages, or broken.
func (r *Runner) Links() (links []LinkCounts) {
	for _, link := range r.links {
		if *link != (LinkCounts{Peer: link.Peer}) {
			links = append(links, *link)
		}
	}
	return links
}

// Expect makes room for some peers' counts, so that the trial does not pay for it.
func (r *Runner) Expect(peers []node.ID) {
	if r.links != nil {
		for _, peer := range peers {
			r.link(peer)
		}
	}
}

// HasTimers says that the protocol has a timer set.
func (r *Runner) HasTimers() bool { return r.timers.Next() != timeheap.Never }

// fireTimers fires those that are due. One set meanwhile waits for the next
// turn, or a protocol that always has more to do would never hear its peers.
func (r *Runner) fireTimers() {
	if r.timers.Next() == timeheap.Never {
		return
	}
	for now := r.clock.Now(); r.timers.Next() < now; {
		id := r.timers.Pop()
		handlers := r.ready()
		r.Firing(id)
		handlers.Timer(r, id)
	}
}

// flush ends a turn. Messages are on the clock, so they wait for the sink
// only when they must.
func (r *Runner) flush() {
	if r.sinkFirst {
		r.sink.Flush()
	}
	r.endpoint.Flush()
	r.sink.Flush()
	r.recorded, r.sinkFirst = false, false
}

func (r *Runner) link(peer node.ID) *LinkCounts {
	counts := r.links[peer]
	if counts == nil {
		counts = &LinkCounts{Peer: peer}
		r.links[peer] = counts
	}
	return counts
}

func (r *Runner) markBroken(peer node.ID) {
	r.Rewired = true
	if r.links != nil {
		r.link(peer).Broken = true
	}
}

// Frame implements [transport.Handler]. It drops what is not of this trial.
func (r *Runner) Frame(peer transport.Peer, stream uint16, data []byte) {
	if len(data) < 2 || data[0] != r.tag {
		return
	}
	kind, data := node.Kind(data[1]), data[2:]
	var stamp [2]uint64
	for i := range stamp {
		value, size := binary.Uvarint(data)
		if size <= 0 {
			return
		}
		stamp[i], data = value, data[size:]
	}
	if !r.Background(kind) {
		r.link(node.ID(peer)).Received++
	}
	if r.config.Work != nil {
		r.config.Work()
	}
	handlers := r.ready()
	r.Receiving(Stamp{Hops: int(stamp[0]), ID: MessageID(stamp[1])})
	handlers.Receive(r, node.ID(peer), node.Message{Kind: kind, Stream: stream, Data: data})
}

// Up implements [transport.Handler].
func (r *Runner) Up(peer transport.Peer) {
	r.Rewired = true
	handlers := r.ready()
	handlers.Handshaken(node.ID(peer), r.endpoint.SinceHandshake(peer))
	handlers.PeerUp(r, node.ID(peer))
}

// Down implements [transport.Handler].
func (r *Runner) Down(peer transport.Peer) {
	r.markBroken(node.ID(peer))
	r.Tally.BrokenLinks++
	handlers := r.ready()
	r.Breaking()
	handlers.PeerDown(r, node.ID(peer))
}

// Writable implements [transport.Handler].
func (r *Runner) Writable(peer transport.Peer) { r.ready().Writable(r, node.ID(peer)) }

// Now implements [node.Env].
func (r *Runner) Now() time.Duration {
	if r.now == 0 {
		r.now = r.clock.Now()
	}
	return r.now
}

// Send implements [node.Env].
func (r *Runner) Send(to node.ID, m node.Message) {
	if !r.Fits(r, m) {
		return
	}
	stamp := r.Sending(to, m)
	if stamp.ID != 0 {
		departure := &r.Log.Departures[len(r.Log.Departures)-1]
		departure.RoundTrip, departure.Variation = r.endpoint.RoundTrip(transport.Peer(to))
	}
	if !r.Background(m.Kind) {
		r.link(to).Sent++
	}
	r.header = binary.AppendUvarint(append(r.header[:0], r.tag, byte(m.Kind)), uint64(stamp.Hops))
	r.header = binary.AppendUvarint(r.header, uint64(stamp.ID))
	r.sinkFirst = r.recorded
	r.endpoint.Send(transport.Peer(to), m.Stream, r.header, m.Data)
}

// Congested implements [node.Env].
func (r *Runner) Congested(peer node.ID) bool {
	r.CheckPeer(peer)
	return r.endpoint.Congested(transport.Peer(peer))
}

// Connect implements [node.Env].
func (r *Runner) Connect(peer node.ID) {
	r.CheckPeer(peer)
	r.endpoint.Connect(transport.Peer(peer))
}

// Disconnect implements [node.Env].
func (r *Runner) Disconnect(peer node.ID) {
	r.CheckPeer(peer)
	r.markBroken(peer)
	r.endpoint.Disconnect(transport.Peer(peer))
}

// SetTimer implements [node.Env].
func (r *Runner) SetTimer(id node.TimerID, after time.Duration) {
	r.SettingTimer(id, after)
	r.timers.Set(id, r.Now()+max(after, 0))
}

// StopTimer implements [node.Env].
func (r *Runner) StopTimer(id node.TimerID) { r.timers.Stop(id) }

// Observe implements [node.Env].
func (r *Runner) Observe(topic string, data []byte) {
	r.recorded = true
	r.sink.Observe(r.Observing(topic, data))
}

// Save implements [node.Env].
func (r *Runner) Save(state []byte) {
	if r.disk.Save(r, state) {
		r.recorded = true
		r.sink.Save(state)
	}
}

// Saved implements [node.Env].
func (r *Runner) Saved() []byte { return r.disk.Saved() }

// Append implements [node.Env].
func (r *Runner) Append(record []byte) {
	if r.disk.Append(r, record) {
		r.recorded = true
		r.sink.Append(record)
	}
}

// Appended implements [node.Env].
func (r *Runner) Appended() [][]byte { return r.disk.Appended() }

// LinkCounts is one end's view of a link.
type LinkCounts struct {
	Peer           node.ID
	Sent, Received int64
	Broken         bool `json:",omitempty"`
}
