package maelstrom

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/param"
	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	maxOperations = 1_000_000
	maxClients    = 10_000
	usualDuration = 5 * time.Second
	// maxInitTimeout is below the time after which the orchestrator gives up on set-up.
	maxInitTimeout = 50 * time.Second
	// coveredWaits is the part of the timeouts that fits in the slack of a trial's default timeout.
	coveredWaits = 25 * time.Second
)

func commonParams() []node.Param {
	return []node.Param{
		{
			Name: "bin", Help: "the command line that starts one node, such as 'python3 node.py'",
			Default: "none, so you must set it", Derive: func(node.Sweep) string { return "" },
		},
		{Name: "op-rate", Help: "operations that all clients together start in each second", Default: "100", Parse: node.FloatBetween(0.01, maxOperations)},
		{Name: "clients", Help: "the number of clients, or 'nodes' for one on each node", Default: "nodes", Parse: param.WordOr("nodes", node.IntBetween(1, maxClients))},
		{
			Name: "duration", Help: "how long the clients start operations", Default: "5s, which count from the end of the last fault",
			Parse: node.DurationAtLeast(time.Millisecond), Derive: func(cell node.Sweep) string { return (cell.FaultsEnd + usualDuration).String() },
		},
		{Name: "drop", Help: "the share of messages between nodes that is dropped before the transport gets them", Default: "0%", Parse: parseShare},
		{Name: "op-timeout", Help: "how long a client waits before an operation's outcome is unknown", Default: "5s", Parse: node.DurationAtLeast(time.Millisecond)},
		{Name: "init-timeout", Help: "how long a node may take to start and to answer init", Default: "10s", Parse: node.DurationAtLeast(time.Millisecond)},
	}
}

func settleParam() node.Param {
	return node.Param{Name: "settle", Help: "the time that nodes get to agree before the final reads", Default: "10s", Parse: node.DurationAtLeast(0)}
}

func probeParam() node.Param {
	return node.Param{
		Name: "probe", Help: "the time between the local reads that find when a value becomes visible, or 'off'",
		Default: "1ms for each node, and at least 10ms", Parse: param.WordOr("off", node.DurationAtLeast(time.Millisecond)),
		Derive: func(sweep node.Sweep) string {
			return (time.Duration(max(10, sweep.MaxNodes-1)) * time.Millisecond).String()
		},
	}
}

func checkTimeoutParam() node.Param {
	return node.Param{Name: "check-timeout", Help: "the time limit of the check for linearizability", Default: "10s", Parse: node.DurationAtLeast(time.Millisecond)}
}

func parseShare(value string) (string, error) {
	share, err := units.ParseShare(value)
	return strconv.FormatFloat(100*share, 'g', 12, 64) + "%", err
}

// A config is a trial's parameters. One that a workload lacks is zero.
type config struct {
	*model
	seed           uint64
	nodes, clients int
	command        string
	topology       string
	rate, drop     float64

	duration, settle, probe              time.Duration
	opTimeout, initTimeout, checkTimeout time.Duration
}

func configOf(m *model, setup node.Setup) config {
	p := setup.Params
	c := config{
		model: m, seed: setup.Seed, nodes: setup.Nodes, clients: p.Int("clients"), command: p.String("bin"), topology: p.String("topology"),
		rate: p.Float("op-rate"), duration: p.Duration("duration"), settle: p.Duration("settle"), probe: p.Duration("probe"),
		opTimeout: p.Duration("op-timeout"), initTimeout: p.Duration("init-timeout"), checkTimeout: p.Duration("check-timeout"),
	}
	c.drop, _ = units.ParseShare(p.String("drop"))
	if c.clients == 0 {
		c.clients = c.nodes
	}
	return c
}

// operations is the size of the load.
func (c config) operations() int { return int(c.rate*c.duration.Seconds() + 0.5) }

func (c config) clientProcess() node.ID { return node.ID(c.nodes + 1) }

func (c config) plan() (node.Plan, error) {
	switch operations := c.rate * c.duration.Seconds(); {
	case strings.TrimSpace(c.command) == "":
		return node.Plan{}, errors.New("say how to start a node, as in --set bin='python3 node.py'")
	case operations < 1 || operations > maxOperations:
		return node.Plan{}, fmt.Errorf("op-rate × duration is %g operations, but it must be from 1 to %d", operations, maxOperations)
	case c.initTimeout > maxInitTimeout:
		return node.Plan{}, fmt.Errorf("init-timeout=%s is more than the limit of %s", c.initTimeout, maxInitTimeout)
	}
	// The last operation may time out, and a final read is tried for twice as long.
	waits := c.initTimeout + 3*c.opTimeout
	return node.Plan{
		Processes: c.nodes + 1, Spared: 1, Subprocesses: true, Links: node.CompleteGraph(c.nodes + 1),
		Duration: c.duration + c.settle + max(waits-coveredWaits, 0), LoadLength: c.duration,
	}, nil
}
