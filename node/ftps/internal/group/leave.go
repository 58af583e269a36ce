package group

import (
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Leave refuses further multicasts, and leaves once the earlier ones are
// stable. [wire.Left] follows.
func (g *Group) Leave() {
	g.leaving = true
	g.wake()
}

// depart has the others change view at once. From now on the hub answers for
// this member, so no stale offer can merge it back in.
func (g *Group) depart() {
	g.resign()
	if g.following != nil {
		g.refuse(g.following.leader(), g.following.view.ID)
	}
	farewell := func(view wire.View) {
		for _, m := range view.Members {
			if m != g.hub.self {
				g.send(m.Node, message{kind: wire.Absent, about: view.ID, reason: left})
			}
		}
	}
	farewell(g.view)
	if g.prepared != nil {
		farewell(g.prepared.view)
	}
	g.hub.Send(g.hub.gossip, wire.Advert, g.id, &gossip.Advert{Group: g.id})
	g.hub.Env.StopTimer(workTimer(g.id))
	g.stopLayers()
	g.hub.groups = slices.DeleteFunc(g.hub.groups, func(other *Group) bool { return other == g })
	g.app.Notify(wire.Left)
}
