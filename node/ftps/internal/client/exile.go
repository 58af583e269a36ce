package client

import (
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// An exile is the time between a client's eviction and its return. Whatever it
// published meanwhile would reach nobody, so it publishes nothing.
type exile struct {
	// from is the view that went on without the client.
	from  wire.View
	since int
}

// endsWith says that a view has some of the evictors, or is the larger part of the group.
func (e *exile) endsWith(view wire.View) bool {
	return len(view.Members) > len(e.from.Members) ||
		slices.ContainsFunc(e.from.Members, func(m wire.Member) bool { return view.Rank(m.Node) >= 0 })
}

// watchExile ends one that has outlasted evict-after, as the others may be gone for good.
func (m *member) watchExile() {
	hub := m.client.hub
	if m.exile != nil && hub.Ticks-m.exile.since > max(hub.Timing.Ticks(m.stack.EvictAfter), 2*hub.TimeoutTicks) {
		m.exile = nil
		m.client.app.Notify(m.id, wire.Stranded)
		m.Writable()
	}
}
