package raft

// shortWait spreads out the replicas that know that there is no leader.
func (r *Replica) shortWait() int { return 1 + r.config.Rand.IntN(r.config.Seats) }

// follow takes 0 if the leader is not known.
func (r *Replica) follow(leader Seat) {
	r.role, r.leader, r.followers = follower, leader, nil
	r.wait = r.config.TimeoutTicks + r.shortWait()
}

// Lost says that the link to a seat broke. If that is the leader's, the replica does
// not wait for its silence. A leader that lives keeps its place all the same, since
// the others refuse their pre-votes.
func (r *Replica) Lost(seat Seat) {
	if r.role == follower && r.leader == seat {
		r.leader, r.wait = 0, r.shortWait()
	}
}

// canvass runs in every tick until the replica stands or hears from a leader.
func (r *Replica) canvass() {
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

func (r *Replica) onPreVote(from Seat, m *Message) {
	// The random part of a follower's wait is for its own candidacy only.
	led := r.role == leader || r.leader != 0 && r.wait > r.config.Seats
	switch {
	case m.Term < r.term:
		r.send(from, Message{Type: Rejected})
	case !led && r.upToDate(m):
		// Its term is the asker's, so that the asker can tell it from older answers.
		r.host.Send(from, &Message{Type: PreVoteGranted, Term: m.Term})
	}
}

func (r *Replica) onPreVoteGranted(from Seat, m *Message) {
	if r.role != preCandidate || m.Term != r.term {
		return
	}
	if r.preVotes[from] = true; len(r.preVotes) >= r.majority() {
		r.ballot, r.matched, r.reported = ballot{r.term + 1, r.config.Self}, 0, 0
		r.role, r.wait = candidate, r.config.TimeoutTicks/2+r.shortWait()
		clear(r.votes)
	}
}

// requestVotes follows once the candidate's own vote is on disk.
func (r *Replica) requestVotes() {
	r.wait = r.config.TimeoutTicks/2 + r.shortWait()
	r.broadcast(Message{Type: RequestVote, Index: r.last(), LogTerm: r.at(r.last()).term})
	r.onVoteGranted(r.config.Self)
}

// onRequestVote only decides. The vote is sent once it is on disk.
func (r *Replica) onRequestVote(from Seat, m *Message) {
	if r.vote == 0 && r.leader == 0 && r.upToDate(m) {
		r.vote = from
		r.follow(0)
	} else if r.role == candidate { // the votes may be split
		r.wait = min(r.wait, r.shortWait())
	}
}

func (r *Replica) onVoteGranted(from Seat) {
	// A candidate that canvasses for the next term can still win this one.
	if r.role != candidate && r.role != preCandidate || from != r.config.Self && !r.votes[r.config.Self] {
		return
	}
	if r.votes[from] = true; len(r.votes) < r.majority() {
		return
	}
	clear(r.votes)
	r.role, r.leader = leader, r.config.Self
	for seat := range r.config.Seats {
		r.followers = append(r.followers, &progress{seat: Seat(seat + 1), sent: r.last(), resumed: r.last()})
	}
	// Entries of earlier terms are committed only by one of this term.
	r.Propose(nil)
}
