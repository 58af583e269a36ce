// Package supervisor keeps track of the processes that a node starts, so that its
// faults reach them all and none outlives it. A [Supervisor] works inside the
// node, and [Signal] and [Meter] work on a node from outside.
package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// A Supervisor starts a node's commands, and adopts their orphans. A process has at most one.
type Supervisor struct {
	// mu is held while reaping, so an id that is signalled under it cannot have
	// passed to another process.
	mu sync.Mutex
	// exits gets the status of each process that was started here, by id.
	exits map[int]chan<- Status
	// lifelines stay open until this process dies.
	lifelines []*os.File
}

// A Status is how a process ended.
type Status syscall.WaitStatus

// Code is the status as a shell gives it.
func (s Status) Code() int {
	status := syscall.WaitStatus(s)
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func (s Status) String() string {
	status := syscall.WaitStatus(s)
	if status.Signaled() {
		return "signal: " + status.Signal().String()
	}
	return fmt.Sprint("exit status ", status.ExitStatus())
}

// New makes this process the supervisor of all that it starts.
func New() (*Supervisor, error) {
	s, deaths := &Supervisor{exits: map[int]chan<- Status{}}, make(chan os.Signal, 1)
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
func (s *Supervisor) Start(cmd *exec.Cmd) (exit <-chan Status, err error) {
	inherited, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer inherited.Close()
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
func (s *Supervisor) Succeeds(cmd *exec.Cmd, limit time.Duration) (bool, error) {
	s.mu.Lock()
	pid, exit, err := s.start(cmd)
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

// start needs the lock.
func (s *Supervisor) start(cmd *exec.Cmd) (pid int, exit <-chan Status, err error) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	setChildAttributes(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	pid, status := cmd.Process.Pid, make(chan Status, 1)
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
			exit <- Status(status)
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
