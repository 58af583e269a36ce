package check

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Holder implements [node.RoleChecker].
func (c *Checker) Holder(role string) node.ID {
	switch {
	case role == Coordinator:
		return c.coordinator()
	case !c.load.Load:
		return 0
	case role == Sequencer:
		return c.sequencer()
	case role != Publisher:
		return 0
	}
	for id := node.ID(1); c.config.Publishes(id); id++ {
		if c.trial.Alive(id) {
			return id
		}
	}
	return 0
}

// The roles that a fault may name.
const (
	Coordinator = "coordinator"
	Sequencer   = "sequencer"
	Publisher   = "publisher"
)

// coordinator is the first of a majority view whose members all have its state.
func (c *Checker) coordinator() node.ID {
	for id := node.ID(c.config.Clients + 1); c.config.IsServer(id); id++ {
		s := c.latest(id).stays[wire.Servers]
		if s == nil || !c.trial.Alive(id) || s.view.members[0].Node != id {
			continue
		}
		if !slices.ContainsFunc(s.view.stays, func(other *stay) bool { return other == nil || !other.adopted || other.next != nil }) {
			return id
		}
	}
	return 0
}

// sequencer is the first of the largest view, in the first group that has one.
func (c *Checker) sequencer() node.ID {
	var best *view
	for id := node.ID(1); c.config.IsClient(id); id++ {
		for _, s := range c.latest(id).stays {
			v := s.view
			if !s.left && c.trial.Alive(id) && (best == nil || v.group.Number() < best.group.Number() || v.group == best.group && len(v.members) > len(best.members)) {
				best = v
			}
		}
	}
	if best == nil || !c.trial.Alive(best.members[0].Node) || c.latest(best.members[0].Node).Member != best.members[0] {
		return 0
	}
	return best.members[0].Node
}
