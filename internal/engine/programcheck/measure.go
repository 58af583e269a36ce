package programcheck

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
)

// maxNames bounds the different operations, figures and held roles, each.
const maxNames = 100

func (c *checker) addFigure(id node.ID, e program.Event) error {
	if c.figures[e.Text] == nil {
		if len(c.figures) == maxNames {
			return fmt.Errorf("reported more than the limit of %d different metrics", maxNames)
		}
		c.figures[e.Text] = map[node.ID]float64{}
	}
	c.figures[e.Text][id] = e.Value
	return nil
}

func (c *checker) measure() (node.Outcome, error) {
	extra, err := c.combineFigures()
	if err != nil {
		return node.Outcome{}, err
	}
	outcome := node.Outcome{RunTime: new(max(c.endedAt-c.readyAt, 0))}
	switch {
	case c.meter.Ended() > 0:
		outcome, err = c.measureOperations(extra)
	case len(c.claims) > 0:
		outcome.Outages = meter.Outages(c.eras, c.trial.Started(), func(from, to time.Duration) (time.Duration, bool) {
			return c.vacantFor(from, min(to, max(c.endedAt, from)))
		})
	}
	outcome.Failover, outcome.Election, outcome.Extra = c.failover(), c.election(), extra
	return outcome, err
}

// combineFigures refuses a figure that a live node did not print, since a sum without it would look right.
func (c *checker) combineFigures() (map[string]float64, error) {
	ways := map[string]role.Combine{}
	for _, m := range c.members {
		for _, figure := range m.role.Figures {
			ways[figure.Name] = figure.Combine
			if _, found := c.figures[figure.Name][m.id]; !found && figure.Regex != "" && c.trial.Alive(m.id) {
				return nil, missingFigure(m, figure)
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

func missingFigure(m *member, figure role.Figure) error {
	err := fmt.Errorf("node %d (%s) printed no line that matches the figure %s: %s", m.id, m.role.Name, figure.Name, figure.Regex)
	if m.exited {
		return err
	}
	return fmt.Errorf("%w (it was still running, and %s)", err, program.BufferingAdvice)
}
