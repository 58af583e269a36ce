package launch

import (
	"io"
	"os"
	"time"

	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/programnode"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

// A Boot starts the machine of a node that runs programs in virtual time.
type Boot func(machine.Config, *stack.VirtualStack) (machine.Virtual, error)

// Machines is what [Goroutines] need for nodes that start processes.
type Machines struct {
	Boot Boot
	Logs
	Nodes    int
	Seed     uint64
	SyncTime time.Duration
}

// boot gives a node its machine and its log, and returns its runtime.
func (m Machines) boot(n *goroutineNode, host *control.Host) (_ control.Runtime, err error) {
	config := machine.Config{Node: n.id, Nodes: m.Nodes, Incarnation: host.Incarnation, Seed: m.Seed, SyncTime: m.SyncTime}
	if host.Role.Runtime == role.Program {
		err = programnode.Describe(host.Attach, &config)
	} else {
		config.HostName, err = os.Hostname()
	}
	if err != nil {
		return nil, err
	}
	if n.machine, err = m.Boot(config, n.stack); err != nil {
		return nil, err
	}
	if _, host.Stdout, host.Stderr, err = m.open(n.id, n.machine); err != nil {
		return nil, err
	}
	n.files = []io.Closer{host.Stdout, host.Stderr}
	n.device.Hold = n.machine.Hold
	// Before a crashed node's stack resets its sockets, its programs must be unable to notice.
	n.device.Closed = func() {
		n.Kill()
		n.stack.Destroy()
	}
	if host.Role.Runtime == role.Lines {
		host.StartChild = func(command string) (control.Child, error) {
			return supervisor.StartChild(n.machine, command, host.Stderr)
		}
		return control.NewGoRuntime(*host)
	}
	n.onlyProgram = true
	host.Output = sharedOutput{n, make(chan struct{}, 1)}
	return programnode.New(*host, n.machine, n.stack.Granted().TCPSettings(host.Network.MTU))
}

// A sharedOutput is safe for any goroutine. Its lock is a channel, since a paused node waits while it holds it.
type sharedOutput struct {
	output control.Output
	turn   chan struct{}
}

func (o sharedOutput) Queue(frame control.Frame) {
	o.turn <- struct{}{}
	defer func() { <-o.turn }()
	o.output.Queue(frame)
}

func (o sharedOutput) Flush() error {
	o.turn <- struct{}{}
	defer func() { <-o.turn }()
	return o.output.Flush()
}
