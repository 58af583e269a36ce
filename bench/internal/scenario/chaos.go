package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/engine/chaos"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

const (
	chaosKey, chaosFaultsKey = "chaos", "chaos-faults"
	shortestChaos            = 10 * time.Millisecond
	longestChaos             = 24 * time.Hour
)

// A chaosSetting has no length if there is no chaos.
type chaosSetting struct {
	length time.Duration
	// actions is nil unless the scenario overrules the workload.
	actions []node.FaultAction
	written value
}

func (d *Draft) readChaos() (c chaosSetting, err error) {
	if err := single(d, chaosKey, &c.length, parseChaosLength); err != nil {
		return c, err
	}
	names := d.get(chaosFaultsKey)
	if c.length == 0 {
		if names != nil && d.get(chaosKey) == nil {
			err = names[0].errorf("it has no effect without --chaos, such as --chaos 10s")
		}
		return c, err
	}
	c.written = d.get(chaosKey)[0]
	if names == nil {
		return c, nil
	}
	c.actions, err = chaos.Actions(strings.Fields(strings.ToLower(strings.Join(texts(names), " "))))
	if err != nil {
		err = names[0].wrap(err)
	}
	return c, err
}

func parseChaosLength(text string) (time.Duration, error) {
	length, err := units.ParseDuration(text)
	if err == nil && length != 0 && (length < shortestChaos || length > longestChaos) {
		err = fmt.Errorf("%q must be from %s to 24h, or 0s for no chaos", text, shortestChaos)
	}
	return length, err
}

// text stands in a cell's schedule for the faults that each trial draws.
func (c chaosSetting) text() string {
	text := reports.ChaosWord + " " + c.length.String()
	separator := " of "
	for _, action := range c.actions {
		text, separator = text+separator+string(action), ","
	}
	return text
}

// ChaosLength is 0 unless the cell's trials draw faults.
func (c Cell) ChaosLength() time.Duration { return c.schedule.chaos.length }

// mayDraw says that chaos may draw an action.
func (c Cell) mayDraw(action node.FaultAction) bool {
	actions, _ := c.chaosActions() // An error is reported when the cell is checked.
	return c.ChaosLength() > 0 && !c.replays && slices.Contains(actions, action)
}

func (c Cell) chaosActions() ([]node.FaultAction, error) {
	if c.schedule.chaos.actions != nil {
		return c.schedule.chaos.actions, nil
	}
	return chaos.Actions(c.Workload.ToleratesFaults)
}

// DrawnFaults returns the lines that chaos adds to a spec from [Cell.Spec].
func (c Cell) DrawnFaults(spec trial.Spec) []string {
	if c.replays {
		return nil
	}
	return chaos.Lines(spec.Faults[min(len(c.schedule.faults), len(spec.Faults)):])
}

// storm describes the chaos of a spec from [Cell.Layout]. It leaves out the faults that the workload
// tolerates but the backend cannot do, and refuses such a fault if the scenario names it.
func (c Cell) storm(spec trial.Spec) (chaos.Storm, error) {
	roles, asked := spec.Roles(), c.schedule.chaos.actions
	storm := chaos.Storm{
		Length: c.ChaosLength(), Delay: spec.Network.Worst(spec.Plan.Processes).Delay, DelayOnly: !c.Backend.HasPackets(),
		Nodes: roles.Nodes(func(r role.Role) bool { return !r.Spared }),
		Roles: slices.DeleteFunc(slices.Clone(c.Workload.Roles), func(name string) bool { return roles.Members()[name] != nil }),
	}
	tolerated, err := c.chaosActions()
	if err != nil {
		return storm, fmt.Errorf("its field ToleratesFaults: %w", err)
	}
	for _, action := range tolerated {
		err = c.checkAction(spec, action, storm.Nodes)
		if err == nil {
			storm.Actions = append(storm.Actions, action)
		} else if asked != nil {
			return storm, fmt.Errorf("take %s out of --%s: %w", action, chaosFaultsKey, err)
		}
	}
	if storm.Actions == nil {
		return storm, fmt.Errorf("none of the faults that it tolerates can apply: %w", err)
	}
	return storm, nil
}

func (c Cell) checkAction(spec trial.Spec, action node.FaultAction, nodes []node.ID) error {
	if chaos.NeedsLinks(action) && len(nodes) < 2 {
		return errors.New("one node has no links")
	}
	sample := chaos.Storm{Length: c.ChaosLength(), Actions: []node.FaultAction{action}, Nodes: nodes}.Draw(0)[0]
	for i := range sample.Targets {
		sample.Targets[i] = fault.Target{Word: fault.All}
	}
	sample.Text = sample.String()
	spec.Faults = []fault.Fault{sample}
	return spec.CheckBackend(c.Backend)
}

// checkChaos refuses a spec from [Cell.Layout] for which no schedule can be drawn, or some schedule would not fit.
func (c Cell) checkChaos(spec trial.Spec) error {
	if c.ChaosLength() == 0 {
		return nil
	}
	_, err := c.storm(spec)
	if c.ChaosLength() >= c.Timeout {
		err = fmt.Errorf("the trial times out first, after %s: raise --timeout", c.Timeout)
	}
	if c.outlastsLoad(spec.Plan) {
		err = fmt.Errorf("the load sends for only %s, and must outlast the chaos: raise its duration, or leave that unset", spec.Plan.LoadLength.Round(time.Millisecond))
	}
	if err != nil {
		return c.schedule.chaos.written.errorf("%s with %d nodes: %w", c.Workload.Name, c.Nodes, err)
	}
	return nil
}

func (c Cell) outlastsLoad(plan node.Plan) bool {
	return c.ChaosLength() > 0 && fault.CheckWithinLoad([]fault.Fault{{At: c.ChaosLength()}}, plan) != nil
}

const (
	replayKey = "replay"
	// NoFaults is the value of --replay for an empty schedule.
	NoFaults = "none"
)

// readReplay returns nil without the key, and an empty list for [NoFaults].
func (d *Draft) readReplay() (faults []fault.Fault, err error) {
	lines := d.get(replayKey)
	switch {
	case lines == nil:
		return nil, nil
	case d.get("only") == nil:
		return nil, lines[0].errorf("it replaces the faults of one trial, so name that trial with --only. To give all trials a fault, use --fault")
	case lines[0].source != nil && (d.flags.schedules != nil || d.flags.values[chaosKey] != nil):
		return nil, lines[0].errorf("these faults take the place of all others, so --fault and --chaos would have no effect: give --replay")
	case len(lines) == 1 && lines[0].text == NoFaults:
		return []fault.Fault{}, nil
	}
	for _, line := range lines {
		f, err := fault.Parse(line.text)
		if err != nil {
			return nil, line.wrap(err)
		}
		faults = append(faults, f)
	}
	return faults, nil
}

// Replays says that the cell comes from [Cell.Replaying].
func (c Cell) Replays() bool { return c.replays }

// WrittenFaults is the cell's schedule, without what chaos adds.
func (c Cell) WrittenFaults() []fault.Fault {
	if c.replays {
		return c.replayed
	}
	return c.schedule.faults
}

// Replaying returns the cell with other faults. All that followed from its own, such as
// the length of its load and its timeout, stays as it is.
func (c Cell) Replaying(faults []fault.Fault, seed uint64) (Cell, error) {
	c.replays, c.replayed = true, faults
	spec, err := c.Spec(seed)
	if err != nil {
		return c, err
	}
	// A fault that finds nothing to act on is allowed, since chaos can draw one beside written faults.
	for _, f := range spec.Faults {
		if err := fault.ValidateAlone(f, lastTarget(spec), c.Workload.Roles); err != nil {
			return c, err
		}
	}
	if fault.End(faults) >= c.Timeout {
		return c, fmt.Errorf("the trial times out before the faults end, after %s: raise --timeout", c.Timeout)
	}
	return c, cmp.Or(fault.CheckWithinLoad(faults, spec.Plan), fault.CheckTraces(faults, spec.Network), spec.CheckBackend(c.Backend))
}
