package maelstrom

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// maxInitTimeout is below the time after which the orchestrator gives up on set-up.
const maxInitTimeout = 50 * time.Second

func paramsOf(m *model.Model) []node.Param {
	params := append([]node.Param{{
		Name: "bin", Help: "the command line that starts one node, such as 'python3 node.py'",
		Default: "none, so you must set it", Derive: func(node.Sweep) string { return "" },
	}}, load.Params(m)...)
	params = append(params,
		node.Param{Name: "drop", Help: "the share of messages between nodes that is dropped before the transport gets them", Default: "0%", Parse: model.ParseShare},
		load.InitTimeoutParam(),
	)
	if m.Name == "broadcast" {
		params = append(params, topologyParam())
	}
	if m.GrowsSet {
		params = append(params, probeParam())
	}
	return params
}

func probeParam() node.Param {
	return node.Param{
		Name: "probe", Help: "the time between the local reads that find when a value becomes visible, or 'off'",
		Default: "1ms for each node, and at least 10ms", Parse: node.WordOr("off", node.DurationAtLeast(time.Millisecond)),
		Derive: func(sweep node.Sweep) string {
			return (time.Duration(max(10, sweep.MaxNodes-1)) * time.Millisecond).String()
		},
	}
}

// A config is a trial's parameters. One that a workload lacks is zero.
type config struct {
	load.Config
	Nodes              int
	command, topology  string
	drop               float64
	probe, initTimeout time.Duration
}

func configOf(m *model.Model, setup node.Setup) config {
	p := setup.Params
	c := config{
		Config: load.ConfigOf(m, setup, load.Span(1, setup.Nodes)), Nodes: setup.Nodes, command: p.String("bin"), topology: p.String("topology"),
		probe: p.Duration("probe"), initTimeout: p.Duration("init-timeout"),
	}
	c.Site, c.Bridged = c.ClientProcess(), true
	if c.Operations() == 0 {
		c.probe = 0 // The probes must know every value in advance, which a closed loop does not allow.
	}
	c.drop, _ = units.ParseShare(p.String("drop"))
	return c
}

func (c config) plan() (node.Plan, error) {
	switch {
	case strings.TrimSpace(c.command) == "":
		return node.Plan{}, errors.New("say how to start a node, as in --set bin='python3 node.py'")
	case c.initTimeout > maxInitTimeout:
		return node.Plan{}, fmt.Errorf("init-timeout=%s is more than the limit of %s", c.initTimeout, maxInitTimeout)
	}
	return c.Extend(node.Plan{Subprocesses: true, Links: node.CompleteGraph(c.Nodes)})
}

// ClientProcess holds the clients and the services.
func (c config) ClientProcess() node.ID { return node.ID(c.Nodes + 1) }
