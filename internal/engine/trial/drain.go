package trial

import (
	"context"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// Asking whether messages have drained wakes every node, so it backs off.
const firstDrainPause, longestDrainPause = 2 * time.Millisecond, 50 * time.Millisecond

// A drain is the wait for the last messages, once the checkers wait for nobody.
type drain struct {
	began      bool
	due, pause time.Duration
	undrained  []node.ID
}

func (d drain) isDue(now time.Duration) bool { return d.began && now >= d.due }

// noteProgress begins the drain, or gives it up if a checker waits again.
func (c *loop) noteProgress(now time.Duration) {
	if c.spec.Setup.Endless {
		return
	}
	if c.spec.Plan.Finite && !c.Done() && c.workDone() {
		c.EndRepeats()
	}
	switch {
	case !c.faultsOver() || c.Stopping() || len(c.checkers.waiting()) > 0:
		c.drain = drain{}
	case !c.drain.began:
		c.drain = drain{began: true, due: now, pause: firstDrainPause}
		c.ended, c.ending = max(c.last.At, c.started+c.lastFault()), c.last.Cause
		c.driver.Settled()
	}
}

// workDone says that finite work has ended. A program that ends the trial has not, while it is dead.
func (c *loop) workDone() bool {
	enders := c.roles.Nodes(func(r role.Role) bool { return r.EndsTrial })
	return len(c.checkers.waiting()) == 0 && !slices.ContainsFunc(enders, func(id node.ID) bool { return !c.Alive(id) })
}

// checkDrained asks the nodes, and says whether the trial is over.
func (c *loop) checkDrained(ctx context.Context, now, deadline time.Duration) (over bool, err error) {
	if c.drain.undrained, err = c.driver.Undrained(ctx, deadline, c.open); err != nil {
		return false, err
	}
	if err := c.hear(ctx, now); err != nil {
		return false, err
	}
	if len(c.drain.undrained) > 0 || len(c.checkers.waiting()) > 0 || len(c.awaitedTimers()) > 0 {
		c.drain.due = c.Now() + c.drain.pause
		c.drain.pause = min(2*c.drain.pause, longestDrainPause)
		return false, nil
	}
	// What was observed during the wait for timers belongs to the trial.
	if c.spec.Plan.EndWhenQuiet && c.last.At > c.ended {
		c.ended = c.last.At
		c.driver.Settled()
	}
	return true, nil
}

// awaitedTimers lists the nodes whose timers keep the trial from ending.
func (c *loop) awaitedTimers() []node.ID {
	if !c.spec.Plan.EndWhenQuiet {
		return nil
	}
	return c.driver.WithTimers()
}

// cutShort says that timers might have sent more. A protocol with heartbeats always has
// some set, and so do clients that wait for orders.
func (c *loop) cutShort(traffic reports.Traffic) bool {
	return c.spec.Plan.Heartbeat == 0 && c.conductor == nil && len(traffic.Background) == 0 && len(c.driver.WithTimers()) > 0
}
