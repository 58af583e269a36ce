package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/base/selfexec"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/network/fabric"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

// sendTimeout bounds a write to a node that has stopped reading.
const sendTimeout = 5 * time.Second

// keeperName is what ps shows for a node that starts processes. Whoever kills
// lossybench by name must leave such a node to clean up.
const keeperName = "node-keeper"

// Processes runs each node as this program again, which must call [Init].
type Processes struct{ Logs }

type process struct {
	backend backend.Backend
	command *exec.Cmd
	conn    *control.Conn
	log     nodeLog
	// door is nil unless the node has shells.
	door *net.UnixConn
}

// Launch implements [Launcher].
func (l Processes) Launch(order control.Attach) (Handle, error) {
	log, stdout, stderr, err := l.open(order.Network.Node, machine.HostPipes{})
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	defer stderr.Close()
	ours, theirs, err := rawio.SocketPair(0)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &process{backend: order.Network.Backend, conn: control.NewConn(ours), log: log, command: &exec.Cmd{
		Args:   []string{os.Args[0], "node", strconv.Itoa(order.Network.Node)},
		Env:    nodeEnvironment(),
		Stdout: stdout, Stderr: stderr, ExtraFiles: []*os.File{theirs},
		// Its own group keeps Ctrl-C from a node. Its own session would undo its
		// low priority, through autogroup.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}}
	if order.Shells {
		var inside *os.File
		if p.door, inside, err = rawio.SocketPair(0); err != nil {
			return nil, errors.Join(err, p.close())
		}
		defer inside.Close()
		p.command.ExtraFiles = append(p.command.ExtraFiles, inside)
	}
	runtime := order.Role.Runtime
	if runtime == role.Program {
		stack.IsolateProgram(p.command.SysProcAttr)
	} else {
		stack.Isolate(p.backend, p.command.SysProcAttr)
	}
	var handle Handle = p
	if runtime.StartsProcesses() {
		p.command.Args[0] = keeperName
		supervisor.OutliveParent(p.command.SysProcAttr)
		handle = &family{process: p, countsOwnTime: runtime.UsesTransport()}
	}
	if err = selfexec.Start(p.command); err != nil {
		return nil, errors.Join(err, p.close())
	}
	handle.Send(control.Encode(control.TypeAttach, order))
	return handle, nil
}

func nodeEnvironment() []string {
	return append(os.Environ(), control.NodeVariable+"=1", "GOMAXPROCS=1", "QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING=true",
		// Stacks that shrank after set-up would grow again on the clock. The rest speeds up the start.
		"GODEBUG=gcshrinkstackoff=1,memprofilerate=0,decoratemappings=0,"+os.Getenv("GODEBUG"))
}

func (p *process) Connect() (fabric.Device, error) {
	file, err := rawio.ReceiveDevice(p.conn.Socket)
	if err != nil {
		return nil, err
	}
	return fabric.FileDevice(p.backend, file), nil
}

func (p *process) Receive() (control.Frame, error) { return p.conn.Read() }

func (p *process) Wait(cause error) error {
	p.Kill()
	exit := cmp.Or(p.command.Wait(), errors.New("exit status 0"))
	_ = p.close() // Nothing is left to send.
	if !errors.Is(cause, io.EOF) && !errors.Is(cause, syscall.ECONNRESET) {
		exit = fmt.Errorf("%w; %w", cause, exit)
	}
	return p.log.death(exit)
}

func (p *process) close() error {
	if p.door != nil {
		p.door.Close()
	}
	return p.conn.Socket.Close()
}

func (p *process) Send(frame control.Frame) {
	if p.write(frame) != nil {
		p.Kill()
	}
}

func (p *process) write(frame control.Frame) error {
	p.conn.Queue(frame)
	return errors.Join(p.conn.Socket.SetWriteDeadline(time.Now().Add(sendTimeout)), p.conn.Flush())
}

// signal ignores the one error there is: that the process has already gone.
func (p *process) signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

func (p *process) Pause()  { p.signal(syscall.SIGSTOP) }
func (p *process) Resume() { p.signal(syscall.SIGCONT) }
func (p *process) Kill()   { p.signal(syscall.SIGKILL) }

func (p *process) Stop() { p.Send(control.Frame{Type: control.TypeStop}) }

func (*process) Skew(time.Duration) {}

func (p *process) Dismiss() {
	if p.conn.Socket.CloseWrite() != nil {
		p.Kill()
	}
}

func (p *process) CPUTimes() *supervisor.CPUTimes { return supervisor.OwnTimes(p.command.Process.Pid) }
