package sim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

const (
	// origin is not zero, so that code which takes it for zero fails here too.
	origin = time.Hour
	// spareEventsAnInstant, above what a mesh needs, catches a protocol that
	// would chatter for ever on links with no delay.
	spareEventsAnInstant = 2 << 20
	eventsBetweenCancels = 1 << 12
)

// world implements [trial.Driver].
type world struct {
	spec       trial.Spec
	options    Options
	random     *rand.Rand
	neighbours [][]node.ID
	// actual and known are those of SetGraph, and nil for a mesh.
	actual, known *link.Graph

	now           time.Duration
	agenda        agenda
	handled       int
	handledBefore int // at the start of this instant

	hosts        []host // by id
	incarnations []*process
	connections  int
	observed     []eventloop.Observation
	// lost counts datagrams.
	lost int64
}

// A host is what outlives a node's incarnations.
type host struct {
	process *process // nil while dead
	// refuses says that the dead node's stack still answers a dial.
	refuses bool
	disk    eventloop.Disk
	pipes   map[node.ID]*pipe // outgoing
	peers   []node.ID         // the keys of pipes, in a fixed order
}

func newWorld(spec trial.Spec, options Options) *world {
	return &world{
		actual: spec.Network.Graph, known: spec.Network.Graph,
		spec: spec, options: options, random: seed.Rand(spec.Setup.Seed, "sim"),
		neighbours: trial.Neighbours(spec.Plan), now: origin, hosts: make([]host, spec.Plan.Processes+1),
	}
}

func (w *world) Now() time.Duration { return w.now }

func (w *world) SetUp(context.Context) error {
	for id := 1; id < len(w.hosts); id++ {
		w.tick()
		w.spawn(node.ID(id), 0)
	}
	for _, l := range w.spec.Plan.Links {
		w.join(w.pipe(l.A, l.B))
	}
	return nil
}

// Impair has nothing to do, since the simulator sets up in no time.
func (*world) Impair() {}

func (w *world) Start(_ context.Context, others, initiators []node.ID) (time.Duration, error) {
	for _, id := range others {
		w.tick()
		w.hosts[id].process.start()
	}
	first := w.random.IntN(len(initiators))
	for i, id := range initiators {
		start := event{at: w.now, kind: eventStart, process: w.hosts[id].process}
		if i != first {
			start.at += w.disorder()
		}
		w.agenda.add(start)
	}
	// The checker must not find the trial over before the first node has started.
	for !w.hosts[initiators[first]].process.started {
		w.handle(w.agenda.Pop())
	}
	return w.now, nil
}

func (w *world) disorder() time.Duration {
	if w.options.Disorder <= 0 {
		return 0
	}
	return time.Duration(w.random.Int64N(int64(w.options.Disorder)))
}

func (w *world) Next(ctx context.Context, until time.Duration) ([]eventloop.Observation, error) {
	// The time may go in the checker, between a few events that each make an observation.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for len(w.observed) == 0 {
		if !w.agenda.dueBy(until) {
			w.now = max(w.now, until)
			return nil, nil
		}
		e := w.agenda.Pop()
		if e.at > w.now {
			w.now, w.handledBefore = e.at, w.handled
		}
		w.handled++
		if w.handled-w.handledBefore > spareEventsAnInstant+8*len(w.hosts)*len(w.hosts) {
			return nil, errors.New("simulated time stands still: the protocol never stops acting without a delay")
		}
		if w.handled%eventsBetweenCancels == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		w.handle(e)
	}
	observed := w.observed
	w.observed = nil
	return observed, nil
}

func (w *world) tick() {
	if w.options.Tick != nil {
		w.options.Tick()
	}
}

func (w *world) handle(e event) {
	w.tick()
	if e.kind == eventArrival {
		if e.order == e.pipe.arrival {
			w.arrive(e.pipe)
		}
		return
	}
	p := e.process
	switch {
	case p.dead():
	case p.paused:
		p.deferred = append(p.deferred, e)
	case e.kind == eventStart:
		p.start()
	case e.kind == eventInput:
		p.ready().Input(p, e.data)
	case e.kind == eventDial:
		w.finishDial(e.pipe)
	case p.timers[e.timer] == e.order:
		delete(p.timers, e.timer)
		handlers := p.ready()
		p.Firing(e.timer)
		handlers.Timer(p, e.timer)
	}
}

func (w *world) Input(to node.ID, data []byte) {
	w.agenda.add(event{at: w.now, kind: eventInput, process: w.hosts[to].process, data: slices.Clone(data)})
}

func (w *world) Settled() {}

func (w *world) Undrained(_ context.Context, _ time.Duration, open func(from, to node.ID) bool) ([]node.ID, error) {
	var undrained []node.ID
	for id := 1; id < len(w.hosts); id++ {
		if p := w.hosts[id].process; p != nil && !p.started && !p.paused {
			undrained = append(undrained, p.Self())
		}
		for _, p := range w.hosts[id].pipes {
			if p.foreground > 0 && open(p.from, p.to) {
				undrained = append(undrained, p.to)
			}
		}
	}
	return undrained, nil
}

func (w *world) WithTimers() (ids []node.ID) {
	for id := 1; id < len(w.hosts); id++ {
		if p := w.hosts[id].process; p != nil && !p.paused && len(p.timers) > 0 {
			ids = append(ids, p.Self())
		}
	}
	return ids
}

func (w *world) Traffic() reports.Traffic {
	tallies := make([]eventloop.Tally, len(w.incarnations))
	for i, p := range w.incarnations {
		tallies[i] = p.Tally
	}
	traffic := eventloop.Traffic(w.spec.Workload.Messages, tallies)
	if w.spec.Setup.Delivery.Lossy {
		traffic.LostMessages = new(w.lost + w.neverRead())
	}
	return traffic
}

func (w *world) Finish(context.Context) trial.FinalStats {
	stats := trial.FinalStats{Traffic: w.Traffic()}
	for _, p := range w.incarnations {
		stats.Log.Add(p.Log)
	}
	return stats
}

func (w *world) transcribing() bool { return w.options.Transcript != nil }

func (w *world) transcribe(format string, args ...any) {
	if w.transcribing() {
		fmt.Fprintf(w.options.Transcript, "%9s  %s\n", w.now-origin, fmt.Sprintf(format, args...))
	}
}
