package check

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A recovery follows the views from the last fault. Its times are 0 until they come.
type recovery struct {
	// underWay says that views have still to change.
	underWay bool
	// installedAt is the latest change of view, and agreedAt the one that ended the recovery.
	faultAt, detectedAt, installedAt, agreedAt time.Duration
	// brokenAt is when the agreement came into doubt. The next change of view undoes it.
	brokenAt time.Duration
}

// A resumption is a subscriber's first delivery from the start of a new view on, or
// 0 if there was none. The flush may deliver a backlog just as the view starts.
type resumption struct{ installed, delivered time.Duration }

func (t *tally) noteInstall(at time.Duration) {
	r := resumption{installed: at}
	if t.last == at {
		r.delivered = at
	}
	t.resumptions = append(t.resumptions, r)
}

func (r *recovery) suspected(at, settlingTime time.Duration) {
	if r.faultAt == 0 || at < r.faultAt {
		return
	}
	if r.detectedAt == 0 && r.underWay || at < r.detectedAt {
		r.detectedAt = at
	}
	// An agreement that did not last was none.
	if since := max(r.agreedAt, r.faultAt); !r.underWay && at > since && at < since+settlingTime {
		r.brokenAt = at
	}
}

func (r *recovery) installed(at time.Duration) {
	r.installedAt = max(r.installedAt, at)
	if r.brokenAt != 0 && at >= r.brokenAt {
		r.underWay, r.agreedAt, r.brokenAt = true, 0, 0
	}
}

func (r *recovery) agree() {
	r.underWay = false
	if r.installedAt >= r.faultAt {
		r.agreedAt = r.installedAt
	}
}

func (r *recovery) detection() *time.Duration {
	if r.detectedAt == 0 {
		return nil
	}
	return new(r.detectedAt - r.faultAt)
}

// failover ends when the views agree and each subscriber that can reach a publisher
// has deliveries again. It is nil if no view changed, or if deliveries never resumed.
func (c *Checker) failover() *time.Duration {
	r := c.recovery
	served := slices.DeleteFunc(c.ledger.subscribers(), func(id node.ID) bool { return !c.reachesPublisher(id) })
	if r.agreedAt == 0 || len(served) == 0 {
		return nil
	}
	end := r.agreedAt
	for _, id := range served {
		if !c.latest(id).anyStay(c.hasPublisher) {
			return nil
		}
		var last resumption
		for _, next := range c.ledger.nodes[id].resumptions {
			if next.installed >= r.faultAt && next.installed <= r.agreedAt {
				last = next
			}
		}
		// A fault in the set-up, or near the load's end, leaves no deliveries to resume.
		if last.installed < c.load.Start || last.delivered == 0 && last.installed+c.usualSilence(id)+c.config.Timing.Heartbeat >= c.loadEnd() {
			continue
		}
		if last.delivered == 0 {
			return nil
		}
		end = max(end, last.delivered)
	}
	return new(end - r.faultAt)
}

func (c *Checker) reachesPublisher(id node.ID) bool {
	for publisher := node.ID(1); c.config.Publishes(publisher); publisher++ {
		if publisher != id && c.connected(id, publisher) {
			return true
		}
	}
	return false
}

func (c *Checker) hasPublisher(s *stay) bool {
	return slices.ContainsFunc(s.view.members, func(m wire.Member) bool { return m != s.process.Member && c.config.Publishes(m.Node) })
}
