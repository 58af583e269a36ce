// Package raft is the replicated log of the stores: Raft, after Ongaro and
// Ousterhout, with pre-votes, a leader that resigns without a majority, and replicas
// that can be replaced (members.go). It is a pure state machine, whose only chance is its owner's.
//
// The disk is written while the replica goes on, one update at a time, and all that
// comes up meanwhile shares the next update. A replica sends nothing until its
// term and vote are on disk, and counts only entries that are on disk.
package raft

import (
	"math/rand/v2"

	"github.com/lossybench/lossybench/node/ftps/internal/storage"
)

// An ID names a replica, for as long as its disk lasts. 0 is none.
type ID uint64

// Config describes a replica.
type Config struct {
	Self ID
	// Founders are the first members. A replica that replaces another is not among them.
	Founders []ID
	// Committed is an entry on the disk that is known to be committed, or 0.
	Committed int
	// GivesUp has the replica keep only its term and its vote, and get the log from a leader.
	GivesUp bool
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
	Send(to ID, m *Message)
	Congested(ID) bool
	// Portion is the size at which to close a message for a link that is not congested.
	Portion(ID) int
	// Write starts an update, and the host calls [Replica.Synced] when it is on disk.
	Write(storage.Update)

	// Apply hands over each committed entry in order. The data never changes. It is
	// no proposal in the entry with which a term starts, or in a change of members.
	Apply(index int, data []byte)
	// Discard hands over an applied entry again, as it leaves the log. Snapshot
	// returns the state that all discarded entries made.
	Discard(index int, data []byte)
	Snapshot() []byte
	// Restore replaces all state, or returns false for a malformed snapshot.
	Restore(snapshot []byte) bool
	// Lacks returns the first applied entry that a snapshot of a later state is seen
	// not to include, or 0.
	Lacks(snapshot []byte) (index int)
	// Contradicted says that the leader lacks the committed entries from an index on,
	// which takes a disk that broke its promises. The replica keeps them.
	Contradicted(index int)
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
	vote ID
}

// A Replica is one store's part in the log.
type Replica struct {
	config Config
	host   Host

	ballot
	log
	snapshot        []byte
	commit, applied int
	// members are those at the base, and then each change in the log.
	members []Members

	role   role
	leader ID
	// wait is the number of ticks until the replica stands for election.
	wait int
	// preVotes are for the next term, and votes for this one.
	preVotes, votes map[ID]bool
	// yielded says that a candidate has met a rival that will try again before it.
	yielded bool
	// matched is how far a follower's log is known to be its leader's, and
	// reported how much of that the leader was told is on disk.
	matched, reported int
	// announced is the commit index that the replica first heard from its leader.
	announced int
	// followers are by seat.
	followers []*progress

	// onDisk is what a crash would keep, and writing what the update under way adds.
	onDisk  extent
	writing *extent
	// inherited is the last entry that has been in the log since the start.
	inherited int
}

// New returns a replica that goes on from what its disk holds.
func New(config Config, host Host, disk storage.Image) (*Replica, error) {
	r := &Replica{config: config, host: host, preVotes: map[ID]bool{}, votes: map[ID]bool{}}
	if err := r.load(disk); err != nil {
		return nil, err
	}
	r.wait = r.shortWait()
	return r, nil
}

// Leads says that the replica takes proposals.
func (r *Replica) Leads() bool { return r.role == leader }

// Current says that the replica leads, and has applied all that earlier leaders committed.
func (r *Replica) Current() bool { return r.role == leader && r.has(r.commit, r.term) }

// Retain changes [Config.Retain].
func (r *Replica) Retain(size int) { r.config.Retain = size }

// Term never falls, and has at most one leader.
func (r *Replica) Term() int { return r.term }

// Committed is the last entry that is known to be committed.
func (r *Replica) Committed() int { return r.commit }

// Held is the last entry that is both committed and on this replica's disk.
func (r *Replica) Held() int { return min(r.commit, r.onDisk.last) }

// Inherited says that an entry was on the disk when the replica started.
func (r *Replica) Inherited(index int) bool { return index <= r.inherited }

// Follows says that the replica knows a leader other than itself.
func (r *Replica) Follows() bool { return r.role == follower && r.leader != 0 }

// CaughtUp says that a follower holds all that its leader had committed when they met.
func (r *Replica) CaughtUp() bool { return r.Follows() && r.Held() >= r.announced }

// Backlog is the size of the entries that are not yet both committed and on disk.
func (r *Replica) Backlog() int { return r.size(r.Held(), r.last()) }

// Propose has the leader append a copy of data, and returns the entry's index. The
// entry that is applied at that index is this one if the term has not changed.
func (r *Replica) Propose(data []byte) (index int) {
	r.add(newRecord(r.term, data))
	return r.last()
}

// Receive takes a message from another replica, which need not be a member as far as this one knows.
func (r *Replica) Receive(from ID, m *Message) {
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
		r.onFollower(from, m)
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
	if r.writing == nil && r.extent() != r.onDisk {
		r.Write()
	}
}

// send drops a message that would promise a term or a vote which a crash could undo.
// Synced makes up for those that matter.
func (r *Replica) send(to ID, m Message) {
	if r.onDisk.ballot == r.ballot {
		m.Term = r.term
		r.host.Send(to, &m)
	}
}

func (r *Replica) broadcast(m Message) {
	for _, id := range r.Members().Seats {
		if r.reaches(id) {
			r.send(id, m)
		}
	}
}

// reaches says that a seat's holder is another replica, whose link has room.
func (r *Replica) reaches(id ID) bool { return id != 0 && id != r.config.Self && !r.host.Congested(id) }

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
		r.members = r.members[r.membersAt(upTo):]
		r.snapshot = r.host.Snapshot()
	}
}
