package load

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	// finalReadPause separates the attempts at a final read.
	finalReadPause = 500 * time.Millisecond
	// finalReadWindow is how many final reads may be under way at once.
	finalReadWindow = 256
)

// finalReads are those of one site. Each is repeated until it is served.
type finalReads struct {
	batches int
	// Those in unread have yet to be sent, and those in refused wait for nextAttempt. None is sent after lastAttempt.
	unread, refused          []model.FinalRead
	nextAttempt, lastAttempt time.Duration
	// nextRepeat is when the unanswered ones are sent again, if they can be lost.
	nextRepeat time.Duration
}

func (c *Clients) addFinalReads(order Order) {
	c.batches++
	c.lastID, c.unread = max(c.lastID, order.LastID), append(c.unread, order.Reads...)
	c.lastAttempt = max(order.At, c.env.Now()) + c.OpTimeout
	if c.batches == 1 {
		// A system that is still electing a leader may drop the first reads, so each gets a second try.
		c.lastAttempt += finalReadPause
	}
	c.readFinally()
}

func (c *Clients) readFinally() {
	now := c.env.Now()
	if now >= c.nextAttempt && len(c.refused) > 0 {
		c.unread, c.refused, c.nextAttempt = slices.Concat(c.unread, c.refused), nil, now+finalReadPause
	}
	for len(c.unread) > 0 && len(c.pending) < finalReadWindow && now < c.lastAttempt {
		next := c.unread[0]
		c.unread = c.unread[1:]
		client := slices.Index(c.Servers, next.Node) % c.Clients
		c.start(c.nextOwnID(), client, &model.Operation{Node: next.Node, Request: next.Request, Due: now, Final: true})
	}
}

// repeatFinalReads keeps a lost datagram from leaving the trial without a verdict.
// A read changes nothing, so it may be served twice.
func (c *Clients) repeatFinalReads() {
	if !c.delivery.Lossy || c.Site == 0 || c.env.Now() < c.nextRepeat {
		return
	}
	c.nextRepeat = c.env.Now() + c.delivery.Patience
	for _, id := range c.unended {
		op := c.pending[id]
		if op != nil && op.Final && c.env.Now() >= op.Due+c.delivery.Patience {
			c.send(op)
		}
	}
}

func (c *Clients) finalReadEnded(op *model.Operation) {
	if op.Served() {
		c.lastAttempt = max(c.lastAttempt, op.Ended+c.OpTimeout)
	} else {
		c.refused = append(c.refused, model.FinalRead{Node: op.Node, Request: op.Request})
	}
}

func (c *Clients) readsLeft() bool {
	return len(c.unread)+len(c.refused) > 0 && c.env.Now() < c.lastAttempt
}

// A reading is the checker's side of the final reads. Only the checker has heard of all operations, so it plans them.
type reading struct {
	generator model.Generator
	// unordered holds the reads that no site has been given yet, and ordered counts the batches. Both are by site.
	unordered map[node.ID][]model.FinalRead
	ordered   map[node.ID]int
}

func (c *Checker) planReads(reads []model.FinalRead) {
	for _, read := range reads {
		site := cmp.Or(c.Site, read.Node)
		c.unordered[site] = append(c.unordered[site], read)
	}
}

// orderReads gives a site a batch only when it has taken the last, so that orders never pile up.
// It says whether all reads are over.
func (c *Checker) orderReads() (over bool) {
	over = true
	for _, site := range c.sites() {
		status := c.statuses[site]
		if len(c.unordered[site]) > 0 && status.Batches == c.ordered[site] {
			order := Order{Action: orderFinalReads, Reads: c.unordered[site], At: c.recovery(), LastID: max(c.lastID, c.Operations())}
			c.trial.Input(site, model.Encode(order))
			c.unordered[site] = nil
			c.ordered[site]++
		}
		over = over && status.Batches == c.ordered[site] && !status.Busy
	}
	return over
}
