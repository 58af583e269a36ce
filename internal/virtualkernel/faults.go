//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"cmp"
	"slices"
	"time"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
)

// Terminate implements [machine.Virtual].
func (m *Machine) Terminate() {
	m.mu.Lock()
	defer m.mu.Unlock()
	processes := m.kernel.RootPIDNamespace().ThreadGroups()
	slices.SortFunc(processes, func(a, b *kernel.ThreadGroup) int { return cmp.Compare(a.ID(), b.ID()) })
	for _, process := range processes {
		if process != m.init {
			_ = process.SendSignal(kernel.SignalInfoPriv(linux.SIGTERM)) // It may have just ended.
		}
	}
}

// Skew implements [machine.Virtual].
func (m *Machine) Skew(ahead time.Duration) {
	m.clock.ahead.Store(int64(ahead))
	m.clock.hide()
	m.clock.shown.Store(0)
}

// sleepSteadily keeps a step of the wall clock from changing the length of a sleep, as Linux does.
func sleepSteadily(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		if args[0].Int() == linux.CLOCK_REALTIME && args[1].Int()&linux.TIMER_ABSTIME == 0 {
			args[0].Value = linux.CLOCK_MONOTONIC
		}
		return original(t, number, args)
	}
}
