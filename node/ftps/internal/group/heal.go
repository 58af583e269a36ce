package group

import (
	"cmp"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	// maxHops bounds the forwarding of probes and offers toward a coordinator.
	maxHops = 4
	// memoryTimeouts is how many suspicion timeouts a lost member is looked for.
	memoryTimeouts = 300
)

// A healer finds concurrent views, and holds those that asked to merge.
type healer struct {
	joining *join // nil once joined
	offers  []offer
	// lost are former members, probed when the gossip service is silent.
	lost  []lostMember
	drops []dropRecord
	// offeredTo are the coordinators that the current view has asked to merge.
	offeredTo []node.ID
	// The ticks of the last advert, the last hints, and the first that allows an offer.
	advertised, hinted, nextOffer int
}

type offer struct {
	view wire.View
	hops int
}

type lostMember struct {
	node  node.ID
	since int
}

// A join is a view of one that looks for the rest of its group.
type join struct {
	hints, failed []node.ID
	// complete says that the hints are all there are. waited counts ticks since.
	complete       bool
	waited, offers int
}

// Admitting says that this joiner's merge with its group has begun.
func (g *Group) Admitting() bool { return g.following != nil && g.following.foreign }

// GossipAnswers says that the gossip service was heard in the last suspicion timeout.
func (g *Group) GossipAnswers() bool {
	return g.heal.hinted > 0 && g.hub.Ticks-g.heal.hinted <= g.hub.TimeoutTicks
}

// advertPeriod gets several adverts out in one suspicion timeout.
func (g *Group) advertPeriod() int { return max(1, g.hub.TimeoutTicks/4) }

func (g *Group) advertise() {
	if g.rank != 0 {
		return
	}
	g.heal.advertised = g.hub.Ticks
	advert := gossip.Advert{Group: g.id, Token: g.view.ID.Counter, Joining: g.heal.joining != nil, Lifetime: 3 * g.hub.Timing.Timeout}
	for _, m := range g.view.Members {
		advert.Members = append(advert.Members, m.Node)
	}
	g.hub.Repeat(g.hub.gossip, wire.Advert, g.id, &advert)
}

func (g *Group) seekOthers() {
	h := &g.heal
	if j := h.joining; j != nil {
		// Time lost in a merge that fails says nothing of the other hints.
		if j.complete && !g.blocked {
			j.waited++
		}
		g.advertise()
		g.tryJoin()
		return
	}
	for len(h.lost) > 0 && g.hub.Ticks-h.lost[0].since > memoryTimeouts*g.hub.TimeoutTicks {
		h.lost = h.lost[1:]
	}
	if g.rank != 0 || g.hub.Ticks-h.advertised < g.advertPeriod() {
		return
	}
	g.advertise()
	if g.hub.Ticks-h.hinted > g.hub.TimeoutTicks {
		for _, m := range h.lost {
			g.probe(m.node, false)
		}
	}
}

func (g *Group) onHints(hints gossip.Hints) {
	g.heal.hinted = g.hub.Ticks
	if hints.Token != g.view.ID.Counter {
		return
	}
	j := g.heal.joining
	if j == nil {
		for _, id := range hints.Nodes {
			g.probe(id, false)
		}
		return
	}
	j.complete = hints.Complete
	j.failed = slices.DeleteFunc(j.failed, func(id node.ID) bool { return !slices.Contains(hints.Nodes, id) })
	j.hints = slices.DeleteFunc(hints.Nodes, func(id node.ID) bool { return slices.Contains(j.failed, id) })
	if j.offers == 0 || len(j.hints) == 0 {
		g.tryJoin()
	}
}

// exhausted says that no hinted member is left, or that they have had time to
// replace a dead coordinator and still none has answered.
func (j *join) exhausted(timeoutTicks int) bool {
	return j.complete && (len(j.hints) == 0 || j.waited > 2*timeoutTicks)
}

// tryJoin offers this view to the next hinted member, or settles for being alone.
func (g *Group) tryJoin() {
	switch j := g.heal.joining; {
	case g.blocked:
	case j.exhausted(g.hub.TimeoutTicks):
		g.finishJoin()
	case len(j.hints) > 0:
		g.send(j.hints[j.offers%len(j.hints)], message{kind: wire.Offer, other: g.view})
		j.offers++
	}
}

func (g *Group) loseHint(id node.ID) {
	if j := g.heal.joining; j != nil && slices.Contains(j.hints, id) {
		j.hints = slices.DeleteFunc(j.hints, func(hint node.ID) bool { return hint == id })
		j.failed = append(j.failed, id)
		g.tryJoin()
	}
}

// finishJoin follows each new view, and the end of a search that found nobody.
// A view of one that replaces a failed merge is still joining.
func (g *Group) finishJoin() {
	g.heal.nextOffer, g.heal.offeredTo = 0, nil
	g.heal.lost = slices.DeleteFunc(g.heal.lost, func(m lostMember) bool { return g.view.Rank(m.node) >= 0 })
	j := g.heal.joining
	if j != nil && (len(g.peers) > 1 || j.exhausted(g.hub.TimeoutTicks)) {
		g.heal.joining = nil
		g.app.Notify(wire.Joined)
		g.wake()
	}
	g.advertise()
}

// settled says that this member leads a view that is fit to merge.
func (g *Group) settled() bool {
	return g.rank == 0 && g.heal.joining == nil && !g.doomed && !g.blocked
}

func (g *Group) probe(id node.ID, isReply bool) {
	if g.settled() && g.view.Rank(id) < 0 {
		g.send(id, message{kind: wire.Probe, other: g.view, isReply: isReply})
	}
}

// onProbe has the lesser of two views offer itself to the greater.
func (g *Group) onProbe(m *message) {
	other := m.other.Members[0].Node
	switch {
	case overlap(g.view, m.other.Members): // one of the two is about to end
	case g.rank != 0 && m.hops < maxHops:
		g.send(g.peers[0].Node, message{kind: wire.Probe, other: m.other, hops: m.hops + 1, isReply: m.isReply})
	case outranks(g.view, m.other):
		if !m.isReply {
			g.probe(other, true)
		}
	case g.settled() && g.mayOffer(other):
		g.send(other, message{kind: wire.Merge, other: g.view})
	}
}

// mayOffer tries one new coordinator in each period, so that two seldom start a
// merge with this view at once. One that cannot merge must not use up the turn.
func (g *Group) mayOffer(to node.ID) bool {
	h := &g.heal
	if slices.Contains(h.offeredTo, to) {
		return true
	}
	if g.hub.Ticks < h.nextOffer {
		return false
	}
	h.nextOffer = g.hub.Ticks + g.advertPeriod()
	h.offeredTo = append(h.offeredTo[max(0, len(h.offeredTo)-wire.MaxMembers):], to)
	return true
}

func outranks(a, b wire.View) bool {
	return cmp.Or(
		cmp.Compare(len(a.Members), len(b.Members)),
		cmp.Compare(a.ID.Counter, b.ID.Counter),
		cmp.Compare(a.Members[0].Node, b.Members[0].Node),
	) > 0
}

func (g *Group) onOffer(from node.ID, m *message) {
	h := &g.heal
	if g.leading != nil && m.hops == 0 {
		// The change under way may be slow, and the joiner must not settle for being alone.
		g.send(from, message{kind: wire.Pong})
	}
	joiner := m.other.Members[0]
	if g.rank == 0 && g.dropRecordOf(joiner) != nil {
		g.startSurvey(m.other) // it has failed this view before
		return
	}
	g.withdrawOffer(joiner.Node)
	if len(h.offers) < wire.MaxMembers {
		h.offers = append(h.offers, offer{view: m.other, hops: m.hops})
		g.wake()
	}
}

func (g *Group) withdrawOffer(joiner node.ID) {
	g.heal.offers = slices.DeleteFunc(g.heal.offers, func(o offer) bool { return o.view.Members[0].Node == joiner })
}

func (g *Group) forwardOffers(to node.ID) {
	for _, o := range g.heal.offers {
		if o.hops < maxHops {
			g.send(to, message{kind: wire.Offer, other: o.view, hops: o.hops + 1})
		}
	}
	g.heal.offers = nil
}

func (g *Group) remember(m wire.Member) {
	g.countDrop(m)
	g.forget(m.Node)
	if len(g.heal.lost) < wire.MaxMembers {
		g.heal.lost = append(g.heal.lost, lostMember{m.Node, g.hub.Ticks})
	}
}

func (g *Group) forget(id node.ID) {
	g.heal.lost = slices.DeleteFunc(g.heal.lost, func(m lostMember) bool { return m.node == id })
}
