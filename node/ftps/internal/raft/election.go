package raft

import (
	"cmp"
	"encoding/binary"
)

// shortWait spreads out the replicas that know that there is no leader.
func (r *Replica) shortWait() int { return 1 + r.config.Rand.IntN(r.seats()) }

// candidateWait leaves time for the votes. Its random part grows with the timeout,
// and so with the delay, or candidates on long links would always cross.
func (r *Replica) candidateWait() int {
	half := r.config.TimeoutTicks / 2
	return half + 1 + r.config.Rand.IntN(max(half, r.seats()))
}

// follow takes 0 if the leader is not known.
func (r *Replica) follow(leader ID) {
	r.role, r.leader, r.followers = follower, leader, nil
	r.wait = r.config.TimeoutTicks + r.shortWait()
}

// Lost says that the link to a replica broke. If that is the leader's, the replica does
// not wait for its silence. A leader that lives keeps its place all the same, since
// the others refuse their pre-votes.
func (r *Replica) Lost(id ID) {
	if r.role == follower && r.leader == id {
		r.leader, r.wait = 0, r.shortWait()
	}
}

// Resign has the replica give up leading or standing, and wait for a leader.
func (r *Replica) Resign() { r.follow(0) }

// canvass runs in every tick until the replica stands or hears from a leader.
func (r *Replica) canvass() {
	if !r.Members().Has(r.config.Self) {
		r.follow(0)
		return
	}
	if r.role != preCandidate {
		r.role, r.leader = preCandidate, 0
		clear(r.preVotes)
	}
	r.broadcast(Message{Type: PreVote, Index: r.last(), LogTerm: r.at(r.last()).term})
	r.onPreVoteGranted(r.config.Self, &Message{Term: r.term})
}

// upToDate says that a candidate's log holds all that this replica may have helped to commit.
func (r *Replica) upToDate(m *Message) bool {
	term := r.at(r.last()).term
	return m.LogTerm > term || m.LogTerm == term && m.Index >= r.last()
}

func (r *Replica) onPreVote(from ID, m *Message) {
	// The random part of a follower's wait is for its own candidacy only.
	led := r.role == leader || r.leader != 0 && r.wait > r.seats()
	switch {
	case m.Term < r.term:
		r.send(from, Message{Type: Rejected})
	case !led && r.upToDate(m):
		// Its term is the asker's, so that the asker can tell it from older answers.
		r.host.Send(from, &Message{Type: PreVoteGranted, Term: m.Term})
	}
}

func (r *Replica) onPreVoteGranted(from ID, m *Message) {
	if r.role != preCandidate || m.Term != r.term {
		return
	}
	r.preVotes[from] = true
	if r.isMajority(r.preVotes) {
		r.ballot, r.matched, r.reported = ballot{r.term + 1, r.config.Self}, 0, 0
		r.role, r.wait, r.yielded = candidate, r.candidateWait(), false
		clear(r.votes)
	}
}

// requestVotes follows once the candidate's own vote is on disk.
func (r *Replica) requestVotes() {
	r.broadcast(Message{Type: RequestVote, Index: r.last(), LogTerm: r.at(r.last()).term})
	r.onVoteGranted(r.config.Self)
}

// onRequestVote only decides. The vote is sent once it is on disk.
func (r *Replica) onRequestVote(from ID, m *Message) {
	if r.vote == 0 && r.leader == 0 && r.upToDate(m) {
		r.vote = from
		r.follow(0)
	} else if r.role == candidate {
		r.meetRival(from, m)
	}
}

// meetRival prepares for a split vote. The candidate with the best log, or else the
// lowest id, tries again soon, and the others leave it the time to win.
func (r *Replica) meetRival(rival ID, m *Message) {
	lead := cmp.Or(cmp.Compare(r.at(r.last()).term, m.LogTerm), cmp.Compare(r.last(), m.Index), cmp.Compare(rival, r.config.Self))
	if lead < 0 {
		r.wait, r.yielded = r.candidateWait(), true
	} else if !r.yielded {
		r.wait = min(r.wait, r.shortWait())
	}
}

func (r *Replica) onVoteGranted(from ID) {
	// A candidate that canvasses for the next term can still win this one.
	if r.role != candidate && r.role != preCandidate || from != r.config.Self && !r.votes[r.config.Self] {
		return
	}
	r.votes[from] = true
	if !r.isMajority(r.votes) {
		return
	}
	clear(r.votes)
	r.role, r.leader = leader, r.config.Self
	for _, id := range r.Members().Seats {
		r.followers = append(r.followers, r.newProgress(id))
	}
	// Entries of earlier terms are committed only by one of this term.
	r.Propose(binary.BigEndian.AppendUint32([]byte{reignTag}, r.config.Rand.Uint32()))
}
