package model

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sort"
)

// A record is a message at its offset. shownBy is the send or the poll that told of it.
type record struct {
	offset        int
	send, shownBy *Operation
}

// An excerpt is what a poll returned of one log: count records, from the offset first to the offset last.
type excerpt struct {
	poll               *Operation
	first, last, count int
}

// A listing is a committed offset that a node reported.
type listing struct {
	list   *Operation
	offset int
}

// A log is all that the operations have shown of one key.
type log struct {
	key      string
	records  []record
	excerpts []excerpt
	commits  []*Operation
	listings []listing
	// finalPolls and finalLists succeeded.
	finalPolls, finalLists []*Operation
	sentTo                 bool
}

type logs struct {
	*History
	byKey map[string]*log
	// placed holds the record of each message, by its number.
	placed []record
}

func checkLogs(h *History) (undecided error) {
	all := logs{h, map[string]*log{}, make([]record, len(h.byID))}
	for _, op := range h.Operations {
		h.step()
		if err := all.take(op); err != nil {
			return err
		}
	}
	for _, l := range slices.SortedFunc(maps.Values(all.byKey), func(a, b *log) int {
		return cmp.Or(len(a.key)-len(b.key), cmp.Compare(a.key, b.key))
	}) {
		slices.SortStableFunc(l.records, func(a, b record) int { return cmp.Compare(a.offset, b.offset) })
		for _, check := range []func(*History) error{l.checkOffsets, l.checkExcerpts, l.checkEnd, l.checkListings, l.checkCommitsKept} {
			h.step()
			if err := check(h); err != nil {
				return err
			}
		}
		if undecided == nil && l.sentTo && !l.polledToEnd() {
			undecided = h.unread(JSON(l.key).number())
		}
	}
	return undecided
}

func (all logs) of(key string) *log {
	if all.byKey[key] == nil {
		all.byKey[key] = &log{key: key}
	}
	return all.byKey[key]
}

func keyOfSend(op *Operation) string { return string(op.Request.Key[1 : len(op.Request.Key)-1]) }

func (all logs) take(op *Operation) error {
	switch r := &op.Request; {
	case r.Type == send:
		return all.takeSend(op)
	case r.Type == commitOffsets && op.Status != Failed:
		for key := range r.Offsets {
			all.of(key).commits = append(all.of(key).commits, op)
		}
	case op.Status != Succeeded:
	case r.Type == poll:
		return all.takePoll(op)
	case r.Type == listOffsets:
		return all.takeList(op)
	}
	return nil
}

func (all logs) takeSend(op *Operation) error {
	l := all.of(keyOfSend(op))
	l.sentTo = true
	if op.Status != Succeeded {
		return nil
	}
	offset, whole := WholeNumber(op.result)
	if !whole || offset < 0 {
		return violated([]*Operation{op}, "an offset must be a whole number, and not below 0")
	}
	return all.place(l, record{offset, op, op})
}

func (all logs) place(l *log, r record) error {
	value := valueOf(r.send.Request.MsgID)
	switch known := all.placed[value]; {
	case known.send == nil:
		all.placed[value], l.records = r, append(l.records, r)
	case known.offset != r.offset:
		return violated([]*Operation{known.shownBy, r.shownBy}, "duplicate: the message %d is at both offset %d and offset %d of key %q", value, known.offset, r.offset, l.key)
	}
	return nil
}

func (all logs) takePoll(op *Operation) error {
	entries, err := entriesOf(op.result)
	if err != nil {
		return violated([]*Operation{op}, "%v", err)
	}
	for key := range op.Request.Offsets {
		if op.Final {
			all.of(key).finalPolls = append(all.of(key).finalPolls, op)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		l, list := all.of(key), entries[key]
		least := op.Request.Offsets[key]
		for _, e := range list {
			all.step()
			if e.offset < least {
				return violated([]*Operation{op}, "nonmonotonic poll: it returned offset %d of key %q, where the next must be at least %d", e.offset, key, least)
			}
			least = e.offset + 1
			if err := all.takeEntry(op, l, e); err != nil {
				return err
			}
		}
		l.excerpts = append(l.excerpts, excerpt{op, list[0].offset, least - 1, len(list)})
	}
	return nil
}

func (all logs) takeEntry(op *Operation, l *log, e entry) error {
	value, ok := all.values.number([]byte(e.msg))
	switch sent := all.writerOf(value); {
	case !ok || sent == nil || sent.Request.Type != send:
		return violated([]*Operation{op}, "a poll returned the message %s, which no client sent", Excerpt([]byte(e.msg)))
	case keyOfSend(sent) != l.key || sent.Due > op.Returned():
		return violated([]*Operation{op, sent}, "a poll returned the message %d, which no client had sent to key %q", value, l.key)
	case sent.Status == Failed:
		return violated([]*Operation{op, sent}, "aborted read: a poll returned the message %d, although sending it had definitely failed", value)
	default:
		return all.place(l, record{e.offset, sent, op})
	}
}

func (all logs) takeList(op *Operation) error {
	var offsets map[string]JSON
	if json.Unmarshal(op.result, &offsets) != nil {
		return violated([]*Operation{op}, "the committed offsets must be an object with a number for each key")
	}
	for _, key := range op.Request.Keys {
		l := all.of(key)
		if op.Final {
			l.finalLists = append(l.finalLists, op)
		}
		if cmp.Or(offsets[key], null) == null {
			continue
		}
		offset, whole := WholeNumber([]byte(offsets[key]))
		if !whole {
			return violated([]*Operation{op}, "a committed offset must be a whole number")
		}
		l.listings = append(l.listings, listing{op, offset})
	}
	return nil
}

// from returns the records at an offset and after it.
func (l *log) from(offset int) []record {
	return l.records[sort.Search(len(l.records), func(i int) bool { return l.records[i].offset >= offset }):]
}

// checkOffsets demands one message at each offset, and each client's messages in the order in which it sent them.
func (l *log) checkOffsets(h *History) error {
	// latest holds each client's last send among the lower offsets.
	latest := map[string]record{}
	for i, r := range l.records {
		h.step()
		if i > 0 && l.records[i-1].offset == r.offset {
			return violated([]*Operation{l.records[i-1].shownBy, r.shownBy}, "inconsistent offsets: two messages are at offset %d of key %q", r.offset, l.key)
		}
		switch lower, known := latest[r.send.Client]; {
		case known && r.send.Status == Succeeded && r.send.Ended < lower.send.Due:
			return violated([]*Operation{r.send, lower.send, lower.shownBy},
				"nonmonotonic send: %s got offset %d of key %q, and its later message has the lower offset %d", r.send.Client, r.offset, l.key, lower.offset)
		case !known || r.send.Due > lower.send.Due:
			latest[r.send.Client] = r
		}
	}
	return nil
}

// checkExcerpts demands that a poll passes over no message. Offsets need not be consecutive.
func (l *log) checkExcerpts(h *History) error {
	for _, e := range l.excerpts {
		h.step()
		start, asked := e.poll.Request.Offsets[l.key]
		if !asked {
			start = e.first
		}
		due := l.from(start)
		if due[e.count-1].offset == e.last {
			continue
		}
		entries, _ := entriesOf(e.poll.result)
		for i, got := range entries[l.key] {
			if got.offset != due[i].offset {
				return violated([]*Operation{due[i].shownBy, e.poll}, "skip: a poll of key %q passed over the message at offset %d", l.key, due[i].offset)
			}
		}
	}
	return nil
}

// unpolled returns the records after all that the final polls returned.
func (l *log) unpolled() []record {
	reached := 0
	for _, e := range l.excerpts {
		if e.poll.Final {
			reached = max(reached, e.last+1)
		}
	}
	return l.from(reached)
}

func (l *log) polledToEnd() bool { return len(l.finalPolls) > 0 && len(l.unpolled()) == 0 }

// checkEnd finds messages at the end of the log that a final poll asked for, and that none returned.
func (l *log) checkEnd(h *History) error {
	lost := l.unpolled()
	if len(lost) == 0 {
		return nil
	}
	for _, op := range slices.Backward(l.finalPolls) {
		entries, _ := entriesOf(op.result)
		if len(entries[l.key]) == 0 && op.Request.Offsets[l.key] <= lost[0].offset {
			return violated([]*Operation{lost[0].shownBy, op}, "lost write: no node's final poll returned the message at offset %d of key %q. %s", lost[0].offset, l.key, h.afterSettling())
		}
	}
	return nil
}

// checkListings demands that a consumer which starts at a committed offset misses no message that is not committed.
func (l *log) checkListings(h *History) error {
	slices.SortStableFunc(l.listings, func(a, b listing) int { return cmp.Compare(a.list.Returned(), b.list.Returned()) })
	waiting := slices.SortedStableFunc(slices.Values(l.commits), func(a, b *Operation) int { return cmp.Compare(a.Due, b.Due) })
	var highest *Operation
	uncommitted := 0
	for _, listed := range l.listings {
		h.step()
		for ; len(waiting) > 0 && waiting[0].Due <= listed.list.Returned(); waiting = waiting[1:] {
			if waiting[0].Request.Offsets[l.key] >= uncommitted {
				highest, uncommitted = waiting[0], waiting[0].Request.Offsets[l.key]+1
			}
		}
		rest := l.from(uncommitted)
		if len(rest) > 0 && rest[0].offset < listed.offset {
			return violated([]*Operation{highest, rest[0].shownBy, listed.list},
				"false commit: offset %d of key %q is listed as committed, but no client had committed the message at offset %d", listed.offset, l.key, rest[0].offset)
		}
	}
	return nil
}

// checkCommitsKept lets a later commit replace a higher one, and a node keep its commits to itself, as Maelstrom does.
func (l *log) checkCommitsKept(h *History) error {
	i := slices.IndexFunc(l.commits, h.Survived)
	if i < 0 || len(l.finalLists) == 0 {
		return nil
	}
	least := l.commits[i].Request.Offsets[l.key]
	for _, op := range l.commits {
		least = min(least, op.Request.Offsets[l.key])
	}
	if slices.ContainsFunc(l.listings, func(listed listing) bool { return listed.list.Final && listed.offset >= least }) {
		return nil
	}
	return violated([]*Operation{l.commits[i], l.finalLists[0]}, "lost commit: at the end, no node lists an offset of key %q that is as high as any that was committed. %s", l.key, h.afterSettling())
}
