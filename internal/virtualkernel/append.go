//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"reflect"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/vfs"
)

// appendOnHost lets the host find the end of a file. gVisor would write at the end
// that it remembers, over whatever another trial has appended since.
func appendOnHost(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		m, file := machineOf(t), t.GetFile(args[0].Int())
		if file == nil {
			return original(t, number, args)
		}
		defer file.DecRef(t)
		// The node's folder is another mount, and no other trial's.
		if file.Mount() != m.files.root.Mount() || hostWriter(file) < 0 {
			return original(t, number, args)
		}
		// All who write to a file share its descriptor. Such a write never waits for the clock.
		m.host.writing.Lock()
		defer m.host.writing.Unlock()
		if file.StatusFlags()&linux.O_APPEND != 0 {
			setHostFlags(file, unix.O_APPEND)
			defer setHostFlags(file, 0)
		}
		return original(t, number, args)
	}
}

// hostWriter is the host's descriptor through which gVisor writes to a regular file. It is negative if there is none.
func hostWriter(file *vfs.FileDescription) int {
	inode := reflect.ValueOf(file.Dentry().Impl()).Elem().FieldByName("inode").Elem()
	return int(inode.FieldByName("writeFD").FieldByName("value").Int())
}

func setHostFlags(file *vfs.FileDescription, flags int) {
	_, _ = unix.FcntlInt(uintptr(hostWriter(file)), unix.F_SETFL, flags) // Any open regular file takes these.
}
