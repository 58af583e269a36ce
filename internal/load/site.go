package load

import (
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/timeheap"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// A Machine is a server without an event loop, in which the clients run on a goroutine of their own.
type Machine interface {
	Self() node.ID
	Clock() clock.Clock
	// Observe has put its data beyond the reach of a kill when it returns.
	Observe(topic string, data []byte)
	// Inputs delivers what the checker gives to [node.Trial.Input].
	Inputs() <-chan []byte
}

// A site is the [Env] of the clients in a machine.
type site struct {
	Machine
	// timers holds when each is due.
	timers [timerLoad + 1]time.Duration
}

func (s *site) Now() time.Duration { return s.Clock().Now() }

func (s *site) SetTimer(id node.TimerID, after time.Duration) { s.timers[id] = s.Now() + after }

// RunSite says that the machine takes requests, and runs its clients until gone is closed. send must not block.
func RunSite(c Config, m Machine, send func(*model.Operation), answers <-chan Answer, gone <-chan struct{}) error {
	alarm, err := m.Clock().NewAlarm()
	if err != nil {
		return err
	}
	defer alarm.Close()
	s := &site{Machine: m}
	s.timers[timerLoad] = timeheap.Never
	clients := NewClients(c, send)
	clients.Start(s)
	m.Observe(TopicReady, nil)
	var armed time.Duration
	for {
		next := min(s.timers[timerTick], s.timers[timerLoad])
		if next != armed {
			armed = next
			alarm.Set(next)
		}
		select {
		case <-gone:
			return nil
		case order := <-m.Inputs():
			clients.Input(order)
		case answer := <-answers:
			clients.Answer(answer)
		case <-alarm.C:
			armed = 0
			s.fire(clients)
		}
	}
}

func (s *site) fire(clients *Clients) {
	for id := range s.timers {
		if s.timers[id] <= s.Now() {
			s.timers[id] = timeheap.Never
			clients.Timer(node.TimerID(id))
		}
	}
}
