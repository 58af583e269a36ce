//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"fmt"
	"slices"

	"gvisor.dev/gvisor/pkg/errors/linuxerr"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	_ "gvisor.dev/gvisor/pkg/sentry/socket/netlink"       // Programs list their devices with it,
	_ "gvisor.dev/gvisor/pkg/sentry/socket/netlink/route" // and with this.
	_ "gvisor.dev/gvisor/pkg/sentry/socket/unix"          // Unix sockets.
	_ "gvisor.dev/gvisor/pkg/sentry/syscalls/linux"       // The system calls.
)

// namedCalls bounds the length of an error.
const namedCalls = 5

// A hook changes what a system call does.
type hook func(original kernel.SyscallFn) kernel.SyscallFn

var (
	hooks = map[string]hook{
		"socket": adoptSocket, "setsockopt": followOptions, "getsockopt": completeInfo,
		"execve": chargeStart, "execveat": chargeStart, "clock_nanosleep": sleepSteadily,
		"getrandom": seedGetrandom, "read": seedRead,
		"fsync": replaceSync, "fdatasync": replaceSync, "syncfs": replaceSync, "sync": replaceSyncAll, "msync": chargeMemorySync,
		"write": hookWrite, "writev": hookWrite, "pwrite64": hookWrite, "pwritev": hookWrite, "pwritev2": hookWrite,
		"open": creation{name: 0, mode: 2}.keepMode, "openat": creation{name: 1, mode: 3}.keepMode, "creat": creation{name: 0, mode: 1}.keepMode,
		"mkdir": creation{name: 0, mode: 1}.keepMode, "mkdirat": creation{name: 1, mode: 2}.keepMode,
	}
	// optionalCalls are tried by every program's C library, which does without them.
	optionalCalls = []string{"rseq"}
)

func hookWrite(original kernel.SyscallFn) kernel.SyscallFn {
	return chargeSyncWrite(appendOnHost(original))
}

func hookSystemCalls() {
	for _, table := range kernel.SyscallTables() {
		for number, call := range table.Table {
			if hook := hooks[call.Name]; hook != nil {
				call.Fn = hook(call.Fn)
			}
			call.Fn = noteIfUnsupported(call)
			call.Fn = chargePolls(call)
			table.Table[number] = call
		}
		table.Missing = func(t *kernel.Task, number uintptr, _ arch.SyscallArguments) (uintptr, error) {
			machineOf(t).noteUnsupported(fmt.Sprint("number ", number))
			return 0, linuxerr.ENOSYS
		}
		table.Init()
	}
}

func noteIfUnsupported(call kernel.Syscall) kernel.SyscallFn {
	if slices.Contains(optionalCalls, call.Name) {
		return call.Fn
	}
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		result, control, err := call.Fn(t, number, args)
		if err != nil && (call.SupportLevel == kernel.SupportUnimplemented || linuxerr.Equals(linuxerr.ENOSYS, err)) {
			machineOf(t).noteUnsupported(call.Name)
		}
		return result, control, err
	}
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
