package stack

import (
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/stack"

	"github.com/lossybench/lossybench/internal/transport"
)

// A VirtualStack is gVisor's stack inside a testing/synctest bubble.
//
// gVisor's TCP workers sleep in a way that the bubble does not count as blocked,
// so its clock would never move. Paused workers wait on an ordinary channel.
// They therefore stay paused, except while they handle a packet.
type VirtualStack struct {
	*gVisorStack
	// Gate holds up UDP sockets, whose protocols run in the node's own process.
	// TCP goes on, as the kernel's does for a stopped process.
	Gate Gate

	defaultTCP transport.TCPOptions
	tcp        stack.TransportProtocol

	mu        sync.Mutex
	destroyed bool
}

// NewVirtual returns a stack that gives send each packet, which is valid only during the call.
func NewVirtual(c Config, send func(ip []byte)) (*VirtualStack, error) {
	n, err := newGVisorStack(c.withDefaults(), send)
	if err != nil {
		return nil, err
	}
	n.stack.Pause()
	v := &VirtualStack{gVisorStack: n, defaultTCP: withLinuxDefaults(c.DefaultTCP), tcp: n.stack.TransportProtocolInstance(header.TCPProtocolNumber)}
	if c.Programs {
		err = n.serveProgram(v.defaultTCP)
	} else if c.Loopback {
		err = n.addVirtualLoopback()
	}
	return v, err
}

// Deliver takes a packet, which it may change, and returns once the stack has handled it. The node's
// goroutines must be blocked, or a socket that they hold could keep it waiting.
func (v *VirtualStack) Deliver(ip []byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.destroyed {
		return
	}
	f := v.link.deliver(ip)
	if header.IPv4(ip).TransportProtocol() != header.UDPProtocolNumber {
		v.tcp.Resume()
		v.tcp.Pause()
	}
	if f != nil {
		f.resume()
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

// Pass waits while the gate is shut. A nil one never is.
func (g *Gate) Pass() {
	if g == nil {
		return
	}
	if opened := g.opened.Load(); opened != nil {
		<-*opened
	}
}
