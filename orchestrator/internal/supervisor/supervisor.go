// Package supervisor keeps track of the processes that a node starts, so that its
// faults reach them all and none outlives it. A [Supervisor] works inside the
// node, and [Signal] and [Meter] work on a node from outside.
package supervisor

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/base/machine"
)

// A Supervisor starts a node's commands, and adopts their orphans. A process has at most one.
// It implements [machine.Starter].
type Supervisor struct {
	machine.HostPipes
	// Attributes give each command its user. They are set before the first starts.
	Attributes syscall.SysProcAttr

	// mu is held while reaping, so an id that is signalled under it cannot have
	// passed to another process.
	mu sync.Mutex
	// exits gets the status of each process that was started here, by id.
	exits map[int]chan<- machine.Status
	// lifelines stay open until this process dies.
	lifelines []*os.File
}

// New makes this process the supervisor of all that it starts.
func New() (*Supervisor, error) {
	s, deaths := &Supervisor{exits: map[int]chan<- machine.Status{}}, make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	go func() {
		for range deaths {
			s.mu.Lock()
			s.reap()
			s.mu.Unlock()
		}
	}()
	return s, adoptOrphans()
}

// Start runs a node's main command, whose process group dies with this process even if that is killed.
func (s *Supervisor) Start(command machine.Command) (exit <-chan machine.Status, err error) {
	inherited, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer inherited.Close()
	cmd := s.command(command)
	cmd.ExtraFiles = []*os.File{inherited}
	s.mu.Lock()
	defer s.mu.Unlock()
	pid, exit, err := s.start(cmd)
	if err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	s.lifelines = append(s.lifelines, lifeline)
	return exit, killGroupOnHangUp(inherited, pid)
}

// Succeeds runs a short command, and ends it if it takes longer than the limit.
func (s *Supervisor) Succeeds(command machine.Command, limit time.Duration) (bool, error) {
	s.mu.Lock()
	pid, exit, err := s.start(s.command(command))
	s.mu.Unlock()
	if err != nil {
		return false, err
	}
	select {
	case status := <-exit:
		return status.Code() == 0, nil
	case <-time.After(limit):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.exits[pid] != nil {
		_ = syscall.Kill(-pid, syscall.SIGKILL) // It may have just ended.
	}
	return false, nil
}

// Unsupported implements [machine.Starter].
func (*Supervisor) Unsupported() []string { return nil }

func (s *Supervisor) command(c machine.Command) *exec.Cmd {
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = c.Env, c.Stdout, c.Stderr, new(s.Attributes)
	cmd.Stdin, _ = c.Stdin.(io.Reader)
	setChildAttributes(cmd.SysProcAttr)
	return cmd
}

// start needs the lock.
func (s *Supervisor) start(cmd *exec.Cmd) (pid int, exit <-chan machine.Status, err error) {
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	pid, status := cmd.Process.Pid, make(chan machine.Status, 1)
	s.exits[pid] = status
	return pid, status, cmd.Process.Release()
}

// reap collects the children that have ended.
func (s *Supervisor) reap() {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if exit, awaited := s.exits[pid]; awaited {
			exit <- machine.Status(status)
			delete(s.exits, pid)
		}
	}
}

// KillAll returns once every descendant is dead. It keeps the lock, so nothing starts again.
func (s *Supervisor) KillAll() {
	s.mu.Lock()
	AwaitDeaths(signalDescendants(os.Getpid(), syscall.SIGKILL))
	s.reap()
}

// ReapAll ends the descendants of a process that has no supervisor, and leaves no zombie.
func ReapAll() error {
	err := adoptOrphans()
	signalDescendants(os.Getpid(), syscall.SIGKILL)
	for {
		_, waitErr := syscall.Wait4(-1, nil, waitForAnyChild, nil)
		if waitErr != nil && !errors.Is(waitErr, syscall.EINTR) {
			return err
		}
	}
}
