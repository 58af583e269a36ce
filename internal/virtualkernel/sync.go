//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"time"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/errors/linuxerr"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
)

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
