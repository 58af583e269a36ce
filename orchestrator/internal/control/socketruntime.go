package control

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
)

// A socketRuntime runs a workload's [node.Workload.Run], for one trial. The agent's
// goroutine is the only one that writes to the orchestrator.
type socketRuntime struct {
	NoTransport
	host Host
	node *socketHost
	run  func(context.Context, node.Host) error
	// returned has room, so that a result which comes when the node has ended does not keep its goroutine.
	returned chan error
	cancel   context.CancelFunc
	finished bool
	// running says that the node's function has not returned, and stopping that it has been asked to.
	running, stopping bool
}

func newSocketRuntime(host Host) *socketRuntime {
	return &socketRuntime{host: host, node: newSocketHost(host), returned: make(chan error, 1), cancel: func() {}}
}

func (r *socketRuntime) Wait() (command Frame, ok bool, err error) {
	select {
	case <-r.host.Gone:
		return command, false, nil
	case record := <-r.node.records:
		r.forward(record)
	case err = <-r.returned:
		r.running = false
	case command = <-r.host.Commands:
		ok = true
	}
	for range len(r.node.records) {
		r.forward(<-r.node.records)
	}
	r.endIfStopped()
	// Once the trial is over, peers go away, and a node may well complain of that.
	if r.finished || r.stopping || r.node.dead() {
		err = nil
	}
	return command, ok, err
}

func (r *socketRuntime) forward(record record) {
	if !r.finished {
		r.host.Output.Queue(record.Frame)
	}
	r.host.Flush()
	close(record.sent)
}

func (r *socketRuntime) Prepare(trial Prepare) (Done, error) {
	workload, err := node.FindWorkload(r.host.Workloads, trial.Workload)
	r.run = workload.Run
	r.node.setup, r.node.processes = trial.Setup, trial.Processes
	r.node.disk = trial.Disk
	return Done{}, err
}

func (r *socketRuntime) Start() time.Duration {
	ctx, cancel := context.WithCancel(context.Background())
	r.cancel, r.running = cancel, true
	started := r.host.Clock.Now()
	go func() { r.returned <- r.runNode(ctx) }()
	return started
}

func (r *socketRuntime) runNode(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return r.run(ctx, r.node)
}

// stop ends the context, as a handler of SIGTERM would.
func (r *socketRuntime) stop() {
	r.stopping = true
	r.cancel()
	r.endIfStopped()
}

func (r *socketRuntime) endIfStopped() {
	if r.stopping && !r.running {
		r.node.exit()
	}
}

// Input drops what nobody takes.
func (r *socketRuntime) Input(data []byte) {
	select {
	case r.node.inputs <- data:
	default:
	}
}

func (r *socketRuntime) Counts(bool) Counts {
	counts := Counts{Tally: eventloop.Tally{Received: r.node.reads.Load()}, Settings: r.host.Stack.Granted().TCPSettings(r.host.Network.MTU)}
	r.node.bulk.addTo(&counts)
	return counts
}

func (r *socketRuntime) Finish() { r.finished = true }

// Close leaves the sockets to end with their stack.
func (r *socketRuntime) Close() error {
	r.cancel()
	return r.node.bulk.close()
}
