// Package order holds the built-in layers that decide when messages are delivered.
// They use only what package layer offers to any program.
package order

import "github.com/lossybench/lossybench/node/ftps/layer"

// BuiltIn returns the layers that a stack can name without registering them.
func BuiltIn() []layer.Definition {
	return []layer.Definition{
		{Name: "TotalSequencer", Properties: layer.TotalOrder, NewOrder: newSequencer},
		{Name: "Causal", Properties: layer.CausalOrder, NewOrder: newCausal},
	}
}

// FIFO delivers each batch as it comes. It serves a stack that names no order.
type FIFO struct{ layer.Group }

// Arrived implements [layer.Order].
func (f FIFO) Arrived(sender int) {
	for _, ok := f.Next(sender); ok; _, ok = f.Next(sender) {
		f.Deliver(sender)
	}
}

// Flush implements [layer.Order].
func (FIFO) Flush() {}

// Finish implements [layer.Order]. It goes by rank, which is the same order everywhere.
func (f FIFO) Finish() {
	for sender := range f.Size() {
		f.Arrived(sender)
	}
}
