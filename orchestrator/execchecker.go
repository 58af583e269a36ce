package orchestrator

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
)

// An execChecker waits for every command, and notes those that fail.
type execChecker struct {
	trial   node.Trial
	applied func(reports.Fault)
	exited  map[node.ID]bool
	// failed lists the nodes by their command's exit status.
	failed map[int][]node.ID
}

func (c *execChecker) Observe(o node.Observation) error {
	event := program.EventOf(o)
	if event.Kind != program.Exit || !c.trial.Alive(o.Node) || o.Incarnation != c.trial.Incarnation(o.Node) {
		return nil
	}
	c.exited[o.Node] = true
	if status := int(event.Value); status != 0 {
		c.failed[status] = append(c.failed[status], o.Node)
	}
	return nil
}

func (c *execChecker) Fault(f node.Fault) {
	record := reports.Fault{Action: string(f.Action), At: f.At - c.trial.Started()}
	for _, id := range f.Nodes {
		record.Nodes = append(record.Nodes, int(id))
		c.exited[id] = c.exited[id] && f.Action != node.FaultRestart
	}
	c.applied(record)
}

// Waiting lists the running commands, except those paused for good.
func (c *execChecker) Waiting() (running []node.ID) {
	for id := node.ID(1); int(id) <= c.trial.Plan().Processes; id++ {
		if c.trial.Alive(id) && !c.exited[id] && (!c.trial.Paused(id) || c.trial.FaultsPending()) {
			running = append(running, id)
		}
	}
	return running
}

func (*execChecker) Outcome() (node.Outcome, error) { return node.Outcome{}, nil }

func (c *execChecker) failure() error {
	var failures []error
	for _, status := range slices.Sorted(maps.Keys(c.failed)) {
		failures = append(failures, fmt.Errorf("node %s: exit status %d", fault.FormatIDs(c.failed[status]), status))
	}
	return errors.Join(failures...)
}
