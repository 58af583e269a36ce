package eventloop

import (
	"errors"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/timeheap"
	"github.com/lossybench/lossybench/internal/transport"
)

// A Loop is the one goroutine that touches a protocol and its endpoint. Each
// turn takes what has arrived, fires what is due, and writes what that queued.
type Loop struct {
	Endpoint *transport.Endpoint
	clock    clock.Clock
	alarm    *clock.Alarm
	// armed is when the alarm will ring, or 0.
	armed time.Duration
}

// NewLoop returns a loop, which Close ends with its endpoint.
func NewLoop(endpoint *transport.Endpoint, c clock.Clock) (*Loop, error) {
	alarm, err := c.NewAlarm()
	if err != nil {
		return nil, errors.Join(err, endpoint.Close())
	}
	return &Loop{Endpoint: endpoint, clock: c, alarm: alarm}, nil
}

// Close ends every link.
func (l *Loop) Close() error {
	l.alarm.Close()
	return l.Endpoint.Close()
}

// Wait blocks until there is something to do, and gives arrivals to handler,
// or leaves them waiting if it is nil. It returns a command, if one came.
func Wait[Command any](l *Loop, handler transport.Handler, commands <-chan Command, stop <-chan struct{}) (command Command, ok bool) {
	var arrivals <-chan struct{}
	if handler != nil {
		arrivals = l.Endpoint.Ready()
	}
	running, _ := handler.(*Runner)
	select {
	case command, ok = <-commands:
	case <-stop:
	case <-arrivals:
		l.Endpoint.Poll(handler)
	case <-running.childOutput():
		running.ready().Printed(running)
	case <-l.alarm.C:
		l.armed = 0
		// A message that came in time must beat the timer that waits for it.
		select {
		case <-arrivals:
			l.Endpoint.Poll(handler)
		default:
		}
	}
	return command, ok
}

// EndTurn fires timers and writes. It takes the running protocol, or nil.
func (l *Loop) EndTurn(r *Runner) {
	if r == nil {
		l.Endpoint.Flush()
		return
	}
	r.fireTimers()
	r.flush()
	// An alarm that is early costs less than moving it for every message.
	if next := r.timers.Next(); next != timeheap.Never && (l.armed == 0 || next < l.armed) {
		l.armed = next
		l.alarm.Set(next)
	}
}
