package control

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/wirelog"
	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/transport"
)

const (
	progressPeriod = 500 * time.Millisecond
	port           = 7000
)

// An Output carries a node's frames to the orchestrator.
type Output interface {
	// Queue copies a frame, which leaves at the next Flush.
	Queue(Frame)
	Flush() error
}

// A Host is what a launcher gives a node.
type Host struct {
	Workloads []node.Workload
	Stack     stack.Stack
	Clock     clock.Clock
	Output    Output
	// Gate is shut while the node is paused. It is nil where a signal pauses the node.
	Gate *stack.Gate
}

func (h Host) workload(name string) (node.Workload, error) {
	i := slices.IndexFunc(h.Workloads, func(w node.Workload) bool { return w.Name == name })
	if i < 0 {
		return node.Workload{}, fmt.Errorf("the workload %q was not passed to bench.Init", name)
	}
	return h.Workloads[i], nil
}

// An Agent is a node that obeys the orchestrator.
type Agent interface {
	// Serve says that the node is up, and obeys commands until gone is closed.
	Serve(commands <-chan Frame, gone <-chan struct{}) error
	// Close ends the node's links, and completes its qlog files.
	Close() error
}

// A protocolAgent runs a state machine over a transport, for one trial after another.
type protocolAgent struct {
	host    Host
	config  Attach
	loop    *eventloop.Loop
	primer  *primer
	journal *wirelog.Journal
	encoded []byte
	// work is nil unless messages have a cost.
	work func()

	// The rest is the current trial's; runner is nil between trials.
	runner           *eventloop.Runner
	trial            Prepare
	baseline, latest stackTotals
	progressDue      time.Duration
}

type stackTotals struct{ retransmits, hostDrops int64 }

// NewAgent returns a node that is ready to serve. Close ends it.
func NewAgent(config Attach, host Host) (Agent, error) {
	if config.OwnSockets {
		return &socketAgent{host: host, config: config}, nil
	}
	network := config.Network
	var journal *wirelog.Journal
	if config.Trace {
		journal = wirelog.NewJournal(host.Clock.Now, stack.NodeAt)
	}
	endpoint, err := transport.Listen(transport.Config{
		Settings: config.Transport, Self: transport.Peer(network.Node), Incarnation: config.Incarnation,
		Stack: host.Stack, Credentials: config.Credentials, MTU: network.MTU, RoundTrip: config.RoundTrip,
		BufferBytes: network.BufferBytes, QlogDir: config.QlogDir, Journal: journal,
		Address: func(peer transport.Peer) netip.AddrPort { return netip.AddrPortFrom(stack.Address(int(peer)), port) },
	})
	if err != nil {
		return nil, err
	}
	a := &protocolAgent{host: host, config: config, journal: journal}
	a.primer = newPrimer(endpoint, func() { a.done(Done{}) })
	a.loop, err = eventloop.NewLoop(endpoint, host.Clock)
	return a, err
}

func (a *protocolAgent) Close() error { return a.loop.Close() }

func (a *protocolAgent) Serve(commands <-chan Frame, gone <-chan struct{}) error {
	if a.config.MessageCost > 0 {
		// One turn can hold thousands of messages, so a kill or a pause must not wait for its end.
		a.work = func() {
			select {
			case <-time.After(a.config.MessageCost):
			case <-gone:
			}
			a.host.Gate.Pass()
		}
	}
	a.done(Done{})
	a.Flush()
	for {
		if command, ok := eventloop.Wait(a.loop, a.handler(), commands, gone); ok {
			if err := a.obey(command); err != nil {
				return err
			}
		}
		if a.runner == nil && a.primer.err() != nil {
			return a.primer.err()
		}
		a.loop.EndTurn(a.runner)
		a.Flush()
		if err := a.offerProgress(); err != nil {
			return err
		}
		select {
		case <-gone:
			return nil
		default:
		}
	}
}

func (a *protocolAgent) handler() transport.Handler {
	switch {
	case a.config.Incarnation > 0 && (a.runner == nil || a.runner.StartedAt == 0):
		// Peers that are redialling must not start a restarted node early.
		return nil
	case a.runner == nil:
		return a.primer
	default:
		return a.runner
	}
}

func (a *protocolAgent) obey(command Frame) error {
	switch command.Type {
	case TypeConnect:
		connect, err := Decode[Connect](command)
		a.primer.connect(connect.Peers)
		return err
	case TypePrime:
		prime, err := Decode[Prime](command)
		a.primer.prime(prime)
		return err
	case TypePrepare:
		return a.prepare(command)
	case TypeStart:
		a.start()
	case TypeInput:
		a.runner.Input(command.Body)
	case TypeCount:
		return a.sendCounts(TypeCounts)
	case TypeTally:
		a.sendTally(TypeCounts)
	case TypeFinish:
		defer func() { a.runner = nil }()
		return a.sendCounts(TypeCounts)
	case TypeWake:
	default:
		return fmt.Errorf("unknown command %d", command.Type)
	}
	return nil
}

func (a *protocolAgent) prepare(command Frame) (err error) {
	if a.trial, err = Decode[Prepare](command); err != nil {
		return err
	}
	workload, err := a.host.workload(a.trial.Workload)
	if err != nil {
		return err
	}
	self := node.ID(a.config.Network.Node)
	a.runner = a.loop.NewRunner(eventloop.Config{
		Self: self, Incarnation: a.config.Incarnation, Processes: a.trial.Processes, Seed: a.trial.Setup.Seed,
		Messages: workload.Messages, Trace: a.trial.Trace, Journal: a.journal, Work: a.work,
	}, workload.New(a.trial.Setup, self), a, a.trial.Tag, a.trial.Saved)
	a.runner.Expect(a.trial.Neighbours)
	if a.baseline, err = a.totals(); err != nil {
		return err
	}
	a.latest = a.baseline
	a.journal.Begin()
	var done Done
	for _, peer := range a.trial.Neighbours {
		done.Estimates = append(done.Estimates, a.primer.estimate(peer))
	}
	a.done(done)
	return nil
}

func (a *protocolAgent) start() {
	if a.config.Incarnation > 0 {
		for _, peer := range a.trial.Neighbours {
			a.runner.Connect(peer)
		}
	}
	a.runner.Start()
	// The first messages leave before the answer, which is not on the clock.
	a.loop.EndTurn(a.runner)
	a.progressDue = a.runner.StartedAt + progressPeriod
	a.done(Done{At: a.runner.StartedAt})
}

// done queues an answer, which leaves at the end of the turn, after its messages.
func (a *protocolAgent) done(done Done) { a.host.Output.Queue(Encode(TypeDone, done)) }

func (a *protocolAgent) totals() (stackTotals, error) {
	counters, err := a.host.Stack.Counters()
	stats := a.loop.Endpoint.Stats()
	return stackTotals{counters.TCPRetransmits + stats.QUICLost, counters.HostDrops + stats.QUICDropped}, err
}

// offerProgress sets no timer: a node that is idle has nothing new to tell,
// and waking it would disturb the trial.
func (a *protocolAgent) offerProgress() error {
	if a.runner == nil || a.runner.StartedAt == 0 || !a.trial.Progress {
		return nil
	}
	now := a.host.Clock.Now()
	if now < a.progressDue {
		return nil
	}
	a.progressDue = now + progressPeriod
	return a.sendCounts(TypeProgress)
}

func (a *protocolAgent) sendCounts(as Type) (err error) {
	if a.latest, err = a.totals(); err == nil {
		a.sendTally(as)
	}
	return err
}

func (a *protocolAgent) sendTally(as Type) {
	if a.trial.Trace {
		a.runner.Log.QUIC = a.journal.Take()
		a.host.Output.Queue(Encode(TypeLog, a.runner.Log))
		a.runner.Log = eventloop.Log{}
	}
	counts := Counts{
		Tally: a.runner.Tally, Rewired: a.runner.Rewired, Links: a.runner.Links(), Settings: a.loop.Endpoint.Stats().Settings,
		Retransmits: a.latest.retransmits - a.baseline.retransmits, HostDrops: a.latest.hostDrops - a.baseline.hostDrops,
		HasTimers: a.runner.HasTimers(),
	}
	a.host.Output.Queue(Encode(as, counts))
	a.Flush()
}

// Observe implements [eventloop.EventSink].
func (a *protocolAgent) Observe(o eventloop.Observation) {
	a.encoded = AppendObservation(a.encoded[:0], o)
	a.host.Output.Queue(Frame{Type: TypeObservation, Body: a.encoded})
}

// Save implements [eventloop.EventSink].
func (a *protocolAgent) Save(state []byte) {
	a.host.Output.Queue(Frame{Type: TypeSave, Body: state})
}

// Flush ignores an error: the reader sees the same one, and ends the node.
func (a *protocolAgent) Flush() { _ = a.host.Output.Flush() }
