package nodeproc

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/clock"
	"github.com/lossybench/lossybench/internal/control"
	"github.com/lossybench/lossybench/internal/driver"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/transport"
)

// A witness takes what a protocol wants to outlive it.
type witness interface {
	observe(driver.Observation)
	save(state []byte)
	flush()
}

// A runner drives one protocol on an endpoint, and is its [node.Env]. Each
// frame starts with the trial's tag, the message's kind and its stamp.
type runner struct {
	driver.Core
	handlers driver.Handlers
	endpoint *transport.Endpoint
	witness  witness
	tag      uint8

	started   bool
	startedAt time.Duration
	// now is 0 until the current call to the protocol asks for it.
	now    time.Duration
	timers timers
	saved  []byte
	header []byte
	// witnessed says that this turn has observed or saved something, and
	// witnessFirst that it has sent a message since.
	witnessed, witnessFirst bool
	// links is nil where no trial waits for messages to drain.
	links   map[node.ID]*control.LinkCounts
	rewired bool
}

func newRunner(config driver.Config, protocol node.Protocol, endpoint *transport.Endpoint, w witness, tag uint8) *runner {
	r := &runner{
		handlers: driver.HandlersOf(protocol), endpoint: endpoint, witness: w, tag: tag,
		timers: timers{byID: map[node.TimerID]*timer{}},
	}
	config.Now = r.Now
	r.Core = driver.NewCore(config)
	if config.Messages != nil {
		r.links = map[node.ID]*control.LinkCounts{}
	}
	return r
}

// ready returns the protocol, started, for a new call.
func (r *runner) ready() *driver.Handlers {
	if !r.started {
		r.started, r.startedAt = true, r.Now()
		r.handlers.Start(r)
	}
	r.now = 0
	r.Spontaneous()
	return &r.handlers
}

// fireTimers fires those that are due. One set meanwhile waits for the next
// turn, or a protocol that always has more to do would never hear its peers.
func (r *runner) fireTimers() {
	if r.timers.first() == nil {
		return
	}
	now := clock.Now()
	for t := r.timers.first(); t != nil && t.at < now; t = r.timers.first() {
		id := t.id
		r.timers.stop(id)
		r.ready().Timer(r, id)
	}
}

// flush ends a turn. Messages are on the clock, so they wait for the witness
// only when they must.
func (r *runner) flush() {
	if r.witnessFirst {
		r.witness.flush()
	}
	r.endpoint.Flush()
	r.witness.flush()
	r.witnessed, r.witnessFirst = false, false
}

func (r *runner) link(peer node.ID) *control.LinkCounts {
	counts := r.links[peer]
	if counts == nil {
		counts = &control.LinkCounts{Peer: peer}
		r.links[peer] = counts
	}
	return counts
}

func (r *runner) markBroken(peer node.ID) {
	r.rewired = true
	if r.links != nil {
		r.link(peer).Broken = true
	}
}

// Frame implements [transport.Handler]. It drops what is not of this trial.
func (r *runner) Frame(peer transport.Peer, stream uint16, data []byte) {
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
	handlers := r.ready()
	r.Receiving(driver.Stamp{Hops: int(stamp[0]), ID: driver.MessageID(stamp[1])})
	handlers.Receive(r, node.ID(peer), node.Message{Kind: kind, Stream: stream, Data: data})
}

func (r *runner) Up(peer transport.Peer) {
	r.rewired = true
	r.ready().PeerUp(r, node.ID(peer))
}

func (r *runner) Down(peer transport.Peer) {
	r.markBroken(node.ID(peer))
	r.Tally.BrokenLinks++
	r.ready().PeerDown(r, node.ID(peer))
}

func (r *runner) Writable(peer transport.Peer) { r.ready().Writable(r, node.ID(peer)) }

func (r *runner) Now() time.Duration {
	if r.now == 0 {
		r.now = clock.Now()
	}
	return r.now
}

func (r *runner) Send(to node.ID, m node.Message) {
	stamp := r.Sending(to, m)
	if !r.Background(m.Kind) {
		r.link(to).Sent++
	}
	r.header = binary.AppendUvarint(append(r.header[:0], r.tag, byte(m.Kind)), uint64(stamp.Hops))
	r.header = binary.AppendUvarint(r.header, uint64(stamp.ID))
	r.witnessFirst = r.witnessed
	r.endpoint.Send(transport.Peer(to), m.Stream, r.header, m.Data)
}

func (r *runner) Congested(peer node.ID) bool {
	r.CheckPeer(peer)
	return r.endpoint.Congested(transport.Peer(peer))
}

func (r *runner) Connect(peer node.ID) {
	r.CheckPeer(peer)
	r.endpoint.Connect(transport.Peer(peer))
}

func (r *runner) Disconnect(peer node.ID) {
	r.CheckPeer(peer)
	r.markBroken(peer)
	r.endpoint.Disconnect(transport.Peer(peer))
}

func (r *runner) SetTimer(id node.TimerID, after time.Duration) {
	r.timers.set(id, r.Now()+max(after, 0))
}

func (r *runner) StopTimer(id node.TimerID) { r.timers.stop(id) }

func (r *runner) Observe(topic string, data []byte) {
	r.witnessed = true
	r.witness.observe(r.Observing(topic, data))
}

func (r *runner) Save(state []byte) {
	r.CheckSize(state)
	r.saved = append(r.saved[:0], state...)
	r.witnessed = true
	r.witness.save(state)
}

func (r *runner) Saved() []byte { return slices.Clone(r.saved) }
