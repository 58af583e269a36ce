//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"reflect"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"
	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/cpuid"
	"gvisor.dev/gvisor/pkg/sentry/inet"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/kernel/auth"
	"gvisor.dev/gvisor/pkg/sentry/socket/netstack"

	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/network/stack"
)

// cores is what programs see. Computing is free, so a second core would only make their threads hand work to each other.
const cores = 1

// A Machine is one incarnation of a node. It implements [machine.Virtual].
type Machine struct {
	host    *Host
	config  machine.Config
	network *stack.VirtualStack
	kernel  *kernel.Kernel
	clock   *machineClock
	files   fileTree
	// init never runs. It adopts orphans, and spares the command the special rules for process 1.
	init *kernel.ThreadGroup

	// computing counts the threads that are in their own code, and thread is the last that went there or came back.
	computing atomic.Int32
	thread    atomic.Pointer[thread]
	gate      stack.Gate
	starts    *rate.Limiter
	charged   atomic.Int64

	kernelRandom, programRandom *randomStream

	mu             sync.Mutex
	unsupported    []string
	paused, killed bool
}

// Boot starts a machine on a stack that was made for programs. It must be called inside the bubble.
func (h *Host) Boot(config machine.Config, network *stack.VirtualStack) (machine.Virtual, error) {
	platform, err := h.platform()
	if err != nil {
		return nil, err
	}
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed.Derive(config.Seed, "random bytes", config.Node, config.Incarnation))
	m := &Machine{host: h, config: config, network: network, starts: rate.NewLimiter(rate.Every(startTime), freeStarts)}
	m.kernelRandom = &randomStream{source: rand.NewChaCha8(key)}
	m.programRandom = m.kernelRandom.split()
	if m.clock, err = newMachineClock(h.memory); err != nil {
		return nil, err
	}
	cpu := &processor{Platform: platform, machine: m, booting: true}
	m.kernel = &kernel.Kernel{Platform: cpu}
	if err := m.startKernel(); err != nil {
		return nil, fmt.Errorf("starting the node's kernel: %w", err)
	}
	cpu.booting = false
	h.mu.Lock()
	defer h.mu.Unlock()
	h.machines = append(h.machines, m)
	return m, nil
}

func (m *Machine) startKernel() (err error) {
	k, users := m.kernel, auth.NewRootUserNamespace()
	k.SetMemoryFile(m.host.memory)
	err = k.Init(kernel.InitKernelArgs{
		FeatureSet: cpuid.HostFeatureSet().Fixed(), ApplicationCores: cores,
		Timekeeper: m.clock.keeper, Vdso: m.clock.vdso, VdsoParams: m.clock.params,
		RootUserNamespace:    users,
		RootNetworkNamespace: inet.NewRootNamespace(netstack.NewStack(m.network.GVisor(), k.UniqueID()), nil, users),
		RootUTSNamespace:     kernel.NewUTSNamespace(m.config.HostName, "", users),
		RootIPCNamespace:     kernel.NewIPCNamespace(users),
		RootPIDNamespace:     kernel.NewRootPIDNamespace(users),
	})
	if err != nil {
		return err
	}
	if err := errors.Join(m.mountFiles(), k.Start()); err != nil {
		return err
	}
	if m.init, err = m.create(machine.Command{Args: []string{"/bin/sh"}}); err != nil {
		return err
	}
	_, err = m.init.SetSigAction(linux.SIGCHLD, &linux.SigAction{Handler: linux.SIG_IGN})
	m.skipProcessIDs()
	return err
}

// skipProcessIDs gives each node and incarnation process ids of its own, as one host would.
// Programs put them in the names of shared files, and seed their random numbers with them.
func (m *Machine) skipProcessIDs() {
	const incarnations = 4
	share := kernel.TasksLimit / (m.config.Nodes * incarnations)
	last := reflect.ValueOf(m.kernel.RootPIDNamespace()).Elem().FieldByName("last")
	*(*kernel.ThreadID)(last.Addr().UnsafePointer()) += kernel.ThreadID(share * ((m.config.Node-1)*incarnations + m.config.Incarnation%incarnations))
}

// Dial implements [machine.Machine].
func (m *Machine) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	return m.network.DialTCP(ctx, address, m.network.DefaultTCP())
}

// Listens implements [machine.Machine].
func (m *Machine) Listens(port int) bool { return m.network.Listens(port) }

// Hold implements [machine.Virtual].
func (m *Machine) Hold(held bool) {
	if held {
		m.gate.Shut()
	} else {
		m.gate.Open()
	}
}

// Pause implements [machine.Virtual].
func (m *Machine) Pause() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.paused && !m.killed {
		m.paused = true
		m.kernel.TaskSet().BeginExternalStop()
	}
}

// Resume implements [machine.Virtual].
func (m *Machine) Resume() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.paused {
		m.paused = false
		m.kernel.TaskSet().EndExternalStop()
	}
}

// Kill implements [machine.Virtual]. It must be called only once.
func (m *Machine) Kill() {
	m.mu.Lock()
	m.killed = true
	m.kernel.Kill(linux.WaitStatusTerminationSignal(linux.SIGKILL))
	m.kernel.StartProcess(m.init)
	m.mu.Unlock()
	m.Resume()
}

// Wait implements [machine.Virtual]. It frees the machine's shared memory and its own files.
func (m *Machine) Wait() {
	m.kernel.WaitExited()
	m.clock.keeper.Destroy()
	t := &m.files
	t.root.DecRef(t.ctx)
	t.namespace.DecRef(t.ctx)
	m.kernel.RootIPCNamespace().DecRef(t.ctx)
}
