package trial

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
)

const (
	livePeriod = 500 * time.Millisecond
	// Asking whether messages have drained wakes every node, so it backs off.
	firstDrainPause, longestDrainPause = 2 * time.Millisecond, 50 * time.Millisecond
)

// errNoneRunning stands in for the list of waiting nodes, since the dead wait for nothing.
var errNoneRunning = errors.New("the faults left no node running, so the trial cannot finish")

// A failure is an error that knows its status.
type failure struct {
	status reports.Status
	error
}

type loop struct {
	view
	checker node.Checker
	faults  []reports.Fault
	// last is the latest observation; ended and ending are the time and the
	// cause of that observation when the checker last stopped waiting.
	last   eventloop.Observation
	ended  time.Duration
	ending eventloop.MessageID
	// moments is empty unless the trial is traced.
	moments []moment
}

// Run conducts one trial to its end.
func Run(ctx context.Context, driver Driver, spec Spec) Report {
	c := &loop{view: view{spec: spec, driver: driver, started: driver.Now()}}
	c.Timeline = fault.NewTimeline(fault.Config{
		Schedule: spec.Faults, Cluster: driver, Processes: spec.Plan.Processes, Spared: spec.Plan.Spared, Network: spec.Network,
		Seed: spec.Setup.Seed, Heartbeat: spec.Plan.Heartbeat, Holder: c.holder, Applied: c.applied,
	})
	outcome, err := c.judge(ctx)
	if err != nil {
		c.ended = driver.Now()
		driver.Settled()
	}
	final := driver.Finish(ctx)
	report := Report{Result: reports.Result{
		Status: reports.StatusOK, Outcome: outcome, Traffic: final.Traffic, Faults: c.faults, Elapsed: c.ended - c.started,
	}}
	report.Unapplied, report.Started = c.Pending(), c.started
	if len(final.Hung) > 0 {
		err = errors.Join(err, fmt.Errorf("%s hung, and did not answer the orchestrator", nodesText(final.Hung)))
	}
	if err = errors.Join(err, final.Err); err != nil {
		report.Status, report.Error, report.Outcome = reports.StatusError, err.Error(), reports.Outcome{}
		if known, ok := errors.AsType[failure](err); ok {
			report.Status = known.status
		}
		if report.Status == reports.StatusTimeout {
			report.Extra = outcome.Extra
		}
	} else if c.cutShort(final.Traffic) {
		report.CutShort, report.Messages, report.Bytes = true, nil, 0
	}
	report.History, _ = c.checker.(Historian)
	if spec.Trace {
		report.Trace = c.trace(final, report.Outcome)
	}
	return report
}

func (c *loop) judge(ctx context.Context) (outcome reports.Outcome, err error) {
	// A user's checker, or a protocol in the simulator, must not end the sweep.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	c.checker = c.spec.Workload.Check(&c.view)
	if err := fault.CheckTraces(c.spec.Faults, c.spec.Network); err != nil {
		return outcome, err
	}
	started, err := c.driver.Start(ctx, c.spec.Plan.Initiators)
	if err != nil {
		return outcome, err
	}
	c.started, c.last.At = started, started
	c.Begin(started)
	if err := c.follow(ctx, started+c.spec.Timeout); err != nil {
		if known, ok := errors.AsType[failure](err); ok && known.status == reports.StatusTimeout {
			outcome.Extra = c.partialFigures()
		}
		return outcome, err
	}
	if outcome, err = c.checker.Outcome(); err != nil {
		return outcome, verdict(err)
	}
	outcome.Outages = slices.DeleteFunc(outcome.Outages, c.partOfRestart)
	return outcome, checkFigures(outcome.Extra)
}

// partOfRestart finds the kill with which the restart of a live node begins. The
// time that follows it is our own start-up, and no outage of the protocol's.
func (c *loop) partOfRestart(outage reports.Outage) bool {
	for i := 1; i < len(c.faults); i++ {
		kill, next := c.faults[i-1], c.faults[i]
		if kill.Action == outage.Action && kill.At == outage.At && kill.Action == string(node.FaultKill) &&
			next.Action == string(node.FaultRestart) && next.Text == kill.Text {
			return true
		}
	}
	return false
}

// follow runs until the faults are over, the checker waits for nobody and the
// messages have drained.
func (c *loop) follow(ctx context.Context, deadline time.Duration) error {
	var (
		settled    bool
		undrained  []node.ID
		drainDue   time.Duration
		drainPause time.Duration
		liveDue    = c.started + livePeriod
	)
	for {
		if !c.Done() && c.agreed() {
			c.Agreed(c.last.At)
		}
		wake, err := c.Advance()
		if err != nil {
			return err
		}
		if c.Done() && !c.anyRunning() && len(c.checker.Waiting()) > 0 {
			return failure{reports.StatusTimeout, errNoneRunning}
		}
		now := c.driver.Now()
		switch over := c.faultsOver() && c.waitsForNobody(); {
		case !over:
			settled, undrained = false, nil
		case !settled:
			settled, drainDue, drainPause = true, now, firstDrainPause
			c.ended, c.ending = max(c.last.At, c.started+c.lastFault()), c.last.Cause
			c.driver.Settled()
		}
		if settled && now >= drainDue {
			if undrained, err = c.driver.Undrained(ctx, deadline, c.open); err != nil {
				return err
			}
			if err := c.observe(ctx, now); err != nil {
				return err
			}
			if len(undrained) == 0 && c.waitsForNobody() && len(c.awaitedTimers()) == 0 {
				c.endQuietly()
				return nil
			}
			drainDue, drainPause = c.driver.Now()+drainPause, min(2*drainPause, longestDrainPause)
			if now < deadline {
				continue
			}
		}
		if now >= deadline {
			return c.timeout(undrained)
		}
		if settled {
			wake = min(wake, drainDue)
		}
		if beat := c.spec.Plan.Heartbeat; beat > 0 {
			wake = min(wake, now+beat)
		}
		if c.spec.Live != nil {
			if now >= liveDue {
				c.reportLive()
				liveDue = now + livePeriod
			}
			wake = min(wake, liveDue)
		}
		if err := c.observe(ctx, min(wake, deadline)); err != nil {
			return err
		}
	}
}

func (c *loop) observe(ctx context.Context, until time.Duration) error {
	observations, err := c.driver.Next(ctx, until)
	for _, o := range observations {
		if c.remember(o); o.At >= c.last.At {
			c.last = o
		}
		if err := c.checker.Observe(o.Observation); err != nil {
			return verdict(err)
		}
	}
	return err
}

// faultsOver says that no fault keeps the trial going. Only a restart can
// matter to programs that have ended.
func (c *loop) faultsOver() bool {
	return c.Done() || c.spec.Programs != nil && !c.RestartPending()
}

func (c *loop) agreed() bool {
	if load, ok := c.checker.(node.LoadChecker); ok {
		return load.Progress().Began
	}
	return c.waitsForNobody()
}

func (c *loop) waitsForNobody() bool {
	if c.checker == c.shortcutOwner {
		return c.shortcut()
	}
	return len(c.checker.Waiting()) == 0
}

// open says that what one node sends another can arrive and be acknowledged.
func (c *loop) open(from, to node.ID) bool {
	return c.running(from) && c.running(to) && c.Reaches(from, to) && c.Reaches(to, from)
}

func (c *loop) running(id node.ID) bool { return c.Alive(id) && !c.Paused(id) }

func (c *loop) anyRunning() bool {
	for id := range c.spec.Plan.Processes - c.spec.Plan.Spared {
		if c.running(node.ID(id + 1)) {
			return true
		}
	}
	return false
}

func (c *loop) holder(role string) node.ID {
	if roles, ok := c.checker.(node.RoleChecker); ok {
		return roles.Holder(role)
	}
	return 0
}

func (c *loop) applied(text string, happened node.Fault) {
	record := reports.Fault{Text: text, Action: string(happened.Action), At: happened.At - c.started}
	for _, id := range happened.Nodes {
		record.Nodes = append(record.Nodes, int(id))
	}
	c.faults = append(c.faults, record)
	if checker, ok := c.checker.(node.FaultChecker); ok {
		checker.Fault(happened)
	}
}

func (c *loop) lastFault() time.Duration {
	if len(c.faults) == 0 {
		return 0
	}
	return c.faults[len(c.faults)-1].At
}

func (c *loop) reportLive() {
	live := reports.Live{Traffic: c.driver.Traffic()}
	if load, ok := c.checker.(node.LoadChecker); ok {
		progress := load.Progress()
		live.Published, live.Delivered = progress.Published, progress.Delivered
	}
	c.spec.Live(live)
}

func (c *loop) timeout(undrained []node.ID) error {
	reasons := []string{fmt.Sprintf("not over after %s", c.spec.Timeout)}
	if !c.anyRunning() {
		reasons = append(reasons, errNoneRunning.Error())
	} else if waiting := c.checker.Waiting(); len(waiting) > 0 {
		reasons = append(reasons, nodesText(waiting)+" still waiting")
	} else if timed := c.awaitedTimers(); len(timed) > 0 {
		reasons = append(reasons, "timers still set on "+nodesText(timed)+", although the plan has EndWhenQuiet")
	}
	if len(undrained) > 0 {
		reasons = append(reasons, "messages still on their way to "+nodesText(undrained))
	}
	for _, text := range c.Pending() {
		reasons = append(reasons, fmt.Sprintf("fault %q still to come", text))
	}
	return failure{reports.StatusTimeout, errors.New(strings.Join(reasons, "; "))}
}

func nodesText(ids []node.ID) string {
	if len(ids) == 1 {
		return "node " + fault.FormatIDs(ids)
	}
	return "nodes " + fault.FormatIDs(ids)
}

// NotStarted is the error of a [Driver] whose nodes do not start in time.
func NotStarted(late []node.ID, timeout time.Duration) error {
	return failure{reports.StatusTimeout, fmt.Errorf("%s had not finished starting after %s", nodesText(late), timeout)}
}
