package namespace

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// statusNotRun is a shell's status for a command that could not be started.
const statusNotRun = 127

// A supervisor is the child's side of a [Program]. It adopts the command's
// orphans, so that a daemon cannot outlive its node.
type supervisor struct {
	parent *net.UnixConn
	deaths chan os.Signal
	// command is the command's process id, until it is reaped.
	command int
}

func supervise(parent *net.UnixConn, args []string) error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	// Whoever kills lossybench by name must leave this process to clean up.
	_ = os.WriteFile("/proc/self/comm", []byte(childName), 0)
	s := &supervisor{parent: parent, deaths: make(chan os.Signal, 1)}
	signal.Notify(s.deaths, unix.SIGCHLD)
	orders := readOrders(parent)
	for {
		select {
		case <-s.deaths:
			s.reap()
		case order, open := <-orders:
			switch {
			case !open:
				s.killDescendants()
				return nil
			case order == orderStart:
				s.start(args)
			case order == orderPause:
				signalChildren(unix.SIGSTOP)
			case order == orderResume:
				signalChildren(unix.SIGCONT)
			}
		}
	}
}

// readOrders closes its channel when the parent has gone, or a signal says to end.
func readOrders(parent *net.UnixConn) <-chan byte {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	go func() {
		<-signals
		parent.Close()
	}()
	orders := make(chan byte)
	go func() {
		defer close(orders)
		for order := make([]byte, 1); ; orders <- order[0] {
			if _, err := parent.Read(order); err != nil {
				return
			}
		}
	}()
	return orders
}

func (s *supervisor) start(args []string) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: unix.SIGKILL}
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		s.report(statusNotRun)
		return
	}
	s.command = cmd.Process.Pid
}

// report fails only if the parent has gone, which ends the orders too.
func (s *supervisor) report(status int) { _, _ = s.parent.Write([]byte{byte(status)}) }

// reap collects the children that have ended, and says whether any is left.
func (s *supervisor) reap() bool {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid <= 0 {
			return err == nil
		}
		if pid != s.command {
			continue
		}
		s.command = 0
		if status.Signaled() {
			s.report(128 + int(status.Signal()))
		} else {
			s.report(status.ExitStatus())
		}
	}
}

// killDescendants also finds daemons that left the process group: each becomes
// a child of this process when its own parent dies.
func (s *supervisor) killDescendants() {
	for s.reap() {
		signalChildren(unix.SIGKILL)
		// A grandchild's death may hand over orphans without a signal.
		select {
		case <-s.deaths:
		case <-time.After(50 * time.Millisecond):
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

// childProcesses asks of every process whether it could be waited for, which is
// far cheaper than reading its parent from /proc.
func childProcesses() (children []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil {
			children = append(children, pid)
		}
	}
	return children
}
