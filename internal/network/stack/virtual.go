package stack

import (
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
)

// A VirtualStack is gVisor's stack inside a testing/synctest bubble.
//
// gVisor's TCP workers sleep in a way that the bubble does not count as blocked,
// so its clock would never move. Paused workers wait on an ordinary channel.
// They therefore stay paused, except while they handle a packet.
type VirtualStack struct {
	*gVisorStack
	device *virtualWire
	// Gate holds up UDP sockets, whose protocols run in the node's own process.
	// TCP goes on, as the kernel's does for a stopped process.
	Gate Gate

	mu        sync.Mutex
	destroyed bool
}

// NewVirtual returns a stack that gives send each packet, in pieces that are
// valid only during the call.
func NewVirtual(c Config, send func(pieces [][]byte)) (*VirtualStack, error) {
	c = c.withDefaults()
	wire := &virtualWire{Endpoint: channel.New(0, uint32(c.MTU), ""), send: send}
	wire.LinkEPCapabilities = stack.CapabilityRXChecksumOffload
	n, err := newGVisorStack(c, wire)
	if err != nil {
		return nil, err
	}
	n.stack.Pause()
	return &VirtualStack{gVisorStack: n, device: wire}, nil
}

type virtualWire struct {
	// Endpoint supplies the dull half of a link; its own queue is unused.
	*channel.Endpoint
	send func(pieces [][]byte)
}

func (w *virtualWire) WritePackets(packets stack.PacketBufferList) (int, tcpip.Error) {
	for _, packet := range packets.AsSlice() {
		w.send(packet.AsSlices())
	}
	return packets.Len(), nil
}

// Deliver copies a packet, and returns once the stack has handled it. The node's
// goroutines must be blocked, or a socket that they hold could keep it waiting.
func (v *VirtualStack) Deliver(ip []byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.destroyed {
		return
	}
	packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(ip)})
	v.device.InjectInbound(ipv4.ProtocolNumber, packet)
	packet.DecRef()
	if header.IPv4(ip).TransportProtocol() != header.UDPProtocolNumber {
		v.stack.Resume()
		v.stack.Pause()
	}
}

// ListenUDP implements [transport.Stack].
func (v *VirtualStack) ListenUDP(local netip.AddrPort) (net.PacketConn, error) {
	conn, err := v.gVisorStack.ListenUDP(local)
	if err != nil {
		return nil, err
	}
	return gatedUDP{conn.(gVisorUDP), &v.Gate}, nil
}

type gatedUDP struct {
	gVisorUDP
	gate *Gate
}

func (c gatedUDP) ReadFrom(into []byte) (int, net.Addr, error) {
	defer c.gate.Pass()
	return c.gVisorUDP.ReadFrom(into)
}

func (c gatedUDP) WriteTo(datagram []byte, to net.Addr) (int, error) {
	c.gate.Pass()
	return c.gVisorUDP.WriteTo(datagram, to)
}

// CloseSockets does what the kernel does for a process that has died: it resets
// the connections, and from then on refuses new ones.
func (v *VirtualStack) CloseSockets() {
	for _, endpoint := range v.stack.RegisteredEndpoints() {
		endpoint.Abort()
	}
}

// Destroy ends the stack's goroutines.
func (v *VirtualStack) Destroy() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.destroyed = true
	v.stack.Resume()
	v.stack.Destroy()
}

// A Gate stops the goroutines of a paused node. Its zero value is open.
type Gate struct{ opened atomic.Pointer[chan struct{}] }

// Shut makes Pass wait.
func (g *Gate) Shut() { g.opened.CompareAndSwap(nil, new(make(chan struct{}))) }

// Open lets all who wait pass.
func (g *Gate) Open() {
	if opened := g.opened.Swap(nil); opened != nil {
		close(*opened)
	}
}

// Pass waits while the gate is shut.
func (g *Gate) Pass() {
	if opened := g.opened.Load(); opened != nil {
		<-*opened
	}
}
