package maelstrom

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/phase"
	"github.com/lossybench/lossybench/internal/node"
)

// A conductor is what it takes to give the clients and the bridges their orders.
type conductor struct {
	phase phase.Phase
	// ready holds the nodes that have answered init, and awaited holds those that have yet to carry out an order.
	ready   map[node.ID]bool
	awaited []node.ID
	// settled is when the nodes will have had their time to agree.
	settled      time.Duration
	clientStatus clientStatus
}

var _ phase.Conductor = (*checker)(nil)

// Over is asked at each of the clients' ticks.
func (c *checker) Over(p phase.Phase) bool {
	status := c.clientStatus
	switch p {
	case phase.SetUp, phase.Heal:
		return len(c.unready()) == 0
	case phase.Load:
		return status.Started == c.operations()
	case phase.Settle:
		return len(c.awaited) == 0 && !status.Busy && (!c.converges || c.trial.Now() >= c.settled)
	default:
		return !c.converges || status.Final && !status.Busy
	}
}

func (c *checker) Enter(p phase.Phase) {
	c.phase = p
	switch {
	case p == phase.Load:
		c.trial.Input(c.clientProcess(), encode(order{Action: orderLoad}))
	case p == phase.Settle:
		c.alive, c.settled = c.nodesWhere(c.trial.Alive), c.trial.Now()+c.settle
		// After a long cut, a transport may wait for seconds before it tries again.
		if c.converges && c.eras.Faulted() {
			c.orderBridges(order{orderPing, c.alive})
		}
	case p == phase.FinalReads && c.converges:
		c.trial.Input(c.clientProcess(), encode(order{orderFinalReads, c.alive}))
	case p == phase.Stop:
		c.orderBridges(order{Action: orderStop})
	}
}

func (c *checker) unready() []node.ID {
	return c.nodesWhere(func(id node.ID) bool { return c.trial.Alive(id) && !c.trial.Paused(id) && !c.ready[id] })
}

func (c *checker) orderBridges(o order) {
	c.awaited = slices.Clone(c.alive)
	for _, id := range c.alive {
		c.trial.Input(id, encode(o))
	}
}
