//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"sync/atomic"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/context"
	"gvisor.dev/gvisor/pkg/hostarch"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/memmap"
	"gvisor.dev/gvisor/pkg/sentry/platform"
)

// A processor is one machine's view of the platform. It sees each thread leave for its own code, and come back.
type processor struct {
	platform.Platform
	machine *Machine
	// booting says that the next process is init, which never runs.
	booting bool
}

func machineOf(t *kernel.Task) *Machine { return t.Kernel().Platform.(*processor).machine }

func (p *processor) NewAddressSpace() (platform.AddressSpace, error) {
	if p.booting {
		return noAddressSpace{}, nil
	}
	return p.Platform.NewAddressSpace()
}

func (p *processor) NewContext(ctx context.Context) platform.Context {
	return &thread{Context: p.Platform.NewContext(ctx), machine: p.machine}
}

type thread struct {
	platform.Context
	machine *Machine
	task    atomic.Pointer[kernel.Task]
	// naps are the sleeps and timeouts that were too short to count as waiting, whatever calls lay between them.
	polling, naps polling
}

func (t *thread) Switch(ctx context.Context, memory platform.MemoryManager, registers *arch.Context64, cpu int32) (*linux.SignalInfo, hostarch.AccessType, error) {
	m := t.machine
	m.gate.Pass()
	m.clock.show()
	m.host.switches.Add(1)
	t.task.Store(ctx.(*kernel.Task))
	m.thread.Store(t)
	m.computing.Add(1)
	signal, access, err := t.Context.Switch(ctx, memory, registers, cpu)
	m.computing.Add(-1)
	m.thread.Store(t)
	m.host.latest.Store(m)
	return signal, access, err
}

// noAddressSpace saves two processes of the host for each node.
type noAddressSpace struct{ platform.NoAddressSpaceIO }

func (noAddressSpace) MapFile(hostarch.Addr, memmap.File, memmap.FileRange, hostarch.AccessType, bool) error {
	return nil
}
func (noAddressSpace) Unmap(hostarch.Addr, uint64) {}
func (noAddressSpace) Release()                    {}
func (noAddressSpace) PreFork()                    {}
func (noAddressSpace) PostFork()                   {}
