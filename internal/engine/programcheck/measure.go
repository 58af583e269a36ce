package programcheck

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/operations"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
)

const (
	maxOperations = 5_000_000
	// maxNames bounds the different operations, figures and held roles, each.
	maxNames = 100
)

type measurements struct {
	// operations are by name, and on the nodes' clock.
	operations                  map[string][]operations.Operation
	operationCount, failedCount int
	// figures holds each node's last value, by name.
	figures map[string]map[node.ID]float64
	// faults are those that began an outage.
	faults []node.Fault
}

func newMeasurements() measurements {
	return measurements{operations: map[string][]operations.Operation{}, figures: map[string]map[node.ID]float64{}}
}

func (m *measurements) addOperation(e program.Event) error {
	if m.operationCount == maxOperations {
		return fmt.Errorf("took the trial past the limit of %d operations: shorten the trial, or report a sample", maxOperations)
	}
	if m.operations[e.Text] == nil && len(m.operations) == maxNames {
		return fmt.Errorf("reported more than the limit of %d different operations", maxNames)
	}
	m.operations[e.Text] = append(m.operations[e.Text], operations.Operation{End: e.At, Latency: time.Duration(e.Value), Failed: e.Failed})
	if m.operationCount++; e.Failed {
		m.failedCount++
	}
	return nil
}

func (m *measurements) addFigure(id node.ID, e program.Event) error {
	if m.figures[e.Text] == nil {
		if len(m.figures) == maxNames {
			return fmt.Errorf("reported more than the limit of %d different metrics", maxNames)
		}
		m.figures[e.Text] = map[node.ID]float64{}
	}
	m.figures[e.Text][id] = e.Value
	return nil
}

func (m *measurements) noteFault(f node.Fault) {
	if f.Action != node.FaultHeal && f.Action != node.FaultResume {
		m.faults = append(m.faults, f)
	}
}

func (c *checker) measure() (node.Outcome, error) {
	extra, err := c.combineFigures()
	if err != nil {
		return node.Outcome{}, err
	}
	started := c.trial.Started()
	outcome := node.Outcome{RunTime: new(max(c.endedAt-c.readyAt, 0))}
	if c.operationCount > 0 {
		log := c.measureOperations(extra)
		outcome = log.Outcome()
		outcome.Saturated = len(c.faults) == 0 && log.BacklogGrew()
		outcome.Outages = c.outages(func(from, to time.Duration) (time.Duration, bool) { return log.Outage(from-started, to-started) })
	} else if len(c.claims) > 0 {
		outcome.Outages = c.outages(c.vacantFor)
	}
	outcome.Failover, outcome.Extra = c.failover(), extra
	return outcome, nil
}

// measureOperations pools all operations. If there are several kinds, each also gets its median in extra.
func (c *checker) measureOperations(extra map[string]float64) *operations.Log {
	started := c.trial.Started()
	all := make([]operations.Operation, 0, c.operationCount)
	for name, some := range c.operations {
		for _, o := range some {
			o.End = max(o.End-started, 0)
			all = append(all, o)
		}
		if len(c.operations) == 1 {
			break
		}
		if median := operations.NewLog(all[len(all)-len(some):], 0).Outcome().Latency; median != nil {
			extra[name+"_latency_ns"] = float64(*median)
		}
	}
	return operations.NewLog(all, c.endedAt-started)
}

func (c *checker) outages(measure func(from, to time.Duration) (length time.Duration, unrecovered bool)) (all []reports.Outage) {
	for i, f := range c.faults {
		to := max(c.endedAt, f.At)
		if i+1 < len(c.faults) {
			to = c.faults[i+1].At
		}
		outage := reports.Outage{Action: string(f.Action), At: f.At - c.trial.Started()}
		outage.Length, outage.Unrecovered = measure(f.At, to)
		all = append(all, outage)
	}
	return all
}

// combineFigures refuses a figure that a live node did not print, since a sum without it would look right.
func (c *checker) combineFigures() (map[string]float64, error) {
	ways := map[string]role.Combine{}
	for _, m := range c.members {
		for _, figure := range m.role.Figures {
			ways[figure.Name] = figure.Combine
			if _, found := c.figures[figure.Name][m.id]; !found && figure.Regex != "" && c.trial.Alive(m.id) {
				return nil, fmt.Errorf("node %d (%s) printed no line that matches the figure %s: %s", m.id, m.role.Name, figure.Name, figure.Regex)
			}
		}
	}
	extra := map[string]float64{}
	for name, byNode := range c.figures {
		if extra[name] = ways[name].Of(slices.Sorted(maps.Values(byNode))); math.IsInf(extra[name], 0) {
			return nil, fmt.Errorf("the values of the metric %s are too large to add up", name)
		}
	}
	return extra, nil
}
