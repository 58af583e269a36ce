// Package load gives a system clients, takes its trial through the phases of a load,
// and has a model judge the clients' history.
//
// The nodes that take requests are the servers. A node that runs clients is a site. If
// lossybench carries the servers' messages, there is one site, which faults spare.
// Otherwise each server is the site of its own clients.
package load

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	maxOperations = 1_000_000
	maxClients    = 10_000
	usualDuration = 5 * time.Second
	// coveredWaits is the part of the timeouts that fits in the slack of a trial's default timeout.
	coveredWaits = 15 * time.Second
	// hopsOfARead is enough for a read that is forwarded to a leader, which asks its followers.
	hopsOfARead = 6
)

// FindModel returns the model of a name that a user wrote.
func FindModel(name string) (*model.Model, error) {
	var names []string
	for _, m := range model.All() {
		if m.Name == name {
			return m, nil
		}
		names = append(names, m.Name)
	}
	return nil, suggest.Unknown("model", name, names)
}

// Params returns those of the clients, and those of the model.
func Params(m *model.Model) []node.Param {
	return append([]node.Param{
		{
			Name: "op-rate", Help: "operations that all clients together start in each second, or max for a closed loop",
			Default: "100", Parse: node.WordOr("max", node.FloatBetween(0.01, maxOperations)),
		},
		{
			Name: "clients", Help: "the number of clients, or 'nodes' for one for each node that serves",
			Default: "nodes", Parse: node.WordOr("nodes", node.IntBetween(1, maxClients)),
		},
		{
			Name: "duration", Help: "how long the clients start operations", Default: "5s, which count from the end of the last fault",
			Parse: node.DurationAtLeast(time.Millisecond), Derive: func(cell node.Sweep) string { return (cell.FaultsEnd + usualDuration).String() },
		},
		{Name: "op-timeout", Help: "how long a client waits before an operation's outcome is unknown", Default: "5s", Parse: node.DurationAtLeast(time.Millisecond)},
	}, m.Params...)
}

// InitTimeoutParam is for servers that are separate programs.
func InitTimeoutParam() node.Param {
	return node.Param{Name: "init-timeout", Help: "how long a node may take to start and to answer init", Default: "10s", Parse: node.DurationAtLeast(time.Millisecond)}
}

// A Config is the load of one trial.
type Config struct {
	model.Settings
	Servers []node.ID
	// Site is the node that runs all clients, or 0 if each server runs its own.
	Site node.ID
	// Bridged says that the servers obey [OrderPing] and [OrderStop].
	Bridged bool
	Clients int
	// Rate is 0 in a closed loop.
	Rate                             float64
	Duration, OpTimeout, InitTimeout time.Duration

	delivery node.Delivery
	faults   bool
	// endless says that no history is kept, so that it needs no limit.
	endless bool
}

// ConfigOf reads the values of [Params].
func ConfigOf(m *model.Model, setup node.Setup, servers []node.ID) Config {
	p := setup.Params
	return Config{
		Settings: m.With(setup.Seed, p), Servers: servers, Clients: cmp.Or(p.Int("clients"), len(servers)), Rate: p.Float("op-rate"),
		Duration: p.Duration("duration"), OpTimeout: p.Duration("op-timeout"), InitTimeout: p.Duration("init-timeout"),
		delivery: setup.Delivery, faults: setup.Faults, endless: setup.Endless,
	}
}

// Span lists the nodes from first to last.
func Span(first, last int) (ids []node.ID) {
	for id := first; id <= last; id++ {
		ids = append(ids, node.ID(id))
	}
	return ids
}

// Serves says that a node is one of the servers.
func (c Config) Serves(id node.ID) bool { return slices.Contains(c.Servers, id) }

func (c Config) closedLoop() bool { return c.Rate == 0 }

// Operations is the size of an open loop, and 0 for a closed one.
func (c Config) Operations() int { return int(c.Rate*c.Duration.Seconds() + 0.5) }

// dueAfter is the time from the start of an open loop to one of its operations.
func (c Config) dueAfter(id int) time.Duration {
	return time.Duration(float64(id-1) / c.Rate * float64(time.Second))
}

// clientOf gives the operations to the clients in turn. Clients count from 0.
func (c Config) clientOf(id int) int { return (id - 1) % c.Clients }

// serverOf keeps each client to one server.
func (c Config) serverOf(client int) node.ID { return c.Servers[client%len(c.Servers)] }

func (c Config) sites() []node.ID {
	if c.Site == 0 {
		return c.Servers
	}
	return []node.ID{c.Site}
}

// Extend adds the load to the plan of the servers. It refuses a load that cannot be run or checked.
func (c Config) Extend(plan node.Plan) (node.Plan, error) {
	operations := c.Rate * c.Duration.Seconds()
	if !c.closedLoop() && (operations < 1 || operations > maxOperations && !c.endless) {
		return plan, fmt.Errorf("op-rate × duration is %g operations, but it must be from 1 to %d", operations, maxOperations)
	}
	if c.Site != 0 {
		plan.Processes, plan.Spared = int(c.Site), plan.Spared+1
		for _, server := range c.Servers {
			plan.Links = append(plan.Links, node.Link{A: server, B: c.Site})
		}
	}
	if c.closedLoop() {
		plan.NoSimulation = "a closed loop measures capacity, which has no limit in the simulator; use --network virtual"
	}
	// The last operation may time out, and a final read is tried for twice as long.
	waits := c.InitTimeout + 3*c.OpTimeout
	if c.faults {
		waits += c.Duration // See Checker.recovery.
	}
	plan.Duration += c.Duration + c.Settle + max(waits-coveredWaits, 0)
	plan.Hops += hopsOfARead * c.Operations() / finalReadWindow
	plan.LoadLength, plan.Finite, plan.EndWhenQuiet = c.Duration, false, false
	return plan, c.Validate(c.Operations())
}
