package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

// readsAtOnce is how many final reads of keys are under way, on all nodes together.
const readsAtOnce = 256

// A keyTour makes a final read of every key. Each node goes round all keys from its own
// start, and skips those that are done. So a few keys are read from every node, many keys
// are shared out, and a node that serves nothing, such as a follower, holds up no key.
type keyTour struct {
	request func(key int) Request
	// done has an entry for each key that clients have tried to change.
	done  map[int]bool
	ahead map[node.ID][]int
}

func newKeyTour(request func(key int) Request) *keyTour {
	return &keyTour{request: request, done: map[int]bool{}, ahead: map[node.ID][]int{}}
}

// FinalReads implements [Generator].
func (t *keyTour) FinalReads(alive []node.ID) (reads []FinalRead) {
	keys := slices.Sorted(maps.Keys(t.done))
	for i, id := range alive {
		start := i * len(keys) / len(alive)
		t.ahead[id] = slices.Concat(keys[start:], keys[:start])
		for range max(readsAtOnce/len(alive), 1) {
			reads = append(reads, t.next(id)...)
		}
	}
	return reads
}

// next returns one read, or none if the node has been round.
func (t *keyTour) next(id node.ID) []FinalRead {
	for len(t.ahead[id]) > 0 {
		key := t.ahead[id][0]
		t.ahead[id] = t.ahead[id][1:]
		if !t.done[key] {
			return []FinalRead{{id, t.request(key)}}
		}
	}
	return nil
}

// after takes a final read that needs no other read of its key, if it was served.
func (t *keyTour) after(op *Operation, key int) []FinalRead {
	if !op.Served() {
		return nil
	}
	t.done[key] = true
	return t.next(op.Node)
}

// unread refuses a history in which a key was not read at the end. With half of the
// nodes dead, even a correct store may be unable to answer.
func (h *History) unread(key int) error {
	dead := 0
	for id := range h.Died {
		if !slices.Contains(h.Alive, id) {
			dead++
		}
	}
	if dead > 0 && dead >= len(h.Alive) {
		return nil
	}
	return h.noFinalRead(fmt.Sprint("key ", key), func(*Operation) bool { return true })
}

func (h *History) noFinalRead(of string, concerns func(*Operation) bool) error {
	text := fmt.Sprintf("no final read of %s succeeded, so the trial cannot be checked", of)
	for _, op := range slices.Backward(h.final()) {
		if concerns(op) && !op.Served() {
			text += fmt.Sprintf(". In the last attempt, %s%s", op, adviceOn(op))
			break
		}
	}
	return node.NoVerdict{Err: errors.New(text)}
}

// FinalReads returns one for each live node, in a model that reads a node's whole state at once.
func (h *History) FinalReads() (reads []*Operation, err error) {
	final := h.final()
	for _, id := range h.Alive {
		i := slices.IndexFunc(final, func(op *Operation) bool { return op.Node == id && op.Served() })
		if i < 0 {
			return nil, h.noFinalRead(DescribeNode(id), func(op *Operation) bool { return op.Node == id })
		}
		reads = append(reads, final[i])
	}
	if reads == nil {
		return nil, h.noFinalRead("any node", func(*Operation) bool { return true })
	}
	return reads, nil
}
