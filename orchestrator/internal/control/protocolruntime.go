package control

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/lossybench/lossybench/internal/base/wirelog"
	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
)

const port = 7000

// NewGoRuntime returns the runtime of a node that runs a workload's own code.
func NewGoRuntime(host Host) (Runtime, error) {
	if host.Role.Runtime.UsesTransport() {
		return newProtocolRuntime(host)
	}
	return newSocketRuntime(host), nil
}

// A protocolRuntime runs a state machine over a transport, for one trial after another.
type protocolRuntime struct {
	host    Host
	loop    *eventloop.Loop
	primer  *primer
	journal *wirelog.Journal
	encoded []byte

	// The rest is the latest trial's; runner is nil between trials, when ended still has the counts.
	runner, ended *eventloop.Runner
	child         Child
	trial         Prepare
	baseline      transport.Stats
}

func newProtocolRuntime(host Host) (*protocolRuntime, error) {
	r := &protocolRuntime{host: host}
	if host.Trace {
		r.journal = wirelog.NewJournal(host.Clock.Now, stack.NodeAt)
	}
	network := host.Network
	endpoint, err := transport.Listen(transport.Config{
		Settings: host.Transport, Self: transport.Peer(network.Node), Incarnation: host.Incarnation,
		Stack: host.Stack, Credentials: host.Credentials, MTU: network.MTU, RoundTrip: host.RoundTrip,
		BufferBytes: network.BufferBytes, QlogDir: host.QlogDir, KeyFile: host.KeyFile, Journal: r.journal,
		Address: func(peer transport.Peer) netip.AddrPort { return netip.AddrPortFrom(stack.Address(int(peer)), port) },
	})
	if err != nil {
		return nil, err
	}
	r.primer = newPrimer(endpoint, host.Transport.Delivery(network.MTU).MaxMessage, func() { host.done(Done{}) })
	r.loop, err = eventloop.NewLoop(endpoint, host.Clock)
	return r, err
}

func (r *protocolRuntime) Wait() (command Frame, ok bool, err error) {
	command, ok = eventloop.Wait(r.loop, r.handler(), r.host.Commands, r.host.Gone)
	if r.runner == nil {
		err = r.primer.err()
	}
	return command, ok, err
}

func (r *protocolRuntime) handler() transport.Handler {
	switch {
	case r.host.Incarnation > 0 && r.ended == nil && (r.runner == nil || r.runner.StartedAt == 0):
		// Peers that are redialling must not start a restarted node early.
		return nil
	case r.runner == nil:
		return r.primer
	default:
		return r.runner
	}
}

func (r *protocolRuntime) EndTurn()          { r.loop.EndTurn(r.runner) }
func (r *protocolRuntime) Connect(c Connect) { r.primer.connect(c.Peers) }
func (r *protocolRuntime) Prime(p Prime)     { r.primer.prime(p) }
func (r *protocolRuntime) Input(data []byte) { r.runner.Input(data) }
func (r *protocolRuntime) Finish()           { r.runner, r.ended = nil, r.runner }
func (r *protocolRuntime) Close() error      { return r.loop.Close() }

func (r *protocolRuntime) Prepare(trial Prepare) (done Done, err error) {
	workload, err := node.FindWorkload(r.host.Workloads, trial.Workload)
	if err != nil {
		return done, err
	}
	config := eventloop.Config{
		Self: node.ID(r.host.Network.Node), Incarnation: r.host.Incarnation, Processes: trial.Processes, Seed: trial.Setup.Seed,
		Messages: workload.Messages, Delivery: trial.Setup.Delivery, Trace: trial.Trace, Journal: r.journal,
	}
	if r.host.MessageCost > 0 {
		config.Work = r.work
	}
	r.trial, r.ended = trial, nil
	r.runner = r.loop.NewRunner(config, workload.New(trial.Setup, config.Self), r, trial.Tag, trial.Disk)
	r.runner.Expect(trial.Neighbours)
	if r.host.StartChild != nil {
		r.runner.StartChild(r.startChild)
	}
	r.baseline = r.loop.Endpoint.Stats()
	r.journal.Begin()
	for _, peer := range trial.Neighbours {
		done.Estimates = append(done.Estimates, r.primer.estimate(peer))
	}
	return done, nil
}

func (r *protocolRuntime) startChild(command string) (eventloop.Child, error) {
	child, err := r.host.StartChild(command)
	if err == nil {
		r.child = child
	}
	return child, err
}

// work is the cost of one message. One turn can hold thousands, so a kill or a pause must not wait for its end.
func (r *protocolRuntime) work() {
	select {
	case <-time.After(r.host.MessageCost):
	case <-r.host.Gone:
	}
	r.host.Gate.Pass()
}

func (r *protocolRuntime) Start() time.Duration {
	if r.host.Incarnation > 0 {
		for _, peer := range r.trial.Neighbours {
			r.runner.Connect(peer)
		}
	}
	r.runner.Start()
	// The first messages leave before the answer, which is not on the clock.
	r.EndTurn()
	return r.runner.StartedAt
}

func (r *protocolRuntime) Counts(mayEnd bool) Counts {
	runner := cmp.Or(r.runner, r.ended)
	if r.trial.Trace && r.runner != nil {
		r.runner.Log.QUIC = r.journal.Take()
		r.host.Output.Queue(Encode(TypeLog, r.runner.Log))
		r.runner.Log = eventloop.Log{}
	}
	if mayEnd && r.child != nil {
		r.child.CompleteLog()
	}
	stats := r.loop.Endpoint.Stats()
	return Counts{
		Tally: runner.Tally, Rewired: runner.Rewired, Links: runner.Links(), HasTimers: runner.HasTimers(), Settings: stats.Settings,
		Retransmits: stats.QUICLost - r.baseline.QUICLost, HostDrops: stats.QUICDropped - r.baseline.QUICDropped,
		Datagrams: transport.Datagrams{
			Sent: stats.Datagrams.Sent - r.baseline.Datagrams.Sent, Arrived: stats.Datagrams.Arrived - r.baseline.Datagrams.Arrived,
		},
	}
}

// Observe implements [eventloop.EventSink].
func (r *protocolRuntime) Observe(o eventloop.Observation) {
	r.encoded = AppendObservation(r.encoded[:0], o)
	r.host.Output.Queue(Frame{Type: TypeObservation, Body: r.encoded})
}

// Save implements [eventloop.EventSink].
func (r *protocolRuntime) Save(state []byte) { r.host.Output.Queue(Frame{Type: TypeSave, Body: state}) }

// Append implements [eventloop.EventSink].
func (r *protocolRuntime) Append(record []byte) {
	r.host.Output.Queue(Frame{Type: TypeAppend, Body: record})
}

// Flush implements [eventloop.EventSink].
func (r *protocolRuntime) Flush() { r.host.Flush() }
