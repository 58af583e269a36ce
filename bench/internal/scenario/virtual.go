package scenario

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/units"
)

const (
	messageCostKey = "message-cost"
	maxMessageCost = time.Second
)

// withMessageCosts makes a copy of each virtual carrier for each --message-cost.
func (r *resolver) withMessageCosts(carriers []Cell) (costed []Cell, err error) {
	values := r.get(messageCostKey)
	if values == nil {
		return carriers, nil
	}
	if !slices.ContainsFunc(carriers, func(c Cell) bool { return c.Backend.InVirtualTime() }) {
		return nil, values[0].errorf("only --network virtual has a cost for each message; on the other backends, nodes use real CPU time or none")
	}
	for _, c := range carriers {
		if !c.Backend.InVirtualTime() {
			costed = append(costed, c)
			continue
		}
		for _, v := range values {
			cost, err := units.ParseDuration(v.text)
			if err != nil {
				return nil, v.wrap(err)
			}
			if cost > maxMessageCost {
				return nil, v.errorf("%q is more than the limit of %s", v.text, maxMessageCost)
			}
			copied := c
			copied.MessageCost, copied.Varying = &cost, append(slices.Clone(c.Varying), Setting{messageCostKey, cost.String()})
			costed = append(costed, copied)
		}
	}
	return costed, nil
}

// checkNodeLimit keeps the lower limit for every backend but the virtual one.
func checkNodeLimit(groups, carriers []Cell) error {
	most := slices.MaxFunc(groups, func(a, b Cell) int { return a.Nodes - b.Nodes }).Nodes
	if most > maxNodes && slices.ContainsFunc(carriers, func(c Cell) bool { return !c.Backend.InVirtualTime() }) {
		return TooManyNodes(most)
	}
	return nil
}
