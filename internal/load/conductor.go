package load

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// A conductor is what it takes to give the clients and the nodes their orders.
type conductor struct {
	phase node.Phase
	// ready holds the nodes that have answered init, and awaited holds those that have yet to carry out an order.
	ready   map[node.ID]bool
	awaited []node.ID
	// settled is when the nodes will have had their time to agree.
	settled      time.Duration
	clientStatus clientStatus
}

var _ node.Conductor = (*Checker)(nil)

// Over is asked at each of the clients' ticks.
func (c *Checker) Over(p node.Phase) bool {
	status := c.clientStatus
	switch p {
	case node.PhaseSetUp, node.PhaseHeal:
		return len(c.unready()) == 0
	case node.PhaseLoad:
		return status.Started == c.Operations()
	case node.PhaseSettle:
		return len(c.awaited) == 0 && !status.Busy && c.trial.Now() >= c.settled
	default:
		return status.Final && !status.Busy
	}
}

// Enter implements [node.Conductor].
func (c *Checker) Enter(p node.Phase) {
	c.phase = p
	switch {
	case p == node.PhaseLoad:
		c.trial.Input(c.ClientProcess(), model.Encode(Order{Action: orderLoad}))
	case p == node.PhaseSettle:
		c.History.Alive, c.settled = c.NodesWhere(c.trial.Alive), c.trial.Now()+c.Settle
		// After a long cut, a transport may wait for seconds before it tries again.
		if c.eras.Faulted() {
			c.orderNodes(Order{OrderPing, c.History.Alive})
		}
	case p == node.PhaseFinalReads:
		c.trial.Input(c.ClientProcess(), model.Encode(Order{orderFinalReads, c.History.Alive}))
	case p == node.PhaseStop:
		c.orderNodes(Order{Action: OrderStop})
	}
}

func (c *Checker) unready() []node.ID {
	return c.NodesWhere(func(id node.ID) bool { return c.trial.Alive(id) && !c.trial.Paused(id) && !c.ready[id] })
}

func (c *Checker) orderNodes(o Order) {
	c.awaited = slices.Clone(c.History.Alive)
	for _, id := range c.History.Alive {
		c.trial.Input(id, model.Encode(o))
	}
}
