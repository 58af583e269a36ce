package control

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/node"
)

// A socketAgent runs a workload's [node.Workload.Run], for one trial. Its goroutine
// is the only one that writes to the orchestrator.
type socketAgent struct {
	host   Host
	config Attach
	node   *socketHost

	run      func(context.Context, node.Host) error
	baseline stack.Counters
	// progress says that the orchestrator wants unasked counts.
	progress    bool
	progressDue time.Duration
	finished    bool
}

// Close has nothing to do, since the sockets end with their stack.
func (*socketAgent) Close() error { return nil }

func (a *socketAgent) Serve(commands <-chan Frame, gone <-chan struct{}) (err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	a.node = newSocketHost(a.config, a.host, gone)
	// A result that comes when the node has ended must not keep its goroutine.
	returned := make(chan error, 1)
	a.send(Encode(TypeDone, Done{}))
	for err == nil {
		select {
		case <-gone:
			return nil
		case r := <-a.node.records:
			a.forward(r)
			err = a.offerProgress()
		case failure := <-returned:
			// Once the trial is over, peers go away, and a node may well complain of that.
			if a.forwardWaiting(); !a.finished && !a.node.dead() {
				err = failure
			}
		case command := <-commands:
			a.forwardWaiting()
			err = a.obey(command, func() { returned <- a.runNode(ctx) })
		}
	}
	return err
}

func (a *socketAgent) runNode(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return a.run(ctx, a.node)
}

func (a *socketAgent) obey(command Frame, runNode func()) error {
	switch command.Type {
	case TypePrepare:
		return a.prepare(command)
	case TypeStart:
		a.send(Encode(TypeDone, Done{At: a.host.Clock.Now()}))
		go runNode()
	case TypeCount, TypeTally, TypeFinish:
		a.finished = a.finished || command.Type == TypeFinish
		return a.sendCounts(TypeCounts)
	case TypeInput, TypeWake:
	default:
		return fmt.Errorf("unknown command %d", command.Type)
	}
	return nil
}

func (a *socketAgent) prepare(command Frame) error {
	trial, err := Decode[Prepare](command)
	if err != nil {
		return err
	}
	workload, err := a.host.workload(trial.Workload)
	if err != nil {
		return err
	}
	a.run, a.progress = workload.Run, trial.Progress
	a.node.setup, a.node.processes = trial.Setup, trial.Processes
	a.node.saved.Store(&trial.Saved)
	if a.baseline, err = a.host.Stack.Counters(); err == nil {
		a.send(Encode(TypeDone, Done{}))
	}
	return err
}

// send ignores an error: the reader sees the same one, and ends the node.
func (a *socketAgent) send(frame Frame) {
	a.host.Output.Queue(frame)
	_ = a.host.Output.Flush()
}

// forwardWaiting keeps an answer behind the observations that came before it.
func (a *socketAgent) forwardWaiting() {
	for range len(a.node.records) {
		a.forward(<-a.node.records)
	}
}

func (a *socketAgent) forward(r record) {
	if r.sent != nil {
		defer close(r.sent)
	}
	switch {
	case a.finished:
	case r.save:
		a.send(Frame{Type: TypeSave, Body: r.Data})
	default:
		a.send(Frame{Type: TypeObservation, Body: AppendObservation(nil, eventloop.Observation{Observation: r.Observation})})
	}
}

func (a *socketAgent) offerProgress() error {
	now := a.host.Clock.Now()
	if !a.progress || a.finished || now < a.progressDue {
		return nil
	}
	a.progressDue = now + progressPeriod
	return a.sendCounts(TypeProgress)
}

func (a *socketAgent) sendCounts(as Type) error {
	counters, err := a.host.Stack.Counters()
	if err != nil {
		return err
	}
	a.send(Encode(as, Counts{
		Tally:       eventloop.Tally{Received: a.node.reads.Load()},
		Retransmits: counters.TCPRetransmits - a.baseline.TCPRetransmits, HostDrops: counters.HostDrops - a.baseline.HostDrops,
		// Nothing can stop the node's goroutines, so its process serves no other trial.
		Rewired:  true,
		Settings: a.host.Stack.Granted().TCPSettings(a.config.Network.MTU),
	}))
	return nil
}
