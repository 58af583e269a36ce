//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"errors"
	"fmt"
	"path"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/context"
	"gvisor.dev/gvisor/pkg/fspath"
	"gvisor.dev/gvisor/pkg/sentry/devices/memdev"
	"gvisor.dev/gvisor/pkg/sentry/devices/ttydev"
	"gvisor.dev/gvisor/pkg/sentry/fsimpl/dev"
	"gvisor.dev/gvisor/pkg/sentry/fsimpl/devpts"
	"gvisor.dev/gvisor/pkg/sentry/fsimpl/proc"
	"gvisor.dev/gvisor/pkg/sentry/fsimpl/sys"
	"gvisor.dev/gvisor/pkg/sentry/fsimpl/tmpfs"
	"gvisor.dev/gvisor/pkg/sentry/kernel/auth"
	"gvisor.dev/gvisor/pkg/sentry/vfs"
	"gvisor.dev/gvisor/pkg/usermem"
)

// A fileTree is a machine's files, as its root user sees them.
type fileTree struct {
	*vfs.VirtualFilesystem
	ctx       context.Context
	admin     *auth.Credentials
	namespace *vfs.MountNamespace
	root      vfs.VirtualDentry
}

// mountFiles covers some of the host's folders with the machine's own.
func (m *Machine) mountFiles() error {
	t := &m.files
	t.VirtualFilesystem, t.ctx = m.kernel.VFS(), m.kernel.SupervisorContext()
	t.admin = auth.CredentialsFromContext(t.ctx)
	for _, kind := range []vfs.FilesystemType{&tmpfs.FilesystemType{}, &proc.FilesystemType{}, &sys.FilesystemType{}, &dev.FilesystemType{}, &devpts.FilesystemType{}} {
		t.MustRegisterFilesystemType(kind.Name(), kind, &vfs.RegisterFilesystemTypeOptions{})
	}
	if err := errors.Join(memdev.Register(t.VirtualFilesystem), ttydev.Register(t.VirtualFilesystem)); err != nil {
		return err
	}
	host := m.host.files
	// gVisor finds a kernel's mounts by way of the file system, so each needs its own handle. The last
	// reference is never given up, as that would end the file system for all.
	system := new(vfs.Filesystem)
	system.Init(t.VirtualFilesystem, host.system.FilesystemType(), host.system.Impl())
	system.IncRef()
	host.root.IncRef()
	t.namespace = t.NewMountNamespaceFrom(t.ctx, t.admin, system, host.root, &vfs.MountOptions{}, m.kernel)
	t.root = t.namespace.Root(t.ctx)

	// The node's folder may lie in one that is about to be covered.
	folder, err := t.detach(m.config.Folder)
	if err != nil {
		return err
	}
	return errors.Join(
		t.mount("/dev", dev.Name, ""), t.mount("/dev/pts", devpts.Name, ""), t.mount("/dev/shm", tmpfs.Name, "mode=1777"),
		t.mount("/proc", proc.Name, ""), t.mount("/sys", sys.Name, ""), m.mountDevices(), m.mountFolder(folder), m.mountHosts())
}

// mountDevices adds what gVisor's /sys lacks.
func (m *Machine) mountDevices() error {
	t := &m.files
	err := t.mount("/sys/class", tmpfs.Name, "mode=755")
	for index, device := range m.kernel.RootNetworkNamespace().Stack().Interfaces() {
		folder := "/sys/class/net/" + device.Name
		err = errors.Join(err, t.makeFolders(folder),
			t.write(folder+"/mtu", fmt.Appendln(nil, device.MTU)), t.write(folder+"/ifindex", fmt.Appendln(nil, index)))
	}
	return err
}

// mountFolder covers the folder of all nodes, which is closed to other users, with an open one that holds only this node's files.
func (m *Machine) mountFolder(folder *vfs.Mount) error {
	if folder == nil {
		return nil
	}
	t, above := &m.files, path.Dir(m.config.Folder)
	return errors.Join(
		t.makeFolders(above), t.mount(above, tmpfs.Name, "mode=755"), t.makeFolders(m.config.Folder), t.attach(folder, m.config.Folder),
		t.makePipe(m.config.Events))
}

func (m *Machine) mountHosts() error {
	const draft = "/dev/hosts"
	t := &m.files
	if m.config.Hosts == nil {
		return nil
	}
	if err := t.write(draft, m.config.Hosts); err != nil {
		return err
	}
	hosts, err := t.detach(draft)
	if err != nil {
		return err
	}
	return t.attach(hosts, "/etc/hosts")
}

func (t *fileTree) at(name string) *vfs.PathOperation {
	return &vfs.PathOperation{Root: t.root, Start: t.root, Path: fspath.Parse(name), FollowFinalSymlink: true}
}

// entry is for operations that make or remove a name.
func (t *fileTree) entry(name string) *vfs.PathOperation {
	return &vfs.PathOperation{Root: t.root, Start: t.root, Path: fspath.Parse(name)}
}

func (t *fileTree) mount(target, kind, options string) error {
	mount, err := t.MountDisconnected(t.ctx, t.admin, kind, kind, &vfs.MountOptions{GetFilesystemOptions: vfs.GetFilesystemOptions{InternalMount: true, Data: options}})
	if err != nil {
		return fmt.Errorf("making the node's own %s: %w", target, err)
	}
	return t.attach(mount, target)
}

// detach returns a mount that shows a file or a folder, unless that has no name.
func (t *fileTree) detach(name string) (*vfs.Mount, error) {
	if name == "" {
		return nil, nil
	}
	found, err := t.GetDentryAt(t.ctx, t.admin, t.at(name), &vfs.GetDentryOptions{})
	if err != nil {
		return nil, fmt.Errorf("finding %s: %w", name, err)
	}
	defer found.DecRef(t.ctx)
	return t.NewDisconnectedMount(found.Mount().Filesystem(), found.Dentry(), &vfs.MountOptions{}), nil
}

func (t *fileTree) attach(mount *vfs.Mount, target string) error {
	defer mount.DecRef(t.ctx)
	if err := t.ConnectMountAt(t.ctx, t.admin, mount, t.at(target)); err != nil {
		return fmt.Errorf("mounting the node's own %s: %w", target, err)
	}
	return nil
}

func (t *fileTree) makeFolders(name string) error {
	return t.MkdirAllAt(t.ctx, name, t.root, t.admin, &vfs.MkdirOptions{Mode: 0o755}, true)
}

// makePipe makes a named pipe that any user may open.
func (t *fileTree) makePipe(name string) error {
	return t.MknodAt(t.ctx, t.admin, t.entry(name), &vfs.MknodOptions{Mode: linux.ModeNamedPipe | 0o666})
}

func (t *fileTree) open(name string, flags uint32) (*vfs.FileDescription, error) {
	return t.OpenAt(t.ctx, t.admin, t.at(name), &vfs.OpenOptions{Flags: flags, Mode: 0o644})
}

func (t *fileTree) write(name string, content []byte) error {
	file, err := t.open(name, linux.O_WRONLY|linux.O_CREAT)
	if err != nil {
		return err
	}
	defer file.DecRef(t.ctx)
	_, err = file.Write(t.ctx, usermem.BytesIOSequence(content), vfs.WriteOptions{})
	return err
}
