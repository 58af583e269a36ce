package trial

import (
	"fmt"
	"maps"
	"math"
	"slices"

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

// partialFigures is what a checker keeps from a timeout. A figure that has no
// value yet, such as an average of nothing, is left out.
func (c *loop) partialFigures() map[string]float64 {
	checker, ok := c.checker.(node.PartialChecker)
	if !ok {
		return nil
	}
	figures := maps.Clone(checker.Partial())
	maps.DeleteFunc(figures, func(_ string, value float64) bool { return !storable(value) })
	return figures
}

// checkFigures refuses what JSON cannot hold, which would otherwise end the whole sweep.
func checkFigures(figures map[string]float64) error {
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		if !storable(figures[name]) {
			return fmt.Errorf("the checker's figure %q is %v: leave out a figure that has no value", name, figures[name])
		}
	}
	return nil
}

func storable(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }
