package load

import (
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/load/model"
)

// A closed loop whose first standstillOperations each take less than instant is stopping virtual time.
const (
	standstillOperations = 2 * maxClients
	instant              = 100 * time.Nanosecond
)

// arrivals are the starts of the load's operations. In an open loop, each starts when it is due,
// whatever is still unanswered. In a closed loop, a client starts one when its last has ended.
type arrivals struct {
	// The load began at began, and its latest operation at latest.
	began, latest time.Duration
	started       int
	// loaded says that no more operations will start.
	loaded bool
	// idle lists the clients of a closed loop that start an operation at the next timer.
	idle []int
}

func (c *Clients) beginLoad(order Order) {
	c.began, c.latest = order.At, order.At
	c.skipTo(order.LastID)
	for client := range c.Clients {
		if c.closedLoop() && c.reaches(c.serverOf(client)) {
			c.idle = append(c.idle, client)
		}
	}
	// What fell due while the site was dead is never sent.
	for order.Action == orderRejoin && c.lastID < c.Operations() && c.began+c.dueAfter(c.lastID+1) < c.env.Now() {
		c.skipTo(c.lastID + 1)
	}
	c.env.SetTimer(timerLoad, c.began-c.env.Now())
}

func (c *Clients) startDue() {
	switch {
	case c.began == 0 || c.env.Now() < c.began || c.loaded:
	case c.closedLoop():
		c.startIdle()
	default:
		c.startScheduled()
	}
}

func (c *Clients) startScheduled() {
	for c.lastID < c.Operations() {
		id := c.lastID + 1
		client, due := c.clientOf(id), c.began+c.dueAfter(id)
		switch {
		case !c.reaches(c.serverOf(client)):
			c.skipTo(id)
		case due > c.env.Now():
			c.env.SetTimer(timerLoad, due-c.env.Now())
			return
		default:
			c.startRequest(id, client, due)
		}
	}
	c.loaded = true
}

func (c *Clients) startIdle() {
	for _, client := range c.idle {
		c.startInLoop(client)
	}
	c.idle = nil
	c.loaded = c.loaded || c.env.Now() >= c.began+c.Duration
}

func (c *Clients) requestEnded(op *model.Operation) {
	c.generator.Ended(op)
	switch {
	case !c.closedLoop():
	case op.Served():
		c.startInLoop(clientNumber(op.Client))
	default:
		// A refusal may take no time, so the client waits for the next tick.
		c.idle = append(c.idle, clientNumber(op.Client))
	}
}

func (c *Clients) startInLoop(client int) {
	now := c.env.Now()
	switch {
	case c.loaded || now >= c.began+c.Duration:
	case c.started == standstillOperations && now-c.began < standstillOperations*instant:
		c.giveUp("the operations take no time, so the closed loop would never end: give the links a delay, or set a number as op-rate")
	case c.lastID >= maxOperations && !c.endless:
		c.giveUp(fmt.Sprintf("the closed loop reached the limit of %d operations after %s: lower duration", maxOperations, (now - c.began).Round(time.Millisecond)))
	default:
		id := c.nextOwnID()
		c.skipTo(id - 1)
		c.startRequest(id, client, now)
	}
}

// nextOwnID deals out the ids to the sites in turn, where no schedule does that.
func (c *Clients) nextOwnID() int {
	id, sites := c.lastID+1, len(c.sites())
	return id + (c.place()-c.lastID%sites+sites)%sites
}

func (c *Clients) startRequest(id, client int, due time.Duration) {
	c.started++
	c.latest = c.env.Now()
	c.start(id, client, &model.Operation{Node: c.serverOf(client), Request: c.generator.Next(id, ClientName(client+1)), Due: due})
}

func (c *Clients) giveUp(why string) {
	c.loaded = true
	c.env.Observe(TopicFailed, []byte(why))
}
