package launch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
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

// signalDescendants searches again until it finds none that is new, since one
// may have started another before the signal came.
func signalDescendants(root int, signal syscall.Signal) {
	var table parentTable
	signalled := map[int]bool{}
	for before := -1; len(signalled) > before; {
		before = len(signalled)
		for _, pid := range table.descendants(root) {
			if !signalled[pid] {
				signalled[pid] = true
				_ = unix.Kill(pid, signal)
			}
		}
		if signal == syscall.SIGCONT {
			return
		}
	}
}

// A parentTable holds the parent of every process. It reads each only once: the
// descendants of a process that adopts orphans stay its descendants.
type parentTable map[int]int

func (t *parentTable) descendants(root int) (found []int) {
	known, children := *t, map[int][]int{}
	*t = parentTable{}
	for _, pid := range numberedEntries("/proc") {
		parent, ok := known[pid]
		if !ok {
			parent = parentOf(pid)
		}
		(*t)[pid] = parent
	}
	for pid, parent := range *t {
		if _, lives := (*t)[parent]; !lives && parent != 0 {
			parent = parentOf(pid)
			(*t)[pid] = parent
		}
		children[parent] = append(children[parent], pid)
	}
	found = children[root]
	for i := 0; i < len(found) && len(found) < len(*t); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

func numberedEntries(folder string) (numbers []int) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// parentOf returns 0 for a process that has gone.
func parentOf(pid int) (parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The state and the parent follow the name, which may hold any character.
	var state string
	_, _ = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
	return parent
}

// A descendantMeter remembers what it last read of each process and thread, so
// that its totals do not fall when one of them ends.
type descendantMeter struct {
	table       parentTable
	ran, waited map[int]time.Duration
	total       CPUTimes
}

func (m *descendantMeter) read(root int) CPUTimes {
	ran, waited := map[int]time.Duration{}, map[int]time.Duration{}
	for _, pid := range m.table.descendants(root) {
		// This is the clock of clock_getcpuclockid(3), which includes the threads that have ended.
		var used unix.Timespec
		if unix.ClockGettime(int32(^pid<<3|2), &used) == nil {
			ran[pid] = time.Duration(used.Nano())
			m.total.Ran += max(ran[pid]-m.ran[pid], 0)
		}
		for _, thread := range numberedEntries(fmt.Sprintf("/proc/%d/task", pid)) {
			var times CPUTimes
			line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/schedstat", pid, thread))
			if _, err := fmt.Sscan(string(line), &times.Ran, &times.Waited); err == nil {
				waited[thread] = times.Waited
				m.total.Waited += max(times.Waited-m.waited[thread], 0)
			}
		}
	}
	m.ran, m.waited = ran, waited
	return m.total
}
