package check

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

func (c *Checker) runs(id node.ID) bool { return c.trial.Alive(id) && !c.trial.Paused(id) }

func (c *Checker) running(m wire.Member) bool {
	return c.runs(m.Node) && c.trial.Incarnation(m.Node) == m.Incarnation
}

func (c *Checker) connected(a, b node.ID) bool {
	return c.runs(a) && c.runs(b) && (a == b || c.trial.Reaches(a, b) && c.trial.Reaches(b, a))
}

// those lists the running clients and servers that pass a test.
func (c *Checker) those(test func(*process) bool) (ids []node.ID) {
	for id := node.ID(1); id < c.config.Gossip(); id++ {
		if c.runs(id) && test(c.latest(id)) {
			ids = append(ids, id)
		}
	}
	return ids
}

// someone says that those would list a process, and stops at the first.
func (c *Checker) someone(test func(*process) bool) bool {
	for id := node.ID(1); id < c.config.Gossip(); id++ {
		if c.runs(id) && test(c.latest(id)) {
			return true
		}
	}
	return false
}

func (p *process) anyStay(test func(*stay) bool) bool {
	for _, s := range p.stays {
		if !s.left && test(s) {
			return true
		}
	}
	return false
}

// Waiting implements [node.Checker], and property 9. No wait proves that members
// will never agree, so a trial that breaks it ends as a timeout that names them.
func (c *Checker) Waiting() []node.ID {
	if len(c.eras.Last().RunningNodes()) == 0 {
		return orAll(nil, c.config.Clients)
	}
	if !c.opened {
		return orAll(c.those(func(p *process) bool { return c.config.IsServer(p.Node) && p.state == nil }), c.config.Clients)
	}
	if !c.load.Load {
		// Comparing views is costly, and each of thousands of topics brings a call.
		if unready := c.those(c.unready); unready != nil {
			return unready
		}
		return orAll(c.those(c.apart), c.config.Clients)
	}
	if busy := c.those(func(p *process) bool { return c.config.IsClient(p.Node) && !p.finished }); busy != nil {
		return busy
	}
	if waiting := c.those(func(p *process) bool { return c.unready(p) || c.apart(p) || p.behind() }); waiting != nil {
		return waiting
	}
	return c.those(c.unsettled)
}

// settlingTime is long enough for a member to be suspected and the view to change again.
func (c *Checker) settlingTime() time.Duration { return 2 * c.config.Timing.Timeout }

// unsettled says that a process's view is too new to be trusted: a group that keeps
// splitting and merging agrees for an instant each time. Joins and leaves alone
// give no reason for doubt.
func (c *Checker) unsettled(p *process) bool {
	troubled := c.eras.Faulted() || len(c.suspicions) > 0
	return troubled && p.installedAt > c.load.Start-lead && c.trial.Now() < p.installedAt+c.settlingTime()
}

// orAll keeps a trial whose load has not begun, or cannot end, from being over.
func orAll(ids []node.ID, clients int) []node.ID {
	if len(ids) == 0 {
		for id := range clients {
			ids = append(ids, node.ID(id+1))
		}
	}
	return ids
}

// unready says that a client waits for a topic. Once the load runs, one that
// cannot be served has only to be told so. Nor does the load wait for a
// subscriber whose topic the servers have lost.
func (c *Checker) unready(p *process) bool {
	if !c.load.Load && c.config.IsClient(p.Node) && (len(p.claims) < c.claims(p.Node) || len(p.pending) > 0 && c.forgotten() == never) {
		return true
	}
	for key, open := range p.pending {
		if !c.load.Load && key.announce || c.servable(p.Node, key, open) {
			return true
		}
	}
	return false
}

func (c *Checker) claims(id node.ID) (count int) {
	if c.config.Publishes(id) {
		count += c.config.Topics
	}
	if c.config.IsSubscriber(id) {
		count += c.config.Subscriptions
	}
	return count
}

// servable says that a claim is still worth waiting for. Servers that have lost
// a topic keep its subscribers waiting, and never fail them.
func (c *Checker) servable(id node.ID, key claimKey, open *claim) bool {
	first := c.coordinator()
	if first == 0 || !c.connected(id, first) || !c.connected(id, c.config.Gossip()) || !c.connected(first, c.config.Gossip()) {
		return !open.failed && c.forgotten() == never
	}
	_, exists := c.latest(first).state[key.topic]
	return exists || key.announce
}

// apart says that a process is in a view with one that it does not reach, or
// that is in another; or is not in the view of one that it does reach.
func (c *Checker) apart(p *process) bool {
	if c.config.IsServer(p.Node) && p.stays[wire.Servers] == nil {
		return true
	}
	return p.anyStay(func(s *stay) bool { return s.blocked != 0 || !c.whole(s) || c.shouldMerge(s) })
}

func (c *Checker) whole(s *stay) bool {
	return !slices.ContainsFunc(s.view.stays, func(other *stay) bool {
		return other == nil || other.next != nil || other.left || !c.running(other.process.Member) || !c.connected(s.process.Node, other.process.Node)
	})
}

// shouldMerge finds another view of the group, all of whose members reach all
// of this one's. Two that were never together need the gossip service to meet.
func (c *Checker) shouldMerge(s *stay) bool {
	self := s.process
	if s.view.members[0] != self.Member {
		return false
	}
	for id := node.ID(1); id < c.config.Gossip(); id++ {
		other := c.latest(id).stays[s.view.group]
		if other == nil || other.left || other.view == s.view || other.view.members[0].Node != id || !c.meshed(s.view, other.view) {
			continue
		}
		gossip := c.config.Gossip()
		if c.connected(self.Node, gossip) && c.connected(id, gossip) || s.joining == 0 && wereTogether(s, other) {
			return true
		}
	}
	return false
}

func (c *Checker) meshed(a, b *view) bool {
	for _, m := range a.members {
		if slices.ContainsFunc(b.members, func(other wire.Member) bool { return !c.connected(m.Node, other.Node) }) {
			return false
		}
	}
	return true
}

// wereTogether says that two processes have shared a view since they last joined.
func wereTogether(a, b *stay) bool {
	for ; a != nil; a = a.previous {
		for s := b; s != nil && s.view.id.Counter >= a.view.id.Counter; s = s.previous {
			if s.view == a.view {
				return true
			}
		}
	}
	return false
}

// behind says that a member has not told of delivering all that the others have
// told of sending.
func (p *process) behind() bool {
	return p.anyStay(func(s *stay) bool {
		for rank, from := range s.view.stays {
			if from != nil && s.delivered[rank] < from.sent {
				return true
			}
		}
		return false
	})
}
