package eventloop

import "github.com/lossybench/lossybench/node"

// Handlers is a protocol with every optional method, those it lacks doing nothing.
type Handlers struct {
	node.Protocol
	node.TimerHandler
	node.LinkHandler
	node.WritableHandler
	node.InputHandler
}

// HandlersOf finds a protocol's optional methods.
func HandlersOf(p node.Protocol) Handlers {
	return Handlers{
		Protocol:        p,
		TimerHandler:    optional[node.TimerHandler](p, ignore{}),
		LinkHandler:     optional[node.LinkHandler](p, ignore{}),
		WritableHandler: optional[node.WritableHandler](p, ignore{}),
		InputHandler:    optional[node.InputHandler](p, ignore{}),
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
func (ignore) PeerUp(node.Env, node.ID)   {}
func (ignore) PeerDown(node.Env, node.ID) {}
func (ignore) Writable(node.Env, node.ID) {}
func (ignore) Input(node.Env, []byte)     {}
