package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/worker"
	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/orchestrator"
)

// sweepFlags belong to run. People try them on exec, so it says where to go.
var sweepFlags = []string{"trials", "out"}

type execFlags struct {
	config                           orchestrator.ExecConfig
	faults, params                   []string
	backend, pcap, timeout, syncTime string
}

func newExecCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARG...]",
		Short: "Run any program on every node of an emulated network",
		Long: `Run one command on every node, whose only way out is the emulated network.
Each line of output starts with its node. The command sees:

  LOSSYBENCH_NODE   its node, from 1
  LOSSYBENCH_NODES  the number of nodes
  LOSSYBENCH_ADDR   its address: 198.18.0.0 plus its node
  LOSSYBENCH_PEERS  the other nodes' addresses, separated by spaces

When the last command ends, everything that the commands left running is killed. The exit status
is 1 if any failed, unless a fault killed it. exec needs Linux, and --network kernel or
virtual. The network is IPv4 only, with multicast and broadcast.

For roles, trials and results, use programs: in a scenario (docs/programs.md).`,
		Example: `  lossybench exec --delay 5ms --loss 1% -- sh -c 'ping -c 5 $LOSSYBENCH_PEERS'
  lossybench exec --nodes 5 --matrix azure --fault '2s partition 1-2 for 3s' --pcap run.pcap -- ./my-server`,
		Args: cobra.MinimumNArgs(1),
	}
	var f execFlags
	network := addNetworkFlags(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.IntVar(&f.config.Nodes, "nodes", 2, "number of nodes")
	flags.StringArrayVar(&f.faults, "fault", nil, "'AT ACTION TARGET', such as '1s crash 2' (repeatable)")
	flags.StringArrayVar(&f.params, "set", nil, "tcp-congestion=NAME, tcp-rto-min=TIME or tcp-initial-window=PACKETS, with the same defaults as in run (repeatable)")
	flags.Uint64Var(&f.config.Seed, "seed", 0, "seed of the links' random streams (default: a fresh one, which is printed)")
	flags.StringVar(&f.timeout, "timeout", "", "fail if a command still runs after this long (default: no limit)")
	flags.StringVar(&f.pcap, "pcap", "", "write every delivered packet to this new file")
	flags.BoolVar(&f.config.NoOffload, "no-offload", false, "make the nodes' kernels send packets one by one, not in batches")
	flags.BoolVar(&f.config.KeepAwake, "keep-awake", false, "keep every core from going idle, so that delays are more exact")
	flags.StringVar(&f.backend, "network", "kernel", "backend: kernel, or virtual for virtual time")
	flags.StringVar(&f.syncTime, "sync-time", "", "with --network virtual, how long each sync to disk takes (default: no time)")

	for _, name := range sweepFlags {
		flags.String(name, "", "")
		_ = flags.MarkHidden(name) // The flag exists.
	}

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if i := slices.IndexFunc(sweepFlags, flags.Changed); i >= 0 {
			return usagef("exec runs once and stores nothing, so it has no --%s. For trials and results, "+
				"put the command under programs: in a scenario file and use lossybench run (see docs/programs.md)", sweepFlags[i])
		}
		f.config.OnFault = app.printFault
		f.config.Command, f.config.Stdout, f.config.Stderr = args, app.stdout, app.stderr
		if !flags.Changed("seed") {
			f.config.Seed = uint64(rand.Uint32())
		}
		if f.config.Network, err = network(f.config.Nodes); err != nil {
			return usage(err)
		}
		if err := f.complete(); err != nil {
			return usage(err)
		}
		if f.pcap != "" {
			capture, createErr := os.OpenFile(f.pcap, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
			if createErr != nil {
				return usagef("--pcap: %w", createErr)
			}
			defer func() { err = errors.Join(err, capture.Close()) }()
			f.config.Capture = capture
		}
		run := orchestrator.Exec
		if f.config.Backend.InVirtualTime() {
			run = worker.Exec
		}
		result, err := run(cmd.Context(), f.config)
		app.summariseExec(result, f.config)
		return err
	}
	return cmd
}

// complete reads the flags that are still text, and checks the whole.
func (f *execFlags) complete() (err error) {
	switch asked := backend.Backend(f.backend); {
	case asked.InVirtualTime():
		f.config.Backend = asked
	case !asked.HasLinuxStack():
		return fmt.Errorf("exec cannot use --network %s: only kernel and virtual keep a program off the host's real network", f.backend)
	}
	if f.syncTime != "" {
		if f.config.SyncTime, err = scenario.ParseCost(f.syncTime); err != nil {
			return fmt.Errorf("--sync-time: %w", err)
		}
		if !f.config.Backend.InVirtualTime() {
			return errors.New("--sync-time needs --network virtual; in real time, a sync takes as long as the disk does")
		}
	}
	if f.timeout != "" {
		if f.config.Timeout, err = units.ParseDuration(f.timeout); err != nil {
			return fmt.Errorf("--timeout: %w", err)
		}
	}
	for _, text := range f.faults {
		parsed, err := fault.Parse(text)
		if err != nil {
			return err
		}
		f.config.Faults = append(f.config.Faults, parsed)
	}
	if err := f.readParams(); err != nil {
		return fmt.Errorf("--set: %w", err)
	}
	return f.config.Check()
}

func (f *execFlags) readParams() (err error) {
	params := map[string]string{}
	for _, text := range f.params {
		key, value, found := strings.Cut(text, "=")
		if !found {
			return fmt.Errorf("%q is not KEY=VALUE, such as tcp-congestion=cubic", text)
		}
		key = strings.TrimSpace(key)
		if _, repeated := params[key]; repeated || strings.Contains(value, ",") {
			return fmt.Errorf("exec runs once, so give %s only one value", key)
		}
		params[key] = value
	}
	f.config.Settings, err = transport.Configure("tcp", params)
	return err
}

func (a *app) printFault(f reports.Fault) {
	victims := make([]node.ID, len(f.Nodes))
	for i, id := range f.Nodes {
		victims[i] = node.ID(id)
	}
	fmt.Fprintf(a.stderr, "fault at %v: %s\n", f.At.Round(time.Millisecond), strings.TrimSpace(f.Action+" "+fault.FormatIDs(victims)))
}

func (a *app) summariseExec(result orchestrator.ExecResult, config orchestrator.ExecConfig) {
	p, lateness := result.Packets, result.MeanLateness.Round(time.Microsecond)
	fmt.Fprintf(a.stderr, "tcp: tcp-congestion=%s tcp-rto-min=%v tcp-initial-window=%d, unless the program chose its own\n",
		config.TCPCongestion, cmp.Or(config.TCPRTOMin, sockopt.DefaultRTOFloor), cmp.Or(config.TCPInitialWindow, sockopt.DefaultInitialWindow))
	fmt.Fprintf(a.stderr, "packets: %d sent, %d lost, %d duplicated, %d queue drops, %d fault drops, %d host drops; mean lateness %v; seed %d\n",
		p.Sent, p.Lost, p.Duplicated, p.QueueDrops, p.FaultDrops, p.HostDrops, lateness, config.Seed)
	if config.Backend.InVirtualTime() {
		fmt.Fprintln(a.stderr, "time: virtual, so computing took no time")
	}
	if result.Spinning > 0 {
		fmt.Fprintf(a.stderr, "spinning: loops that do not wait were charged %v\n", result.Spinning)
	}
	if result.Late {
		a.warnf("the host could not keep up, and delivered packets %v later than the link model says, on average: use a lower rate, fewer nodes or an idle machine", lateness)
	}
	if p.HostDrops > 0 {
		a.warnf("the host dropped %d packets that the link model did not: send more slowly, or give the program larger socket buffers", p.HostDrops)
	}
	for _, text := range result.Unapplied {
		a.warnf("the commands ended before fault %q was over", text)
	}
}
