// Package load gives a system clients, takes its trial through the phases of a load,
// and has a model judge the clients' history. The clients run in one process, which
// faults spare. How a request reaches a node is left to the package that uses this one.
package load

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	maxOperations = 1_000_000
	maxClients    = 10_000
	usualDuration = 5 * time.Second
)

// Params returns those of the clients, and those of the model.
func Params(m *model.Model) []node.Param {
	return append([]node.Param{
		{Name: "op-rate", Help: "operations that all clients together start in each second", Default: "100", Parse: node.FloatBetween(0.01, maxOperations)},
		{Name: "clients", Help: "the number of clients, or 'nodes' for one on each node", Default: "nodes", Parse: node.WordOr("nodes", node.IntBetween(1, maxClients))},
		{
			Name: "duration", Help: "how long the clients start operations", Default: "5s, which count from the end of the last fault",
			Parse: node.DurationAtLeast(time.Millisecond), Derive: func(cell node.Sweep) string { return (cell.FaultsEnd + usualDuration).String() },
		},
		{Name: "op-timeout", Help: "how long a client waits before an operation's outcome is unknown", Default: "5s", Parse: node.DurationAtLeast(time.Millisecond)},
	}, m.Params...)
}

// A Config is the load of one trial.
type Config struct {
	model.Settings
	Nodes, Clients      int
	Rate                float64
	Duration, OpTimeout time.Duration
}

// ConfigOf reads the values of [Params].
func ConfigOf(m *model.Model, setup node.Setup) Config {
	p := setup.Params
	return Config{
		Settings: m.With(setup.Seed, p), Nodes: setup.Nodes, Clients: cmp.Or(p.Int("clients"), setup.Nodes),
		Rate: p.Float("op-rate"), Duration: p.Duration("duration"), OpTimeout: p.Duration("op-timeout"),
	}
}

// Operations is the size of the load.
func (c Config) Operations() int { return int(c.Rate*c.Duration.Seconds() + 0.5) }

// ClientProcess is where the clients run.
func (c Config) ClientProcess() node.ID { return node.ID(c.Nodes + 1) }

// Validate refuses a load that cannot be run or checked.
func (c Config) Validate() error {
	operations := c.Rate * c.Duration.Seconds()
	if operations < 1 || operations > maxOperations {
		return fmt.Errorf("op-rate × duration is %g operations, but it must be from 1 to %d", operations, maxOperations)
	}
	return c.Settings.Validate(c.Operations())
}
