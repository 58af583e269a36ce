package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
)

const (
	// queuedRecords bounds what a node may observe before it has to wait.
	queuedRecords = 256
	// spinningCalls is how many calls a dead node may make in one instant of virtual time.
	spinningCalls = 10_000
)

// A socketHost is the [node.Host] of one incarnation.
//
// A process is killed by a signal. Goroutines cannot be, so in virtual time the host and
// its sockets stand between them and the world. A dead node hears nothing, and what it
// writes or observes goes nowhere. It gets no errors that a partition would not give it,
// since it might panic on them.
type socketHost struct {
	node.Seal
	config    Attach
	stack     stack.Stack
	clock     clock.Clock
	setup     node.Setup
	processes int

	gone <-chan struct{}
	// exited says that the node has ended after a stop. Its stack lives on, and sends what is left.
	exited  atomic.Bool
	open    openSockets
	records chan record
	inputs  chan []byte
	// writing keeps the disk and the orchestrator's copy of it in the same order.
	writing sync.Mutex
	disk    eventloop.Disk
	// reads stands in for the messages received, in the estimate of the host's share of a latency.
	reads atomic.Int64
	// deadCalls counts the calls that the node made, while dead, at the time deadCallsAt.
	deadCalls, deadCallsAt atomic.Int64
	bulk                   bulkPorts
}

// A record is an observation, or a write to the disk, on its way to the agent.
type record struct {
	Frame
	// sent is closed when the record has left the process.
	sent chan struct{}
}

func newSocketHost(host Host) *socketHost {
	return &socketHost{
		config: host.Attach, stack: host.Stack, clock: host.Clock, gone: host.Gone,
		records: make(chan record, queuedRecords), inputs: make(chan []byte, queuedRecords),
	}
}

func (h *socketHost) Self() node.ID    { return node.ID(h.config.Network.Node) }
func (h *socketHost) Incarnation() int { return h.config.Incarnation }

func (h *socketHost) Setup() node.Setup {
	setup := h.setup
	setup.Params = node.Params{Values: maps.Clone(setup.Params.Values), Files: maps.Clone(setup.Params.Files)}
	return setup
}

func (h *socketHost) Addr(id node.ID) netip.Addr {
	if id < 1 || int(id) > h.processes {
		panic(fmt.Sprintf("node %d asked for the address of %d, but the nodes are 1..%d", h.Self(), id, h.processes))
	}
	return stack.Address(int(id))
}

func (h *socketHost) dead() bool {
	select {
	case <-h.gone:
		return true
	default:
		return h.exited.Load()
	}
}

// exit closes the node's sockets in good order, as the system does for a process that ends.
func (h *socketHost) exit() {
	if !h.exited.Swap(true) {
		h.open.closeAll()
	}
}

// running says whether the node is alive. It never returns to a dead node that
// calls in a tight loop, which would stop virtual time.
func (h *socketHost) running() bool {
	if !h.dead() {
		return true
	}
	if now := int64(h.clock.Now()); h.deadCallsAt.Swap(now) != now {
		h.deadCalls.Store(0)
	}
	if h.deadCalls.Add(1) > spinningCalls {
		select {}
	}
	return false
}

func (h *socketHost) Observe(topic string, data []byte) {
	if len(data) > node.MaxMessageSize {
		panic(fmt.Sprintf("node %d passed %d bytes at once: the limit is %d", h.Self(), len(data), node.MaxMessageSize))
	}
	h.record(ObservationFrame(node.Observation{At: h.clock.Now(), Topic: topic, Data: data}))
}

// Clock and Inputs make the host a load.Machine.
func (h *socketHost) Clock() clock.Clock    { return h.clock }
func (h *socketHost) Inputs() <-chan []byte { return h.inputs }

func (h *socketHost) ReportLeader(leader node.ID) { node.ReportLeader(observer{host: h}, leader) }

// An observer is as much of a [node.Env] as [node.ReportLeader] uses.
type observer struct {
	node.Env
	host *socketHost
}

func (o observer) Observe(topic string, data []byte) { o.host.Observe(topic, data) }

func (h *socketHost) Save(state []byte) {
	h.writing.Lock()
	defer h.writing.Unlock()
	if h.disk.Save(h, state) {
		h.record(Frame{Type: TypeSave, Body: slices.Clone(state)})
	}
}

func (h *socketHost) Saved() []byte {
	h.writing.Lock()
	defer h.writing.Unlock()
	return h.disk.Saved()
}

func (h *socketHost) Append(record []byte) {
	h.writing.Lock()
	defer h.writing.Unlock()
	if h.disk.Append(h, record) {
		h.record(Frame{Type: TypeAppend, Body: slices.Clone(record)})
	}
}

func (h *socketHost) Appended() [][]byte {
	h.writing.Lock()
	defer h.writing.Unlock()
	return h.disk.Appended()
}

// record waits in virtual time too, since a kill may come in the same instant.
func (h *socketHost) record(frame Frame) {
	if h.exited.Load() {
		return
	}
	r := record{frame, make(chan struct{})}
	select {
	case h.records <- r:
	case <-h.gone:
	}
	select {
	case <-r.sent:
	case <-h.gone:
	}
}

// blockIfDead never returns to a dead node, which has no stack to open a socket on.
func (h *socketHost) blockIfDead() {
	if !h.running() {
		select {}
	}
}

// bindable returns an unspecified address for a socket that listens on all of the node's.
func (h *socketHost) bindable(network, address, want string) (netip.AddrPort, error) {
	h.blockIfDead()
	local, err := h.resolve(network, address, want)
	own := h.Addr(h.Self())
	if err == nil && local.Addr() != own && local.Addr() != loopback && !local.Addr().IsUnspecified() {
		err = fmt.Errorf("node %d cannot listen on %s: its address is %s (%w)", h.Self(), address, own, syscall.EADDRNOTAVAIL)
	}
	return local, err
}

func (h *socketHost) tcpOptions() transport.TCPOptions {
	options := h.config.Transport.TCPOptions()
	options.KeepAlive = true
	return options
}

func (h *socketHost) Listen(network, address string) (net.Listener, error) {
	local, err := h.bindable(network, address, "tcp")
	if err == nil && h.open.listenOn(local) {
		err = &net.OpError{Op: "listen", Net: network, Addr: net.TCPAddrFromAddrPort(local), Err: os.NewSyscallError("bind", syscall.EADDRINUSE)}
	}
	var inner net.Listener
	if err == nil {
		inner, err = h.stack.ListenTCP(local, h.tcpOptions())
	}
	if err != nil {
		return nil, standardError("listen", network, err)
	}
	return &listener{Listener: inner, socket: newSocket(h, "tcp", inner)}, nil
}

func (h *socketHost) ListenPacket(network, address string) (net.PacketConn, error) {
	local, err := h.bindable(network, address, "udp")
	var inner net.PacketConn
	if err == nil {
		inner, err = h.stack.ListenUDP(local)
	}
	if err != nil {
		return nil, standardError("listen", network, err)
	}
	return newPacketConn(h, inner, false), nil
}

func (h *socketHost) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	remote, err := h.resolve(network, address, "tcp", "udp")
	remote = h.specific(remote)
	var dialled net.Conn
	err = cmp.Or(err, ctx.Err())
	switch {
	case err != nil:
	case strings.HasPrefix(network, "udp"):
		dialled, err = h.dialUDP(remote)
	default:
		dialled, err = h.dialTCP(ctx, remote)
	}
	if err == nil {
		return dialled, nil
	}
	err = standardError("dial", network, err)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Addr == nil && remote.IsValid() {
		failure.Addr = net.TCPAddrFromAddrPort(remote)
	}
	return nil, err
}

func (h *socketHost) dialUDP(remote netip.AddrPort) (net.Conn, error) {
	h.blockIfDead()
	inner, err := h.stack.DialUDP(remote)
	if err != nil {
		return nil, err
	}
	return newPacketConn(h, inner, true), nil
}

func (h *socketHost) dialTCP(ctx context.Context, remote netip.AddrPort) (_ net.Conn, err error) {
	var inner net.Conn
	if h.running() {
		inner, err = h.stack.DialTCP(ctx, remote, h.tcpOptions())
	}
	if !h.running() {
		<-ctx.Done()
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return newStreamConn(h, inner), nil
}
