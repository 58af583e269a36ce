package supervisor

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// waitForAnyChild includes those whose end sends no SIGCHLD.
const waitForAnyChild = unix.WALL

// OutliveParent lets a node end its descendants when the orchestrator dies.
// A paused node is woken for that.
func OutliveParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGCONT }

func adoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// setChildAttributes gives a command its own group, so that a script's "kill 0" spares the node.
func setChildAttributes(attr *syscall.SysProcAttr) {
	attr.Setpgid, attr.Pdeathsig = true, syscall.SIGKILL
}

// killGroupOnHangUp has the kernel kill a group when the writing end of a pipe closes.
func killGroupOnHangUp(reader *os.File, group int) error {
	fd := reader.Fd()
	set := func(command, value int) error {
		_, err := unix.FcntlInt(fd, command, value)
		return os.NewSyscallError("fcntl", err)
	}
	return errors.Join(set(unix.F_SETOWN, -group), set(unix.F_SETSIG, int(unix.SIGKILL)), set(unix.F_SETFL, unix.O_ASYNC))
}

// processCPUTime reads the clock of clock_getcpuclockid(3). It is 0 for a process that has gone.
func processCPUTime(pid int) time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &used)
	return time.Duration(used.Nano())
}

// KillOwnGroup has nothing to do, since no command shares the node's group.
func KillOwnGroup() {}
