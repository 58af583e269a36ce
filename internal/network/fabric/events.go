package fabric

import (
	"cmp"
	"iter"
	"time"

	"github.com/lossybench/lossybench/internal/base/timeheap"
)

// leastSlack is the shortest wait that is worth the saving of a wake-up.
const leastSlack = 100 * time.Microsecond

// events holds what will happen inside the network, in order of time.
//
// No node can tell when an event is handled, as long as every packet is delivered on time.
// So an event that a hop's delay will follow may wait for the fabric's next wake-up.
type events struct {
	urgent, patient timeheap.Heap[packet]
	// Every patient event may be handled this long after its time.
	slack  time.Duration
	pushed uint64
}

// push adds an event that can lead to no delivery until slack has passed after it.
func (e *events) push(event *packet, slack time.Duration) (order uint64) {
	event.order = e.pushed
	e.pushed++
	if slack < leastSlack {
		e.urgent.Push(event.due, event.order, *event)
		return event.order
	}
	e.slack = min(cmp.Or(e.slack, slack), slack)
	e.patient.Push(event.due, event.order, *event)
	return event.order
}

// next is the time of the first event.
func (e *events) next() time.Duration { return min(e.urgent.Next(), e.patient.Next()) }

// deadline is when an event must be handled at the latest.
func (e *events) deadline() time.Duration {
	return min(e.urgent.Next(), min(e.patient.Next(), never-e.slack)+e.slack)
}

func (e *events) pop() packet {
	if e.patient.Precedes(&e.urgent) {
		return e.patient.Pop()
	}
	return e.urgent.Pop()
}

// hasten must follow a change of any hop, which may have shortened its delay.
func (e *events) hasten() {
	for e.patient.Len() > 0 {
		event := e.patient.Pop()
		e.urgent.Push(event.due, event.order, event)
	}
}

func (e *events) all() iter.Seq[packet] {
	return func(yield func(packet) bool) {
		for _, heap := range []*timeheap.Heap[packet]{&e.urgent, &e.patient} {
			for event := range heap.All() {
				if !yield(event) {
					return
				}
			}
		}
	}
}
