package launch

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/cpuprofile"
	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
)

const (
	queuedCommands = 256
	// exitGrace is how long a node with files to write may outlive its control socket.
	exitGrace = time.Second
)

// Init runs the node and exits, if this process is one.
func Init(workloads []node.Workload) {
	if os.Getenv(supervisorVariable) != "" {
		if err := supervise(); err != nil {
			fatal(err)
		}
		// Unlike os.Exit, this skips the race detector's pause of a second.
		syscall.Exit(0)
	}
	if os.Getenv(control.NodeVariable) == "" {
		return
	}
	takeName()
	if err := serve(workloads); err != nil {
		fatal(err)
	}
	endNode(0)
}

func fatal(err error) {
	fmt.Fprintln(os.Stderr, "node failed:", err)
	endNode(1)
}

// readAttach opens the control socket that a launcher gave this process.
func readAttach() (conn *control.Conn, config control.Attach, err error) {
	socket, err := rawio.UnixConn(os.NewFile(control.Descriptor, "control"))
	if err != nil {
		return nil, config, fmt.Errorf("%s or %s is set, but this process was not started by lossybench: %w", control.NodeVariable, supervisorVariable, err)
	}
	conn = control.NewConn(socket)
	first, err := conn.Read()
	if err == nil {
		config, err = control.Decode[control.Attach](first)
	}
	return conn, config, err
}

func serve(workloads []node.Workload) error {
	conn, config, err := readAttach()
	if err != nil {
		return err
	}
	if config.Subprocesses {
		if err := foundFamily(); err != nil {
			return err
		}
	}
	if config.ProfileFile != "" {
		stop, err := cpuprofile.Start(config.ProfileFile)
		if err != nil {
			return err
		}
		defer stop()
	}
	sockets, device, err := stack.Join(config.Network)
	if err != nil {
		return err
	}
	// macOS may destroy a socket that is closed while it is being passed.
	defer device.Close()
	if err := rawio.SendDevice(conn.Socket, device); err != nil {
		return err
	}
	agent, err := control.NewAgent(config, control.Host{Workloads: workloads, Stack: sockets, Clock: clock.System{}, Output: conn})
	if err != nil {
		return err
	}
	if config.QlogDir != "" {
		defer agent.Close()
	}
	if config.LowerPriority {
		if err := lowerPriority(); err != nil {
			return fmt.Errorf("lowering the node's priority: %w", err)
		}
	}
	commands, gone := make(chan control.Frame, queuedCommands), make(chan struct{})
	go readCommands(conn, commands, gone)
	return agent.Serve(commands, gone)
}

// readCommands ends the process when the orchestrator goes, even if the
// protocol is stuck.
func readCommands(conn *control.Conn, commands chan<- control.Frame, gone chan<- struct{}) {
	for {
		frame, err := conn.Read()
		if err != nil {
			close(gone)
			time.Sleep(exitGrace)
			endNode(1)
		}
		commands <- frame
	}
}
