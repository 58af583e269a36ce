package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/raft"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// maxPeers bounds the other stores that one keeps track of.
const maxPeers = 64

const rejoining = "it can rejoin only as a new store, with an empty folder and --replace"

// A peer is another store of the same log, which may not be a member. Messages of the
// log are taken only from the life that its last accepted hello named.
type peer struct {
	witness
	life uint32
	// address is 0 until the peer is heard, which it last was in the tick heard.
	address node.ID
	heard   int
	// down says that its link has broken since.
	down bool
}

// A hello is how a store introduces itself, and tells the others what it knows of them.
type hello struct {
	roster
	// answer says that the hello needs none.
	answer          bool
	started, retain int
	life            uint32
	lineage         lineage
	// members are the latest that the sender knows to be committed.
	members   raft.Members
	witnesses []witness
}

func (h *hello) Code(c *wire.Codec) {
	h.roster.Code(c)
	c.Bool(&h.answer)
	wire.Int(c, &h.started)
	wire.Int(c, &h.retain)
	wire.Int(c, &h.life)
	h.lineage.code(c)
	h.members.Code(c)
	codeWitnesses(c, &h.witnesses)
	c.Require(h.life != 0)
}

// knows returns the last promise of a store's disk that the sender has heard of.
func (h *hello) knows(identity raft.ID) stamp {
	for _, w := range h.witnesses {
		if w.identity == identity {
			return w.latest
		}
	}
	return stamp{}
}

func (s *Store) witnesses(list []witness) []witness {
	for _, p := range s.peers {
		list = append(list, p.witness)
	}
	return list
}

// peer returns nil for a store that is not known.
func (s *Store) peer(identity raft.ID) *peer {
	for _, p := range s.peers {
		if p.identity == identity {
			return p
		}
	}
	return nil
}

// greet tells the other stores of this one. Members only keep their addresses fresh.
func (s *Store) greet() {
	if s.seated() && s.port.Ticks%max(s.port.TimeoutTicks/2, 1) != 0 {
		return
	}
	s.advertise()
	s.sayHello(false, s.others...)
}

func (s *Store) advertise() {
	if len(s.config.Stores) == 0 {
		advert := gossip.Advert{Group: wire.Stores, Lifetime: 2 * s.config.Timing.Timeout, Members: []node.ID{s.port.Env.Self()}}
		if s.roster.founded {
			advert.Token = gossip.Founded
		}
		s.port.Repeat(s.config.Gossip, wire.Advert, wire.Stores, &advert)
	}
}

func (s *Store) sayHello(answer bool, stores ...node.ID) {
	h := hello{
		roster: s.roster, answer: answer, started: s.port.Env.Incarnation(),
		life: s.life, lineage: s.lineage, retain: s.config.Retain, witnesses: s.witnesses(nil),
	}
	if s.replica != nil {
		h.members = s.replica.CommittedMembers()
	}
	for _, id := range stores {
		s.port.Repeat(id, wire.Hello, wire.Stores, &h)
	}
}

func (s *Store) onHints(data []byte) {
	var hints gossip.Hints
	if s.port.Decode(data, &hints) && hints.Group == wire.Stores {
		s.sayHello(false, slices.DeleteFunc(slices.Clone(hints.Nodes), func(id node.ID) bool { return slices.Contains(s.others, id) })...)
		s.others, s.othersComplete = hints.Nodes, hints.Complete
	}
}

func (s *Store) onHello(from node.ID, data []byte) {
	var h hello
	if !s.port.Decode(data, &h) {
		return
	}
	switch {
	case !s.lineage.includes(h.knows(s.roster.identity)):
		s.notes.outdated = true
		s.fail(s.outdatedError())
	case h.identity == s.roster.identity:
		s.onTwin(&h)
	case !s.roster.founded:
		_, known := s.met[h.identity]
		if known || len(s.met) < maxPeers {
			s.met[h.identity] = acquaintance{h.roster, from, s.port.Ticks}
		}
		s.found()
		return
	case h.founded && slices.Equal(h.founders, s.roster.founders):
		s.onPeer(from, &h)
	}
	if !h.answer && s.failure == nil {
		s.sayHello(true, from)
	}
}

func (s *Store) outdatedError() error {
	return fmt.Errorf("this folder is an old copy of store %d, and lacks what that store has promised since: %s", s.roster.seat(), rejoining)
}

// onTwin meets a store that runs on a copy of the same disk.
func (s *Store) onTwin(h *hello) {
	if s.yieldsTo(h) {
		s.fail(errors.New("this folder is a copy of one that a running store uses: " + rejoining))
	}
}

// yieldsTo is never true of both twins, however old their hellos are, since promises only grow.
func (s *Store) yieldsTo(twin *hello) bool {
	ahead, behind := !twin.lineage.includes(s.lineage.latest()), !s.lineage.includes(twin.lineage.latest())
	switch {
	case s.roster.configured > 1 && (ahead || behind):
		// Another store may know of a promise, and would then stop the twin that lacks it.
		return !ahead
	case s.lineage.reach(twin.life) > 0 || twin.lineage.reach(s.life) > 0:
		// One was copied while the other ran.
		return s.lineage.reach(twin.life) > 0
	}
	return cmp.Or(
		cmp.Compare(twin.lineage.shared(s.lineage), s.lineage.shared(twin.lineage)),
		cmp.Compare(twin.lineage.latest().promises, s.lineage.latest().promises),
		cmp.Compare(s.port.Env.Incarnation(), twin.started),
		cmp.Compare(s.life, twin.life),
	) > 0
}

// onPeer takes the hello of a store of this log.
func (s *Store) onPeer(from node.ID, h *hello) {
	own := s.replica.Members()
	if own.Has(s.roster.identity) && h.members.Since > own.Since && !h.members.Has(s.roster.identity) {
		s.fail(fmt.Errorf("this was store %d, and it has been replaced: %s", s.roster.seat(), rejoining))
		return
	}
	p := cmp.Or(s.peer(h.identity), s.newPeer(h.identity))
	if p == nil {
		return
	}
	reborn := h.life != p.life
	// A copy must not push out the store that it was taken from.
	if !h.lineage.includes(p.latest) || reborn && from != p.address && s.hears(p) {
		return
	}
	if h.retain != s.config.Retain && reborn {
		s.events.Warned(fmt.Sprintf("store %d has --retain %d and this one %d: all stores keep the largest size", h.seat(), h.retain, s.config.Retain))
	}
	if reborn {
		s.replica.Restarted(h.identity)
	}
	p.life, p.retain = h.life, h.retain
	s.hear(p, from, h.lineage.latest())
	if !h.members.Has(h.identity) && h.replaces != 0 {
		s.replica.Replace(h.replaces-1, h.identity)
	}
	s.settle()
}

// newPeer returns nil if the store is known, or if there is no room.
func (s *Store) newPeer(identity raft.ID) *peer {
	if s.peer(identity) != nil || len(s.peers) >= maxPeers {
		return nil
	}
	p := &peer{witness: witness{identity: identity}}
	s.peers = append(s.peers, p)
	return p
}

func (s *Store) hear(p *peer, from node.ID, now stamp) {
	if now.promises > p.latest.promises {
		p.latest = now
	}
	p.address, p.heard, p.down = from, s.port.Ticks, false
}

func (s *Store) hears(p *peer) bool {
	return p.address != 0 && !p.down && s.port.Ticks-p.heard <= s.port.TimeoutTicks
}

// forgetFormerPeers keeps every store that a member of this log may be.
func (s *Store) forgetFormerPeers() {
	if !s.seated() || !s.replica.Leads() && !s.replica.CaughtUp() {
		return
	}
	latest, committed := s.replica.Members(), s.replica.CommittedMembers()
	s.peers = slices.DeleteFunc(s.peers, func(p *peer) bool {
		return !latest.Has(p.identity) && !committed.Has(p.identity) && s.port.Ticks-p.heard > 2*s.port.TimeoutTicks
	})
}

// retain is the largest size that any of the stores was given. So a store that is
// started with too small a size discards nothing that the others would keep.
func (s *Store) retain() int {
	size := s.config.Retain
	for _, p := range s.peers {
		size = max(size, p.retain)
	}
	return size
}

// An envelope carries a message of the log. Its stamp names the life of its sender,
// which has made any promise that the last hello did not count.
type envelope struct {
	stamp
	raft.Message
}

func (e *envelope) Code(c *wire.Codec) {
	e.code(c)
	e.Message.Code(c)
}

func (s *Store) onEnvelope(from node.ID, data []byte) {
	var e envelope
	if s.stalled() || !s.port.Decode(data, &e) {
		return
	}
	i := slices.IndexFunc(s.peers, func(p *peer) bool { return p.life == e.life })
	if i < 0 {
		s.sayHello(false, from)
		return
	}
	s.hear(s.peers[i], from, e.stamp)
	s.replica.Receive(s.peers[i].identity, &e.Message)
	s.settle()
}
