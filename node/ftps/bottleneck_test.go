package ftps_test

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// A bottleneck limits the rate at which a node takes messages, from one peer (a
// slow link) or from all (a slow member). It holds them at the receiver, so it
// needs nothing of the simulator's links.
type bottleneck struct {
	// from is 0 for all.
	from, to       node.ID
	bytesPerSecond int
	// start and end count from the start of the receiver's process.
	start, end time.Duration
}

func randomBottlenecks(random *rand.Rand, members int) (all []bottleneck) {
	for range pick(random, 0, 0, 1, 2) {
		pair, start := random.Perm(members), time.Duration(random.IntN(stormy))*time.Millisecond
		all = append(all, bottleneck{
			from: pick(random, 0, node.ID(pair[0]+1)), to: node.ID(pair[1] + 1), bytesPerSecond: pick(random, 10_000, 60_000, 400_000, 2_000_000),
			start: start, end: start + time.Duration(random.IntN(longOutage))*time.Millisecond,
		})
	}
	return all
}

// fullProtocol is a protocol with the handlers that every FTPS process has.
type fullProtocol interface {
	node.Protocol
	node.TimerHandler
	node.LinkHandler
}

func withBottlenecks(w node.Workload, all []bottleneck) node.Workload {
	newProtocol := w.New
	w.New = func(setup node.Setup, self node.ID) node.Protocol {
		p := newProtocol(setup, self)
		if i := slices.IndexFunc(all, func(b bottleneck) bool { return b.to == self }); i >= 0 {
			return &slowed{fullProtocol: p.(fullProtocol), bottleneck: all[i]}
		}
		return p
	}
	return w
}

const (
	// queueTimer is none of the protocol's.
	queueTimer node.TimerID = 1 << 31
	// frameBytes is what a message costs beside its data.
	frameBytes = 60
)

// slowed runs a protocol behind a bottleneck.
type slowed struct {
	fullProtocol
	bottleneck
	queue []queued
	// free is when the last queued message is through.
	free time.Duration
}

type queued struct {
	due  time.Duration
	from node.ID
	node.Message
}

func (p *slowed) Start(env node.Env) {
	p.start, p.end = p.start+env.Now(), p.end+env.Now()
	p.fullProtocol.Start(env)
}

func (p *slowed) Receive(env node.Env, from node.ID, m node.Message) {
	now := env.Now()
	if p.from != 0 && p.from != from || len(p.queue) == 0 && (now < p.start || now >= p.end) {
		p.fullProtocol.Receive(env, from, m)
		return
	}
	p.free = min(max(p.free, now)+time.Duration(len(m.Data)+frameBytes)*time.Second/time.Duration(p.bytesPerSecond), p.end)
	m.Data = slices.Clone(m.Data)
	if p.queue = append(p.queue, queued{p.free, from, m}); len(p.queue) == 1 {
		env.SetTimer(queueTimer, p.free-now)
	}
}

func (p *slowed) Timer(env node.Env, id node.TimerID) {
	if id != queueTimer {
		p.fullProtocol.Timer(env, id)
		return
	}
	for len(p.queue) > 0 && p.queue[0].due <= env.Now() {
		first := p.queue[0]
		p.queue = p.queue[1:]
		p.fullProtocol.Receive(env, first.from, first.Message)
	}
	if len(p.queue) > 0 {
		env.SetTimer(queueTimer, p.queue[0].due-env.Now())
	}
}

// PeerDown loses what is held, as the tail of the connection.
func (p *slowed) PeerDown(env node.Env, peer node.ID) {
	p.queue = slices.DeleteFunc(p.queue, func(q queued) bool { return q.from == peer })
	p.fullProtocol.PeerDown(env, peer)
}

func (p *slowed) Writable(env node.Env, peer node.ID) {
	p.fullProtocol.(node.WritableHandler).Writable(env, peer)
}

func (p *slowed) Input(env node.Env, data []byte) {
	p.fullProtocol.(node.InputHandler).Input(env, data)
}
