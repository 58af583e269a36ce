package eventloop

import (
	"container/heap"
	"time"

	"github.com/lossybench/lossybench/node"
)

type timer struct {
	id node.TimerID
	at time.Duration
	// order breaks ties as the simulator does: first set, first fired.
	order uint64
	index int
}

// timers holds a protocol's timers. Setting one allocates nothing once warm.
type timers struct {
	byID  map[node.TimerID]*timer
	queue timerHeap
	spare []*timer
	sets  uint64
}

func (t *timers) set(id node.TimerID, at time.Duration) {
	t.sets++
	if existing := t.byID[id]; existing != nil {
		existing.at, existing.order = at, t.sets
		heap.Fix(&t.queue, existing.index)
		return
	}
	if len(t.spare) == 0 {
		t.spare = append(t.spare, new(timer))
	}
	added := t.spare[len(t.spare)-1]
	t.spare = t.spare[:len(t.spare)-1]
	*added = timer{id: id, at: at, order: t.sets}
	t.byID[id] = added
	heap.Push(&t.queue, added)
}

func (t *timers) stop(id node.TimerID) {
	if existing := t.byID[id]; existing != nil {
		delete(t.byID, id)
		heap.Remove(&t.queue, existing.index)
		t.spare = append(t.spare, existing)
	}
}

// first returns the timer that fires next, or nil.
func (t *timers) first() *timer {
	if len(t.queue) == 0 {
		return nil
	}
	return t.queue[0]
}

type timerHeap []*timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timerHeap) Push(item any) {
	added := item.(*timer)
	added.index = len(*h)
	*h = append(*h, added)
}

func (h *timerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
