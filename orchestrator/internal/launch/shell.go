package launch

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/base/selfexec"
	"github.com/lossybench/lossybench/internal/base/session"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/programnode"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

// A shell is a command that a user runs on a node. The user's socket goes from the orchestrator to
// the node through the node's door, a second inherited socket, which works even if the node's code is
// stuck. The node passes it on to a new keeper, which supervises the command until the node ends.
const (
	// doorDescriptor is where a node finds its door, and a keeper the user's socket.
	doorDescriptor = control.Descriptor + 1
	// keeperMark is the value of [control.NodeVariable] in a keeper.
	keeperMark = "shell"
	// backgroundPeriod is how often a keeper looks for what its command left running.
	backgroundPeriod = time.Second
)

// A Door is a [Handle] that can open shells, if its order asked for that.
type Door interface {
	// OpenShell has the node serve one session of package session on a socket.
	OpenShell(conn *os.File) error
}

func (p *process) OpenShell(conn *os.File) error {
	if err := p.door.SetWriteDeadline(time.Now().Add(sendTimeout)); err != nil {
		return err
	}
	return rawio.SendDevice(p.door, conn)
}

// openDoor starts a keeper for each socket that arrives.
func openDoor(order control.Attach) error {
	door, err := rawio.UnixConn(os.NewFile(doorDescriptor, "door"))
	if err != nil {
		return err
	}
	go func() {
		for conn, err := rawio.ReceiveDevice(door); !errors.Is(err, io.EOF); conn, err = rawio.ReceiveDevice(door) {
			if err == nil {
				err = startKeeper(order, conn)
			}
			if err != nil {
				fmt.Fprintln(os.Stderr, "cannot open a shell:", err)
			}
		}
	}()
	return nil
}

func startKeeper(order control.Attach, user *os.File) error {
	defer user.Close()
	lifeline, theirs, err := rawio.SocketPair(0)
	if err != nil {
		return err
	}
	defer theirs.Close()
	keeper := &exec.Cmd{
		Args: []string{keeperName, keeperMark}, Env: append(os.Environ(), control.NodeVariable+"="+keeperMark),
		Stderr: os.Stderr, ExtraFiles: []*os.File{theirs, user}, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	supervisor.OutliveParent(keeper.SysProcAttr)
	if order.Role.Runtime != role.Program {
		isolateNames(keeper.SysProcAttr)
	}
	if err := selfexec.Start(keeper); err != nil {
		return errors.Join(err, lifeline.Close())
	}
	go func() {
		_ = keeper.Wait() // The node's supervisor may reap it first.
		lifeline.Close()
	}()
	conn := control.NewConn(lifeline)
	conn.Queue(control.Encode(control.TypeAttach, order))
	return conn.Flush()
}

// keepShell is all that a keeper does.
func (n *nodeProcess) keepShell() error {
	lifeline, err := n.attach()
	if err != nil {
		return err
	}
	// The fault stop sends a signal, which is no failure.
	if err := n.supervise(func(os.Signal) error { return nil }); err != nil {
		return err
	}
	go func() {
		_, _ = lifeline.Read() // It returns when the node has ended.
		n.exit(nil)
	}()
	user, err := rawio.UnixConn(os.NewFile(doorDescriptor, "user"))
	if err != nil {
		return err
	}
	n.serveShell(user)
	for supervisor.HasDescendants() {
		time.Sleep(backgroundPeriod)
	}
	return nil
}

func (n *nodeProcess) serveShell(user *net.UnixConn) {
	defer user.Close()
	caller, err := session.Accept(user)
	if err != nil {
		return // The user has given up.
	}
	caller.End(programnode.ServeShell(n.host.Attach, n.supervisor, caller))
}
