//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/context"
	"gvisor.dev/gvisor/pkg/sentry/fsimpl/gofer"
	"gvisor.dev/gvisor/pkg/sentry/kernel/auth"
	"gvisor.dev/gvisor/pkg/sentry/ktime"
	"gvisor.dev/gvisor/pkg/sentry/pgalloc"
	"gvisor.dev/gvisor/pkg/sentry/vfs"
	"gvisor.dev/gvisor/pkg/unet"
	"gvisor.dev/gvisor/runsc/config"
	"gvisor.dev/gvisor/runsc/fsgofer"
)

// hostFiles is the root of every machine. As it is one file system with one cache, nodes
// see each other's writes and locks at once, and a library is looked up only once.
type hostFiles struct {
	system *vfs.Filesystem
	root   *vfs.Dentry
}

func serveHostFiles(memory *pgalloc.MemoryFile) (files hostFiles, err error) {
	if err := fsgofer.OpenProcSelfFD("/proc/self/fd"); err != nil {
		return files, err
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return files, os.NewSyscallError("socketpair", err)
	}
	socket, err := unet.NewSocket(ends[0])
	if err != nil {
		return files, err
	}
	// The host's sockets and named pipes lead out of the emulated network, and out of virtual time.
	server := fsgofer.NewLisafsServer(fsgofer.Config{DonateMountPointFD: true, HostUDS: config.HostUDSNone, HostFifo: config.HostFifoNone})
	connection, err := server.CreateConnection(socket, "/", false)
	if err != nil {
		return files, err
	}
	server.StartConnection(connection)

	ctx := context.WithValue(context.WithValue(context.Background(), pgalloc.CtxMemoryFile, memory), ktime.CtxRealtimeClock, fileClock{})
	owner := new(vfs.VirtualFilesystem)
	if err := owner.Init(ctx); err != nil {
		return files, err
	}
	options := vfs.GetFilesystemOptions{InternalMount: true, Data: fmt.Sprintf("trans=fd,rfdno=%d,wfdno=%[1]d,directfs,disable_fifo_open", ends[1])}
	files.system, files.root, err = gofer.FilesystemType{}.GetFilesystem(ctx, owner, auth.NewRootCredentials(auth.NewRootUserNamespace()), "host", options)
	return files, err
}

func (f hostFiles) holds(file *vfs.FileDescription) bool {
	return file.Mount().Filesystem().Impl() == f.system.Impl()
}

// A fileClock dates files, which needs no timers.
type fileClock struct{ ktime.Clock }

func (fileClock) Now() ktime.Time { return ktime.FromNanoseconds(time.Now().UnixNano()) }
