package supervisor

import (
	"os"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/machine"
)

// A Session is a command that leads a session of its own, as a login shell does.
type Session struct {
	Exit       <-chan machine.Status
	supervisor *Supervisor
	pid        int
}

// StartSession lets the command's input control it, if that is a terminal for this purpose.
func (s *Supervisor) StartSession(command machine.Command, terminal bool) (Session, error) {
	cmd := s.command(command)
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = false, true, terminal
	s.mu.Lock()
	defer s.mu.Unlock()
	pid, exit, err := s.start(cmd)
	return Session{exit, s, pid}, err
}

// Signal reaches the command's process group, unless the command has ended.
func (s Session) Signal(signal syscall.Signal) {
	s.supervisor.mu.Lock()
	defer s.supervisor.mu.Unlock()
	if s.supervisor.exits[s.pid] != nil {
		_ = syscall.Kill(-s.pid, signal) // It may have just ended.
	}
}

// HasDescendants says that some process below this one is still there.
func HasDescendants() (found bool) {
	eachDescendant(os.Getpid(), func(int, []string) { found = true })
	return found
}
