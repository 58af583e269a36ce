// Package programnode is the runtime of a node that runs a program: it starts the
// command, reads its output and its events, and probes it.
package programnode

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/lines"
)

const (
	// statusNotRun is a shell's status for a command that could not be started.
	statusNotRun = 127
	// earlyExitGrace lets a server that serves one client end just before that client does.
	earlyExitGrace = 2 * time.Second
)

// A runtime serves one trial. Other goroutines than the agent's read the program's
// output and events, and probe it.
type runtime struct {
	control.NoTransport
	host     control.Host
	role     role.Role
	machine  machine.Machine
	settings reports.TransportSettings
	log      lines.Log
	// output is nil if the command writes to the node's own files.
	output, events *lines.Pipe
	stdout, stderr machine.File
	born           time.Duration

	setup node.Setup
	// orders are for the clients of a role that serves.
	orders chan []byte

	// probeHolds says that a fault may need to know who holds a role.
	probeHolds bool
	started    bool
	exit       <-chan machine.Status
	ready      atomic.Bool
	pace       probePace
}

// New makes the node ready for its command. The host's output must be safe for any goroutine.
func New(host control.Host, m machine.Machine, settings reports.TransportSettings) (control.Runtime, error) {
	r := &runtime{
		host: host, role: host.Role, machine: m, settings: settings, log: lines.Log{File: host.Stdout},
		stdout: host.Stdout, stderr: host.Stderr, born: host.Clock.Now(), orders: make(chan []byte, queuedOrders),
	}
	if err := errors.Join(r.openEvents(), r.openOutput()); err != nil {
		return nil, err
	}
	return r, r.checkFolder()
}

func (r *runtime) logTail() string { return machine.WithUnsupported(r.log.Tail(), r.machine) }

func (r *runtime) Wait() (command control.Frame, ok bool, err error) {
	select {
	case <-r.host.Gone:
	case status := <-r.exit:
		r.exited(status.Code())
	case command = <-r.host.Commands:
		ok = true
	}
	return command, ok, nil
}

func (r *runtime) Prepare(trial control.Prepare) (control.Done, error) {
	r.setup, r.probeHolds = trial.Setup, trial.Setup.Faults
	return control.Done{}, nil
}

func (r *runtime) Start() time.Duration {
	started := r.host.Clock.Now()
	if len(r.role.After) == 0 {
		r.startCommand()
	}
	return started
}

func (r *runtime) Input(data []byte) {
	order := program.Order(data[0])
	switch {
	case len(data) > 1:
		r.orders <- data
	case order == program.Start:
		r.startCommand()
	default:
		r.pace.set(order == program.Hurry)
	}
}

func (r *runtime) Counts(mayEnd bool) control.Counts {
	r.output.Drain()
	r.events.Drain()
	if mayEnd {
		r.log.Complete(r.output)
	}
	return control.Counts{Settings: r.settings, Program: &control.ProgramState{Running: r.exit != nil, Ready: r.ready.Load(), LogTail: r.logTail()}}
}

func (*runtime) Finish() {}

func (r *runtime) Close() error {
	r.log.Complete(r.output)
	return nil
}

func (r *runtime) command(args []string) machine.Command {
	return machine.Command{Args: args, Env: r.host.Program.Environment}
}

func (r *runtime) startCommand() {
	if r.started {
		return
	}
	r.started = true
	cmd := r.command(r.role.Args)
	cmd.Stdout, cmd.Stderr = r.stdout, r.stderr
	at := r.host.Clock.Now()
	var err error
	if r.role.Serves != "" {
		err = r.attachClients(&cmd)
	}
	if err == nil {
		r.exit, err = r.machine.Start(cmd)
	}
	if err != nil {
		fmt.Fprintln(r.stderr, err)
		r.exited(statusNotRun)
		return
	}
	if r.role.Ready == nil {
		r.report(program.Event{Kind: program.Ready, At: at})
	}
	r.startProbes()
}

// exited reports the command's end after all that it wrote. What it left in the
// background runs on until the node ends.
func (r *runtime) exited(status int) {
	at := r.host.Clock.Now()
	r.exit = nil
	r.output.Finish()
	r.events.Finish()
	exit := program.Event{Kind: program.Exit, At: at, Value: float64(status), Text: r.logTail()}
	if status == 0 && !r.role.EndsTrial {
		time.AfterFunc(earlyExitGrace, func() { r.report(exit) })
	} else {
		r.report(exit)
	}
}

func (r *runtime) report(e program.Event) {
	r.queue(e)
	r.host.Flush()
}

// queue stamps an event that has no time, and tells of readiness only once.
func (r *runtime) queue(e program.Event) {
	if e.Kind == program.Ready && r.ready.Swap(true) {
		return
	}
	if e.At == 0 {
		e.At = r.host.Clock.Now()
	}
	r.host.Output.Queue(control.ObservationFrame(e.Observation()))
}
