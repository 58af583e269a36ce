package launch

import (
	"sync"
	"syscall"

	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

// A family is a node's process and every process that it starts.
type family struct {
	*process
	// countsOwnTime says that the node's own process carries the messages, so that its CPU time matters.
	countsOwnTime bool
	meter         supervisor.Meter

	// mu keeps signals from the node's id once it is reaped, and so free for reuse.
	mu     sync.Mutex
	reaped bool
	killed []int
}

func (f *family) Pause()  { f.signalAll(syscall.SIGSTOP) }
func (f *family) Resume() { f.signalAll(syscall.SIGCONT) }
func (f *family) Kill()   { f.signalAll(syscall.SIGKILL) }

func (f *family) Stop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.reaped {
		supervisor.Terminate(f.command.Process.Pid)
	}
}

func (f *family) signalAll(signal syscall.Signal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.reaped {
		return
	}
	descendants := supervisor.Signal(f.command.Process.Pid, signal)
	if signal == syscall.SIGKILL {
		f.killed = append(f.killed, descendants...)
	}
}

func (f *family) Send(frame control.Frame) {
	if f.write(frame) != nil {
		f.Kill()
	}
}

func (f *family) Wait(cause error) error {
	f.Kill()
	f.mu.Lock()
	f.reaped = true
	f.mu.Unlock()
	// A node that restarts must find its ports and its files free.
	supervisor.AwaitDeaths(f.killed)
	return f.process.Wait(cause)
}

func (f *family) CPUTimes() *supervisor.CPUTimes {
	below := f.meter.Read(f.command.Process.Pid)
	if below == nil || !f.countsOwnTime {
		return below
	}
	own := f.process.CPUTimes()
	if own == nil {
		return nil
	}
	return &supervisor.CPUTimes{Ran: own.Ran + below.Ran, Waited: own.Waited + below.Waited}
}
