package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/lossybench/lossybench/internal/node"
)

const (
	// With moving keys, so many logs are in use, and each gets about operationsPerLog operations.
	logsAtOnce, operationsPerLog = 4, 32
	// One in offsetsShare of the updates commits an offset, and one in as many reads lists them.
	offsetsShare = 8
	// emptyPolls is how often a node is asked for the end of a log that it does not return.
	emptyPolls = 3
	// listedKeys bounds the keys whose committed offsets are read at the end.
	listedKeys = 100
)

// An entry is a message in the answer to a poll.
type entry struct {
	offset int
	msg    JSON
}

// entriesOf reads the result of a poll.
func entriesOf(result json.RawMessage) (map[string][]entry, error) {
	var lists map[string][][]JSON
	if json.Unmarshal(result, &lists) != nil {
		return nil, errors.New("the msgs of a poll must be an object with a list of [offset, message] for each key")
	}
	entries := make(map[string][]entry, len(lists))
	for key, pairs := range lists {
		for _, pair := range pairs {
			if len(pair) != 2 {
				return nil, fmt.Errorf("a poll returned %s, which is not a pair of an offset and a message", Excerpt(Encode(pair)))
			}
			offset, whole := WholeNumber([]byte(pair[0]))
			if !whole {
				return nil, fmt.Errorf("a poll returned the offset %s, which is not a whole number", Excerpt([]byte(pair[0])))
			}
			entries[key] = append(entries[key], entry{offset, pair[1]})
		}
	}
	return entries, nil
}

// A consumer polls each log from where it has left off, and commits what it last got.
type consumer struct {
	positions   map[string]int
	uncommitted string
}

type logRequests struct {
	*source
	*keyTour
	consumers map[string]*consumer
	// ends holds the offset after each log's last known message, and reached how far the final polls have come.
	ends, reached map[int]int
	empty         map[nodeKey]int
	committed     []string
}

type nodeKey struct {
	node node.ID
	key  int
}

func newLogRequests(s *source) Generator {
	g := &logRequests{source: s, consumers: map[string]*consumer{}, ends: map[int]int{}, reached: map[int]int{}, empty: map[nodeKey]int{}}
	g.keyTour = newKeyTour(func(key int) Request {
		return Request{Type: poll, Offsets: map[string]int{strconv.Itoa(key): g.reached[key]}}
	})
	return g
}

func (g *logRequests) consumer(client string) *consumer {
	if g.consumers[client] == nil {
		g.consumers[client] = &consumer{positions: map[string]int{}}
	}
	return g.consumers[client]
}

func (g *logRequests) Next(id int, client string) Request {
	c := g.consumer(client)
	key, other := strconv.Itoa(g.key(id, logsAtOnce, operationsPerLog)), strconv.Itoa(g.key(id, logsAtOnce, operationsPerLog))
	reads, aboutOffsets := g.isRead(id), g.random.IntN(offsetsShare) == 0
	switch {
	case reads && aboutOffsets:
		return Request{Type: listOffsets, Keys: slices.Compact([]string{key, other})}
	case reads:
		return Request{Type: poll, Offsets: map[string]int{key: c.positions[key], other: c.positions[other]}}
	case aboutOffsets && c.uncommitted != "":
		key, c.uncommitted = c.uncommitted, ""
		return Request{Type: commitOffsets, Offsets: map[string]int{key: c.positions[key] - 1}}
	}
	return Request{Type: send, Key: JSON(strconv.Quote(key)), Msg: g.values.of(valueOf(id))}
}

func (g *logRequests) FinalReads(alive []node.ID) (reads []FinalRead) {
	keys := slices.Compact(slices.Sorted(slices.Values(g.committed[max(len(g.committed)-listedKeys, 0):])))
	for _, id := range alive {
		if len(keys) > 0 {
			reads = append(reads, FinalRead{id, Request{Type: listOffsets, Keys: keys}})
		}
	}
	return append(reads, g.keyTour.FinalReads(alive)...)
}

// Ended leaves the judging of a wrong answer to the check.
func (g *logRequests) Ended(op *Operation) []FinalRead {
	var answer struct{ Offset, Msgs json.RawMessage }
	if op.Status == Succeeded {
		_ = json.Unmarshal(op.Answer, &answer)
	}
	switch r := op.Request; {
	case r.Type == send:
		key := r.Key.number()
		offset, whole := WholeNumber(answer.Offset)
		g.done[key] = false
		if whole {
			g.ends[key] = max(g.ends[key], offset+1)
		}
	case op.Status != Succeeded:
	case r.Type == commitOffsets:
		for key := range r.Offsets {
			g.committed = append(g.committed, key)
		}
	case r.Type == poll:
		entries, _ := entriesOf(answer.Msgs)
		if op.Final {
			return g.afterFinalPoll(op, entries)
		}
		g.afterPoll(op, entries)
	}
	return nil
}

func offsetAfter(entries []entry) int {
	if len(entries) == 0 {
		return 0
	}
	return entries[len(entries)-1].offset + 1
}

func (g *logRequests) afterPoll(op *Operation, entries map[string][]entry) {
	c, latest := g.consumer(op.Client), ""
	for key := range op.Request.Offsets {
		end, number := offsetAfter(entries[key]), JSON(key).number()
		g.ends[number] = max(g.ends[number], end)
		if end > c.positions[key] {
			c.positions[key], latest = end, max(latest, key)
		}
	}
	c.uncommitted = cmp.Or(latest, c.uncommitted)
}

// afterFinalPoll goes on with a log until its end. A node may return only a few messages at a time.
func (g *logRequests) afterFinalPoll(op *Operation, entries map[string][]entry) []FinalRead {
	for name, from := range op.Request.Offsets {
		key, end := JSON(name).number(), offsetAfter(entries[name])
		g.reached[key] = max(g.reached[key], end)
		if end <= from {
			g.empty[nodeKey{op.Node, key}]++
		}
		switch {
		case g.reached[key] >= g.ends[key]:
			g.done[key] = true
		case g.empty[nodeKey{op.Node, key}] < emptyPolls:
			return []FinalRead{{op.Node, g.request(key)}}
		}
	}
	return g.next(op.Node)
}
