package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/units"
)

const (
	messageCostKey, syncTimeKey = "message-cost", "sync-time"
	maxCost                     = time.Second
)

// ParseCost reads the time that something takes in virtual time.
func ParseCost(text string) (time.Duration, error) {
	cost, err := units.ParseDuration(text)
	if err == nil && cost > maxCost {
		err = fmt.Errorf("%q is more than the limit of %s", text, maxCost)
	}
	return cost, err
}

// costs reads an axis that only virtual time has. Without such a carrier, the error is refusal.
func (r *resolver) costs(key string, carriers []Cell, refusal string) (costs []time.Duration, err error) {
	for _, v := range r.get(key) {
		if !slices.ContainsFunc(carriers, func(c Cell) bool { return c.Backend.InVirtualTime() }) {
			return nil, v.errorf("%s", refusal)
		}
		cost, err := ParseCost(v.text)
		if err != nil {
			return nil, v.wrap(err)
		}
		if !slices.Contains(costs, cost) {
			costs = append(costs, cost)
		}
	}
	return costs, nil
}

// withCosts makes a copy of each virtual carrier for each cost.
func withCosts(carriers []Cell, key string, costs []time.Duration, set func(*Cell, time.Duration)) (costed []Cell) {
	for _, c := range carriers {
		if !c.Backend.InVirtualTime() || costs == nil {
			costed = append(costed, c)
			continue
		}
		for _, cost := range costs {
			copied := c
			copied.Varying = append(slices.Clone(c.Varying), Setting{key, cost.String()})
			set(&copied, cost)
			costed = append(costed, copied)
		}
	}
	return costed
}

func (r *resolver) withMessageCosts(carriers []Cell) ([]Cell, error) {
	costs, err := r.costs(messageCostKey, carriers, "only --network virtual has a cost for each message; on the other backends, nodes use real CPU time or none")
	return withCosts(carriers, messageCostKey, costs, func(c *Cell, cost time.Duration) { c.MessageCost = &cost }), err
}

func (r *resolver) syncTimes(groups, carriers []Cell) ([]time.Duration, error) {
	given := r.get(syncTimeKey)
	if given == nil {
		return nil, nil
	}
	applies := false
	for _, g := range groups {
		startsProcesses := r.layoutOf(g).startsProcesses
		applies = applies || startsProcesses
		switch o := (owner{g.Workload.Name, g.Workload.Params}); {
		case !o.declares(syncTimeKey):
		case g.RunsPrograms():
			return nil, given[0].errorf("%s also has a parameter sync-time, and the results could not tell the two apart: give the parameter another name", o.name)
		case r.setValues(syncTimeKey) == nil:
			return nil, given[0].errorf("this is the cost of a program's sync, and not the parameter of %s. For that, write --set sync-time, or --vary set.sync-time in a search", o.name)
		}
	}
	if !applies {
		return nil, given[0].errorf("only programs and Maelstrom nodes have a cost for each sync, and this sweep runs none")
	}
	return r.costs(syncTimeKey, carriers, "only --network virtual has a cost for each sync; in real time, a sync takes as long as the disk does")
}

// withSyncTimes adds no carriers for a cell without programs.
func (c Cell) withSyncTimes(carriers []Cell, times []time.Duration) []Cell {
	if times == nil || !c.nodeLayout().startsProcesses {
		return carriers
	}
	return withCosts(carriers, syncTimeKey, times, func(c *Cell, cost time.Duration) { c.SyncTime = &cost })
}

// checkNodeLimit keeps the lower limit for every backend but the virtual one.
func checkNodeLimit(groups, carriers []Cell) error {
	most := slices.MaxFunc(groups, func(a, b Cell) int { return a.Nodes - b.Nodes }).Nodes
	if most > maxNodes && slices.ContainsFunc(carriers, func(c Cell) bool { return !c.Backend.InVirtualTime() }) {
		return TooManyNodes(most)
	}
	return nil
}
