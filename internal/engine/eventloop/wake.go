package eventloop

import (
	"sync/atomic"
	"time"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/transport"
)

// A RealEnv is the [node.Env] of a real transport. It has more to offer to the
// built-in workloads than the simulator's has.
type RealEnv interface {
	node.Env
	// Waker returns a function that any goroutine may call, and that never blocks.
	// The event loop then runs call, as it runs the protocol's methods. One run
	// may answer several wakes. After the trial, a wake does nothing.
	Waker(call func()) (wake func())
	// SendAs is Send, but gives the message's type another name in the trace.
	SendAs(typeName string, to node.ID, m node.Message)
	// SinceHandshake is the time since the transport finished its handshakes with a peer that it dialled.
	SinceHandshake(peer node.ID) time.Duration
}

type waker struct {
	call    func()
	pending atomic.Bool
}

// Waker implements [RealEnv].
func (r *Runner) Waker(call func()) (wake func()) {
	// A loop without wakers has no channel to wait on, and so pays nothing.
	if r.loop.wakes == nil {
		r.loop.wakes = make(chan struct{}, 1)
	}
	w, wakes := &waker{call: call}, r.loop.wakes
	r.wakers = append(r.wakers, w)
	return func() {
		w.pending.Store(true)
		select {
		case wakes <- struct{}{}:
		default:
		}
	}
}

func (r *Runner) runWakers() {
	for _, w := range r.wakers {
		if w.pending.Swap(false) {
			r.ready()
			w.call()
		}
	}
}

// SendAs implements [RealEnv].
func (r *Runner) SendAs(typeName string, to node.ID, m node.Message) {
	traced := len(r.Log.Departures)
	r.Send(to, m)
	if len(r.Log.Departures) > traced {
		r.Log.Departures[traced].TypeName = typeName
	}
}

// SinceHandshake implements [RealEnv].
func (r *Runner) SinceHandshake(peer node.ID) time.Duration {
	return r.endpoint.SinceHandshake(transport.Peer(peer))
}
