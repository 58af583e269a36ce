package programnode

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

const hostsFile = "/etc/hosts"

// OnLinux makes this process, which has namespaces of its own, the node of a program.
func OnLinux(host control.Host, s *supervisor.Supervisor) (control.Runtime, error) {
	settings, err := readTCPDefaults(host.Network, host.Stack)
	if err != nil {
		return nil, err
	}
	m := linuxMachine{s, scratchPath(host.Program.ScratchDir, host.Network.Node, eventsSuffix)}
	if err := unix.Mkfifo(m.events, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, &os.PathError{Op: "mkfifo", Path: m.events, Err: err}
	}
	if s.Attributes, err = setUpNamespaces(host); err != nil {
		return nil, err
	}
	return New(host, m, settings)
}

// A linuxMachine is a [machine.Machine] in real time.
type linuxMachine struct {
	*supervisor.Supervisor
	events string
}

// Events opens the pipe as a writer too, so that the node sees no end when the program closes it.
func (m linuxMachine) Events() (machine.Source, error) {
	pipe, err := os.OpenFile(m.events, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	return machine.HostSource(pipe), nil
}

func (linuxMachine) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address.String())
}

func (linuxMachine) Listens(port int) bool {
	const listenState = "0A"
	for _, name := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile("/proc/self/net/" + name)
		for rows := bufio.NewScanner(strings.NewReader(string(table))); rows.Scan(); {
			if row := strings.Fields(rows.Text()); len(row) > 3 && row[3] == listenState && strings.HasSuffix(row[1], fmt.Sprintf(":%04X", port)) {
				return true
			}
		}
	}
	return false
}

// Describe makes a node's folder, and adds what a program needs to the description of its virtual machine.
func Describe(order control.Attach, config *machine.Config) error {
	account, err := order.Role.Account()
	if err != nil {
		return err
	}
	if account != nil {
		config.User = &account.Credential
	}
	scratchDir, id := order.Program.ScratchDir, order.Network.Node
	config.HostName, config.Hosts, config.Dir = stack.HostName(id), hosts(order.Program.Nodes), order.Role.Dir
	config.Folder, config.Events = scratchPath(scratchDir, id, ""), scratchPath(scratchDir, id, eventsSuffix)
	return makeFolder(config.Folder, account, true)
}

// makeFolder leaves a folder as an earlier incarnation left it. A program that starts as root may become any
// user, so its folder and its other files are open to all, if they are hidden: only the node's mounts lead to them.
func makeFolder(folder string, account *role.Account, hidden bool, others ...string) error {
	err := os.Mkdir(folder, 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	for _, path := range append(others, folder) {
		switch {
		case err != nil:
		case account != nil && account.Uid != 0:
			err = os.Chown(path, int(account.Uid), int(account.Gid))
		case os.Geteuid() == 0 && hidden:
			err = os.Chmod(path, 0o777)
		}
	}
	return err
}

// hosts makes every node's name resolve. It is nil if the host has no file to cover.
func hosts(nodes int) (table []byte) {
	own, err := os.ReadFile(hostsFile)
	if err != nil {
		return nil
	}
	for id := 1; id <= nodes; id++ {
		table = fmt.Appendln(table, stack.Address(id), stack.HostName(id))
	}
	return append(table, own...)
}

// checkFolder finds a TMPDIR that is closed to the role's user.
func (r *runtime) checkFolder() error {
	account, err := r.role.Account()
	if account == nil {
		return err
	}
	usable, err := r.machine.Succeeds(r.command([]string{"/bin/sh", "-c", `test -w "$LOSSYBENCH_EVENTS"`}), time.Minute)
	if err == nil && !usable {
		folder := scratchPath(r.host.Program.ScratchDir, r.host.Network.Node, "")
		err = fmt.Errorf("the user %s cannot reach %s: set TMPDIR to a folder that this user may enter", r.role.User, folder)
	}
	return err
}
