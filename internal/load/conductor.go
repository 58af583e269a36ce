package load

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// lead lets the order to begin reach every site before the first operation is due.
const lead = 5 * time.Millisecond

// A conductor is what it takes to give the sites and the servers their orders. Its times are on the nodes' clock.
type conductor struct {
	phase node.Phase
	// ready holds the servers that take requests, and awaited holds those that have yet to carry out an order.
	ready   map[node.ID]bool
	awaited []node.ID
	// statuses holds the latest of each site.
	statuses map[node.ID]siteStatus
	// The load begins at began, and by settled the nodes will have had their time to agree.
	began, settled time.Duration
}

var _ node.Conductor = (*Checker)(nil)

// Over is asked at each of the clients' ticks.
func (c *Checker) Over(p node.Phase) bool {
	switch p {
	case node.PhaseSetUp:
		return len(c.unready()) == 0 && c.systemIsReady()
	case node.PhaseLoad:
		return c.reached(c.began+c.Duration) && c.everySite(func(s siteStatus) bool { return s.Loaded })
	case node.PhaseHeal:
		return len(c.unready()) == 0
	case node.PhaseSettle:
		return len(c.awaited) == 0 && c.reached(c.settled) && c.everySite(func(s siteStatus) bool { return s.Loaded && !s.Busy })
	default:
		return c.orderReads()
	}
}

// Enter implements [node.Conductor].
func (c *Checker) Enter(p node.Phase) {
	c.phase = p
	switch {
	case p == node.PhaseLoad:
		c.began = c.trial.Now() + lead
		c.orderSites(Order{Action: orderLoad, At: c.began})
	case p == node.PhaseSettle:
		c.History.Alive, c.settled = c.NodesWhere(c.trial.Alive), c.trial.Now()+c.Settle
		if c.Bridged && c.eras.Faulted() {
			c.orderBridges(Order{Action: OrderPing, Nodes: c.History.Alive})
		} else if c.Settle > 0 {
			c.settled = max(c.settled, c.recovery()+c.Settle)
		}
	case p == node.PhaseFinalReads && len(c.History.Alive) > 0:
		c.closeHistory()
		c.planReads(c.generator.FinalReads(c.History.Alive))
	case p == node.PhaseStop && c.Bridged:
		c.orderBridges(Order{Action: OrderStop})
	}
}

// recovery is when every link carries messages again. A transport doubles its wait after each
// failure, so it may stay silent after a fault for as long as the fault lasted.
func (c *Checker) recovery() time.Duration {
	if !c.eras.Faulted() {
		return 0
	}
	first, last := c.eras[1].From, c.eras.Last().From
	return c.trial.Started() + last + min(last-first, c.Duration)
}

// reached also has the question asked again at that time, since faults may have stopped every site's ticks.
func (c *Checker) reached(at time.Duration) bool {
	c.trial.AskAgainAt(at)
	return c.trial.Now() >= at
}

func (c *Checker) running(id node.ID) bool { return c.trial.Alive(id) && !c.trial.Paused(id) }

func (c *Checker) everySite(holds func(siteStatus) bool) bool {
	return !slices.ContainsFunc(c.sites(), func(id node.ID) bool { return c.running(id) && !holds(c.statuses[id]) })
}

func (c *Checker) unready() []node.ID {
	return c.NodesWhere(func(id node.ID) bool { return c.running(id) && !c.ready[id] })
}

// noteReady lets a site that has restarted, or was paused in set-up, join the load.
func (c *Checker) noteReady(id node.ID) {
	c.ready[id] = true
	if c.Site == 0 && c.phase > node.PhaseSetUp {
		c.trial.Input(id, model.Encode(Order{Action: orderRejoin, At: c.began, LastID: c.lastID}))
	}
}

func (c *Checker) orderSites(o Order) {
	for _, id := range c.sites() {
		if id == c.Site || c.ready[id] {
			c.trial.Input(id, model.Encode(o))
		}
	}
}

func (c *Checker) orderBridges(o Order) {
	c.awaited = slices.Clone(c.History.Alive)
	for _, id := range c.History.Alive {
		c.trial.Input(id, model.Encode(o))
	}
}
