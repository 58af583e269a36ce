package sim

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
)

// longestTranscribed keeps an observation on one line of a transcript.
const longestTranscribed = 24

// A process is one incarnation of a node, and its [node.Env].
type process struct {
	eventloop.Core
	world    *world
	handlers eventloop.Handlers
	started  bool
	paused   bool
	// deferred is what came due during a pause.
	deferred []event
	// timers holds the order of each timer's event; other events are stale.
	timers map[node.TimerID]uint64
}

func (w *world) spawn(id node.ID, incarnation int) {
	p := &process{
		Core: eventloop.NewCore(eventloop.Config{
			Self: id, Incarnation: incarnation, Processes: w.spec.Plan.Processes, Seed: w.spec.Setup.Seed,
			Messages: w.spec.Workload.Messages, Delivery: w.spec.Setup.Delivery, Trace: w.spec.Trace, Now: w.Now,
		}),
		world:    w,
		handlers: eventloop.HandlersOf(w.spec.Workload.New(w.spec.Setup, id)),
		timers:   map[node.TimerID]uint64{},
	}
	w.hosts[id].process = p
	w.incarnations = append(w.incarnations, p)
}

func (p *process) dead() bool { return p.world.hosts[p.Self()].process != p }

func (p *process) start() {
	if !p.started {
		p.started = true
		p.handlers.Start(p)
	}
}

// ready returns the protocol, started, for an event that no message caused.
func (p *process) ready() *eventloop.Handlers {
	p.start()
	p.Spontaneous()
	return &p.handlers
}

func (p *process) Now() time.Duration { return p.world.now }

func (p *process) Send(to node.ID, m node.Message) {
	if !p.Fits(p, m) {
		return
	}
	stamp := p.Sending(to, m)
	m.Data = slices.Clone(m.Data)
	p.world.send(p.world.pipe(p.Self(), to), parcel{message: m, stamp: stamp, foreground: !p.Background(m.Kind)})
}

func (p *process) Congested(peer node.ID) bool {
	p.CheckPeer(peer)
	return p.world.congested(p.world.pipe(p.Self(), peer))
}

func (p *process) Connect(peer node.ID) {
	p.CheckPeer(peer)
	p.world.dial(p.world.pipe(p.Self(), peer), 0)
}

func (p *process) Disconnect(peer node.ID) {
	p.CheckPeer(peer)
	p.world.hangUp(p.world.pipe(p.Self(), peer))
}

func (p *process) SetTimer(id node.TimerID, after time.Duration) {
	p.SettingTimer(id, after)
	p.timers[id] = p.world.agenda.add(event{at: p.world.now + max(after, 0), kind: eventTimer, process: p, timer: id})
}

func (p *process) StopTimer(id node.TimerID) { delete(p.timers, id) }

func (p *process) Observe(topic string, data []byte) {
	if p.world.transcribing() {
		p.world.transcribe("%d observes %s %x", p.Self(), topic, data[:min(len(data), longestTranscribed)])
	}
	p.world.observed = append(p.world.observed, p.Observing(topic, slices.Clone(data)))
}

func (p *process) disk() *eventloop.Disk { return &p.world.hosts[p.Self()].disk }

func (p *process) Save(state []byte)    { p.disk().Save(p, state) }
func (p *process) Saved() []byte        { return p.disk().Saved() }
func (p *process) Append(record []byte) { p.disk().Append(p, record) }
func (p *process) Appended() [][]byte   { return p.disk().Appended() }
