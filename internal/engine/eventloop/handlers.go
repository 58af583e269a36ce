package eventloop

import (
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// A HandshakeHandler is a protocol that times its dials.
type HandshakeHandler interface {
	// Handshaken comes just before PeerUp on a real transport. It says how long ago
	// the transport's own handshakes were complete, or 0 if the peer dialled.
	Handshaken(peer node.ID, ago time.Duration)
}

// Handlers is a protocol with every optional method, those it lacks doing nothing.
type Handlers struct {
	node.Protocol
	node.TimerHandler
	node.LinkHandler
	node.WritableHandler
	node.InputHandler
	HandshakeHandler
	ChildHandler
}

// HandlersOf finds a protocol's optional methods.
func HandlersOf(p node.Protocol) Handlers {
	return Handlers{
		Protocol:         p,
		TimerHandler:     optional[node.TimerHandler](p, ignore{}),
		LinkHandler:      optional[node.LinkHandler](p, ignore{}),
		WritableHandler:  optional[node.WritableHandler](p, ignore{}),
		InputHandler:     optional[node.InputHandler](p, ignore{}),
		HandshakeHandler: optional[HandshakeHandler](p, ignore{}),
		ChildHandler:     optional[ChildHandler](p, ignore{}),
	}
}

func optional[Handler any](p node.Protocol, otherwise Handler) Handler {
	if handler, ok := p.(Handler); ok {
		return handler
	}
	return otherwise
}

type ignore struct{}

func (ignore) Timer(node.Env, node.TimerID) {
	panic("the protocol set a timer, but has no method Timer(node.Env, node.TimerID)")
}
func (ignore) PeerUp(node.Env, node.ID)          {}
func (ignore) PeerDown(node.Env, node.ID)        {}
func (ignore) Writable(node.Env, node.ID)        {}
func (ignore) Input(node.Env, []byte)            {}
func (ignore) Handshaken(node.ID, time.Duration) {}
func (ignore) Adopt(func(string) (Child, error)) {}
func (ignore) Printed(node.Env)                  {}
