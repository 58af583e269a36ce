package acceptance

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A desk runs a trial's protocols with no checker and no delay. Unlike the
// simulator, it allocates nothing of its own once warm.
type desk struct {
	now   time.Duration
	seats []*seat // by id, from 1
	mail  []letter
	paper []byte
	// carried counts the bytes of data messages.
	carried int
}

type letter struct {
	from, to node.ID
	node.Message
}

// A seat is one node's [node.Env].
type seat struct {
	node.Env
	desk     *desk
	self     node.ID
	handlers eventloop.Handlers
	random   *rand.Rand
	timers   []deskTimer
}

type deskTimer struct {
	id node.TimerID
	at time.Duration
}

// newDesk returns once the load runs.
func newDesk(t testing.TB, clients int, lines ...string) *desk {
	spec := trialtest.Spec(t, ftps.Workload(), clients, append(lines, "duration=24h")...)
	d := &desk{now: time.Second}
	for i := range spec.Plan.Processes {
		id := node.ID(i + 1)
		handlers := eventloop.HandlersOf(spec.Workload.New(spec.Setup, id))
		d.seats = append(d.seats, &seat{desk: d, self: id, handlers: handlers, random: rand.New(rand.NewPCG(1, uint64(id)))})
	}
	for _, s := range d.seats {
		s.handlers.Start(s)
	}
	for _, load := range []bool{false, true} {
		d.run(300 * time.Millisecond)
		for _, s := range d.seats[:clients] {
			s.handlers.Input(s, new(wire.Coder).Encode(nil, &history.Command{Load: load, Start: d.now}))
		}
	}
	d.carried = 0
	return d
}

// turn is the desk's least step of time. What falls due within one is batched.
const turn = 100 * time.Microsecond

func (d *desk) run(length time.Duration) {
	for end := d.now + length; d.now < end; {
		next := end
		for busy := true; busy; {
			busy, next = d.deliver(), end
			for _, s := range d.seats {
				busy = s.fire() || busy
				for _, t := range s.timers {
					next = min(next, t.at)
				}
			}
		}
		d.now = max(d.now+turn, next)
	}
}

func (d *desk) deliver() (delivered bool) {
	for i := 0; i < len(d.mail); i++ {
		l := d.mail[i]
		s := d.seats[l.to-1]
		s.handlers.Receive(s, l.from, l.Message)
	}
	delivered = len(d.mail) > 0
	d.mail, d.paper = d.mail[:0], d.paper[:0]
	return delivered
}

func (s *seat) fire() bool {
	i := slices.IndexFunc(s.timers, func(t deskTimer) bool { return t.at <= s.desk.now })
	if i >= 0 {
		id := s.timers[i].id
		s.StopTimer(id)
		s.handlers.Timer(s, id)
	}
	return i >= 0
}

func (s *seat) Send(to node.ID, m node.Message) {
	if to < 1 || to == s.self || len(m.Data) > node.MaxMessageSize {
		panic("a real driver refuses this message")
	}
	d := s.desk
	if int(to) > len(d.seats) {
		return
	}
	if m.Kind == wire.Data {
		d.carried += len(m.Data)
	}
	d.paper = append(d.paper, m.Data...)
	m.Data = d.paper[len(d.paper)-len(m.Data):]
	d.mail = append(d.mail, letter{s.self, to, m})
}

func (s *seat) SetTimer(id node.TimerID, after time.Duration) {
	s.StopTimer(id)
	s.timers = append(s.timers, deskTimer{id, s.desk.now + after})
}

func (s *seat) StopTimer(id node.TimerID) {
	s.timers = slices.DeleteFunc(s.timers, func(t deskTimer) bool { return t.id == id })
}

func (s *seat) Self() node.ID        { return s.self }
func (s *seat) Now() time.Duration   { return s.desk.now }
func (s *seat) Rand() *rand.Rand     { return s.random }
func (*seat) Incarnation() int       { return 0 }
func (*seat) Congested(node.ID) bool { return false }
func (*seat) Disconnect(node.ID)     {}
func (*seat) Observe(string, []byte) {}
