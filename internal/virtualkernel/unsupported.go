//go:build !linux || !(amd64 || arm64)

package virtualkernel

import (
	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/network/stack"
)

// A Host cannot exist on this system.
type Host struct{}

// NewHost says why.
func NewHost() (*Host, error) { return nil, machine.CheckVirtual() }

// Boot is never reached.
func (*Host) Boot(machine.Config, *stack.VirtualStack) (machine.Virtual, error) {
	return nil, machine.CheckVirtual()
}

// Busy is never reached.
func (*Host) Busy() string { return "" }
