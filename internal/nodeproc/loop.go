package nodeproc

import (
	"time"

	"github.com/lossybench/lossybench/internal/clock"
	"github.com/lossybench/lossybench/transport"
)

// A loop is the one goroutine that touches a protocol and its endpoint. Each
// turn takes what has arrived, fires what is due, and writes what that queued.
type loop struct {
	endpoint *transport.Endpoint
	alarm    *clock.Alarm
	// armed is when the alarm will ring, or 0.
	armed time.Duration
}

// wait blocks until there is something to do, and gives arrivals to handler,
// or leaves them waiting if it is nil. It returns a command, if one came.
func wait[Command any](l *loop, handler transport.Handler, commands <-chan Command, stop <-chan struct{}) (command Command, ok bool) {
	var arrivals <-chan struct{}
	if handler != nil {
		arrivals = l.endpoint.Ready()
	}
	select {
	case command, ok = <-commands:
	case <-stop:
	case <-arrivals:
		l.endpoint.Poll(handler)
	case <-l.alarm.C:
		l.armed = 0
		// A message that came in time must beat the timer that waits for it.
		select {
		case <-arrivals:
			l.endpoint.Poll(handler)
		default:
		}
	}
	return command, ok
}

// endTurn takes the running protocol, or nil.
func (l *loop) endTurn(r *runner) {
	if r == nil {
		l.endpoint.Flush()
		return
	}
	r.fireTimers()
	r.flush()
	// An alarm that is early costs less than moving it for every message.
	if next := r.timers.first(); next != nil && (l.armed == 0 || next.at < l.armed) {
		l.armed = next.at
		l.alarm.Set(next.at)
	}
}
