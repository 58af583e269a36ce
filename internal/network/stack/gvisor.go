package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"

	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/transport"
)

const (
	nic           = 1
	listenBacklog = 4096
	// linuxSendBuffer is what a new connection has on Linux. Both stacks enlarge it with the window.
	linuxSendBuffer = 85 << 10
)

// A gVisorStack is gVisor's TCP/IP stack, inside the node's process.
type gVisorStack struct {
	stack       *stack.Stack
	bufferBytes int

	mu      sync.Mutex
	granted transport.Granted
}

// stackError makes an error of gVisor's own kind, which is not one.
func stackError(doing string, err tcpip.Error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s", doing, err)
}

func joinUserspace(c Config) (Stack, *os.File, error) {
	conn, device, err := rawio.SocketPair(streamBufferBytes)
	if err != nil {
		return nil, nil, err
	}
	wire := newWire(conn, c.MTU)
	n, err := newGVisorStack(c, wire)
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close(), device.Close())
	}
	go func() {
		wire.run()
		n.stack.Destroy()
	}()
	return n, device, nil
}

func newGVisorStack(c Config, device stack.LinkEndpoint) (*gVisorStack, error) {
	s := stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
		Clock:              &risingClock{Clock: tcpip.NewStdClock()},
		// The defaults for these two would be a sixth of a virtual node's memory.
		IPTables: new(stack.IPTables), RandSource: sharedRandom{},
		// A paused stack would not notice a packet that it handed to itself.
		HandleLocal: c.Backend != Virtual,
	})
	address := tcpip.AddressWithPrefix{Address: tcpip.AddrFrom4(Address(c.Node).As4()), PrefixLen: 16}
	send := tcpip.TCPSendBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: tcp.DefaultSendBufferSize, Max: c.BufferBytes}
	if c.Backend == Virtual {
		// A saturated sender's messages would wait behind all of gVisor's 1 MiB.
		send.Default = linuxSendBuffer
	}
	receive := tcpip.TCPReceiveBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: tcp.DefaultReceiveBufferSize, Max: c.BufferBytes}
	if err := cmp.Or(
		s.CreateNIC(nic, device),
		s.AddProtocolAddress(nic, tcpip.ProtocolAddress{Protocol: ipv4.ProtocolNumber, AddressWithPrefix: address}, stack.AddressProperties{}),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, &send),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, &receive),
	); err != nil {
		s.Destroy()
		return nil, stackError("configuring the userspace stack", err)
	}
	s.AddRoute(tcpip.Route{Destination: address.Subnet(), NIC: nic})
	return &gVisorStack{stack: s, bufferBytes: c.BufferBytes}, nil
}

// A risingClock never gives one reading twice. gVisor's RACK takes packets that
// were sent at the same time in the wrong order, and virtual time makes that the rule.
type risingClock struct {
	tcpip.Clock
	last atomic.Int64
}

func (c *risingClock) NowMonotonic() (origin tcpip.MonotonicTime) {
	now := int64(c.Clock.NowMonotonic().Sub(origin))
	for {
		last := c.last.Load()
		if next := max(now, last+1); c.last.CompareAndSwap(last, next) {
			return origin.Add(time.Duration(next))
		}
	}
}

// sharedRandom is the runtime's source, in the form that gVisor takes.
type sharedRandom struct{}

func (sharedRandom) Int63() int64 { return rand.Int64() }
func (sharedRandom) Seed(int64)   {}

func fullAddress(address netip.AddrPort) tcpip.FullAddress {
	full := tcpip.FullAddress{Port: address.Port()}
	if ip := address.Addr().Unmap(); ip.IsValid() && !ip.IsUnspecified() {
		full.Addr = tcpip.AddrFromSlice(ip.AsSlice())
	}
	return full
}

func (n *gVisorStack) newTCP(options transport.TCPOptions) (tcpip.Endpoint, *waiter.Queue, error) {
	// A connection takes these from the stack, not from its listener.
	congestion := tcpip.CongestionControlOption(cmp.Or(options.Congestion, "reno"))
	floor := tcpip.TCPMinRTOOption(cmp.Or(options.RTOMin, sockopt.DefaultRTOFloor))
	if err := cmp.Or(
		n.stack.SetTransportProtocolOption(tcp.ProtocolNumber, &congestion),
		n.stack.SetTransportProtocolOption(tcp.ProtocolNumber, &floor),
	); err != nil {
		return nil, nil, stackError("configuring TCP", err)
	}
	events := new(waiter.Queue)
	endpoint, err := n.stack.NewEndpoint(tcp.ProtocolNumber, ipv4.ProtocolNumber, events)
	if err != nil {
		return nil, nil, stackError("opening a TCP socket", err)
	}
	endpoint.SocketOptions().SetReuseAddress(true)
	giveUp := tcpip.TCPUserTimeoutOption(options.GiveUpAfter)
	if err := cmp.Or(
		endpoint.SetSockOpt(&giveUp),
		endpoint.GetSockOpt(&congestion),
		n.stack.TransportProtocolOption(tcp.ProtocolNumber, &floor),
	); err != nil {
		endpoint.Close()
		return nil, nil, stackError("configuring a TCP socket", err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.granted.TCPCongestion, n.granted.TCPRTOMin = string(congestion), time.Duration(floor)
	n.granted.TCPInitialWindow = cmp.Or(options.InitialWindow, sockopt.DefaultInitialWindow)
	return endpoint, events, nil
}

func (n *gVisorStack) ListenTCP(local netip.AddrPort, options transport.TCPOptions) (net.Listener, error) {
	endpoint, events, err := n.newTCP(options)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(endpoint.Bind(fullAddress(local)), endpoint.Listen(listenBacklog)); err != nil {
		endpoint.Close()
		return nil, stackError("listening on "+local.String(), err)
	}
	return &gVisorListener{TCPListener: gonet.NewTCPListener(n.stack, events, endpoint), endpoint: endpoint, events: events, options: options}, nil
}

// A gVisorListener has its own Accept, since gonet's hides the new endpoint.
type gVisorListener struct {
	*gonet.TCPListener
	endpoint tcpip.Endpoint
	events   *waiter.Queue
	options  transport.TCPOptions
	closed   atomic.Bool
}

// Accept ends with [net.ErrClosed], as the system's does.
func (l *gVisorListener) Accept() (net.Conn, error) {
	entry, changed := waiter.NewChannelEntry(waiter.ReadableEvents)
	l.events.EventRegister(&entry)
	defer l.events.EventUnregister(&entry)
	for !l.closed.Load() {
		endpoint, events, err := l.endpoint.Accept(nil)
		if err == nil {
			return newGVisorConn(endpoint, events, l.options)
		}
		if _, none := err.(*tcpip.ErrWouldBlock); none {
			<-changed
		} else if !l.closed.Load() {
			return nil, stackError("accepting a connection", err)
		}
	}
	return nil, net.ErrClosed
}

func newGVisorConn(endpoint tcpip.Endpoint, events *waiter.Queue, options transport.TCPOptions) (net.Conn, error) {
	if err := correctSender(endpoint, cmp.Or(options.InitialWindow, sockopt.DefaultInitialWindow)); err != nil {
		endpoint.Close()
		return nil, err
	}
	return gonet.NewTCPConn(events, endpoint), nil
}

func (l *gVisorListener) Close() error {
	l.closed.Store(true)
	l.events.Notify(waiter.ReadableEvents)
	return l.TCPListener.Close()
}

func (n *gVisorStack) DialTCP(ctx context.Context, remote netip.AddrPort, options transport.TCPOptions) (net.Conn, error) {
	endpoint, events, err := n.newTCP(options)
	if err != nil {
		return nil, err
	}
	entry, settled := waiter.NewChannelEntry(waiter.WritableEvents)
	events.EventRegister(&entry)
	defer events.EventUnregister(&entry)
	failure := endpoint.Connect(fullAddress(remote))
	if _, started := failure.(*tcpip.ErrConnectStarted); started {
		select {
		case <-settled:
			failure = endpoint.LastError()
		case <-ctx.Done():
			endpoint.Close()
			return nil, fmt.Errorf("dialling %v: %w", remote, ctx.Err())
		}
	}
	if failure != nil {
		endpoint.Close()
		return nil, stackError("dialling "+remote.String(), failure)
	}
	return newGVisorConn(endpoint, events, options)
}

func (n *gVisorStack) ListenUDP(local netip.AddrPort) (net.PacketConn, error) {
	events := new(waiter.Queue)
	endpoint, err := n.stack.NewEndpoint(udp.ProtocolNumber, ipv4.ProtocolNumber, events)
	if err != nil {
		return nil, stackError("opening a UDP socket", err)
	}
	if err := endpoint.Bind(fullAddress(local)); err != nil {
		endpoint.Close()
		return nil, stackError("listening on "+local.String(), err)
	}
	options := endpoint.SocketOptions()
	options.SetReceiveBufferSize(int64(n.bufferBytes), false)
	options.SetSendBufferSize(int64(n.bufferBytes), false)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.granted.UDPBuffer = int(options.GetReceiveBufferSize())
	return gVisorUDP{gonet.NewUDPConn(events, endpoint)}, nil
}

type gVisorUDP struct{ *gonet.UDPConn }

// WriteTo shortens an address in the 16-byte form, which gVisor takes for IPv6.
func (c gVisorUDP) WriteTo(datagram []byte, to net.Addr) (int, error) {
	if address, ok := to.(*net.UDPAddr); ok && len(address.IP) != header.IPv4AddressSize {
		to = &net.UDPAddr{IP: address.IP.To4(), Port: address.Port}
	}
	return c.UDPConn.WriteTo(datagram, to)
}

// SetReadBuffer keeps quic-go from warning: the buffers exceed what it asks for.
func (gVisorUDP) SetReadBuffer(int) error { return nil }

// SetWriteBuffer is as SetReadBuffer.
func (gVisorUDP) SetWriteBuffer(int) error { return nil }

func (n *gVisorStack) Granted() transport.Granted {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.granted
}

func (n *gVisorStack) Counters() (Counters, error) {
	stats := n.stack.Stats()
	return Counters{
		TCPRetransmits: int64(stats.TCP.Retransmits.Value()),
		HostDrops:      int64(stats.UDP.ReceiveBufferErrors.Value() + stats.DroppedPackets.Value()),
	}, nil
}

// RoundTrip reads the estimate that one of the stack's TCP connections holds.
func (n *gVisorStack) RoundTrip(conn net.Conn) (smoothed, variation time.Duration, err error) {
	localTCP, _ := conn.LocalAddr().(*net.TCPAddr)
	remoteTCP, _ := conn.RemoteAddr().(*net.TCPAddr)
	local, remote := fullAddress(localTCP.AddrPort()), fullAddress(remoteTCP.AddrPort())
	id := stack.TransportEndpointID{LocalAddress: local.Addr, LocalPort: local.Port, RemoteAddress: remote.Addr, RemotePort: remote.Port}
	endpoint, open := n.stack.FindTransportEndpoint(ipv4.ProtocolNumber, tcp.ProtocolNumber, id, nic).(tcpip.Endpoint)
	if !open {
		return 0, 0, errors.New("the connection is closed")
	}
	var info tcpip.TCPInfoOption
	err = stackError("reading a connection's round trip", endpoint.GetSockOpt(&info))
	return info.RTT, info.RTTVar, err
}
