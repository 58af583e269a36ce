// Package gossip is the service through which groups, servers and subscribers are
// found. All that it knows is refreshed by the others, so a restart loses nothing.
package gossip

import (
	"cmp"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// MaxHints is the most nodes that one answer names.
const MaxHints = 32

// maxEntries bounds the registry, over all groups.
const maxEntries = 1 << 16

// Founded marks the advert of a store that keeps a log. A server sends it with no
// members, so that a restarted service knows of the log even while its stores are away.
const Founded = 1

// An Advert says who is in a view. Its coordinator sends it. With no members,
// it says that the sender has left the group.
type Advert struct {
	Group wire.Group
	// Token comes back in the answer. For the stores it is [Founded] or 0.
	Token int
	// Joining says that the sender is alone and looking for the others.
	Joining bool
	// Lifetime is how long to believe the advert.
	Lifetime time.Duration
	Members  []node.ID
}

// Code describes the format.
func (a *Advert) Code(c *wire.Codec) {
	wire.Int(c, &a.Group)
	wire.Int(c, &a.Token)
	c.Bool(&a.Joining)
	wire.Int(c, &a.Lifetime)
	wire.List(c, &a.Members, wire.MaxMembers, wire.Int)
}

// Locate asks who is in a group.
type Locate struct{ Group wire.Group }

// Code describes the format.
func (l *Locate) Code(c *wire.Codec) { wire.Int(c, &l.Group) }

// Hints answers an Advert or a Locate with nodes to try, the best first.
type Hints struct {
	Group wire.Group
	Token int
	// Complete is false while a restarted service is being refilled, and while stores that it knew of are away.
	Complete bool
	// Clients says that some group of clients has members.
	Clients bool
	Nodes   []node.ID
}

// Code describes the format.
func (h *Hints) Code(c *wire.Codec) {
	wire.Int(c, &h.Group)
	wire.Int(c, &h.Token)
	c.Bool(&h.Complete)
	c.Bool(&h.Clients)
	wire.List(c, &h.Nodes, MaxHints, wire.Int)
}

type standing int

const (
	coordinator standing = iota
	member
	joiner
)

type entry struct {
	node     node.ID
	standing standing
	expires  int
	token    int
}

// Service is the gossip process.
type Service struct {
	timing  wire.Timing
	port    *wire.Port
	groups  map[wire.Group][]entry // oldest first
	entries int
	holders map[string]map[node.ID]*holder // by topic
	leases  int
	// A log outlives the adverts of its stores, so these never become false again.
	storeSeen, logSeen bool
}

// New returns a service that knows nobody.
func New(timing wire.Timing) *Service {
	return &Service{timing: timing, groups: map[wire.Group][]entry{}, holders: map[string]map[node.ID]*holder{}}
}

// Start implements [node.Protocol].
func (s *Service) Start(env node.Env) { s.port = wire.Open(env, s.timing) }

// complete says that the others have had time to refill a restarted service.
func (s *Service) complete() bool {
	return s.port.Env.Incarnation() == 0 || s.port.Ticks > s.port.TimeoutTicks/2
}

// storesAway says that none of the stores that are listed can speak for those that were.
func (s *Service) storesAway() bool {
	stores := s.groups[wire.Stores]
	founded := slices.ContainsFunc(stores, func(e entry) bool { return e.token == Founded })
	return s.storeSeen && len(stores) == 0 || s.logSeen && !founded
}

// Receive implements [node.Protocol].
func (s *Service) Receive(_ node.Env, from node.ID, m node.Message) {
	hints := Hints{Complete: s.complete()}
	switch m.Kind {
	case wire.Interest:
		s.onInterest(from, m.Data)
		return
	case wire.Inquiry:
		s.onInquiry(from, m.Data)
		return
	case wire.Locate:
		var locate Locate
		if !s.port.Decode(m.Data, &locate) {
			return
		}
		hints.Group, hints.Nodes = locate.Group, best(s.groups[locate.Group], func(entry) bool { return true })
		if locate.Group == wire.Stores && s.storesAway() {
			hints.Complete = false
		}
	case wire.Advert:
		var advert Advert
		if !s.port.Decode(m.Data, &advert) {
			return
		}
		if advert.Group == wire.Stores {
			s.storeSeen, s.logSeen = true, s.logSeen || advert.Token == Founded
		}
		if len(advert.Members) == 0 {
			s.forget(advert.Group, func(e entry) bool { return e.node == from })
			return
		}
		s.register(advert)
		hints.Group, hints.Token, hints.Nodes = advert.Group, advert.Token, s.others(from, advert)
	default:
		return
	}
	hints.Clients = s.entries > len(s.groups[wire.Servers])+len(s.groups[wire.Stores])
	s.port.Repeat(from, wire.Hints, hints.Group, &hints)
}

func (s *Service) register(advert Advert) {
	expires := s.port.Ticks + 1 + s.timing.Ticks(min(advert.Lifetime, time.Hour))
	if advert.Joining {
		// One that comes back queues behind those who are joining already.
		s.forget(advert.Group, func(e entry) bool { return e.node == advert.Members[0] && e.standing != joiner })
	}
	for rank, id := range advert.Members {
		fresh := entry{node: id, standing: member, expires: expires, token: advert.Token}
		if advert.Joining {
			fresh.standing = joiner
		} else if rank == 0 {
			fresh.standing = coordinator
		}
		known := s.groups[advert.Group]
		if i := slices.IndexFunc(known, func(e entry) bool { return e.node == id }); i >= 0 {
			known[i] = fresh
		} else if s.entries < maxEntries && len(known) < 4*wire.MaxMembers {
			s.groups[advert.Group] = append(known, fresh)
			s.entries++
		}
	}
}

// others returns whom an advertiser should merge with. A joiner hears only of
// the joiners that came before it, so two never wait for each other.
func (s *Service) others(from node.ID, advert Advert) []node.ID {
	earlier := true
	return best(s.groups[advert.Group], func(e entry) bool {
		earlier = earlier && e.node != from
		if slices.Contains(advert.Members, e.node) {
			return false
		}
		return e.standing == coordinator || advert.Joining && (e.standing == member || earlier)
	})
}

func best(entries []entry, wanted func(entry) bool) []node.ID {
	var chosen []entry
	for _, e := range entries {
		if wanted(e) {
			chosen = append(chosen, e)
		}
	}
	slices.SortStableFunc(chosen, func(a, b entry) int {
		if a.standing == coordinator && b.standing == coordinator {
			return cmp.Compare(b.expires, a.expires) // the one heard from last is the likeliest to live
		}
		return cmp.Compare(a.standing, b.standing)
	})
	nodes := make([]node.ID, min(len(chosen), MaxHints))
	for i := range nodes {
		nodes[i] = chosen[i].node
	}
	return nodes
}

func (s *Service) forget(group wire.Group, gone func(entry) bool) {
	before := s.groups[group]
	after := slices.DeleteFunc(before, gone)
	s.entries -= len(before) - len(after)
	if s.groups[group] = after; len(after) == 0 {
		delete(s.groups, group)
	}
}

// Timer implements [node.TimerHandler].
func (s *Service) Timer(node.Env, node.TimerID) {
	s.port.Tick()
	for group := range s.groups {
		s.forget(group, func(e entry) bool { return e.expires < s.port.Ticks })
	}
}

// PeerUp implements [node.LinkHandler].
func (s *Service) PeerUp(_ node.Env, peer node.ID) { s.port.PeerUp(peer) }

// PeerDown implements [node.LinkHandler].
func (s *Service) PeerDown(_ node.Env, peer node.ID) {
	s.port.PeerDown(peer)
	s.disconnect(peer)
}
