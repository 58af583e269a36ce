package attach

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The one-byte orders that a supervisor takes. It answers only once, with the
// program's exit status, and takes the end of the stream as the order to kill.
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
func NewProgram(c Config, command Command) (*Program, *os.File, error) {
	if c.Backend != Kernel {
		return nil, nil, errors.New("only the kernel backend can confine a program to the emulated network")
	}
	p := &Program{supervisor: &exec.Cmd{Args: command.Args, Env: command.Env, Stdout: command.Stdout, Stderr: command.Stderr}}
	var err error
	if p.orders, err = startChild(p.supervisor, task{Config: c, Supervise: true}); err != nil {
		return nil, nil, err
	}
	device, err := ReceiveDevice(p.orders)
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

// Wait returns the command's exit status as a shell would give it. What the
// command left in the background runs on until Close.
func (p *Program) Wait() (int, error) {
	var status [1]byte
	if _, err := io.ReadFull(p.orders, status[:]); err != nil {
		return 0, fmt.Errorf("the command's supervisor ended first: %w", err)
	}
	return int(status[0]), nil
}

// Counters reads the totals of the node's stack.
func (p *Program) Counters() (Counters, error) {
	return readCounters(strconv.Itoa(p.supervisor.Process.Pid))
}

// Close kills all of the node's processes, and waits until they have gone.
func (p *Program) Close() error {
	p.orders.Close()
	return p.supervisor.Wait()
}

// supervise is the child's side of a [Program].
func supervise(parent *net.UnixConn, args []string) error {
	if err := adoptOrphans(); err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	go func() {
		<-signals
		parent.Close()
	}()
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, unix.SIGCHLD)
	orders := make(chan byte)
	go func() {
		defer close(orders)
		for order := make([]byte, 1); ; orders <- order[0] {
			if _, err := parent.Read(order); err != nil {
				return
			}
		}
	}()

	if _, ordered := <-orders; !ordered {
		return nil
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	// If the parent has gone, the orders end too, so a report may fail.
	report := func(status int) { _, _ = parent.Write([]byte{byte(status)}) }
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		report(127)
		return nil
	}
	group := cmd.Process.Pid
	for {
		select {
		case <-deaths:
			reap(func(pid, status int) {
				if pid == group {
					report(status)
				}
			})
		case order, open := <-orders:
			switch {
			case !open:
				killDescendants(deaths)
				return nil
			case order == orderPause:
				signalChildren(unix.SIGSTOP)
			case order == orderResume:
				signalChildren(unix.SIGCONT)
			}
		}
	}
}

// reap collects the children that have ended, and says whether any is left.
func reap(ended func(pid, status int)) bool {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		switch {
		case pid <= 0:
			return err == nil
		case status.Signaled():
			ended(pid, 128+int(status.Signal()))
		default:
			ended(pid, status.ExitStatus())
		}
	}
}

// signalChildren reaches each child's whole process group. Only this goroutine
// reaps, so no id can have passed to another process meanwhile.
func signalChildren(s unix.Signal) {
	for _, pid := range childProcesses() {
		if group, err := unix.Getpgid(pid); err == nil && group != unix.Getpgrp() {
			pid = -group
		}
		_ = unix.Kill(pid, s)
	}
}

// killDescendants also finds daemons that left the process group: each becomes
// a child of this process when its own parent dies.
func killDescendants(deaths <-chan os.Signal) {
	for reap(func(int, int) {}) {
		signalChildren(unix.SIGKILL)
		// A grandchild's death may hand over orphans without a signal.
		select {
		case <-deaths:
		case <-time.After(50 * time.Millisecond):
		}
	}
}
