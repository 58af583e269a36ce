//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/errors/linuxerr"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	_ "gvisor.dev/gvisor/pkg/sentry/socket/netlink"       // Programs list their devices with it,
	_ "gvisor.dev/gvisor/pkg/sentry/socket/netlink/route" // and with this.
	_ "gvisor.dev/gvisor/pkg/sentry/socket/unix"          // Unix sockets.
	_ "gvisor.dev/gvisor/pkg/sentry/syscalls/linux"       // The system calls.
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/waiter"
)

// A program that waits by trying again and again would stop the clock, so such tries take time.
const (
	// After freePolls calls in a row that found nothing, each further one takes pollTime.
	freePolls, pollTime = 1000, time.Microsecond
	// A node may start freeStarts programs at once, and then one in each startTime.
	freeStarts, startTime = 200, time.Millisecond
)

// namedCalls bounds the length of an error.
const namedCalls = 5

// A hook changes what a system call does.
type hook func(original kernel.SyscallFn) kernel.SyscallFn

var (
	hooks = map[string]hook{
		"socket": adoptSocket, "execve": chargeStart, "execveat": chargeStart, "clock_nanosleep": sleepSteadily,
		"fsync": replaceSync, "fdatasync": replaceSync, "syncfs": replaceSync, "sync": replaceSyncAll, "msync": chargeMemorySync,
		"write": chargeSyncWrite, "writev": chargeSyncWrite, "pwrite64": chargeSyncWrite, "pwritev": chargeSyncWrite, "pwritev2": chargeSyncWrite,
	}
	clockCalls = []string{"clock_gettime", "gettimeofday", "time", "times", "getrusage"}
	// pollCalls have found nothing if they return zero at once.
	pollCalls = []string{
		"sched_yield", "nanosleep", "clock_nanosleep", "poll", "ppoll", "select", "pselect6",
		"epoll_wait", "epoll_pwait", "epoll_pwait2", "wait4", "waitid", "read", "kill",
	}
	// optionalCalls are tried by every program's C library, which does without them.
	optionalCalls = []string{"rseq"}
)

func hookSystemCalls() {
	for _, table := range kernel.SyscallTables() {
		for number, call := range table.Table {
			if hook := hooks[call.Name]; hook != nil {
				call.Fn = hook(call.Fn)
			}
			call.Fn = watch(call)
			table.Table[number] = call
		}
		table.Missing = func(t *kernel.Task, number uintptr, _ arch.SyscallArguments) (uintptr, error) {
			machineOf(t).noteUnsupported(fmt.Sprint("number ", number))
			return 0, linuxerr.ENOSYS
		}
		table.Init()
	}
}

// watch notes a call that is unsupported, and charges one that only polls.
func watch(call kernel.Syscall) kernel.SyscallFn {
	readsClock, polls := slices.Contains(clockCalls, call.Name), slices.Contains(pollCalls, call.Name)
	optional := slices.Contains(optionalCalls, call.Name)
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		m, called := machineOf(t), time.Now()
		result, control, err := call.Fn(t, number, args)
		if !optional && (call.SupportLevel == kernel.SupportUnimplemented || linuxerr.Equals(linuxerr.ENOSYS, err)) {
			m.noteUnsupported(call.Name)
		}
		foundNothing := readsClock || polls && result == 0 && err == nil || isNotYet(err)
		switch {
		case !foundNothing || time.Since(called) > 0:
			m.polls.Store(0)
		case m.polls.Add(1) > freePolls:
			if readsClock {
				m.clock.hideForGood()
			}
			time.Sleep(pollTime)
		}
		return result, control, err
	}
}

// isNotYet says that a call may succeed if it is made again later.
func isNotYet(err error) bool {
	return err != nil && (errors.Is(err, linuxerr.ErrWouldBlock) ||
		linuxerr.Equals(linuxerr.EAGAIN, err) || linuxerr.Equals(linuxerr.ETIMEDOUT, err) || linuxerr.Equals(linuxerr.ENOENT, err))
}

func (m *Machine) noteUnsupported(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	others := slices.DeleteFunc(m.unsupported, func(other string) bool { return other == name })
	m.unsupported = append(others[max(len(others)+1-namedCalls, 0):], name)
}

// Unsupported implements [machine.Starter]. It has the latest calls.
func (m *Machine) Unsupported() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.unsupported)
}

func chargeStart(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		result, control, err := original(t, number, args)
		if err == nil {
			time.Sleep(machineOf(t).starts.Reserve().Delay())
		}
		return result, control, err
	}
}

// awaitDisk cannot be interrupted, as on Linux.
func awaitDisk(t *kernel.Task) {
	t.UninterruptibleSleepStart()
	time.Sleep(machineOf(t).config.SyncTime)
	t.UninterruptibleSleepFinish()
}

// replaceSync leaves the host's disk alone, which would only cost real time.
func replaceSync(kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, _ uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		file := t.GetFile(args[0].Int())
		if file == nil {
			return 0, nil, linuxerr.EBADF
		}
		defer file.DecRef(t)
		if !machineOf(t).host.files.holds(file) {
			return 0, nil, file.Sync(t)
		}
		awaitDisk(t)
		return 0, nil, nil
	}
}

func replaceSyncAll(kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, _ uintptr, _ arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		awaitDisk(t)
		return 0, nil, nil
	}
}

func chargeMemorySync(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		result, control, err := original(t, number, args)
		if err == nil && args[2].Int()&linux.MS_SYNC != 0 {
			awaitDisk(t)
		}
		return result, control, err
	}
}

// chargeSyncWrite is for files that were opened with O_SYNC or O_DSYNC.
func chargeSyncWrite(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		result, control, err := original(t, number, args)
		file := t.GetFile(args[0].Int())
		if file == nil {
			return result, control, err
		}
		defer file.DecRef(t)
		if err == nil && file.StatusFlags()&(linux.O_SYNC|linux.O_DSYNC) != 0 && machineOf(t).host.files.holds(file) {
			awaitDisk(t)
		}
		return result, control, err
	}
}

// adoptSocket lets the node's stack send for a new TCP socket, as it does for those of Go code.
// gVisor exports the socket's fields, but not its type.
func adoptSocket(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		descriptor, control, err := original(t, number, args)
		if family := args[0].Int(); err != nil || family != linux.AF_INET && family != linux.AF_INET6 {
			return descriptor, control, err
		}
		file := t.GetFile(int32(descriptor))
		if file == nil {
			return descriptor, control, nil // Another thread has closed it.
		}
		defer file.DecRef(t)
		socket := reflect.ValueOf(file.Impl()).Elem()
		endpoint := socket.FieldByName("Endpoint").Addr().Interface().(*tcpip.Endpoint)
		*endpoint = machineOf(t).network.ForProgram(*endpoint, socket.FieldByName("Queue").Interface().(*waiter.Queue))
		return descriptor, control, nil
	}
}
