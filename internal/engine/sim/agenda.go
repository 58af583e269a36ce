package sim

import (
	"time"

	"github.com/lossybench/lossybench/node"
)

type eventKind uint8

const (
	eventStart eventKind = iota
	eventTimer
	eventInput
	eventDial
	eventArrival
)

// An event happens to a process, or for an arrival, to a pipe.
type event struct {
	at      time.Duration
	order   uint64
	kind    eventKind
	process *process
	pipe    *pipe
	timer   node.TimerID
	data    []byte
}

// before puts timers last within an instant, so that a message which arrives
// just in time counts, and a zero timer sees all that has arrived.
func (e *event) before(other *event) bool {
	if e.at != other.at {
		return e.at < other.at
	}
	if timer := e.kind == eventTimer; timer != (other.kind == eventTimer) {
		return !timer
	}
	return e.order < other.order
}

// agenda is a binary heap. container/heap would box every event.
type agenda struct {
	events []event
	added  uint64
}

// add returns the event's order, which names it.
func (a *agenda) add(e event) uint64 {
	a.added++
	e.order = a.added
	a.restore(e)
	return e.order
}

// restore adds an event that already has an order.
func (a *agenda) restore(e event) {
	a.events = append(a.events, e)
	i := len(a.events) - 1
	for ; i > 0 && e.before(&a.events[(i-1)/2]); i = (i - 1) / 2 {
		a.events[i] = a.events[(i-1)/2]
	}
	a.events[i] = e
}

func (a *agenda) dueBy(at time.Duration) bool { return len(a.events) > 0 && a.events[0].at <= at }

func (a *agenda) take() event {
	size := len(a.events) - 1
	first, last := a.events[0], a.events[size]
	i := 0
	for child := 1; child < size; child = 2*i + 1 {
		if child+1 < size && a.events[child+1].before(&a.events[child]) {
			child++
		}
		if !a.events[child].before(&last) {
			break
		}
		a.events[i], i = a.events[child], child
	}
	a.events[i] = last
	a.events = a.events[:size]
	return first
}
