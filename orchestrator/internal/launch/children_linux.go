package launch

import (
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// children are all the processes of a supervised node. The supervisor adopts
// their orphans, so that a daemon cannot outlive its node.
type children struct {
	// mu is held while reaping, so an id that is signalled under it cannot have
	// passed to another process.
	mu sync.Mutex
	// exits gets the status of each process that was started here, by id.
	exits map[int]chan<- int
}

func adoptChildren() (*children, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}
	c, deaths := &children{exits: map[int]chan<- int{}}, make(chan os.Signal, 1)
	signal.Notify(deaths, unix.SIGCHLD)
	go func() {
		for range deaths {
			c.mu.Lock()
			c.reap()
			c.mu.Unlock()
		}
	}()
	return c, nil
}

// start runs a command in a process group of its own. The channel gets its
// status, as a shell gives it.
func (c *children) start(cmd *exec.Cmd) (pid int, exit <-chan int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: unix.SIGKILL}
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	pid, status := cmd.Process.Pid, make(chan int, 1)
	c.exits[pid] = status
	return pid, status, cmd.Process.Release()
}

// reap collects the children that have ended, and says whether any is left.
func (c *children) reap() bool {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid <= 0 {
			return err == nil
		}
		exit, awaited := c.exits[pid]
		delete(c.exits, pid)
		if awaited && status.Signaled() {
			exit <- 128 + int(status.Signal())
		} else if awaited {
			exit <- status.ExitStatus()
		}
	}
}

// kill ends the group of a process that start returned, if that still runs.
func (c *children) kill(pid int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.exits[pid] != nil {
		_ = unix.Kill(-pid, unix.SIGKILL)
	}
}

// killAll also finds daemons that left their process group: each becomes a child
// of this process when its own parent dies. It keeps the lock, so nothing starts again.
func (c *children) killAll() {
	c.mu.Lock()
	for pause := time.Millisecond; c.reap(); pause = min(2*pause, 50*time.Millisecond) {
		c.signalLocked(unix.SIGKILL)
		time.Sleep(pause)
	}
}

// signal reaches each child's whole process group.
func (c *children) signal(s unix.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.signalLocked(s)
}

func (c *children) signalLocked(s unix.Signal) {
	// The known groups go first, since the search for the others takes time.
	for pid := range c.exits {
		_ = unix.Kill(-pid, s)
	}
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
