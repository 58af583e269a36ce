package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/raft"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A roster says which log a store belongs to. A store is its disk, and not its
// address: it draws an identity when the disk is new. One that has lost its disk
// is therefore another store, and cannot break the promises of the old one.
//
// Founding takes three steps, each of which is on disk before it is told: draw an
// identity; choose the founders, once the configured number have met; and start the
// log, once all founders have chosen the same. A store never chooses twice, so no two
// logs have a store in common.
type roster struct {
	identity   raft.ID
	configured int
	// founders are sorted, and their places are the seats.
	founders []raft.ID
	founded  bool
	// replaces is the seat of a store that is no founder.
	replaces int
}

// Code describes the format, on disk and in a [hello]. It begins with a 0, which no
// identity is. A roster without that 0 ends after founded.
func (r *roster) Code(c *wire.Codec) {
	var first raft.ID
	wire.Int(c, &first)
	if first == 0 {
		wire.Int(c, &r.identity)
	} else {
		r.identity = first
	}
	wire.Int(c, &r.configured)
	wire.List(c, &r.founders, durable.MaxStores, wire.Int)
	c.Bool(&r.founded)
	if first == 0 {
		wire.Int(c, &r.replaces)
	}
	c.Require(r.identity != 0 && r.replaces <= r.configured)
	c.Require(len(r.founders) == 0 && !r.founded || len(r.founders) == r.configured && r.seat() != 0)
}

// seat counts from 1, and is 0 until it is known.
func (r *roster) seat() int { return max(r.replaces, slices.Index(r.founders, r.identity)+1) }

// log is 0 until the founders are chosen.
func (r *roster) log() (sum durable.LogID) {
	for _, identity := range r.founders {
		sum += durable.LogID(identity)
	}
	return sum | durable.LogID(min(len(r.founders), 1))
}

// splitState reads the roster with which a disk's state begins, and leaves the log's part.
func splitState(image *storage.Image) (r roster, err error) {
	if len(image.State) == 0 {
		return r, nil
	}
	c := wire.Reader(image.State)
	r.Code(&c)
	if !c.OK() {
		return r, errors.New("the list of stores is malformed")
	}
	image.State = c.Bytes()
	return r, nil
}

// saveRoster is for a store whose replica has not started.
func (s *Store) saveRoster(next roster) {
	s.nextRoster = &next
	first := max(s.image.First, 1)
	s.write(&next, storage.Update{State: s.image.State, First: first, From: first + len(s.image.Records)})
}

// An acquaintance is another store, as it described itself to one that has no log yet.
type acquaintance struct {
	roster
	address node.ID
	heard   int
}

// found takes the next step toward a log, if it can.
func (s *Store) found() {
	if s.roster.founded || s.nextRoster != nil {
		return
	}
	maps.DeleteFunc(s.met, func(_ raft.ID, a acquaintance) bool { return s.port.Ticks-a.heard > s.port.TimeoutTicks })
	if s.roster.replaces != 0 {
		s.joinLog()
		return
	}
	next, agreed := s.roster, 1
	met := slices.DeleteFunc(slices.Sorted(maps.Keys(s.met)), func(id raft.ID) bool { return !s.met[id].founded && s.met[id].replaces != 0 })
	for _, identity := range met {
		other := s.met[identity]
		chosen := slices.Contains(other.founders, next.identity)
		switch {
		case other.founded && !chosen:
			s.fail(fmt.Errorf("%d other stores already keep the log, and this store's data is not one of theirs: check --data, or take a lost store's place with --replace", other.configured))
			return
		case other.configured != next.configured:
			s.fail(countError(next.configured, other.configured))
			return
		case len(next.founders) == 0 && chosen:
			next.founders = other.founders
			s.saveRoster(next)
			return
		case len(next.founders) > 0 && slices.Equal(other.founders, next.founders):
			agreed++
			next.founded = next.founded || other.founded
		}
	}
	switch {
	case len(next.founders) > 0:
		next.founded = next.founded || agreed == next.configured
		if next.founded {
			s.saveRoster(next)
		}
	case len(met)+1 > next.configured:
		s.fail(fmt.Errorf("%d new stores have met, but there should be %d", len(met)+1, next.configured))
	case len(met)+1 == next.configured && (len(met) == 0 || next.identity < met[0]) && s.metAll():
		next.founders = append([]raft.ID{next.identity}, met...)
		s.saveRoster(next)
	}
}

func countError(ours, theirs int) error {
	return fmt.Errorf("this is one of %d stores, but another says that there are %d", ours, theirs)
}

// metAll says that every store of which the gossip service knows has been heard, so
// that none of them keeps a log already.
func (s *Store) metAll() bool {
	if len(s.config.Stores) > 0 {
		return true
	}
	unheard := slices.Clone(s.others)
	for _, a := range s.met {
		unheard = slices.DeleteFunc(unheard, func(id node.ID) bool { return id == a.address })
	}
	return s.othersComplete && len(unheard) == 0
}

// joinLog has a store that replaces another take over the log of those that it has met.
func (s *Store) joinLog() {
	for _, identity := range slices.Sorted(maps.Keys(s.met)) {
		other, next := s.met[identity], s.roster
		if !other.founded {
			continue
		}
		if other.configured != next.configured {
			s.fail(countError(next.configured, other.configured))
			return
		}
		next.founders, next.founded = other.founders, true
		s.saveRoster(next)
		return
	}
}
