package namespace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"

	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/network/stack"
)

// The one-byte orders that a supervisor takes. It answers only once, with the
// exit status as a shell gives it, and takes the stream's end as the order to kill.
const (
	orderStart byte = iota
	orderPause
	orderResume
)

// A Program is any command on a node of the kernel backend. It runs under a
// supervisor, which ends every process that the command started when the
// Program is closed, or when this process dies.
type Program struct {
	supervisor *exec.Cmd
	orders     *net.UnixConn
}

// A Command is what a [Program] runs. Its output goes to files, such as pipes.
type Command struct {
	Args, Env      []string
	Stdout, Stderr *os.File
}

// NewProgram makes the node, and returns the device that the fabric must get.
// The command waits for Start.
func NewProgram(c stack.Config, command Command) (*Program, *os.File, error) {
	if c.Backend != stack.Kernel {
		return nil, nil, errors.New("only the kernel backend can confine a program to the emulated network")
	}
	p := &Program{supervisor: &exec.Cmd{Args: command.Args, Env: command.Env, Stdout: command.Stdout, Stderr: command.Stderr}}
	var err error
	if p.orders, err = startChild(p.supervisor, task{Config: c, Supervise: true}); err != nil {
		return nil, nil, err
	}
	device, err := rawio.ReceiveDevice(p.orders)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot set up a network namespace: %w", cmp.Or(p.Close(), err))
	}
	return p, device, nil
}

// An order fails only if the supervisor has gone, which Wait reports.
func (p *Program) order(order byte) { _, _ = p.orders.Write([]byte{order}) }

// Start runs the command.
func (p *Program) Start() { p.order(orderStart) }

// Pause stops the command and its process group.
func (p *Program) Pause() { p.order(orderPause) }

// Resume undoes Pause.
func (p *Program) Resume() { p.order(orderResume) }

// Wait returns when the command ends, with an error unless it succeeded. What
// it left in the background runs on until Close.
func (p *Program) Wait() error {
	var status [1]byte
	if _, err := io.ReadFull(p.orders, status[:]); err != nil {
		return errors.New("the command's supervisor was ended")
	}
	if status[0] != 0 {
		return fmt.Errorf("exit status %d", status[0])
	}
	return nil
}

// Counters reads the totals of the node's stack.
func (p *Program) Counters() (stack.Counters, error) {
	return stack.ReadCounters(strconv.Itoa(p.supervisor.Process.Pid))
}

// Close kills all of the node's processes, and waits until they have gone.
func (p *Program) Close() error {
	p.orders.Close()
	return p.supervisor.Wait()
}
