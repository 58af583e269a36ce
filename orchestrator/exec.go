package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/keepawake"
	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/namespace"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/orchestrator/internal/launch"
)

// noTimeout is longer than any run, and leaves room to add it to a time.
const noTimeout = fault.Never / 2

// ExecConfig describes one command on every node of an emulated network.
type ExecConfig struct {
	Command []string
	// Backend is the kernel backend, unless it is the virtual one. Boot and SyncTime are as in [Config].
	Backend  backend.Backend
	Boot     launch.Boot `json:"-"`
	SyncTime time.Duration
	Nodes    int
	Network  link.Network
	Faults   []fault.Fault
	Seed     uint64
	// Timeout ends commands that still run by then; 0 is none.
	Timeout time.Duration
	// NoOffload makes the nodes' kernels send wire packets one by one.
	NoOffload bool
	// KeepAwake is as in [Config].
	KeepAwake bool
	// Settings are the defaults of the commands' TCP sockets.
	transport.Settings
	// Capture, if not nil, gets a pcap of the packets delivered.
	Capture io.Writer `json:"-"`
	// Stdout and Stderr get the commands' lines, each prefixed by its node.
	Stdout, Stderr io.Writer `json:"-"`
	// OnFault, if set, is told of each fault as it happens, between two lines of
	// output. The fault has no Text.
	OnFault func(reports.Fault) `json:"-"`
}

// ExecResult is what the network did during [Exec].
type ExecResult struct {
	Packets      reports.Packets
	MeanLateness time.Duration
	Spinning     time.Duration
	// Late says that the host added more than a tenth to the longest link's delay.
	Late bool
	// Unapplied lists the faults that were still to come at the end.
	Unapplied []string
}

// Check refuses what cannot run, without starting the command.
func (c ExecConfig) Check() error {
	if c.Nodes < 1 || c.Nodes > role.MaxPrograms {
		return fmt.Errorf("exec runs from 1 to %d nodes, not %d", role.MaxPrograms, c.Nodes)
	}
	if len(c.Command) == 0 {
		return errors.New("there is no command to run")
	}
	for _, f := range c.Faults {
		if f.AfterAgreement && f.Every == 0 {
			return fmt.Errorf("fault %q: exec cannot see an election or readiness, so give a time from the start", f.Text)
		}
	}
	_, notFound := exec.LookPath(c.Command[0])
	spec, err := c.spec()
	if err := cmp.Or(c.Network.Validate(c.Nodes), err, fault.Validate(spec.Faults, c.Nodes, nil, cmp.Or(c.Timeout, fault.Never)), notFound); err != nil {
		return err
	}
	if err := spec.CheckBackend(cmp.Or(c.Backend, backend.Kernel)); err != nil {
		return err
	}
	if c.Backend.InVirtualTime() {
		return cmp.Or(machine.CheckVirtual(), c.Settings.Check(c.Backend))
	}
	if err := keepawake.Check(); c.KeepAwake && err != nil {
		return err
	}
	if err := namespace.Probe(); err != nil {
		return fmt.Errorf("the kernel backend does not work here, so try --network virtual: %w", err)
	}
	return c.Settings.Check(backend.Kernel)
}

func (c ExecConfig) spec() (trial.Spec, error) {
	commands := role.Role{Runtime: role.Program, Count: c.Nodes, Command: role.Command{Args: c.Command, EndsTrial: true}}
	spec, err := trial.NewSpec(node.Workload{}, node.Setup{Nodes: c.Nodes, Seed: c.Seed}, role.Layout{commands})
	spec.Network, spec.Timeout = c.Network, cmp.Or(c.Timeout, noTimeout)
	return spec, cmp.Or(err, spec.SetFaults(c.Faults))
}

// Exec runs a configuration that has passed [ExecConfig.Check]. It returns once
// every command has ended, and has by then killed whatever they left running.
// A command that fails is an error, unless a fault killed it.
func Exec(ctx context.Context, c ExecConfig) (ExecResult, error) {
	spec, err := c.spec()
	if err != nil {
		return ExecResult{}, err
	}
	output := &execOutput{stdout: c.Stdout, stderr: c.Stderr}
	cluster, err := Start(ctx, Config{
		Backend: cmp.Or(c.Backend, backend.Kernel), Boot: c.Boot, SyncTime: c.SyncTime, KeepAwake: c.KeepAwake, Transport: c.Settings,
		capture: c.Capture, output: output.open, noOffload: c.NoOffload,
	}, spec)
	if err != nil {
		return ExecResult{}, errors.Join(err, output.close())
	}
	watcher := &execWatcher{exited: map[node.ID]bool{}, failed: map[string][]node.ID{}, applied: func(f reports.Fault) {
		if c.OnFault != nil {
			output.betweenLines(func() { c.OnFault(f) })
		}
	}}
	watcher.bed = cluster.Testbed(ctx, watcher)
	err = watcher.follow(ctx, spec.Timeout)
	final := watcher.bed.Finish(ctx)
	lateness := cluster.fabric.Stats().MeanLateness
	result := ExecResult{Packets: final.Traffic.Packets, MeanLateness: lateness, Late: isLate(lateness, spec), Unapplied: watcher.bed.Pending()}
	result.Spinning = final.Spinning
	return result, errors.Join(watcher.failure(), err, final.Err, cluster.Close(), output.close())
}
