package wire

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// Timing sets the pace of failure detection.
type Timing struct {
	// Heartbeat is the length of a tick.
	Heartbeat time.Duration
	// Timeout is the silence after which a member is suspected.
	Timeout time.Duration
	// MinRate is the bits per second that a process may send before its links have
	// shown that they carry more. Zero says that no link has a limit.
	MinRate int64
}

// Check refuses a timeout that a healthy member could miss: one that has just
// sent a batch skips a heartbeat, and ticks do not line up.
func (t Timing) Check() error {
	if t.Heartbeat < time.Millisecond {
		return fmt.Errorf("heartbeat=%s is less than 1ms", t.Heartbeat)
	}
	if t.Timeout < 4*t.Heartbeat {
		return fmt.Errorf("suspect-after=%s would suspect healthy members: it must be at least four times heartbeat=%s", t.Timeout, t.Heartbeat)
	}
	return nil
}

// Ticks converts a time to ticks, rounding up. Every wait is counted in the
// process's own ticks, so one that was stopped or starved blames nobody for it.
func (t Timing) Ticks(d time.Duration) int { return int((d + t.Heartbeat - 1) / t.Heartbeat) }

// TickTimer is the timer that a [Port] sets.
const TickTimer node.TimerID = 0

// A Port is a process's way out. It counts ticks, paces slow links (pace.go), and
// stops the redialling of peers that stay away.
type Port struct {
	Env    node.Env
	Timing Timing
	// Ticks counts the ticks so far, and TimeoutTicks is Timing.Timeout in ticks.
	Ticks, TimeoutTicks int

	Coder
	down             []downLink
	scratch, marking []byte
	// paced holds the routes of pacedOf, in an order that a simulation can repeat.
	paced   []*pacedRoute
	pacedOf map[route]*pacedRoute
}

type downLink struct {
	peer  node.ID
	since int
}

// Open starts the ticks, at a random phase.
func Open(env node.Env, timing Timing) *Port {
	env.SetTimer(TickTimer, 1+time.Duration(env.Rand().Int64N(int64(timing.Heartbeat))))
	return &Port{Env: env, Timing: timing, TimeoutTicks: timing.Ticks(timing.Timeout), pacedOf: map[route]*pacedRoute{}}
}

// Send encodes and sends a message on a group's stream.
func (p *Port) Send(to node.ID, kind node.Kind, group Group, body Body) {
	// A stranger's message can name anyone as the one to answer.
	if to == 0 || to == p.Env.Self() {
		return
	}
	p.scratch = p.Encode(p.scratch[:0], body)
	p.Transmit(to, kind, group, p.scratch)
}

// Repeat sends a message that will be sent again, unless the link is backed up.
func (p *Port) Repeat(to node.ID, kind node.Kind, group Group, body Body) {
	if to != 0 && to != p.Env.Self() && !p.Congested(to, group) {
		p.Send(to, kind, group, body)
	}
}

// Tick handles [TickTimer]. It returns the peers that it gave up on, whose
// queued messages are lost.
func (p *Port) Tick() (dropped []node.ID) {
	p.Ticks++
	p.Env.SetTimer(TickTimer, p.Timing.Heartbeat)
	for len(p.down) > 0 && p.Ticks-p.down[0].since > 2*p.TimeoutTicks {
		p.Env.Disconnect(p.down[0].peer)
		p.dropPaced(p.down[0].peer)
		dropped, p.down = append(dropped, p.down[0].peer), p.down[1:]
	}
	for _, r := range p.paced {
		p.drain(r)
	}
	return dropped
}

// PeerUp notes that a link works.
func (p *Port) PeerUp(peer node.ID) {
	p.down = slices.DeleteFunc(p.down, func(l downLink) bool { return l.peer == peer })
}

// PeerDown notes that a link is broken.
func (p *Port) PeerDown(peer node.ID) {
	p.dropPaced(peer)
	if !slices.ContainsFunc(p.down, func(l downLink) bool { return l.peer == peer }) {
		p.down = append(p.down, downLink{peer, p.Ticks})
	}
}
