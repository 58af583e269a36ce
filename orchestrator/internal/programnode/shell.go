package programnode

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/base/session"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

// statusNotAllowed is a shell's status for a command that was found, but could not be started.
const statusNotAllowed = 126

// ServeShell runs a caller's command as a node's program would run, and returns its exit status.
// This process is a child of the node. Unless that runs a program, it has new namespaces for names and mounts.
func ServeShell(order control.Attach, s *supervisor.Supervisor, caller *session.Caller) (status int, err error) {
	if s.Attributes, err = enter(order); err != nil {
		return 0, err
	}
	if user := s.Attributes.Credential; user != nil && caller.Terminal {
		// Programs open their terminal again by its name.
		if err := caller.Files[0].Chown(int(user.Uid), -1); err != nil {
			return 0, err
		}
	}
	command := machine.Command{
		Args: caller.Args, Env: slices.Concat(order.Program.Environment, caller.Env),
		Stdin: caller.Files[0], Stdout: caller.Files[1], Stderr: caller.Files[2],
	}
	running, err := s.StartSession(command, caller.Terminal)
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return statusNotRun, err
	case err != nil:
		return statusNotAllowed, err
	}
	go func() {
		for signal := range caller.Signals {
			running.Signal(signal)
		}
		running.Signal(syscall.SIGHUP)
	}()
	return (<-running.Exit).Code(), nil
}

// enter returns how to start commands. A node of Go code has only its network to itself, so it gets the rest now.
func enter(order control.Attach) (syscall.SysProcAttr, error) {
	if order.Role.Runtime == role.Program {
		account, err := order.Role.Account()
		return runAs(account), err
	}
	// No checker listens to such a node's events.
	if err := os.WriteFile(scratchPath(order.Program.ScratchDir, order.Network.Node, eventsSuffix), nil, 0o600); err != nil {
		return syscall.SysProcAttr{}, err
	}
	return setUpNamespaces(control.Host{Attach: order})
}
