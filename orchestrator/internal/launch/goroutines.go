package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/network/fabric"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

// queuedVirtualCommands is small, since ten thousand nodes each have such a queue.
const queuedVirtualCommands = 64

// Goroutines runs each node in this process, inside a testing/synctest bubble.
type Goroutines struct {
	Workloads []node.Workload
	Machines  Machines
}

// A goroutineNode is a [Handle], and the [control.Output] of its agent.
type goroutineNode struct {
	id     int
	stack  *stack.VirtualStack
	device fabric.MemoryDevice
	// machine is nil unless the node starts processes, and files are those that it writes to.
	machine machine.Virtual
	files   []io.Closer
	// onlyProgram says that the machine owns the sockets, and closes them as its processes die.
	onlyProgram bool

	commands, frames chan control.Frame
	unsent           []control.Frame
	// gone is closed to end the node, and ended once it has, with exit set.
	gone, ended chan struct{}
	kill        sync.Once
	exit        error
}

// Launch implements [Launcher].
func (l Goroutines) Launch(order control.Attach) (_ Handle, err error) {
	n := &goroutineNode{
		id: order.Network.Node, commands: make(chan control.Frame, queuedVirtualCommands), frames: make(chan control.Frame),
		gone: make(chan struct{}), ended: make(chan struct{}), exit: errors.New("it was killed"),
	}
	order.Network.Programs = order.Role.Runtime.StartsProcesses()
	if n.stack, err = stack.NewVirtual(order.Network, n.device.Send); err != nil {
		return nil, err
	}
	n.device.Deliver, n.device.Closed = n.stack.Deliver, n.stack.Destroy
	host := control.Host{
		Attach: order, Workloads: l.Workloads, Stack: n.stack, Clock: clock.Virtual{}, Output: n,
		Commands: n.commands, Gone: n.gone, Gate: &n.stack.Gate,
	}
	var runtime control.Runtime
	if order.Network.Programs {
		runtime, err = l.Machines.boot(n, &host)
	} else {
		runtime, err = control.NewGoRuntime(host)
	}
	if err != nil {
		n.Kill()
		n.stack.Destroy()
		return nil, err
	}
	go n.run(host, runtime)
	return n, nil
}

func (n *goroutineNode) run(host control.Host, runtime control.Runtime) {
	defer close(n.ended)
	defer func() {
		if cause := recover(); cause != nil {
			n.exit = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		n.Kill()
		host.Flush() // After this, no other goroutine is about to send a frame.
		close(n.frames)
		if n.machine != nil {
			n.machine.Wait()
		}
		_ = runtime.Close() // Its sockets are already closed.
		for _, file := range n.files {
			_ = file.Close() // A log's writer has seen any error.
		}
	}()
	n.exit = cmp.Or(control.Serve(host, runtime), n.exit)
}

func (n *goroutineNode) Queue(frame control.Frame) {
	n.unsent = append(n.unsent, control.Frame{Type: frame.Type, Body: slices.Clone(frame.Body)})
}

// Flush ends each turn, so this is where a paused node waits.
func (n *goroutineNode) Flush() error {
	for _, frame := range n.unsent {
		if !n.killed() {
			n.frames <- frame
		}
	}
	clear(n.unsent)
	n.unsent = n.unsent[:0]
	n.stack.Gate.Pass()
	return nil
}

func (n *goroutineNode) killed() bool {
	select {
	case <-n.gone:
		return true
	default:
		return false
	}
}

func (n *goroutineNode) Connect() (fabric.Device, error) { return &n.device, nil }

func (n *goroutineNode) Receive() (control.Frame, error) {
	if frame, open := <-n.frames; open {
		return frame, nil
	}
	return control.Frame{}, io.EOF
}

func (n *goroutineNode) Wait(cause error) error {
	n.Kill()
	for range n.frames { // Nobody else takes a last frame.
	}
	<-n.ended
	if !errors.Is(cause, io.EOF) {
		return fmt.Errorf("node %d died: %w", n.id, cause)
	}
	return fmt.Errorf("node %d died: %w", n.id, n.exit)
}

func (n *goroutineNode) Send(frame control.Frame) {
	frame.Body = slices.Clone(frame.Body)
	select {
	case n.commands <- frame:
		return
	default:
	}
	select {
	case n.commands <- frame:
	case <-n.gone:
	case <-time.After(sendTimeout):
		n.Kill()
	}
}

func (n *goroutineNode) Pause() {
	n.stack.Gate.Shut()
	if n.machine != nil {
		n.machine.Pause()
	}
	n.Send(control.Frame{Type: control.TypeWake})
}

func (n *goroutineNode) Resume() {
	if n.machine != nil {
		n.machine.Resume()
	}
	n.stack.Gate.Open()
}

func (n *goroutineNode) Stop() {
	if n.machine != nil {
		n.machine.Terminate()
	} else {
		n.Send(control.Frame{Type: control.TypeStop})
	}
}

func (n *goroutineNode) Skew(ahead time.Duration) {
	if n.machine != nil {
		n.machine.Skew(ahead)
	}
}

func (n *goroutineNode) Kill() {
	n.kill.Do(func() {
		close(n.gone)
		if n.machine != nil {
			n.machine.Kill()
		}
		if !n.onlyProgram {
			n.stack.CloseSockets()
		}
		n.stack.Gate.Open()
	})
}

// Dismiss is Kill, after which the agent completes its files anyway.
func (n *goroutineNode) Dismiss() { n.Kill() }

// CPUTimes counts only the loops of programs, since all other computing is free.
func (n *goroutineNode) CPUTimes() *supervisor.CPUTimes {
	if n.machine == nil {
		return nil
	}
	return &supervisor.CPUTimes{Ran: n.machine.Charged()}
}
