package server

import (
	"cmp"
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/group"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A replica is the Uniform layer, and the table that it keeps.
//
// Each view starts with every server's summary. If those show a majority, the
// server with the highest (epoch, held) transfers its table and all adopt it.
// Only then does the coordinator add entries. An entry is delivered once a
// majority of the configured servers hold it, so any later majority has it.
type replica struct {
	configured int
	self       wire.Member
	group      *group.Group
	events     EventSink
	// startedOver is called when no majority has kept its state, so that topics may be lost.
	changed, startedOver func()

	table     directory.Table
	delivered int
	epoch     int
	keeper

	term
	coder   wire.Coder
	scratch []byte
}

// standing is what a server knows of its view.
type standing int

const (
	undecided standing = iota
	minority
	majority // and its state is adopted
)

// A term is a replica's state in one view.
type term struct {
	view     wire.View
	standing standing
	// summaries and receipts are by rank.
	summaries []*summary
	receipts  []receipt
	quorum    int
	// The view adopts the first common entries, which all have, and then transfer.
	donor, common     int
	transfer, updates []directory.Entry
	// unsent waits for room in the group. told is the last receipt that joined it.
	unsent []note
	told   receipt
	roll   int
}

func (r *replica) leads() bool { return r.view.Rank(r.self.Node) == 0 }

// Install implements [group.Application].
func (r *replica) Install(view wire.View) {
	r.events.Install(wire.Servers, view)
	size := len(view.Members)
	r.term = term{view: view, summaries: make([]*summary, size), receipts: make([]receipt, size)}
	r.say(note{kind: summaryNote, summary: summary{configured: r.configured, epoch: r.epoch, held: r.table.Len(), delivered: r.delivered}})
}

// Notify implements [group.Application].
func (r *replica) Notify(event wire.Event) { r.events.Notify(wire.Servers, event) }

// Writable implements [group.Application].
func (r *replica) Writable() {
	for len(r.unsent) > 0 {
		r.scratch = r.coder.Encode(r.scratch[:0], &r.unsent[0])
		if !r.group.Multicast(nil, r.scratch) {
			return
		}
		r.unsent = r.unsent[1:]
	}
}

func (r *replica) say(n note) {
	if r.keep() {
		r.unsent = append(r.unsent, n)
		r.Writable()
	}
}

// Deliver implements [group.Application].
func (r *replica) Deliver(from wire.Member, data []byte) {
	var n note
	rank := r.view.Rank(from.Node)
	if !r.coder.Decode(data, &n) || len(r.transfer)+len(r.updates) > directory.MaxTopics {
		return
	}
	switch {
	case n.kind == summaryNote && r.summaries[rank] == nil:
		if r.summaries[rank] = &n.summary; !slices.Contains(r.summaries, nil) {
			r.decide()
		}
	case n.kind == transferNote:
		r.transfer = append(r.transfer, n.entry)
	case n.kind == updateNote && rank == 0 && from != r.self:
		r.updates = append(r.updates, n.entry)
	case n.kind == receiptNote:
		r.receipts[rank] = n.receipt
	}
	r.advance()
	r.changed()
}

// decide finds out if the view is a majority, and whose state it adopts.
func (r *replica) decide() {
	// Servers that are configured differently, or too many, go by the largest number.
	size, voters := len(r.summaries), 0
	for rank, s := range r.summaries {
		size = max(size, s.configured)
		if s.epoch > 0 {
			voters++
		}
		if best := r.summaries[r.donor]; cmp.Or(cmp.Compare(s.epoch, best.epoch), cmp.Compare(s.held, best.held)) > 0 {
			r.donor = rank
		}
	}
	if voters <= size/2 && len(r.summaries) < size {
		r.standing = minority
		return
	}
	if voters <= size/2 {
		r.startedOver()
	}
	r.quorum, r.common = size/2+1, r.table.Len()
	for _, s := range r.summaries {
		if s.epoch == r.summaries[r.donor].epoch {
			r.common = min(r.common, s.held)
		} else {
			r.common = min(r.common, s.delivered)
		}
	}
	if r.view.Members[r.donor] == r.self {
		for _, entry := range r.table.Entries()[r.common:] {
			r.say(note{kind: transferNote, entry: entry})
		}
	}
}

// advance adopts, holds and delivers all that it can. Notes from different
// servers come in any order, so each step waits for the one before.
func (r *replica) advance() {
	if r.standing == undecided && r.quorum > 0 && r.common+len(r.transfer) >= r.summaries[r.donor].held {
		r.adopt()
	}
	if r.standing != majority {
		return
	}
	for _, entry := range r.updates {
		r.hold(entry)
	}
	r.updates = nil
	r.roll = max(r.roll, r.receipts[0].roll)
	r.acknowledge()
	for r.delivered < r.table.Len() && r.mostHave(func(has receipt) bool { return has.held > r.delivered }) {
		r.events.Commit(r.table.Entries()[r.delivered])
		r.delivered++
	}
}

func (r *replica) adopt() {
	r.table.Truncate(r.common)
	r.onDisk = min(r.onDisk, r.common)
	for _, entry := range r.transfer {
		r.table.Append(entry)
	}
	r.standing, r.epoch, r.transfer = majority, r.view.ID.Counter, nil
	r.delivered = min(r.delivered, r.table.Len())
	r.keep()
	r.events.Adopt(r.table.Entries())
}

func (r *replica) hold(entry directory.Entry) {
	r.table.Append(entry)
	r.events.Hold(entry)
}

func (r *replica) acknowledge() {
	if now := (receipt{held: r.table.Len(), roll: r.roll}); now != r.told {
		r.told = now
		r.say(note{kind: receiptNote, receipt: now})
	}
}

func (r *replica) mostHave(test func(receipt) bool) bool {
	count := 0
	for _, has := range r.receipts {
		if test(has) {
			count++
		}
	}
	return count >= r.quorum
}

// create is how the coordinator of a majority view adds a topic.
func (r *replica) create(entry directory.Entry) {
	r.hold(entry)
	r.say(note{kind: updateNote, entry: entry})
	r.acknowledge()
}

// callRoll has the coordinator ask who is still in its view. Calls share a
// note while the group has no room.
func (r *replica) callRoll() int {
	if r.roll++; len(r.unsent) == 0 {
		r.acknowledge()
	}
	return r.roll
}

func (r *replica) answered(roll int) bool {
	return r.mostHave(func(has receipt) bool { return has.roll >= roll })
}
