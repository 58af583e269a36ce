//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/kernel/auth"
	"gvisor.dev/gvisor/pkg/sentry/limits"

	"github.com/lossybench/lossybench/internal/base/machine"
)

const (
	// stagger lies between the starts of two nodes. Programs that seed their random numbers from
	// the clock, as etcd does for its elections, must not all read the same time.
	stagger = time.Microsecond
	// openFiles is generous, but keeps short a loop that closes every possible one.
	openFiles = 1 << 16
)

var errKilled = errors.New("the node has been killed")

// Start implements [machine.Starter].
func (m *Machine) Start(command machine.Command) (<-chan machine.Status, error) {
	time.Sleep(time.Duration(m.config.Node) * stagger)
	_, exit, err := m.start(command)
	return exit, err
}

// Succeeds implements [machine.Starter].
func (m *Machine) Succeeds(command machine.Command, limit time.Duration) (bool, error) {
	group, exit, err := m.start(command)
	if err != nil {
		return false, err
	}
	select {
	case status := <-exit:
		return status.Code() == 0, nil
	case <-time.After(limit):
		_ = group.SendSignal(kernel.SignalInfoPriv(linux.SIGKILL)) // It may have just ended.
		return false, nil
	}
}

func (m *Machine) start(command machine.Command) (*kernel.ProcessGroup, <-chan machine.Status, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.killed {
		return nil, nil, errKilled
	}
	process, err := m.create(command)
	if err != nil {
		return nil, nil, err
	}
	group, exit := process.ProcessGroup(), make(chan machine.Status, 1)
	m.kernel.StartProcess(process)
	go func() {
		process.WaitExited()
		exit <- machine.Status(process.ExitStatus())
	}()
	return group, exit, nil
}

// create loads a command, which does not run yet.
func (m *Machine) create(command machine.Command) (process *kernel.ThreadGroup, err error) {
	k, t := m.kernel, &m.files
	args := kernel.CreateProcessArgs{
		Filename: command.Args[0], Argv: command.Args, Envv: (&exec.Cmd{Env: append([]string{}, command.Env...)}).Environ(), Umask: m.host.umask,
		FDTable: k.NewFDTable(), MaxSymlinkTraversals: linux.MaxSymlinkTraversals, MountNamespace: t.namespace,
		UTSNamespace: k.RootUTSNamespace(), IPCNamespace: k.RootIPCNamespace(), PIDNamespace: k.RootPIDNamespace(),
	}
	defer args.FDTable.DecRef(t.ctx)
	if filepath.Base(args.Filename) == args.Filename {
		if args.Filename, err = exec.LookPath(args.Filename); err != nil {
			return nil, err
		}
	}
	if args.WorkingDirectory, err = filepath.Abs(m.config.Dir); err != nil {
		return nil, err
	}
	if args.Credentials, err = m.credentials(); err != nil {
		return nil, err
	}
	if args.Limits, err = limits.NewLinuxDistroLimitSet(); err != nil {
		return nil, err
	}
	args.Limits.SetUnchecked(limits.NumberOfFiles, limits.Limit{Cur: openFiles, Max: openFiles})
	for descriptor, file := range []machine.File{command.Stdin, command.Stdout, command.Stderr} {
		if err := m.give(args.FDTable, descriptor, file); err != nil {
			return nil, err
		}
	}
	m.host.latest.Store(m)
	t.namespace.IncRef()
	if process, _, err = k.CreateProcess(args); err != nil {
		return nil, fmt.Errorf("starting %s: %w", command.Args[0], err)
	}
	return process, nil
}

func (m *Machine) give(table *kernel.FDTable, descriptor int, file machine.File) (err error) {
	if file == nil {
		if file, err = m.openPipe(os.DevNull, linux.O_RDWR); err != nil {
			return err
		}
		defer file.Close()
	}
	_, err = table.NewFDAt(m.files.ctx, int32(descriptor), file.(*pipeEnd).file, kernel.FDFlags{})
	return err
}

func (m *Machine) credentials() (*auth.Credentials, error) {
	user := m.config.User
	if user == nil {
		user = &syscall.Credential{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())}
		groups, err := os.Getgroups()
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			user.Groups = append(user.Groups, uint32(group))
		}
	}
	var groups []auth.KGID
	for _, group := range user.Groups {
		groups = append(groups, auth.KGID(group))
	}
	credentials := auth.NewUserCredentials(auth.KUID(user.Uid), auth.KGID(user.Gid), groups, nil, m.kernel.RootUserNamespace())
	// Another user can work in a folder even if those above it are closed. The right ends when the command is loaded.
	credentials.EffectiveCaps |= auth.CapabilitySetOf(linux.CAP_DAC_READ_SEARCH)
	return credentials, nil
}
