package launch

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// outliveOrchestrator lets a node end its descendants when the orchestrator dies.
// A paused node is woken for that.
func outliveOrchestrator(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGCONT }

// adoptDescendants keeps orphans among this process's descendants. In case this
// process is killed together with the orchestrator, it also makes a pipe whose
// reading end all descendants inherit: the kernel kills the group when the other end closes.
func adoptDescendants() error {
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return os.NewSyscallError("pipe", err)
	}
	unix.CloseOnExec(ends[1])
	set := func(command, value int) error {
		_, err := unix.FcntlInt(uintptr(ends[0]), command, value)
		return os.NewSyscallError("fcntl", err)
	}
	return errors.Join(
		set(unix.F_SETOWN, -unix.Getpgrp()), set(unix.F_SETSIG, int(unix.SIGKILL)), set(unix.F_SETFL, unix.O_ASYNC),
		os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)))
}

// processCPUTime reads the clock of clock_getcpuclockid(3). It is 0 for a process that has gone.
func processCPUTime(pid int) time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &used)
	return time.Duration(used.Nano())
}
