package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/network/fabric"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/namespace"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/transport"
)

const (
	maxExecNodes = 1000
	// execStartsAtOnce bounds the nodes that are being set up.
	execStartsAtOnce = 16
	// ordinaryLateness is too little to report, however short the link.
	ordinaryLateness = 500 * time.Microsecond
)

// ExecConfig describes one command on every node of an emulated network.
type ExecConfig struct {
	Command []string
	Nodes   int
	Network link.Network
	Faults  []fault.Fault
	Seed    uint64
	// Timeout ends commands that still run by then; 0 is none.
	Timeout time.Duration
	// NoOffload makes the nodes' kernels send wire packets one by one.
	NoOffload bool
	// TCPCongestion and TCPRTOMin are the defaults of the commands' TCP sockets.
	// A zero value leaves the host's.
	TCPCongestion string
	TCPRTOMin     time.Duration
	// Capture, if not nil, gets a pcap of the packets delivered.
	Capture io.Writer
	// Stdout and Stderr get the commands' lines, each prefixed by its node.
	Stdout, Stderr io.Writer
}

// ExecResult is what the network did during [Exec].
type ExecResult struct {
	Packets      reports.Packets
	MeanLateness time.Duration
	// Late says that the host added more than a tenth to the longest link's delay.
	Late bool
	// Unapplied lists the faults that were still to come at the end.
	Unapplied []string
}

// Check refuses what cannot run, without starting the command.
func (c ExecConfig) Check() error {
	if c.Nodes < 1 || c.Nodes > maxExecNodes {
		return fmt.Errorf("exec runs from 1 to %d nodes, not %d", maxExecNodes, c.Nodes)
	}
	if len(c.Command) == 0 {
		return errors.New("there is no command to run")
	}
	for _, f := range c.Faults {
		if f.AfterAgreement {
			return fmt.Errorf("fault %q: exec cannot see an election, so give a time from the start", f.Text)
		}
	}
	_, notFound := exec.LookPath(c.Command[0])
	if err := cmp.Or(c.Network.Validate(c.Nodes), fault.Validate(c.Faults, c.Nodes, nil, cmp.Or(c.Timeout, fault.Never)), notFound); err != nil {
		return err
	}
	if err := namespace.Probe(); err != nil {
		return fmt.Errorf("exec needs the kernel backend, since any other would leave the program on the host's real network: %w", err)
	}
	return sockopt.CheckTCP(sockopt.TCP(c.tcpOptions()))
}

func (c ExecConfig) tcpOptions() transport.TCPOptions {
	return transport.TCPOptions{Congestion: c.TCPCongestion, RTOMin: c.TCPRTOMin}
}

// Exec runs a configuration that has passed [ExecConfig.Check]. It returns once
// every command has ended, and has by then killed whatever they left running.
// A command that fails is an error, unless a fault killed it.
func Exec(ctx context.Context, c ExecConfig) (ExecResult, error) {
	network, err := fabric.New(fabric.Config{Nodes: c.Nodes, Network: c.Network, Capture: c.Capture})
	if err != nil {
		return ExecResult{}, err
	}
	e := &execution{
		config: c, fabric: network, bufferBytes: stack.BufferBytes(c.Network, c.Nodes),
		programs: make([]*execProgram, c.Nodes+1), exits: make(chan execExit), done: make(chan struct{}),
		failed: map[string][]node.ID{},
	}
	e.timeline = fault.NewTimeline(fault.Config{
		Schedule: c.Faults, Cluster: e, Processes: c.Nodes, Network: c.Network, Seed: c.Seed,
		Applied: func(string, node.Fault) {},
	})
	err = e.run(ctx)

	stats := network.Stats()
	e.SnapshotCounters(e.everyNode())
	stats.Packets.HostDrops += e.hostDrops
	e.stop()
	result := ExecResult{Packets: stats.Packets, MeanLateness: stats.MeanLateness, Unapplied: e.timeline.Pending()}
	result.Late = stats.MeanLateness > max(c.Network.Worst(c.Nodes).Delay/hostShare, ordinaryLateness)
	return result, errors.Join(e.failure(), err, e.output.failure, network.Close())
}

// An execution is a run of [Exec]. Only its output is used by several goroutines.
type execution struct {
	config      ExecConfig
	bufferBytes int
	fabric      *fabric.Fabric
	timeline    *fault.Timeline
	output      execOutput
	// programs is indexed by node, and nil where a fault has killed one.
	programs []*execProgram
	exits    chan execExit
	done     chan struct{}
	// failed lists the nodes by how their command failed.
	failed    map[string][]node.ID
	hostDrops int64
}

type execProgram struct {
	*namespace.Program
	running bool
	// hostDrops have been added to the execution's already.
	hostDrops int64
}

type execExit struct {
	id      node.ID
	program *execProgram
	err     error
}

func (e *execution) everyNode() []node.ID {
	ids := make([]node.ID, e.config.Nodes)
	for i := range ids {
		ids[i] = node.ID(i + 1)
	}
	return ids
}

func (e *execution) run(ctx context.Context) error {
	starts, starting := errgroup.WithContext(ctx)
	starts.SetLimit(execStartsAtOnce)
	for _, id := range e.everyNode() {
		starts.Go(func() error {
			if err := starting.Err(); err != nil {
				return err
			}
			return e.Respawn(id, 0)
		})
	}
	if err := starts.Wait(); err != nil {
		return err
	}
	e.fabric.Impair(e.config.Seed)
	e.timeline.Begin(e.Now())
	for _, id := range e.everyNode() {
		e.Rejoin(id)
	}

	timeout := time.After(cmp.Or(e.config.Timeout, fault.Never))
	for {
		next, err := e.timeline.Advance()
		if err != nil || (len(e.awaited()) == 0 && !e.restartToCome()) {
			return err
		}
		select {
		case <-time.After(next - e.Now()):
		case exit := <-e.exits:
			exit.program.running = false
			if exit.err != nil && exit.program == e.programs[exit.id] {
				e.failed[exit.err.Error()] = append(e.failed[exit.err.Error()], exit.id)
			}
		case <-timeout:
			return fmt.Errorf("timed out after %v; still running: node %s", e.config.Timeout, fault.FormatIDs(e.awaited()))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (e *execution) failure() error {
	var failures []error
	for _, how := range slices.Sorted(maps.Keys(e.failed)) {
		failures = append(failures, fmt.Errorf("node %s: %s", fault.FormatIDs(e.failed[how]), how))
	}
	return errors.Join(failures...)
}

// awaited lists the running commands, except those paused for good.
func (e *execution) awaited() []node.ID {
	return slices.DeleteFunc(e.everyNode(), func(id node.ID) bool {
		p := e.programs[id]
		return p == nil || !p.running || (e.timeline.Paused(id) && e.timeline.Done())
	})
}

func (e *execution) restartToCome() bool {
	pending := e.timeline.Pending()
	return slices.ContainsFunc(e.config.Faults, func(f fault.Fault) bool {
		return f.Action == node.FaultRestart && slices.Contains(pending, f.Text)
	})
}

func (e *execution) stop() {
	close(e.done)
	var closing sync.WaitGroup
	for _, id := range e.everyNode() {
		closing.Go(func() { e.Kill(id, false) })
	}
	closing.Wait()
	e.output.wait()
}

func (e *execution) environment(id node.ID) []string {
	var peers []string
	for _, peer := range e.everyNode() {
		if peer != id {
			peers = append(peers, stack.Address(int(peer)).String())
		}
	}
	return append(os.Environ(),
		fmt.Sprint("LOSSYBENCH_NODE=", int(id)),
		fmt.Sprint("LOSSYBENCH_NODES=", e.config.Nodes),
		fmt.Sprint("LOSSYBENCH_ADDR=", stack.Address(int(id))),
		"LOSSYBENCH_PEERS="+strings.Join(peers, " "))
}

// The methods below make an execution a [fault.Cluster].

func (e *execution) Respawn(id node.ID, _ int) error {
	stdout, err := e.output.pipe(id, e.config.Stdout)
	if err != nil {
		return fmt.Errorf("node %d: %w", id, err)
	}
	defer stdout.Close()
	stderr, err := e.output.pipe(id, e.config.Stderr)
	if err != nil {
		return fmt.Errorf("node %d: %w", id, err)
	}
	defer stderr.Close()
	program, device, err := namespace.NewProgram(
		stack.Config{
			Backend: stack.Kernel, Node: int(id), MTU: e.config.Network.MTU, NoOffload: e.config.NoOffload,
			BufferBytes: e.bufferBytes, DefaultTCP: e.config.tcpOptions(),
		},
		namespace.Command{Args: e.config.Command, Env: e.environment(id), Stdout: stdout, Stderr: stderr})
	if err != nil {
		return fmt.Errorf("node %d: %w", id, err)
	}
	e.programs[id] = &execProgram{Program: program}
	return e.fabric.Attach(int(id), fabric.FileDevice(stack.Kernel, device))
}

func (e *execution) Rejoin(id node.ID) {
	p := e.programs[id]
	p.running = true
	p.Start()
	go func() {
		select {
		case e.exits <- execExit{id, p, p.Wait()}:
		case <-e.done:
		}
	}()
}

func (e *execution) SnapshotCounters(ids []node.ID) {
	for _, id := range ids {
		if p := e.programs[id]; p != nil {
			if counters, err := p.Counters(); err == nil {
				e.hostDrops += counters.HostDrops - p.hostDrops
				p.hostDrops = counters.HostDrops
			}
		}
	}
}

func (e *execution) Kill(id node.ID, silent bool) {
	if silent {
		e.fabric.Detach(int(id))
	}
	if p := e.programs[id]; p != nil {
		_ = p.Close() // Wait has told of a supervisor that failed.
		e.programs[id] = nil
	}
}

func (e *execution) Now() time.Duration             { return clock.System{}.Now() }
func (e *execution) Pause(id node.ID)               { e.programs[id].Pause() }
func (e *execution) Resume(id node.ID)              { e.programs[id].Resume() }
func (e *execution) Cut(from, to node.ID, cut bool) { e.fabric.Cut(int(from), int(to), cut) }

func (e *execution) SetLink(from, to node.ID, m link.Model) { e.fabric.SetLink(int(from), int(to), m) }
