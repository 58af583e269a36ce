package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/transport"
)

// noTransport is what the simulator records, and a workload that has its own sockets.
const noTransport = "none"

// A Setting is a cell's value on one axis.
type Setting struct{ Key, Value string }

// A Cell is one combination of a scenario's axes.
type Cell struct {
	// Index is the cell's place in the whole sweep. Group is shared by
	// neighbours that differ only in transport and backend.
	Index, Group int
	// Searched is the place of the cell's value among those of a search, and otherwise 0.
	Searched int
	Workload node.Workload
	Nodes    int
	// Backend is as it was asked for, so it may be [backend.Auto].
	Backend   backend.Backend
	Transport transport.Settings
	// MessageCost and SyncTime are nil unless their flags apply to the cell.
	MessageCost, SyncTime *time.Duration
	// Timeout is the limit on each trial. It is zero until a sweep has set it.
	Timeout time.Duration
	// Varying holds the cell's settings in which some other cell differs.
	Varying []Setting

	network         network
	schedule        schedule
	params          node.Params
	transportParams map[string]string
	// replayed takes the place of the schedule's faults and its chaos, if replays is set.
	replays  bool
	replayed []fault.Fault
	// derived names those of params that follow from the cell's other settings.
	derived []string
	// idleParams are those of params that have no effect on this cell.
	idleParams []string
	// nodeIDs is nil unless a file lays out the nodes.
	nodeIDs []string
	// horizon is how long the load of an endless cell is to last, and otherwise 0.
	horizon time.Duration
	// definition is nil unless the scenario defines the workload.
	definition *definition
}

// A schedule is one point on the axis of faults.
type schedule struct {
	faults  []fault.Fault
	written []value
	traces  map[string]*link.Trace
	chaos   chaosSetting
}

func (s schedule) isEmpty() bool { return len(s.faults) == 0 && s.chaos.length == 0 }

func (s schedule) end() time.Duration { return max(fault.End(s.faults), s.chaos.length) }

func (s schedule) texts() []string {
	var texts []string
	for _, f := range s.faults {
		texts = append(texts, strings.ToLower(f.Text))
	}
	if s.chaos.length > 0 {
		texts = append(texts, s.chaos.text())
	}
	return texts
}

// Record describes the cell for the result files.
func (c Cell) Record() reports.Cell {
	record := reports.Cell{
		Workload: c.Workload.Name, Nodes: c.Nodes, Transport: c.Transport.Name, Network: string(c.Backend),
		Link: c.network.Record(), Params: map[string]string{}, Schedule: c.schedule.texts(), Derived: c.derived,
	}
	if c.replays {
		record.Schedule = schedule{faults: c.replayed}.texts()
	}
	record.Link.Name = c.network.name
	if c.network.plan.isGraph() {
		c.network.plan.describe(&record.Link)
	}
	maps.Copy(record.Params, c.params.Values)
	for _, name := range c.idleParams {
		delete(record.Params, name)
	}
	maps.Copy(record.Params, c.transportParams)
	if c.MessageCost != nil {
		record.Params[messageCostKey] = c.MessageCost.String()
	}
	if c.SyncTime != nil {
		record.Params[syncTimeKey] = c.SyncTime.String()
	}
	return record
}

// String names the cell among those of its sweep.
func (c Cell) String() string {
	words := []string{c.Workload.Name, fmt.Sprintf("nodes=%d", c.Nodes)}
	for _, s := range c.Varying {
		if s.Key != "workload" && s.Key != "nodes" {
			words = append(words, s.Key+"="+s.Value)
		}
	}
	return strings.Join(words, " ")
}

// Spec lays out the cell's trial for one seed.
func (c Cell) Spec(seed uint64) (trial.Spec, error) {
	spec, err := c.Layout(seed)
	if err != nil || c.replays || c.ChaosLength() == 0 {
		return spec, err
	}
	storm, err := c.storm(spec)
	if err != nil {
		return spec, err
	}
	spec.Faults = append(spec.Faults, storm.Draw(seed)...)
	spec.Setup.MinRate = minRate(spec)
	return spec, nil
}

// Layout is [Cell.Spec] without the faults that chaos draws.
func (c Cell) Layout(seed uint64) (trial.Spec, error) {
	setup := node.Setup{Nodes: c.Nodes, Seed: seed, Params: c.params, Faults: c.hasFaults(), Endless: c.horizon > 0, Delivery: c.Delivery()}
	if err := c.checkDelivery(); err != nil {
		return trial.Spec{}, err
	}
	spec, err := c.definition.newSpec(c.Workload, setup)
	if err != nil {
		return trial.Spec{}, fmt.Errorf("%s with %d nodes: %w", c.Workload.Name, c.Nodes, err)
	}
	if c.network, err = c.network.laidOut(spec.Plan.Processes, spec.Roles().Members()); err != nil {
		return spec, err
	}
	spec.Network, spec.Timeout = c.network.Network, c.Timeout
	spec.WithoutTCP = c.WithoutTCP()
	unknownTarget := spec.SetFaults(c.WrittenFaults())
	spec.Setup.MinRate, spec.Setup.Delivery.Patience = minRate(spec), patience(spec)
	if err := cmp.Or(c.network.validate(spec.Plan.Processes), unknownTarget); err != nil {
		return spec, err
	}
	return spec, c.checkMarks(spec)
}

// lastTarget is the highest id that a fault may name.
func lastTarget(spec trial.Spec) int {
	return int(slices.Max(spec.Roles().Nodes(func(r role.Role) bool { return !r.Spared })))
}

// CheckFaults refuses a fault of the cell's layout that can never apply.
func (c Cell) CheckFaults(spec trial.Spec) error {
	validate := func(count int) error {
		faults := spec.Faults[:count]
		return cmp.Or(fault.Validate(faults, lastTarget(spec), c.Workload.Roles, c.Timeout), fault.CheckWithinLoad(faults, spec.Plan))
	}
	err := validate(len(c.schedule.faults))
	if err == nil {
		return c.checkChaos(spec)
	}
	// The place to name is the line that follows the longest valid start of the schedule.
	valid := len(c.schedule.faults) - 1
	for valid > 0 && validate(valid) != nil {
		valid--
	}
	return c.schedule.written[valid].errorf("%s with %d nodes: %w", c.Workload.Name, c.Nodes, err)
}

// Kills says that a fault kills a node without first silencing its links.
func (c Cell) Kills() bool {
	return c.mayDraw(node.FaultKill) || slices.ContainsFunc(c.WrittenFaults(), func(f fault.Fault) bool { return f.Action == node.FaultKill })
}
