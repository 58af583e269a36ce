package launch

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/cpuprofile"
	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/programnode"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

const (
	queuedCommands = 256
	// exitGrace is how long a node's code may keep its process once the orchestrator has gone.
	exitGrace = time.Second
)

// A nodeProcess is this process, when it is a node.
type nodeProcess struct {
	host control.Host
	// supervisor is nil unless the node starts processes.
	supervisor *supervisor.Supervisor
	killOnce   sync.Once
	// served is closed when the agent has returned.
	served chan struct{}
}

// Init runs the node and exits, if this process is one.
func Init(workloads []node.Workload) {
	if os.Getenv(control.NodeVariable) == "" {
		return
	}
	takeName()
	n := &nodeProcess{host: control.Host{Workloads: workloads, Clock: clock.System{}, Stdout: os.Stdout, Stderr: os.Stderr}, served: make(chan struct{})}
	if os.Getenv(control.NodeVariable) == keeperMark {
		n.exit(n.keepShell())
	}
	n.exit(n.serve())
}

func (n *nodeProcess) serve() error {
	conn, err := n.attach()
	if err != nil {
		return err
	}
	if n.host.Role.Runtime.StartsProcesses() {
		if err := n.supervise(func(s os.Signal) error { return fmt.Errorf("it got the signal %q", s) }); err != nil {
			return err
		}
	}
	if n.host.Shells {
		if err := openDoor(n.host.Attach); err != nil {
			return err
		}
	}
	if n.host.ProfileFile != "" {
		stop, err := cpuprofile.Start(n.host.ProfileFile)
		if err != nil {
			return err
		}
		defer stop()
	}
	sockets, device, err := stack.Join(n.host.Network)
	if err != nil {
		return err
	}
	// macOS may destroy a socket that is closed while it is being passed.
	defer device.Close()
	if err := rawio.SendDevice(conn.Socket, device); err != nil {
		return err
	}
	commands, gone := make(chan control.Frame, queuedCommands), make(chan struct{})
	n.host.Stack, n.host.Output, n.host.Commands, n.host.Gone = sockets, conn, commands, gone
	runtime, err := n.newRuntime()
	if err != nil {
		return err
	}
	if n.host.LowerPriority {
		if err := lowerPriority(); err != nil {
			return fmt.Errorf("lowering the node's priority: %w", err)
		}
	}
	go n.readCommands(conn, commands, gone)
	if err := control.Serve(n.host, runtime); err != nil {
		return err
	}
	if n.supervisor != nil {
		close(n.served)
	}
	n.killDescendants()
	return runtime.Close()
}

// attach opens the control socket that a launcher gave this process.
func (n *nodeProcess) attach() (*control.Conn, error) {
	socket, err := rawio.UnixConn(os.NewFile(control.Descriptor, "control"))
	if err != nil {
		return nil, fmt.Errorf("%s is set, but this process was not started by lossybench: %w", control.NodeVariable, err)
	}
	conn := control.NewConn(socket)
	first, err := conn.Read()
	if err == nil {
		n.host.Attach, err = control.Decode[control.Attach](first)
	}
	return conn, err
}

// supervise also ends the process at a signal, with the failure that explain makes of it.
func (n *nodeProcess) supervise(explain func(os.Signal) error) (err error) {
	// A child that is this program again must not take itself for a node.
	if err := os.Unsetenv(control.NodeVariable); err != nil {
		return err
	}
	if n.supervisor, err = supervisor.New(); err != nil {
		return err
	}
	// A paused group gets SIGHUP when the orchestrator dies, which the control socket shows too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() { n.exit(explain(<-signals)) }()
	return nil
}

func (n *nodeProcess) newRuntime() (control.Runtime, error) {
	switch n.host.Role.Runtime {
	case role.Program:
		return programnode.OnLinux(n.host, n.supervisor)
	case role.Lines:
		n.host.StartChild = func(command string) (control.Child, error) {
			return supervisor.StartChild(n.supervisor, command, os.Stderr)
		}
	default:
	}
	return control.NewGoRuntime(n.host)
}

// readCommands ends the process when the orchestrator goes, even if the
// node's code is stuck.
func (n *nodeProcess) readCommands(conn *control.Conn, commands chan<- control.Frame, gone chan<- struct{}) {
	for frame, err := conn.Read(); err == nil; frame, err = conn.Read() {
		commands <- frame
	}
	close(gone)
	select {
	case <-n.served: // Cleaning up after programs may take longer.
	case <-time.After(exitGrace):
		n.exit(errors.New("the orchestrator has gone"))
	}
}

func (n *nodeProcess) killDescendants() {
	if n.supervisor != nil {
		n.killOnce.Do(n.supervisor.KillAll)
	}
}

// exit ends this node, with every process that it has started.
func (n *nodeProcess) exit(failure error) {
	status := 0
	if failure != nil {
		fmt.Fprintln(os.Stderr, "node failed:", failure)
		status = 1
	}
	n.killDescendants()
	if n.supervisor != nil {
		supervisor.KillOwnGroup()
	}
	os.Exit(status)
}
