package store

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/raft"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// maxStrangers bounds the stores that a new one keeps track of.
const maxStrangers = 64

// A roster says which stores keep the log together. A store is its disk, and not
// its address: it draws an identity when the disk is new. One that has lost its disk
// is therefore another store, and cannot break the promises of the old one.
//
// Founding takes three steps, each of which is on disk before it is told: draw an
// identity; choose the members, once the configured number have met; and start the
// log, once all members have chosen the same. A store never chooses twice, so no two
// logs have a store in common.
type roster struct {
	identity   uint64
	configured int
	// members are sorted, and their places are the seats.
	members []uint64
	founded bool
}

// Code describes the format, on disk and in a [wire.Hello].
func (r *roster) Code(c *wire.Codec) {
	wire.Int(c, &r.identity)
	wire.Int(c, &r.configured)
	wire.List(c, &r.members, durable.MaxStores, wire.Int)
	c.Bool(&r.founded)
	c.Require(len(r.members) == 0 && !r.founded || len(r.members) == r.configured && r.seat(r.identity) != 0)
}

func (r *roster) seat(identity uint64) raft.Seat {
	return raft.Seat(slices.Index(r.members, identity) + 1)
}

// cluster names the log. It is never 0.
func (r *roster) cluster() (sum uint64) {
	for _, identity := range r.members {
		sum += identity
	}
	return sum | 1
}

// An acquaintance is another store, as it last described itself.
type acquaintance struct {
	roster
	heard int
}

func (s *Store) saveRoster(next roster) {
	s.nextRoster = &next
	s.disk.Write(storage.Update{State: new(wire.Coder).Encode(nil, &next), First: 1, From: 1})
}

// greet tells the other stores of this one. Those that have found each other only
// keep their addresses fresh.
func (s *Store) greet() {
	if s.roster.identity == 0 || s.roster.founded && s.port.Ticks%max(s.port.TimeoutTicks/2, 1) != 0 {
		return
	}
	if len(s.config.Stores) == 0 {
		advert := gossip.Advert{Group: wire.Stores, Lifetime: 2 * s.config.Timing.Timeout, Members: []node.ID{s.port.Env.Self()}}
		s.port.Repeat(s.config.Gossip, wire.Advert, wire.Stores, &advert)
	}
	s.greetAll(s.others)
}

func (s *Store) greetAll(stores []node.ID) {
	for _, id := range stores {
		s.port.Repeat(id, wire.Hello, wire.Stores, &s.roster)
	}
}

func (s *Store) onHints(data []byte) {
	var hints gossip.Hints
	if s.port.Decode(data, &hints) && hints.Group == wire.Stores && s.roster.identity != 0 {
		s.greetAll(slices.DeleteFunc(slices.Clone(hints.Nodes), func(id node.ID) bool { return slices.Contains(s.others, id) }))
		s.others = hints.Nodes
	}
}

func (s *Store) onHello(from node.ID, data []byte) {
	var other roster
	if !s.port.Decode(data, &other) || s.roster.identity == 0 || other.identity == s.roster.identity {
		return
	}
	if seat := s.roster.seat(other.identity); seat != 0 {
		s.addresses[seat] = from
	}
	if s.roster.founded {
		if !other.founded {
			s.greetAll([]node.ID{from})
		}
		return
	}
	if _, known := s.met[other.identity]; known || len(s.met) < maxStrangers {
		s.met[other.identity] = acquaintance{other, s.port.Ticks}
	}
	s.found()
}

// found takes the next step of founding, if it can.
func (s *Store) found() {
	if s.roster.founded || s.nextRoster != nil {
		return
	}
	maps.DeleteFunc(s.met, func(_ uint64, a acquaintance) bool { return s.port.Ticks-a.heard > s.port.TimeoutTicks })
	next, agreed := s.roster, 1
	met := slices.Sorted(maps.Keys(s.met))
	for _, identity := range met {
		switch other := s.met[identity]; {
		case other.founded && other.seat(next.identity) == 0:
			s.fail(fmt.Errorf("%d other stores already keep the log, and this store's data is not one of theirs", other.configured))
			return
		case other.configured != next.configured:
			s.fail(fmt.Errorf("this is one of %d stores, but another says that there are %d", next.configured, other.configured))
			return
		case len(next.members) == 0 && other.seat(next.identity) != 0:
			next.members = other.members
			s.saveRoster(next)
			return
		case len(next.members) > 0 && slices.Equal(other.members, next.members):
			agreed++
			next.founded = next.founded || other.founded
		}
	}
	switch {
	case len(next.members) > 0:
		if next.founded = next.founded || agreed == next.configured; next.founded {
			s.saveRoster(next)
		}
	case len(met)+1 > next.configured:
		s.fail(fmt.Errorf("%d new stores have met, but there should be %d", len(met)+1, next.configured))
	case len(met)+1 == next.configured && (len(met) == 0 || next.identity < met[0]):
		next.members = append([]uint64{next.identity}, met...)
		s.saveRoster(next)
	}
}
