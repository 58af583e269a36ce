package sim

import (
	"time"

	"github.com/lossybench/lossybench/internal/base/timeheap"
	"github.com/lossybench/lossybench/internal/node"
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

// An agenda holds the events that are still to happen.
type agenda struct {
	timeheap.Heap[event]
	added uint64
}

// add returns the event's order, which names it.
func (a *agenda) add(e event) uint64 {
	a.added++
	e.order = a.added
	a.restore(e)
	return e.order
}

// restore adds an event that already has an order. Timers come last within an
// instant, so that a message which arrives just in time counts, and a zero timer
// sees all that has arrived.
func (a *agenda) restore(e event) {
	order := e.order
	if e.kind == eventTimer {
		order |= 1 << 63
	}
	a.Push(e.at, order, e)
}

func (a *agenda) dueBy(at time.Duration) bool { return a.Len() > 0 && a.Next() <= at }
