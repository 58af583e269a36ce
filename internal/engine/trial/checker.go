package trial

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
)

// A Healer is the [node.Trial] that every checker gets, as built-in workloads see it.
type Healer interface {
	node.Trial
	// Heal ends every partition, cut, link fault and pause. Until that is done,
	// faults are pending. The dead stay dead.
	Heal()
}

// A Schedule is the [node.Trial] that every checker gets, as the checker of programs sees it.
type Schedule interface {
	node.Trial
	// CheckAllBegun is an error if a fault of the schedule has not happened.
	CheckAllBegun() error
}

// A Historian is a checker whose history is stored with the results, however
// its trial ends.
type Historian interface {
	WriteHistory(io.Writer) error
}

// Failed marks a checker's error as one that shows no violation. Its trial has the status error.
func Failed(err error) error { return failure{reports.StatusError, err} }

// verdict gives a checker's error its status.
func verdict(err error) error {
	if _, marked := errors.AsType[failure](err); marked {
		return err
	}
	return failure{reports.StatusViolation, err}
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
