package raft

import "slices"

const (
	// messageBytes is the size at which an Append is closed.
	messageBytes = 256 << 10
	// windowBytes bounds what a follower has been sent and does not yet have on disk.
	windowBytes = 8 << 20
)

// A progress is what the leader knows of one follower.
type progress struct {
	seat Seat
	// match is the last entry known to be on its disk, and sent the last on its way.
	match, sent int
	// resumed is where the current round of sending began.
	resumed, round int
	// silence is in ticks.
	silence int
}

func (r *Replica) replicate() {
	for _, p := range r.followers {
		for p.seat != r.config.Self && p.sent < r.last() && r.hasRoom(p) {
			if p.sent < r.base {
				p.sent, p.resumed = r.base, r.base
				r.send(p.seat, Message{Type: Snapshot, Index: r.base, LogTerm: r.baseTerm, Commit: r.commit, Round: p.round, Snapshot: r.snapshot})
				continue
			}
			m := r.continuation(Append, p)
			for p.sent < r.last() && r.size(m.Index, p.sent) < messageBytes {
				p.sent++
				m.Records = append(m.Records, r.at(p.sent).record)
			}
			r.send(p.seat, m)
		}
	}
}

func (r *Replica) hasRoom(p *progress) bool {
	return p.silence <= r.config.TimeoutTicks && r.size(max(p.match, p.resumed), p.sent) < windowBytes && !r.host.Congested(p.seat)
}

func (r *Replica) continuation(t Type, p *progress) Message {
	index := max(p.sent, r.base)
	return Message{Type: t, Index: index, LogTerm: r.at(index).term, Commit: r.commit, Round: p.round}
}

// beat also finds lost entries, since a follower rejects a heartbeat that does not
// continue its log.
func (r *Replica) beat() {
	heard := 1
	for _, p := range r.followers {
		if p.seat == r.config.Self {
			continue
		}
		if p.silence++; p.silence <= r.config.TimeoutTicks {
			heard++
		}
		if !r.host.Congested(p.seat) {
			r.send(p.seat, r.continuation(Heartbeat, p))
		}
	}
	if heard < r.majority() {
		r.follow(0)
	}
}

func (r *Replica) onFollower(p *progress, m *Message) {
	p.silence = 0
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
	r.followers[r.config.Self-1].match = r.onDisk.last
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
func (r *Replica) onLeader(from Seat, m *Message) {
	if r.leader != from {
		r.announced = m.Commit
	}
	r.follow(from)
	// Committed entries match in every log, also where this one has discarded them.
	if m.Index > r.commit && !r.has(m.Index, m.LogTerm) && (m.Type != Snapshot || !r.install(m)) {
		index := max(r.lastNotAbove(m.Index, m.LogTerm), r.commit)
		r.send(from, Message{Type: Rejected, Index: index, LogTerm: r.at(index).term, Round: m.Round + 1})
		return
	}
	index := m.Index
	for _, record := range m.Records {
		index++
		if term, _ := splitRecord(record); index <= r.commit || r.has(index, term) {
			continue
		}
		r.truncate(index - 1)
		r.forgetAfter(index - 1)
		r.append(slices.Clone(record))
	}
	r.matched = max(r.matched, index)
	r.commitTo(min(m.Commit, r.matched, r.last()))
	if m.Type == Heartbeat {
		r.acknowledge(Alive)
	} else if r.matched <= r.onDisk.last {
		r.acknowledge(Appended)
	}
}

func (r *Replica) install(m *Message) bool {
	snapshot := slices.Clone(m.Snapshot)
	if !r.host.Restore(snapshot) {
		return false
	}
	r.forgetAfter(r.commit)
	r.log, r.snapshot = log{base: m.Index, baseTerm: m.LogTerm}, snapshot
	r.commit, r.applied = m.Index, m.Index
	return true
}

func (r *Replica) acknowledge(t Type) {
	r.reported = min(r.matched, r.onDisk.last)
	r.send(r.leader, Message{Type: t, Index: r.reported})
}
