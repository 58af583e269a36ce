package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
)

const (
	// supervisorVariable marks a process as a supervisor.
	supervisorVariable = "LOSSYBENCH_SUPERVISOR"
	// supervisorName is what ps shows. Whoever kills lossybench by name must
	// leave the supervisors to clean up.
	supervisorName = "node-keeper"
)

// Programs runs any command as a node of the kernel backend. The command runs
// under a supervisor, which answers the orchestrator as a node's agent does. It
// ends every process that the command started when the node is killed, or when
// the orchestrator dies.
type Programs struct {
	Layout *program.Layout
	Setup  node.Setup
	// ScratchDir gets a folder for each node. The caller makes and removes it.
	ScratchDir string
	NoOffload  bool
	// LogDir gets a log for each node, which is appended to.
	LogDir string
	// Output, if set, gives a command its files in place of a log. Launch closes them.
	Output func(node.ID) (stdout, stderr *os.File, err error)
}

// A supervised is a process that must be asked to stop or end its command.
type supervised struct {
	*process
	meter descendantMeter
}

// Launch implements [Launcher].
func (l Programs) Launch(order control.Attach) (Handle, error) {
	if order.Network.Backend != stack.Kernel {
		return nil, errors.New("only the kernel backend can confine a program to the emulated network")
	}
	id := node.ID(order.Network.Node)
	log, stdout, stderr, err := l.openOutput(id)
	defer stdout.Close()
	defer stderr.Close()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := rawio.SocketPair(0)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	role := l.Layout.RoleOf(id)
	p := &process{backend: stack.Kernel, conn: control.NewConn(ours), log: log, command: &exec.Cmd{
		Path: "/proc/self/exe", Args: append([]string{supervisorName}, role.Command...),
		Env:    append(l.environment(id, order.Incarnation), supervisorVariable+"=1"),
		Stdout: stdout, Stderr: stderr, ExtraFiles: []*os.File{theirs}, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}}
	stack.IsolateProgram(p.command.SysProcAttr)
	if err := p.command.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start a process in namespaces of its own: %w", err), ours.Close())
	}
	order.Network.NoOffload, order.Network.Multicast = l.NoOffload, true
	order.Network.DefaultTCP = order.Transport.TCPOptions()
	order.Program = &control.Program{
		Role: *role, Dir: l.Layout.Dir, Nodes: l.Layout.Processes(), ScratchDir: l.ScratchDir,
		DirectOutput: l.Output != nil, ProbeHolds: l.Setup.Faults,
	}
	p.Send(control.Encode(control.TypeAttach, order))
	return &supervised{process: p}, nil
}

func (l Programs) openOutput(id node.ID) (log nodeLog, stdout, stderr *os.File, err error) {
	if l.Output != nil {
		stdout, stderr, err = l.Output(id)
		return nodeLog{node: int(id)}, stdout, stderr, err
	}
	log, stdout, err = openLog(l.LogDir, int(id))
	return log, stdout, stdout, err
}

func (l Programs) environment(id node.ID, incarnation int) []string {
	env := os.Environ()
	set := func(name, value string) {
		env = append(env, "LOSSYBENCH_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+value)
	}
	var peers []string
	members := l.Layout.Members()
	for _, role := range l.Layout.Roles {
		var addresses []string
		for _, member := range members[role.Name] {
			address := stack.Address(int(member)).String()
			if addresses = append(addresses, address); member != id {
				peers = append(peers, address)
			}
		}
		if role.Name != "" {
			set("ROLE_"+role.Name, strings.Join(addresses, " "))
		}
	}
	for key, value := range l.Setup.Params.Values {
		set("SET_"+key, value)
	}
	set("NODE", fmt.Sprint(int(id)))
	set("NODES", fmt.Sprint(l.Layout.Processes()))
	set("ADDR", stack.Address(int(id)).String())
	set("PEERS", strings.Join(peers, " "))
	set("INCARNATION", fmt.Sprint(incarnation))
	set("SEED", fmt.Sprint(l.Setup.Seed))
	set("DIR", scratchPath(l.ScratchDir, int(id), ""))
	set("EVENTS", scratchPath(l.ScratchDir, int(id), ".events"))
	return env
}

func hostName(id int) string { return fmt.Sprint("node-", id) }

// scratchPath names a node's folder or, with a suffix, a file beside it.
func scratchPath(scratchDir string, id int, suffix string) string {
	return filepath.Join(scratchDir, hostName(id)+suffix)
}

// Send leaves a supervisor that takes no more to end by itself: killing it would
// let its command's daemons live on.
func (s *supervised) Send(frame control.Frame) {
	if s.write(frame) != nil {
		_ = s.conn.Socket.CloseWrite() // It fails only if the supervisor has gone.
	}
}

func (s *supervised) Pause()   { s.Send(control.Frame{Type: control.TypePause}) }
func (s *supervised) Resume()  { s.Send(control.Frame{Type: control.TypeResume}) }
func (s *supervised) Kill()    { s.Send(control.Frame{Type: control.TypeKill}) }
func (s *supervised) Dismiss() { s.Kill() }

func (s *supervised) Wait(cause error) error {
	s.conn.Socket.Close()
	return s.reap(cause)
}

func (s *supervised) CPUTimes() *CPUTimes { return s.meter.read(s.command.Process.Pid) }
