package raft

import (
	"encoding/binary"
	"sort"
)

// entryOverhead is counted for each entry beside its bytes, so that a bound on the
// log's size also bounds the memory that many small entries take.
const entryOverhead = 128

// reignTag begins the data of a leader's first entry, which draws its reign. No proposal may begin with it.
const reignTag = 0x7e

// An entry is stored and sent as its record: its term, and then its data.
type entry struct {
	record []byte
	term   int
	// reign tells two leaders of one term apart, which there can be once a disk has forgotten
	// a vote. It is 0 in a term whose first entry is empty.
	reign uint32
	// end is the size of the log up to and including this entry, from an arbitrary origin.
	end int
}

func newRecord(term int, data []byte) []byte {
	return append(binary.AppendUvarint(make([]byte, 0, binary.MaxVarintLen64+len(data)), uint64(term)), data...)
}

// splitRecord returns a term below 1 for a malformed record.
func splitRecord(record []byte) (term int, data []byte) {
	raw, n := binary.Uvarint(record)
	return int(raw), record[max(n, 0):]
}

// DataOf returns what was proposed for one of the records that a replica writes.
func DataOf(record []byte) []byte {
	_, data := splitRecord(record)
	return data
}

// A log is the entries after base, which is the last one that was discarded.
type log struct {
	base int
	// baseEntry has no record.
	baseEntry entry
	entries   []entry
}

func (l *log) last() int { return l.base + len(l.entries) }

// at takes an index from base to last.
func (l *log) at(index int) entry {
	if index == l.base {
		return l.baseEntry
	}
	return l.entries[index-l.base-1]
}

func (l *log) has(index, term int) bool {
	return index >= l.base && index <= l.last() && l.at(index).term == term
}

// size is that of the entries after one index, up to and including another.
func (l *log) size(after, upTo int) int {
	return l.at(max(upTo, l.base)).end - l.at(max(after, l.base)).end
}

// next returns the entry that a record makes after this one.
func (e entry) next(record []byte) entry {
	term, data := splitRecord(record)
	next := entry{record, term, e.reign, e.end + len(record) + entryOverhead}
	if len(data) == 5 && data[0] == reignTag {
		next.reign = binary.BigEndian.Uint32(data[1:])
	}
	return next
}

func (l *log) append(record []byte) { l.entries = append(l.entries, l.at(l.last()).next(record)) }

func (l *log) truncate(last int) {
	clear(l.entries[last-l.base:])
	l.entries = l.entries[:last-l.base]
}

func (l *log) discard(upTo int) {
	newBase, count := l.at(upTo), upTo-l.base
	clear(l.entries[:count])
	newBase.record = nil
	l.base, l.baseEntry, l.entries = upTo, newBase, l.entries[count:]
}

// lastNotAbove returns the last index up to a limit whose term is at most the given
// one. No later index can match a log that has that term at the limit. The answer
// is below base if the log no longer has such an entry.
func (l *log) lastNotAbove(limit, term int) int {
	if limit = min(limit, l.last()); limit < l.base {
		return limit
	}
	return l.base - 1 + sort.Search(limit-l.base+1, func(i int) bool { return l.at(l.base+i).term > term })
}
