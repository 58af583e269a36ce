package raft

import (
	"bytes"
	"slices"
)

const (
	// messageBytes is the size at which an Append is closed.
	messageBytes = 256 << 10
	// windowBytes bounds what a follower has been sent and does not yet have on disk.
	windowBytes = 8 << 20
)

// A progress is what the leader knows of one follower.
type progress struct {
	// id is 0 for a vacant seat.
	id ID
	// match is the last entry known to be on its disk, and sent the last on its way.
	match, sent int
	// resumed is where the current round of sending began.
	resumed, round int
	// silence is in ticks.
	silence  int
	answered bool
}

func (r *Replica) newProgress(id ID) *progress {
	return &progress{id: id, sent: r.last(), resumed: r.last()}
}

func (r *Replica) replicate() {
	for _, p := range r.followers {
		for p.sent < r.last() && r.hasRoom(p) {
			if p.sent < r.base {
				p.sent, p.resumed = r.base, r.base
				m := r.continuation(Snapshot, p)
				m.Snapshot, m.Members = r.snapshot, r.members[0]
				r.send(p.id, m)
				continue
			}
			m, limit := r.continuation(Append, p), min(messageBytes, r.host.Portion(p.id))
			for p.sent < r.last() && r.size(m.Index, p.sent) < limit {
				p.sent++
				m.Records = append(m.Records, r.at(p.sent).record)
			}
			r.send(p.id, m)
		}
	}
}

func (r *Replica) hasRoom(p *progress) bool {
	return p.silence <= r.config.TimeoutTicks && r.size(max(p.match, p.resumed), p.sent) < windowBytes && r.reaches(p.id)
}

func (r *Replica) continuation(t Type, p *progress) Message {
	index := max(p.sent, r.base)
	return Message{Type: t, Index: index, LogTerm: r.at(index).term, Reign: r.at(index).reign, Commit: r.commit, Round: p.round}
}

// Restarted says that another replica runs anew. Its operator may have had it give up its log.
func (r *Replica) Restarted(id ID) {
	for _, p := range r.followers {
		if p.id == id {
			p.match = 0
		}
	}
}

// beat also finds lost entries, since a follower rejects a heartbeat that does not
// continue its log.
func (r *Replica) beat() {
	heard := 1
	for _, p := range r.followers {
		if p.id == 0 || p.id == r.config.Self {
			continue
		}
		if p.silence++; p.silence <= r.config.TimeoutTicks {
			heard++
		}
		if r.reaches(p.id) {
			r.send(p.id, r.continuation(Heartbeat, p))
		}
	}
	if heard < r.majority() {
		r.follow(0)
	}
}

func (r *Replica) onFollower(from ID, m *Message) {
	seat := slices.Index(r.Members().Seats, from)
	if seat < 0 {
		return
	}
	p := r.followers[seat]
	p.silence, p.answered = 0, true
	switch {
	case m.Index > r.last():
	case m.Type != Rejected:
		p.match, p.sent = max(p.match, m.Index), max(p.sent, m.Index)
		r.advanceCommit()
	case m.Round == p.round+1:
		p.sent = max(r.lastNotAbove(m.Index, m.LogTerm), p.match)
		p.resumed, p.round = p.sent, p.round+1
	}
}

func (r *Replica) advanceCommit() {
	r.followers[slices.Index(r.Members().Seats, r.config.Self)].match = r.onDisk.last
	matches := make([]int, 0, 8)
	for _, p := range r.followers {
		matches = append(matches, p.match)
	}
	slices.Sort(matches)
	if index := matches[len(matches)-r.majority()]; r.has(index, r.term) {
		r.commitTo(index)
	}
}

// onLeader takes an Append, a Heartbeat or a Snapshot of the current term.
func (r *Replica) onLeader(from ID, m *Message) {
	if r.leader != from {
		r.announced = m.Commit
	}
	r.follow(from)
	if r.partsBeforeBase(m) {
		r.host.Contradicted(r.base)
		return
	}
	if !r.continues(m) {
		r.onMismatch(m)
		return
	}
	index := m.Index
	for _, record := range m.Records {
		index++
		if index <= r.base || index <= r.last() && bytes.Equal(r.at(index).record, record) {
			continue
		}
		if index <= r.commit {
			r.host.Contradicted(index)
			return
		}
		r.truncate(index - 1)
		r.members = r.members[:r.membersAt(index-1)+1]
		r.forgetAfter(index - 1)
		r.add(slices.Clone(record))
	}
	r.matched = max(r.matched, index)
	r.commitTo(min(m.Commit, r.matched, r.last()))
	if m.Type == Heartbeat {
		r.acknowledge(Alive)
	} else if r.matched <= r.onDisk.last {
		r.acknowledge(Appended)
	}
}

// partsBeforeBase says that the leader's log cannot be the one from which this replica
// has discarded entries. Of those, only the term and the reign of the last are known.
func (r *Replica) partsBeforeBase(m *Message) bool {
	if m.Index > r.base || r.base == 0 {
		return false
	}
	index, e := m.Index, entry{term: m.LogTerm, reign: m.Reign}
	for _, record := range m.Records[:min(len(m.Records), r.base-index)] {
		index, e = index+1, e.next(record)
	}
	if index < r.base && e.term < r.baseEntry.term {
		return false
	}
	return e.term != r.baseEntry.term || e.reign != r.baseEntry.reign
}

// continues says that the log has, or has discarded, the entry which a leader's message follows.
func (r *Replica) continues(m *Message) bool {
	return m.Index <= r.base || r.has(m.Index, m.LogTerm) && r.at(m.Index).reign == m.Reign
}

func (r *Replica) onMismatch(m *Message) {
	lacking := r.lacking(m)
	switch {
	case lacking != 0:
		r.host.Contradicted(lacking)
	case m.Type == Snapshot && r.install(m):
		r.matched = max(r.matched, m.Index)
	default:
		term := m.LogTerm
		if r.at(min(m.Index, r.last())).reign != m.Reign { // no entry of the term can match
			term--
		}
		index := max(r.lastNotAbove(m.Index-1, term), r.base)
		r.send(r.leader, Message{Type: Rejected, Index: index, LogTerm: r.at(index).term, Round: m.Round + 1})
	}
}

// lacking returns the first committed entry that a message which does not continue the
// log shows its leader to lack, or 0.
func (r *Replica) lacking(m *Message) int {
	if m.Type != Snapshot || r.commit == r.base {
		return 0
	}
	index := r.host.Lacks(m.Snapshot)
	if m.Index <= r.commit && (index == 0 || index > m.Index) {
		return m.Index
	}
	return index
}

func (r *Replica) install(m *Message) bool {
	snapshot := slices.Clone(m.Snapshot)
	if len(m.Members.Seats) != r.seats() || !r.host.Restore(snapshot) {
		return false
	}
	r.forgetAfter(r.commit)
	r.log, r.snapshot, r.members = log{base: m.Index, baseEntry: entry{term: m.LogTerm, reign: m.Reign}}, snapshot, []Members{m.Members}
	r.commit, r.applied = m.Index, m.Index
	return true
}

func (r *Replica) acknowledge(t Type) {
	r.reported = min(r.matched, r.onDisk.last)
	r.send(r.leader, Message{Type: t, Index: r.reported})
}
