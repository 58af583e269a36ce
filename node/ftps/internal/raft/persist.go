package raft

import (
	"errors"

	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// An extent describes a disk whose entries up to last are those of the log.
type extent struct {
	ballot
	base, last int
}

// persistent is the state on disk.
type persistent struct {
	ballot
	baseTerm int
	snapshot []byte
	// members are those at the base. A state without them has the founders, and its
	// vote is a seat, counted from 1.
	members   Members
	baseReign uint32
}

func (p *persistent) Code(c *wire.Codec) {
	wire.Int(c, &p.term)
	wire.Int(c, &p.vote)
	wire.Int(c, &p.baseTerm)
	c.Slice(&p.snapshot, maxNumber)
	if c.More() {
		p.members.Code(c)
		wire.Int(c, &p.baseReign)
	}
}

var errMalformed = errors.New("the state of the log is malformed")

// load takes over what a disk holds.
func (r *Replica) load(disk storage.Image) error {
	var state persistent
	if len(disk.State) > 0 && !new(wire.Coder).Decode(disk.State, &state) {
		return errMalformed
	}
	if len(state.members.Seats) == 0 {
		state.members.Seats = r.config.Founders
		if state.vote >= 1 && state.vote <= ID(r.seats()) {
			state.vote = r.config.Founders[state.vote-1]
		}
	}
	if r.config.GivesUp {
		r.ballot, r.members = state.ballot, []Members{{Seats: r.config.Founders}}
		r.onDisk = extent{ballot: r.ballot, base: disk.First - 1}
		return nil
	}
	if len(state.members.Seats) != r.seats() || len(state.snapshot) > 0 && !r.host.Restore(state.snapshot) {
		return errMalformed
	}
	r.ballot, r.snapshot, r.members = state.ballot, state.snapshot, []Members{state.members}
	r.base, r.baseEntry = max(disk.First-1, 0), entry{term: state.baseTerm, reign: state.baseReign}
	for _, record := range disk.Records {
		r.add(record)
	}
	r.commit, r.applied, r.onDisk = r.base, r.base, r.extent()
	r.inherited = r.last()
	r.commitTo(min(r.config.Committed, r.last()))
	return nil
}

func (r *Replica) extent() extent { return extent{r.ballot, r.base, r.last()} }

// Write starts an update, even an empty one. No other may be under way.
func (r *Replica) Write() {
	now := r.extent()
	update := storage.Update{First: r.base + 1, From: max(r.onDisk.last, r.base) + 1}
	if now.ballot != r.onDisk.ballot || now.base != r.onDisk.base {
		update.State = new(wire.Coder).Encode(nil, &persistent{r.ballot, r.baseEntry.term, r.snapshot, r.members[0], r.baseEntry.reign})
	}
	for index := update.From; index <= r.last(); index++ {
		update.Records = append(update.Records, r.at(index).record)
	}
	r.writing = &now
	r.host.Write(update)
}

// forgetAfter notes that the entries on disk after an index are no longer the log's.
func (r *Replica) forgetAfter(index int) {
	r.onDisk.last, r.inherited = min(r.onDisk.last, index), min(r.inherited, index)
	if r.writing != nil {
		r.writing.last = min(r.writing.last, index)
	}
}

// Synced says that the last update is on disk.
func (r *Replica) Synced() {
	promised := r.writing.ballot != r.onDisk.ballot && r.writing.ballot == r.ballot
	r.onDisk, r.writing = *r.writing, nil
	switch {
	case r.role == leader:
		r.advanceCommit()
	case r.leader != 0:
		if promised || min(r.matched, r.onDisk.last) > r.reported {
			r.acknowledge(Appended)
		}
	case promised && r.role == candidate:
		r.requestVotes()
	case promised && r.vote != 0 && r.vote != r.config.Self:
		r.send(r.vote, Message{Type: VoteGranted})
	}
}
