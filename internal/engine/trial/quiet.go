package trial

import (
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
)

// awaitedTimers lists the nodes whose timers keep the trial from ending.
func (c *loop) awaitedTimers() []node.ID {
	if !c.spec.Plan.EndWhenQuiet {
		return nil
	}
	return c.driver.WithTimers()
}

// endQuietly extends a trial to what was observed while it waited for timers.
func (c *loop) endQuietly() {
	if c.spec.Plan.EndWhenQuiet && c.last.At > c.ended {
		c.ended = c.last.At
		c.driver.Settled()
	}
}

// cutShort says that timers might have sent more. A protocol with heartbeats always has some
// set, and so does the bridge to a subprocess.
func (c *loop) cutShort(traffic reports.Traffic) bool {
	return c.spec.Plan.Heartbeat == 0 && !c.spec.Plan.Subprocesses && len(traffic.Background) == 0 && len(c.driver.WithTimers()) > 0
}
