//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/fspath"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/vfs"
)

// A creation says which arguments of a system call name a new file, and give its mode. If the
// name is not the first, then that is the folder from which it starts.
type creation struct{ name, mode int }

// keepMode gives a new file of the host the rights that its program allowed, but this process's umask took away.
func (c creation) keepMode(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		files := &machineOf(t).files
		taken := uint16(args[c.mode].ModeT() &^ t.FSContext().Umask() & machineOf(t).host.umask)
		if taken == 0 {
			return original(t, number, args)
		}
		path, release := c.path(t, args)
		if path == nil {
			return original(t, number, args)
		}
		defer release()
		modeOnly := &vfs.StatOptions{Mask: linux.STATX_MODE}
		_, missing := files.StatAt(t, files.admin, path, modeOnly)
		result, control, err := original(t, number, args)
		if err != nil || missing == nil {
			return result, control, err
		}
		// Errors mean that the file has gone again, or that its disk has no modes.
		if created, err := files.StatAt(t, files.admin, path, modeOnly); err == nil {
			mode := linux.Statx{Mask: linux.STATX_MODE, Mode: created.Mode&^linux.S_IFMT | taken}
			_ = files.SetStatAt(t, files.admin, path, &vfs.SetStatOptions{Stat: mode})
		}
		return result, control, nil
	}
}

// path is nil if the arguments name nothing.
func (c creation) path(t *kernel.Task, args arch.SyscallArguments) (_ *vfs.PathOperation, release func()) {
	name, err := t.CopyInString(args[c.name].Pointer(), linux.PATH_MAX)
	if err != nil {
		return nil, nil
	}
	path := &vfs.PathOperation{Path: fspath.Parse(name), FollowFinalSymlink: true}
	if c.name == 0 || args[0].Int() == linux.AT_FDCWD || path.Path.Absolute {
		path.Start = t.FSContext().WorkingDirectory()
	} else {
		folder := t.GetFile(args[0].Int())
		if folder == nil {
			return nil, nil
		}
		defer folder.DecRef(t)
		path.Start = folder.VirtualDentry()
		path.Start.IncRef()
	}
	path.Root = t.FSContext().RootDirectory()
	return path, func() {
		path.Root.DecRef(t)
		path.Start.DecRef(t)
	}
}
