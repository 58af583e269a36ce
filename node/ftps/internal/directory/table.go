// Package directory holds the paper's lists T (topic → group) and G (group →
// QoS), and the messages with which clients consult them.
package directory

import (
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	// MinGroups is one more than the number of groups that [stack.Reserved] keeps free.
	MinGroups = 3
	// MaxGroups keeps a process's work for each tick small.
	MaxGroups = 256
	// DurableGroup is the number of the one group of all durable topics. It is not
	// one of the groups that a limit counts.
	DurableGroup = MaxGroups + 1
	// MaxTopics bounds a server's memory.
	MaxTopics = 100_000
	// LogTopic is no topic's name. Its entry names the log of the durable topics.
	LogTopic = ""
)

// An Entry is one change to T, and to G if its group is new.
type Entry struct {
	Topic string
	// Number is the group's, from 1.
	Number int
	Stack  stack.Stack
	// Log is set for [LogTopic].
	Log durable.LogID
}

// DurableEntry is the entry of a durable topic.
func DurableEntry(topic string) Entry {
	return Entry{Topic: topic, Number: DurableGroup, Stack: stack.Durable()}
}

// Code describes the format.
func (e *Entry) Code(c *wire.Codec) {
	c.String(&e.Topic, wire.MaxTopic)
	wire.Int(c, &e.Number)
	e.Stack.Code(c)
	if e.Topic == LogTopic {
		wire.Int(c, &e.Log)
	}
	c.Require(validNumber(e.Number, e.Stack))
}

func validNumber(number int, s stack.Stack) bool {
	if s.IsDurable() {
		return number == DurableGroup
	}
	return number >= 1 && number <= MaxGroups
}

// Group names the entry's group.
func (e Entry) Group() wire.Group { return e.Stack.Group(uint16(e.Number)) }

// A Table is T and G, as the entries that made them. Its zero value is empty.
type Table struct {
	entries []Entry
	index   map[string]int
	// replaced holds the place of each entry that a durable one hides.
	replaced map[string]int
	groups   []groupUse // by number, from 1; one with no topics is free
}

type groupUse struct {
	stack  stack.Stack
	topics int
}

// Entries returns the table in the order in which it grew.
func (t *Table) Entries() []Entry { return t.entries }

// Len is the number of topics.
func (t *Table) Len() int { return len(t.entries) }

// Find returns the place of a topic in Entries.
func (t *Table) Find(topic string) (index int, found bool) {
	index, found = t.index[topic]
	return index, found
}

// Place chooses a new topic's group: a new one while that leaves a slot for
// each reserved QoS that has none, and then the least loaded of its QoS.
func (t *Table) Place(topic string, s stack.Stack, limit int) (entry Entry, ok bool) {
	if s.IsDurable() {
		return DurableEntry(topic), t.Len() < MaxTopics
	}
	free := limit
	for _, g := range t.groups[:min(len(t.groups), MaxGroups)] {
		free -= min(g.topics, 1)
	}
	for _, other := range stack.Reserved() {
		if other != s && !slices.ContainsFunc(t.groups, func(g groupUse) bool { return g.stack == other }) {
			free--
		}
	}
	entry = Entry{Topic: topic, Stack: s}
	if free > 0 {
		for entry.Number = 1; t.use(entry.Number).topics > 0; {
			entry.Number++
		}
	} else {
		for i, g := range t.groups {
			if g.stack == s && (entry.Number == 0 || g.topics < t.groups[entry.Number-1].topics) {
				entry.Number = i + 1
			}
		}
	}
	return entry, entry.Number != 0 && t.Len() < MaxTopics
}

func (t *Table) use(number int) groupUse {
	if number > len(t.groups) {
		return groupUse{}
	}
	return t.groups[number-1]
}

// Fits says that an entry's topic is new, and that its group is free or has its QoS.
// A durable entry also takes the place of one that is not, which was made while the
// stores could not be asked.
func (t *Table) Fits(e Entry) bool {
	index, known := t.index[e.Topic]
	if known && e.Stack.IsDurable() {
		known = t.entries[index].Stack.IsDurable()
	}
	g := t.use(e.Number)
	return !known && (g.topics == 0 || g.stack == e.Stack) && t.Len() < MaxTopics
}

// Append adds an entry, if it fits.
func (t *Table) Append(e Entry) {
	if !t.Fits(e) {
		return
	}
	if t.index == nil {
		t.index, t.replaced = map[string]int{}, map[string]int{}
	}
	earlier, known := t.index[e.Topic]
	if known {
		t.replaced[e.Topic] = earlier
	}
	t.groups = append(t.groups, make([]groupUse, max(0, e.Number-len(t.groups)))...)
	t.groups[e.Number-1] = groupUse{e.Stack, t.use(e.Number).topics + 1}
	t.index[e.Topic] = len(t.entries)
	t.entries = append(t.entries, e)
}

// Truncate takes back all but the first entries.
func (t *Table) Truncate(length int) {
	for t.Len() > length {
		last := t.entries[t.Len()-1]
		t.entries = t.entries[:t.Len()-1]
		delete(t.index, last.Topic)
		earlier, hidden := t.replaced[last.Topic]
		if hidden {
			t.index[last.Topic] = earlier
			delete(t.replaced, last.Topic)
		}
		if t.groups[last.Number-1].topics--; t.groups[last.Number-1].topics == 0 {
			t.groups[last.Number-1] = groupUse{}
		}
	}
}
