package programnode

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
)

// namespaces are this process's, which [stack.IsolateProgram] made. They are to look like a host of their own.
type namespaces struct {
	control.Host
	// account is nil if the commands keep this process's user.
	account *role.Account
}

// setUpNamespaces needs the node's pipe for events to exist. It returns how to start the node's commands.
func setUpNamespaces(host control.Host) (attributes syscall.SysProcAttr, err error) {
	m := namespaces{Host: host}
	if m.account, err = host.Role.Account(); err != nil {
		return attributes, err
	}
	attributes = runAs(m.account)
	if err := unix.Sethostname([]byte(stack.HostName(host.Network.Node))); err != nil {
		return attributes, os.NewSyscallError("sethostname", err)
	}
	// Another user can work in this folder even if the folders above it are closed.
	if err := os.Chdir(cmp.Or(host.Role.Dir, ".")); err != nil {
		return attributes, err
	}
	// This keeps all later mounts from spreading to the host. A container may forbid it.
	mayMount := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "") == nil
	if err := makeFolder(m.path(""), m.account, mayMount, m.path(eventsSuffix)); err != nil {
		return attributes, err
	}
	if mayMount {
		return attributes, m.mountOwnFiles()
	}
	if m.account != nil {
		return attributes, os.Chmod(host.Program.ScratchDir, 0o711)
	}
	return attributes, nil
}

// runAs leaves commands with this process's user if account is nil.
func runAs(account *role.Account) syscall.SysProcAttr {
	if account == nil {
		return syscall.SysProcAttr{}
	}
	return syscall.SysProcAttr{Credential: &account.Credential, AmbientCaps: []uintptr{unix.CAP_NET_BIND_SERVICE}}
}

func (m namespaces) path(suffix string) string {
	return scratchPath(m.Program.ScratchDir, m.Network.Node, suffix)
}

// mountOwnFiles covers the folder of all nodes, which is closed to other users, with an
// open one that holds only this node's files.
func (m namespaces) mountOwnFiles() error {
	scratchDir := m.Program.ScratchDir
	covered, err := os.Open(scratchDir)
	if err != nil {
		return err
	}
	defer covered.Close()
	original := func(path string) string {
		return fmt.Sprintf("/proc/self/fd/%d/%s", covered.Fd(), filepath.Base(path))
	}
	// The programs' folders are made with their own umask, and those below must be open whatever it is.
	defer unix.Umask(unix.Umask(0o022))
	if err := mountMemory("/dev/shm", "mode=1777"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// TMPDIR may be in the /dev/shm that has just been covered.
	if err := os.MkdirAll(scratchDir, 0o755); err != nil {
		return err
	}
	if err := mountMemory(scratchDir, "mode=755"); err != nil {
		return err
	}
	folder, events := m.path(""), m.path(eventsSuffix)
	if err := errors.Join(os.Mkdir(folder, 0o700), os.WriteFile(events, nil, 0o600)); err != nil {
		return err
	}
	return errors.Join(bind(original(folder), folder), bind(original(events), events), m.mountHosts(), m.mountDevices())
}

func mountMemory(path, options string) error {
	if err := unix.Mount("tmpfs", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("mounting the node's own %s: %w", path, err)
	}
	return nil
}

func bind(source, target string) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("mounting the node's own %s: %w", target, err)
	}
	return nil
}

func (m namespaces) mountHosts() error {
	table := hosts(m.Program.Nodes)
	if table == nil {
		return nil
	}
	if err := os.WriteFile(m.path(".hosts"), table, 0o644); err != nil {
		return err
	}
	return bind(m.path(".hosts"), hostsFile)
}

// mountDevices takes only the network devices from a new sysfs, since the host's also holds the mounts of cgroups.
func (m namespaces) mountDevices() error {
	fresh := m.path(".sys")
	if err := os.Mkdir(fresh, 0o700); err != nil {
		return err
	}
	if unix.Mount("sysfs", fresh, "sysfs", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "") != nil {
		return nil // Only root may have one in a container that hides a part of /sys.
	}
	return errors.Join(
		bind(fresh+"/class/net", "/sys/class/net"), bind(fresh+"/devices/virtual/net", "/sys/devices/virtual/net"),
		unix.Unmount(fresh, unix.MNT_DETACH), os.Remove(fresh))
}

// readTCPDefaults finds what a program's socket gets if it chooses nothing itself.
func readTCPDefaults(c stack.Config, sockets stack.Stack) (reports.TransportSettings, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return reports.TransportSettings{}, os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	got, err := sockopt.SetTCP(socket, sockopt.TCP{})
	granted := sockets.Granted()
	// A congestion control that is set on the route shows only once a socket connects.
	granted.TCPCongestion, granted.TCPRTOMin = cmp.Or(c.DefaultTCP.Congestion, got.Congestion), cmp.Or(c.DefaultTCP.RTOMin, got.RTOMin)
	return granted.TCPSettings(cmp.Or(c.MTU, link.DefaultMTU)), err
}
