package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/raft"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A host is a store as its replica sees it.
type host struct{ *Store }

func (h host) Send(to raft.ID, m *raft.Message) {
	p := h.peer(to)
	if p == nil || h.failure != nil {
		return
	}
	kind := wire.Vote
	switch m.Type {
	case raft.Append, raft.Snapshot, raft.Appended:
		kind = wire.Append
	case raft.Heartbeat, raft.Alive, raft.Rejected:
		kind = wire.Pulse
	}
	if m.Type == raft.Appended || m.Type == raft.Alive {
		h.events.Confirmed(m.Index)
	}
	h.port.Send(p.address, kind, wire.Stores, &envelope{stamp{h.life, h.lineage.latest().promises}, *m})
}

func (h host) Congested(to raft.ID) bool {
	p := h.peer(to)
	return p == nil || p.address == 0 || h.port.Congested(p.address, wire.Stores)
}

func (h host) Portion(to raft.ID) int { return h.pace(h.peer(to).address) }

func (h host) Write(u storage.Update) {
	h.dateWrite(u)
	if len(u.State) > 0 {
		h.write(&h.roster, u)
	} else {
		h.write(nil, u)
	}
}

// CommandOf reads one of the records that a store writes. It returns false for an
// entry that holds no command.
func CommandOf(record []byte) (durable.Command, bool) { return decode(raft.DataOf(record)) }

func decode(data []byte) (command durable.Command, ok bool) {
	c := wire.Reader(data)
	command.Code(&c)
	return command, c.OK()
}

func (h host) Apply(index int, data []byte) {
	command, ok := decode(data)
	if !ok {
		return
	}
	result := h.current.apply(index, &command)
	if t := h.current.topics[command.Topic]; t != nil {
		h.dateRun(t, index)
		h.events.Grew(command.Topic, t.next)
		if command.Action == durable.Open && result.Verdict == durable.Done && result.Next == 0 {
			result.Next, result.Floating = t.oldest(), true
		}
	}
	h.applied(index, result)
}

func (h host) Discard(index int, data []byte) {
	command, ok := decode(data)
	if !ok {
		return
	}
	if h.discarded.apply(index, &command).Verdict != durable.TooManyTopics {
		h.discarded.topics[command.Topic].discard(index)
		h.current.topics[command.Topic].discard(index)
	}
}

func (h host) Snapshot() []byte { return new(wire.Coder).Encode(nil, h.discarded) }

func (h host) Restore(snapshot []byte) bool {
	current, discarded := newLedger(), newLedger()
	if coder := new(wire.Coder); !coder.Decode(snapshot, current) || !coder.Decode(snapshot, discarded) {
		return false
	}
	h.dateSnapshot(current)
	h.current, h.discarded = current, discarded
	for name, t := range current.topics {
		h.events.Grew(name, t.next)
	}
	return true
}

func (h host) Lacks(snapshot []byte) int {
	later := newLedger()
	if !new(wire.Coder).Decode(snapshot, later) {
		return 0
	}
	return h.current.firstMissingFrom(later)
}

func (h host) Contradicted(index int) {
	var losses []string
	for _, name := range slices.Sorted(maps.Keys(h.current.topics)) {
		t := h.current.topics[name]
		first := t.positionAt(index)
		if first < t.next {
			losses = append(losses, fmt.Sprintf("lines %d to %d of topic %q", first, t.next-1, name))
		}
	}
	if len(losses) == 0 {
		losses = append(losses, "entries that hold no lines")
	}
	h.notes.contradicted = index
	h.fail(fmt.Errorf("the other stores lack %s, which were acknowledged, so one of them was restored from an old copy: "+
		"'lossybench ftps dump' reads the lines from this folder, and the store rejoins without them if it is started with --accept-loss %d",
		strings.Join(losses, " and "), index))
}
