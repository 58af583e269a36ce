package eventloop

import (
	"time"

	"github.com/lossybench/lossybench/internal/base/timeheap"
	"github.com/lossybench/lossybench/internal/node"
)

// Timers holds a protocol's timers. Setting one allocates nothing once warm.
type Timers struct {
	byID  map[node.TimerID]timeheap.Handle
	queue timeheap.Heap[node.TimerID]
	// sets breaks ties as the simulator does: first set, first fired.
	sets uint64
}

// Set starts or moves a timer.
func (t *Timers) Set(id node.TimerID, at time.Duration) {
	t.sets++
	if handle, ok := t.byID[id]; ok {
		t.queue.Move(handle, at, t.sets)
		return
	}
	if t.byID == nil {
		t.byID = map[node.TimerID]timeheap.Handle{}
	}
	t.byID[id] = t.queue.Push(at, t.sets, id)
}

// Stop cancels a timer, if it is set.
func (t *Timers) Stop(id node.TimerID) {
	if handle, ok := t.byID[id]; ok {
		delete(t.byID, id)
		t.queue.Remove(handle)
	}
}

// Next is when the first timer is due, or [timeheap.Never].
func (t *Timers) Next() time.Duration { return t.queue.Next() }

// Pop stops the first timer, and returns it.
func (t *Timers) Pop() node.TimerID {
	id := t.queue.Pop()
	delete(t.byID, id)
	return id
}
