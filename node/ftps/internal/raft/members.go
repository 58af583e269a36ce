package raft

import (
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	// membersTag begins the data of an entry that holds [Members]. No proposal may begin with it.
	membersTag = 0x7f
	maxSeats   = 64
)

// Members are the replicas that vote. The number of seats never changes, and a
// majority is always one of all seats, even while some are vacant.
//
// A replacement is two of the single-server changes in chapter 4 of Ongaro's
// dissertation: one entry vacates the seat, and a second fills it. Each counts as soon
// as it is in a replica's log. A newcomer votes before it has caught up, which costs
// nothing, since the vacant seat did not vote either.
type Members struct {
	// Since is the entry that made these the members, or 0 for the founders.
	Since int
	// Seats has 0 for a vacancy.
	Seats []ID
}

// Code describes the format.
func (m *Members) Code(c *wire.Codec) {
	wire.Int(c, &m.Since)
	wire.List(c, &m.Seats, maxSeats, wire.Int)
}

// Has says that a replica holds a seat.
func (m Members) Has(id ID) bool { return id != 0 && slices.Contains(m.Seats, id) }

// Members are the latest in the log, which may not be committed.
func (r *Replica) Members() Members { return r.members[len(r.members)-1] }

// CommittedMembers are the latest that are known to be committed.
func (r *Replica) CommittedMembers() Members { return r.members[r.membersAt(r.commit)] }

// membersAt returns the place in r.members of those in force at an index, from base on.
func (r *Replica) membersAt(index int) int {
	place := len(r.members) - 1
	for place > 0 && r.members[place].Since > index {
		place--
	}
	return place
}

// add appends a record to the log, and follows a change of members in it.
func (r *Replica) add(record []byte) {
	r.append(record)
	data := DataOf(record)
	if len(data) == 0 || data[0] != membersTag {
		return
	}
	var next Members
	if new(wire.Coder).Decode(data[1:], &next) && next.Since == r.last() && len(next.Seats) == r.seats() {
		r.members = append(r.members, next)
	}
}

// Replace has a leader take the next step toward giving a seat, counted from 0, to
// a newcomer, if it can. The caller repeats it until the newcomer is a member.
func (r *Replica) Replace(seat int, newcomer ID) {
	current := r.Members()
	// Changes must not overlap, not even with one that an earlier leader left in
	// another log. An entry of this term, once committed, has ruled those out.
	if !r.Current() || current.Since > r.commit || current.Has(newcomer) {
		return
	}
	if current.Seats[seat] != 0 {
		if !r.dispensable(seat) {
			return
		}
		newcomer = 0
	}
	next := Members{Since: r.last() + 1, Seats: slices.Clone(current.Seats)}
	next.Seats[seat] = newcomer
	r.followers[seat] = r.newProgress(newcomer)
	r.Propose(new(wire.Coder).Encode([]byte{membersTag}, &next))
}

// dispensable says that a seat's holder is silent, and that a majority without it
// answers. Otherwise the vacancy could never be committed, and the log would stop.
func (r *Replica) dispensable(seat int) bool {
	answering := 1
	for _, p := range r.followers {
		if p.answered && p.silence <= r.config.TimeoutTicks/2 {
			answering++
		}
	}
	return r.followers[seat].silence > r.config.TimeoutTicks && answering >= r.majority()
}

func (r *Replica) seats() int { return len(r.config.Founders) }

func (r *Replica) majority() int { return r.seats()/2 + 1 }

// isMajority counts only those of some replicas that are members.
func (r *Replica) isMajority(replicas map[ID]bool) bool {
	count := 0
	for _, id := range r.Members().Seats {
		if replicas[id] {
			count++
		}
	}
	return count >= r.majority()
}
