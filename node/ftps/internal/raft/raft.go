// Package raft is the replicated log of the stores: Raft, after Ongaro and
// Ousterhout, with pre-votes, a leader that resigns without a majority, and a fixed
// set of replicas. It is a pure state machine, whose only chance is its owner's.
//
// The disk is written while the replica goes on, one update at a time, and all that
// comes up meanwhile shares the next update. A replica sends nothing until its
// term and vote are on disk, and counts only entries that are on disk.
package raft

import (
	"errors"
	"math/rand/v2"

	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A Seat names a replica. The seats are 1..n, and 0 is none.
type Seat int

// Config describes a replica.
type Config struct {
	Self Seat
	// Seats is the number of replicas.
	Seats int
	// TimeoutTicks is the silence, in ticks, after which a leader or a follower is given up.
	TimeoutTicks int
	// Retain bounds the size of the log. Only committed entries are discarded for it.
	Retain int
	Rand   *rand.Rand
}

// A Host is the process around a replica. Its methods must not call the replica's,
// except those that only read.
type Host interface {
	// Send may lose a message, and must not keep it.
	Send(to Seat, m *Message)
	Congested(Seat) bool
	// Write starts an update, and the host calls [Replica.Synced] when it is on disk.
	Write(storage.Update)

	// Apply hands over each committed entry in order. The data never changes. It is
	// empty for the entry with which a term starts.
	Apply(index int, data []byte)
	// Discard hands over an applied entry again, as it leaves the log. Snapshot
	// returns the state that all discarded entries made.
	Discard(index int, data []byte)
	Snapshot() []byte
	// Restore replaces all state, or returns false for a malformed snapshot.
	Restore(snapshot []byte) bool
}

type role int

const (
	follower role = iota
	preCandidate
	candidate
	leader
)

// A ballot is what a replica must never forget, beside its log.
type ballot struct {
	term int
	vote Seat
}

// A Replica is one store's part in the log.
type Replica struct {
	config Config
	host   Host

	ballot
	log
	snapshot        []byte
	commit, applied int

	role   role
	leader Seat
	// wait is the number of ticks until the replica stands for election.
	wait int
	// preVotes are for the next term, and votes for this one.
	preVotes, votes map[Seat]bool
	// matched is how far a follower's log is known to be its leader's, and
	// reported how much of that the leader was told is on disk.
	matched, reported int
	// announced is the commit index that the replica first heard from its leader.
	announced int
	followers []*progress

	// onDisk is what a crash would keep, and writing what the update under way adds.
	onDisk  extent
	writing *extent
}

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
}

func (p *persistent) Code(c *wire.Codec) {
	wire.Int(c, &p.term)
	wire.Int(c, &p.vote)
	wire.Int(c, &p.baseTerm)
	c.Slice(&p.snapshot, maxNumber)
}

// New returns a replica that goes on from what its disk holds.
func New(config Config, host Host, disk storage.Image) (*Replica, error) {
	var state persistent
	if len(disk.State) > 0 && !new(wire.Coder).Decode(disk.State, &state) || len(state.snapshot) > 0 && !host.Restore(state.snapshot) {
		return nil, errors.New("the state of the log is malformed")
	}
	r := &Replica{config: config, host: host, ballot: state.ballot, snapshot: state.snapshot, preVotes: map[Seat]bool{}, votes: map[Seat]bool{}}
	r.base, r.baseTerm = max(disk.First-1, 0), state.baseTerm
	for _, record := range disk.Records {
		r.append(record)
	}
	r.commit, r.applied, r.onDisk = r.base, r.base, extent{r.ballot, r.base, r.last()}
	r.wait = r.shortWait()
	return r, nil
}

// Leads says that the replica takes proposals.
func (r *Replica) Leads() bool { return r.role == leader }

// Term never falls, and has at most one leader.
func (r *Replica) Term() int { return r.term }

// Held is the last entry that is both committed and on this replica's disk.
func (r *Replica) Held() int { return min(r.commit, r.onDisk.last) }

// CaughtUp says that a follower holds all that its leader had committed when they met.
func (r *Replica) CaughtUp() bool {
	return r.role == follower && r.leader != 0 && r.Held() >= r.announced
}

// Backlog is the size of the entries that are not yet both committed and on disk.
func (r *Replica) Backlog() int { return r.size(r.Held(), r.last()) }

// Propose has the leader append a copy of data, and returns the entry's index. The
// entry that is applied at that index is this one if the term has not changed.
func (r *Replica) Propose(data []byte) (index int) {
	r.append(newRecord(r.term, data))
	return r.last()
}

// Receive takes a message from another seat.
func (r *Replica) Receive(from Seat, m *Message) {
	if m.Type == PreVote {
		r.onPreVote(from, m)
		return
	}
	if m.Term > r.term {
		r.ballot, r.matched, r.reported = ballot{term: m.Term}, 0, 0
		clear(r.votes)
		r.follow(0)
	}
	switch {
	case m.Type == PreVoteGranted:
		r.onPreVoteGranted(from, m)
	case m.Term < r.term:
		if m.Type == Heartbeat {
			r.send(from, Message{Type: Rejected})
		}
	case m.Type == RequestVote:
		r.onRequestVote(from, m)
	case m.Type == VoteGranted:
		r.onVoteGranted(from)
	case m.Type <= Snapshot:
		r.onLeader(from, m)
	case r.role == leader:
		r.onFollower(r.followers[from-1], m)
	}
}

// Tick marks the passing of one heartbeat.
func (r *Replica) Tick() {
	switch {
	case r.role == leader:
		r.beat()
	case r.onDisk.ballot == r.ballot: // an election's time runs only while it can go on
		if r.wait--; r.wait <= 0 {
			r.canvass()
		}
	}
}

// Flush does the work that other calls have left, so that they share it. The host
// calls it soon after any of them.
func (r *Replica) Flush() {
	if r.role == leader {
		r.replicate()
	}
	r.trim()
	r.write()
}

// send drops a message that would promise a term or a vote which a crash could undo.
// Synced makes up for those that matter.
func (r *Replica) send(to Seat, m Message) {
	if r.onDisk.ballot == r.ballot {
		m.Term = r.term
		r.host.Send(to, &m)
	}
}

func (r *Replica) broadcast(m Message) {
	for seat := Seat(1); int(seat) <= r.config.Seats; seat++ {
		if seat != r.config.Self && !r.host.Congested(seat) {
			r.send(seat, m)
		}
	}
}

func (r *Replica) majority() int { return r.config.Seats/2 + 1 }

func (r *Replica) commitTo(index int) {
	for r.commit = max(r.commit, index); r.applied < r.commit; {
		r.applied++
		r.host.Apply(r.applied, DataOf(r.at(r.applied).record))
	}
}

// trim discards an eighth more than it must, so that snapshots are seldom made.
func (r *Replica) trim() {
	if r.size(r.base, r.applied) <= r.config.Retain {
		return
	}
	upTo := r.base
	for upTo+1 < r.applied && r.size(upTo, r.applied) > r.config.Retain-r.config.Retain/8 {
		upTo++
		r.host.Discard(upTo, DataOf(r.at(upTo).record))
	}
	if upTo > r.base {
		r.discard(upTo)
		r.snapshot = r.host.Snapshot()
	}
}

func (r *Replica) write() {
	now := extent{r.ballot, r.base, r.last()}
	if r.writing != nil || now == r.onDisk {
		return
	}
	update := storage.Update{First: r.base + 1, From: max(r.onDisk.last, r.base) + 1}
	if now.ballot != r.onDisk.ballot || now.base != r.onDisk.base {
		update.State = new(wire.Coder).Encode(nil, &persistent{r.ballot, r.baseTerm, r.snapshot})
	}
	for index := update.From; index <= r.last(); index++ {
		update.Records = append(update.Records, r.at(index).record)
	}
	r.writing = &now
	r.host.Write(update)
}

// forgetAfter notes that the entries on disk after an index are no longer the log's.
func (r *Replica) forgetAfter(index int) {
	r.onDisk.last = min(r.onDisk.last, index)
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
