package launch

import (
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/lossybench/lossybench/orchestrator/internal/control"
)

// A family is a node's process and every process that it starts. Most of them
// share its process group. Linux also finds those that have left the group.
type family struct {
	*process
	// mu keeps signals from the node's id once it is reaped, and so free for reuse.
	mu     sync.Mutex
	reaped bool
	meter  descendantMeter
}

func (f *family) Pause()  { f.signalAll(syscall.SIGSTOP, syscall.SIGSTOP) }
func (f *family) Resume() { f.signalAll(syscall.SIGCONT, syscall.SIGCONT) }

// Kill ends the node last, since its descendants can only be found through it.
func (f *family) Kill() { f.signalAll(syscall.SIGSTOP, syscall.SIGKILL) }

// signalAll sends the group a first signal at once, since the search for the rest takes time.
func (f *family) signalAll(first, then syscall.Signal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if pid := f.command.Process.Pid; !f.reaped {
		_ = syscall.Kill(-pid, first)
		signalDescendants(pid, then)
		_ = syscall.Kill(-pid, then)
	}
}

func (f *family) Wait(cause error) error {
	f.Kill()
	f.mu.Lock()
	f.reaped = true
	f.mu.Unlock()
	return f.process.Wait(cause)
}

func (f *family) CPUTimes() *CPUTimes {
	own, below := f.process.CPUTimes(), f.meter.read(f.command.Process.Pid)
	if own == nil || below == nil {
		return nil
	}
	return &CPUTimes{Ran: own.Ran + below.Ran, Waited: own.Waited + below.Waited}
}

// signalDescendants searches again until it finds none that is new, since one
// may have started another before the signal came.
func signalDescendants(root int, signal syscall.Signal) {
	signalled := map[int]bool{}
	for before := -1; len(signalled) > before; {
		before = len(signalled)
		eachDescendant(root, func(pid int, _ []string) {
			if !signalled[pid] {
				signalled[pid] = true
				_ = syscall.Kill(pid, signal)
			}
		})
		if signal == syscall.SIGCONT {
			return
		}
	}
}

// headsFamily says that this process is a node that may start others.
var headsFamily bool

// foundFamily prepares this node for starting processes.
func foundFamily() error {
	headsFamily = true
	// A child that is this program again must not take itself for a node.
	if err := os.Unsetenv(control.NodeVariable); err != nil {
		return err
	}
	// A paused group gets SIGHUP when the orchestrator dies.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	go func() { fatal(fmt.Errorf("it got the signal %q", <-signals)) }()
	return adoptDescendants()
}

// endNode ends this node, with every process that it has started.
func endNode(status int) {
	if headsFamily {
		signalDescendants(os.Getpid(), syscall.SIGKILL)
		_ = syscall.Kill(0, syscall.SIGKILL)
	}
	os.Exit(status)
}
