// Package machine is the seam between a node and the system that runs its programs.
// That is the host's Linux in real time, and gVisor's kernel in virtual time.
package machine

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"
)

// A File is one end of a pipe. Only the machine that made it can give it to a command.
type File interface{ io.WriteCloser }

// A Source is the end of a pipe that the node reads.
type Source interface {
	// ReadNow never waits. It returns [syscall.EAGAIN] if the pipe is empty, and no bytes once no writer is left.
	ReadNow(into []byte) (int, error)
	// Await calls attempt now and whenever there may be more to read, until that returns true or the source is closed.
	Await(attempt func() bool) error
	io.Closer
}

// Pipes join a node to its commands. The caller may close a command's end once the command has started.
type Pipes interface {
	Output() (ours Source, theirs File, err error)
	Input() (ours io.WriteCloser, theirs File, err error)
}

// A Command runs in the machine's working directory, as its user. A nil file is /dev/null.
type Command struct {
	Args, Env             []string
	Stdin, Stdout, Stderr File
}

// A Starter runs a node's commands. Any goroutine may call it.
type Starter interface {
	Pipes
	// Start runs the node's main command.
	Start(Command) (exit <-chan Status, err error)
	// Succeeds runs a short command, and ends it if it takes longer than the limit.
	Succeeds(c Command, limit time.Duration) (bool, error)
	// Unsupported names the system calls that commands have made, and that the machine lacks.
	Unsupported() []string
}

// A Machine is all that the node of a program needs.
type Machine interface {
	Starter
	// Events reads the named pipe at $LOSSYBENCH_EVENTS, which never ends.
	Events() (Source, error)
	// Dial opens a TCP connection to one of the machine's own addresses.
	Dial(context.Context, netip.AddrPort) (net.Conn, error)
	// Listens says that a TCP port has a listener. It makes no connection, which would use up a server that takes only one.
	Listens(port int) bool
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
