// Package group implements partitionable view synchrony.
//
// A member multicasts batches straight to the others, and everyone keeps a
// batch until its sender finds it delivered everywhere (stable.go). The layers
// above choose the order of delivery (layers.go). Nothing is ever sent again within
// a view: silence, a broken link or a gap is an accusation, which another member
// checks (accuse.go) before anyone is excluded (suspect.go).
//
// Failures, leaves, joins and merges all end in the same change of view, which
// one member leads (intra.go) and all follow (vsync.go):
//
//	Propose  stop sending and delivering
//	Report   how many batches I hold, from each member of my view
//	Cut      the most that anyone from your view holds, and whom to repair
//	Ready    I hold all of that
//	Install  deliver up to the cut, and start the new view
//
// A member that has stopped never resumes its view. So the cut covers all that
// it delivered, and it can install the view that it is ready for whenever it
// learns that anyone has, even if the leader died while telling them.
//
// Concurrent views find each other through the gossip service (heal.go), and
// merge once all their members reach each other (survey.go).
package group

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// An Application is the layer above a group. Its methods may call
// [Group.Multicast], [Group.Leave] and [Hub.Join].
type Application interface {
	// Install starts a view. The members must not be changed.
	Install(wire.View)
	// Deliver hands over a multicast, which is valid only during the call.
	Deliver(from wire.Member, data []byte)
	// Writable says that a refused multicast is worth trying again.
	Writable()
	Notify(wire.Event)
}

// A Group is one process's membership of one group.
type Group struct {
	hub   *Hub
	id    wire.Group
	stack stack.Stack
	// named are the layers that the stack names above view synchrony.
	named []stack.Layer
	app   Application

	view   wire.View
	rank   int    // this member's
	peers  []peer // by rank, with this member among them
	layers *layers
	out    outbox

	// doomed says that the view must end, and blocked that its end has begun.
	doomed, blocked bool
	// evictedBy is the last view that went on without this member, and evicted
	// says that it did so from the current view.
	evictedBy wire.View
	evicted   bool
	// dropped are the members of the previous view that went without leaving.
	dropped []wire.Member
	leading *change
	// following is the proposal that this member takes part in, and prepared
	// the last one that it was ready for.
	following, prepared *proposal

	heal    healer
	surveys surveys
	leaving bool

	awake bool       // the work timer is set
	own   []*message // sent by this member to itself
}

// A peer is what a member knows of another, or of itself, in one view.
type peer struct {
	wire.Member
	log log
	// partial is the start of a batch that the peer is sending in pieces.
	partial   []byte
	partialOf batchID
	// published counts the bytes of its multicasts.
	published int
	// acked is how many of this member's batches the peer has acknowledged.
	acked int
	// Of the peer's batches, the application here is done with consumed, the peer
	// has been told of told, and asked is the last delivered one that wants an ack.
	consumed, told, asked int

	silentTicks int
	// accuses holds the ranks that the peer has lost, the last in tick accusedAt.
	accuses         []int
	accusedAt       int
	suspected, left bool
}

// View returns the current view. Its members must not be changed.
func (g *Group) View() wire.View { return g.view }

// EvictedBy returns the view that went on without this member, after [wire.Evicted].
func (g *Group) EvictedBy() wire.View { return g.evictedBy }

// Dropped returns the members of the previous view that are not in this one,
// and did not leave. They may have missed whatever was not stable.
func (g *Group) Dropped() []wire.Member { return g.dropped }

// enter starts a view.
func (g *Group) enter(view wire.View) {
	for i := range g.peers {
		log := &g.peers[i].log
		log.release(log.received(), &g.hub.buffers)
	}
	g.hub.counter = max(g.hub.counter, view.ID.Counter)
	g.view, g.rank = view, view.Rank(g.hub.self.Node)
	g.peers = make([]peer, len(view.Members))
	for i, m := range view.Members {
		g.peers[i].Member = m
	}
	g.startLayers()
	g.out = outbox{batch: g.out.batch[:0], share: g.stack.Window, portion: g.pace(g.peers), refused: g.out.refused, spoke: -1}
	g.doomed, g.blocked, g.evicted = false, false, false
	g.leading, g.following, g.prepared = nil, nil, nil
	g.surveys = surveys{}
	g.app.Install(view)
	g.wake()
}

// wake has work run once the messages that have arrived are handled, so that
// they share one batch or one change of view.
func (g *Group) wake() {
	if !g.awake {
		g.awake = true
		g.hub.Env.SetTimer(workTimer(g.id), 0)
	}
}

func (g *Group) work() {
	g.awake = false
	if g.peers == nil {
		g.enter(wire.View{ID: g.hub.nextViewID(0), Members: []wire.Member{g.hub.self}})
		g.advertise()
	}
	if !g.blocked {
		g.sendBatch()
		g.layers.flush()
	}
	if g.leaving && g.Unstable() == 0 {
		g.depart()
		return
	}
	for g.coordinate(); len(g.own) > 0; g.coordinate() {
		m := g.own[0]
		g.own = g.own[1:]
		g.receive(g.hub.self.Node, m)
	}
	g.reopen()
}

func (g *Group) send(to node.ID, m message) {
	m.group, m.view = g.id, g.view.ID
	if to == g.hub.self.Node {
		own := m
		g.own = append(g.own, &own)
		g.wake()
		return
	}
	g.hub.send(to, m)
}

func (g *Group) receive(from node.ID, m *message) {
	// Only a leader that found everyone ready starts a view, so a message from
	// that view is as good as its Install. No message ever has to be held.
	if p := g.prepared; p != nil && (m.view == p.view.ID || m.reason == evictedYou && m.about == p.view.ID) {
		g.install()
	}
	switch m.kind {
	case wire.Probe:
		g.onProbe(m)
	case wire.Offer:
		g.onOffer(from, m)
	case wire.Merge:
		g.onMerge(m.other)
	case wire.Ping:
		g.send(from, message{kind: wire.Pong})
	case wire.Pong:
		g.onPong(from)
	case wire.Waiting:
		g.onWaiting(from, m)
	case wire.Propose:
		g.onPropose(from, m)
	case wire.Cut:
		g.onCut(from, m)
	case wire.Abort:
		g.onAbort(from, m)
	case wire.Report, wire.Ready, wire.Refuse:
		g.onAnswer(from, m)
	case wire.Absent:
		g.onAbsent(from, m)
	default:
		g.receiveInView(from, m)
	}
}

func (g *Group) receiveInView(from node.ID, m *message) {
	if m.view != g.view.ID {
		g.send(from, message{kind: wire.Absent, about: m.view, reason: movedOn})
		return
	}
	rank := g.view.Rank(from)
	if rank < 0 || g.peers[rank].suspected {
		return
	}
	switch m.kind {
	case wire.Data, wire.Order, wire.Repair, wire.Piece:
		g.onPiece(rank, m)
	case wire.Ack, wire.Heartbeat:
		g.onHeartbeat(rank, m)
	case wire.Suspect:
		g.onSuspect(m)
	case wire.Accuse:
		g.onAccuse(rank, m)
	case wire.Survey:
		g.onSurvey(m.other)
	case wire.Vouch:
		g.onVouch(rank, m)
	}
}

func (g *Group) tick() {
	g.watchPeers()
	g.weighAccusations()
	g.watchWindow()
	g.watchLeading()
	g.watchFollowing()
	g.seekOthers()
}

// overlap says that a node is in both lists.
func overlap(view wire.View, members []wire.Member) bool {
	return slices.ContainsFunc(members, func(m wire.Member) bool { return view.Rank(m.Node) >= 0 })
}
