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
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

const livePeriod = 500 * time.Millisecond

// errNoneRunning stands in for the list of waiting nodes, since the dead wait for nothing.
var errNoneRunning = errors.New("the faults left no node running, so the trial cannot finish")

// A failure is an error that knows its status. Any other error has the status error.
type failure struct {
	status reports.Status
	error
}

func (f failure) Unwrap() error { return f.error }

func statusOf(err error) reports.Status {
	if known, ok := errors.AsType[failure](err); ok {
		return known.status
	}
	return reports.StatusError
}

// A loop takes a testbed through one trial.
type loop struct {
	*Testbed
	checkers panel
	// conductor is nil unless the workload has clients that need orders.
	conductor node.Conductor
	phase     node.Phase
	drain     drain
	liveDue   time.Duration
	// ended and ending are the time and the cause of the latest observation
	// when the checkers last stopped waiting.
	ended  time.Duration
	ending eventloop.MessageID
}

// Run conducts one trial to its end.
func Run(ctx context.Context, driver Driver, spec Spec) Report {
	c := &loop{}
	var watcher Watcher = &c.checkers
	if spec.Console != nil {
		watcher = consoleWatcher{&c.checkers, c}
	}
	c.Testbed = NewTestbed(driver, spec, watcher)
	outcome, err := c.judge(ctx)
	if err != nil {
		c.ended = driver.Now()
		driver.Settled()
	}
	final := c.Finish(ctx)
	if len(final.Hung) > 0 {
		err = errors.Join(err, fmt.Errorf("%s hung, and did not answer the orchestrator", nodesText(final.Hung)))
	}
	report := Report{Started: c.started, Result: reports.Result{
		Status: reports.StatusOK, Outcome: outcome, Traffic: final.Traffic, Faults: c.faults, Elapsed: c.ended - c.started,
	}}
	if err = errors.Join(err, final.Err); err != nil {
		report.Status, report.Error, report.Outcome = statusOf(err), err.Error(), reports.Outcome{}
		if shown, ok := errors.AsType[node.WitnessedError](err); ok {
			report.Witness = shown.Witness()
		}
		if report.Status == reports.StatusTimeout {
			report.Extra = outcome.Extra
		}
	} else if c.cutShort(final.Traffic) {
		report.CutShort, report.Messages, report.Bytes = true, nil, 0
	}
	report.History, _ = c.checkers.presiding().(node.HistoryChecker)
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
	c.checkers.appoint(c.Testbed)
	c.conductor, _ = c.checkers.presiding().(node.Conductor)
	if err := c.begin(ctx); err != nil {
		return outcome, err
	}
	if c.spec.Console != nil {
		defer c.spec.Console.tellFaults(c)
		return outcome, c.follow(ctx, fault.Never)
	}
	if err := c.follow(ctx, c.started+c.spec.Timeout); err != nil {
		if statusOf(err) == reports.StatusTimeout {
			outcome.Extra = c.checkers.partialFigures()
		}
		return outcome, err
	}
	if err := c.CheckAllBegun(); err != nil {
		return outcome, err
	}
	if c.conductor != nil && c.spec.Checking != nil {
		c.spec.Checking()
	}
	outcome, err = c.checkers.outcome()
	outcome.Outages = slices.DeleteFunc(outcome.Outages, c.partOfRestart)
	return outcome, err
}

// begin starts a workload once the programs beside it are ready.
func (c *loop) begin(ctx context.Context) error {
	if err := c.SetUp(ctx); err != nil {
		return err
	}
	deadline := c.Now() + c.spec.Timeout
	for len(c.checkers.unreadyCompanions()) > 0 {
		if c.Now() >= deadline {
			return NotStarted(c.checkers.unreadyCompanions(), c.spec.Timeout)
		}
		if err := c.Advance(ctx, deadline); err != nil {
			return err
		}
	}
	return c.Start(ctx)
}

// follow runs until the faults are over, the checkers wait for nobody and the
// messages have drained.
func (c *loop) follow(ctx context.Context, deadline time.Duration) error {
	c.liveDue = c.started + livePeriod
	for {
		c.conduct()
		if !c.Done() && c.checkers.judges[0].agreed() {
			c.Agreed(c.last.At)
		}
		if _, err := c.ApplyDue(); err != nil {
			return err
		}
		if c.spec.Console != nil {
			if err := c.spec.Console.attend(c); err != nil {
				return err
			}
		}
		if c.Done() && !c.anyRunning() && len(c.checkers.waiting()) > 0 {
			return failure{reports.StatusTimeout, errNoneRunning}
		}
		now := c.Now()
		c.noteProgress(now)
		if c.drain.isDue(now) {
			over, err := c.checkDrained(ctx, now, deadline)
			if over || err != nil {
				return err
			}
			if now < deadline {
				continue
			}
		}
		if now >= deadline {
			return c.timeout()
		}
		if err := c.Advance(ctx, min(c.nextLook(now), deadline)); err != nil {
			return err
		}
	}
}

// conduct enters each phase whose time has come.
func (c *loop) conduct() {
	for c.conductor != nil && c.phase < node.PhaseStop && (c.phase == node.PhaseSetUp || c.Done()) && c.conductor.Over(c.phase) {
		c.phase++
		if c.phase == node.PhaseHeal {
			c.Heal("heal at the end of the load")
		}
		c.conductor.Enter(c.phase)
	}
}

// nextLook is when the loop has something to do, even if no node observes anything.
func (c *loop) nextLook(now time.Duration) time.Duration {
	wake := fault.Never
	if c.drain.began {
		wake = c.drain.due
	}
	if beat := c.spec.Plan.Heartbeat; beat > 0 {
		wake = min(wake, now+beat)
	} else if c.askAgain > now {
		wake = min(wake, c.askAgain)
	}
	if c.spec.Console != nil {
		wake = min(wake, now+orderPeriod)
	}
	if c.spec.Live == nil {
		return wake
	}
	if now >= c.liveDue {
		c.reportLive()
		c.liveDue = now + livePeriod
	}
	return min(wake, c.liveDue)
}

// faultsOver says that no fault keeps the trial going. Only a restart can
// matter to work that has ended.
func (c *loop) faultsOver() bool {
	return c.Done() || c.spec.Plan.Finite && !c.RestartPending()
}

// anyRunning overlooks the nodes that faults spare, and programs beside a workload.
func (c *loop) anyRunning() bool {
	return slices.ContainsFunc(c.Targets(), func(id node.ID) bool { return c.checkers.judges[0].covers(id) && c.Running(id) })
}

// partOfRestart finds the kill with which the restart of a live node begins. The
// time that follows it is our own start-up, and no outage of the protocol's.
func (c *loop) partOfRestart(outage reports.Outage) bool {
	return outage.Action == string(node.FaultKill) && slices.ContainsFunc(c.faults, func(kill reports.Fault) bool {
		isItsRestart := func(line fault.Fault) bool { return line.Text == kill.Text && line.Action == node.FaultRestart }
		return kill.Action == outage.Action && kill.At == outage.At && slices.ContainsFunc(c.spec.Faults, isItsRestart)
	})
}

func (c *loop) reportLive() {
	live := reports.Live{Traffic: c.driver.Traffic()}
	if load, ok := c.checkers.presiding().(node.LoadChecker); ok {
		progress := load.Progress()
		live.Published, live.Delivered = progress.Published, progress.Delivered
	}
	c.spec.Live(live)
}

func (c *loop) timeout() error {
	reasons := []string{fmt.Sprintf("not over after %s", c.spec.Timeout)}
	waiting, timed := c.checkers.waiting(), c.awaitedTimers()
	switch {
	case !c.anyRunning():
		reasons = append(reasons, errNoneRunning.Error())
	case len(waiting) > 0:
		reasons = append(reasons, nodesText(waiting)+" still waiting")
	case len(timed) > 0:
		reasons = append(reasons, "timers still set on "+nodesText(timed)+", although the plan has EndWhenQuiet")
	}
	if len(c.drain.undrained) > 0 {
		reasons = append(reasons, "messages still on their way to "+nodesText(c.drain.undrained))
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
