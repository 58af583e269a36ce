package stack

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/loopback"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"

	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/network/stack/internal/tcpsender"
	"github.com/lossybench/lossybench/internal/transport"
)

const (
	nic           = 1
	deviceName    = "lossy0"
	listenBacklog = 4096
	// keepAlivePeriod is that of package net.
	keepAlivePeriod = 15 * time.Second
)

// A gVisorStack is gVisor's TCP/IP stack, inside the node's process.
type gVisorStack struct {
	servesProgram bool
	stack         *stack.Stack
	link          *gVisorLink
	bufferBytes   int
	// senderState leads from a TCP endpoint to its private state.
	senderState []int

	mu      sync.Mutex
	granted transport.Granted
}

func joinUserspace(c Config) (Stack, *os.File, error) {
	conn, device, err := rawio.SocketPair(streamBufferBytes)
	if err != nil {
		return nil, nil, err
	}
	wire := newWire(conn)
	n, err := newGVisorStack(c, wire.write)
	if err == nil && c.Loopback {
		err = n.addLoopback(loopback.New())
	}
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close(), device.Close())
	}
	go func() {
		wire.run(n.link)
		n.stack.Destroy()
	}()
	return n, device, nil
}

func newGVisorStack(c Config, transmit func(ip []byte)) (*gVisorStack, error) {
	senderState, err := senderStatePath(reflect.TypeFor[tcp.Endpoint]())
	if err != nil {
		return nil, err
	}
	link := newGVisorLink(c.MTU, transmit)
	options := stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
		// The defaults for these two would be a sixth of a virtual node's memory.
		IPTables: new(stack.IPTables), RandSource: sharedRandom{},
		// A paused stack would not notice a packet that it handed to itself.
		HandleLocal: !c.Backend.InVirtualTime(),
		// gVisor's default is the source of programs' random bytes, which must not depend on the stack.
		SecureRNG: cryptorand.Reader,
	}
	if c.Programs {
		addProgramProtocols(&options)
	}
	if c.Backend.InVirtualTime() {
		options.Clock = newVirtualClock()
	}
	s := stack.New(options)
	link.stack = s
	if !c.Programs {
		link.shortcut, _ = s.TransportProtocolInstance(tcp.ProtocolNumber).(segmentQueuer)
	}
	address := tcpip.AddressWithPrefix{Address: tcpip.AddrFrom4(Address(c.Node).As4()), PrefixLen: 16}
	send := tcpip.TCPSendBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: tcp.DefaultSendBufferSize, Max: c.BufferBytes}
	receive := tcpip.TCPReceiveBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: tcp.DefaultReceiveBufferSize, Max: c.BufferBytes}
	if err := cmp.Or(
		s.CreateNICWithOptions(nic, link, stack.NICOptions{Name: deviceName}),
		s.AddProtocolAddress(nic, tcpip.ProtocolAddress{Protocol: ipv4.ProtocolNumber, AddressWithPrefix: address}, stack.AddressProperties{}),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, &send),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, &receive),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPMaxRTOOption(noTimeout))),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPMinRTOOption(noTimeout))),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPRecovery(0))),
	); err != nil {
		s.Destroy()
		return nil, stackError("configuring the userspace stack", err)
	}
	s.AddRoute(tcpip.Route{Destination: address.Subnet(), NIC: nic})
	s.AddRoute(tcpip.Route{Destination: header.IPv4Broadcast.WithPrefix().Subnet(), NIC: nic})
	return &gVisorStack{stack: s, link: link, senderState: senderState, bufferBytes: c.BufferBytes}, nil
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
	if options.Congestion != "reno" && options.Congestion != "cubic" {
		return nil, nil, fmt.Errorf("tcp-congestion %q is neither reno nor cubic", options.Congestion)
	}
	events := new(waiter.Queue)
	endpoint, err := n.stack.NewEndpoint(tcp.ProtocolNumber, ipv4.ProtocolNumber, events)
	if err != nil {
		return nil, nil, stackError("opening a TCP socket", err)
	}
	endpoint.SocketOptions().SetReuseAddress(true)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.granted.TCPCongestion, n.granted.TCPRTOMin, n.granted.TCPInitialWindow = options.Congestion, options.RTOMin, options.InitialWindow
	return endpoint, events, nil
}

func withLinuxDefaults(o transport.TCPOptions) transport.TCPOptions {
	o.Congestion = cmp.Or(o.Congestion, "reno")
	o.RTOMin = cmp.Or(o.RTOMin, sockopt.DefaultRTOFloor)
	o.InitialWindow = cmp.Or(o.InitialWindow, sockopt.DefaultInitialWindow)
	return o
}

func (n *gVisorStack) ListenTCP(local netip.AddrPort, options transport.TCPOptions) (net.Listener, error) {
	options = withLinuxDefaults(options)
	endpoint, events, err := n.newTCP(options)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(endpoint.Bind(fullAddress(local)), endpoint.Listen(listenBacklog)); err != nil {
		endpoint.Close()
		return nil, stackError("listening on "+local.String(), err)
	}
	return &gVisorListener{TCPListener: gonet.NewTCPListener(n.stack, events, endpoint), stack: n, endpoint: endpoint, events: events, options: options}, nil
}

// A gVisorListener has its own Accept, since gonet's hides the new endpoint.
type gVisorListener struct {
	*gonet.TCPListener
	stack    *gVisorStack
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
			return l.stack.newConn(endpoint, events, l.options)
		}
		if _, none := err.(*tcpip.ErrWouldBlock); none {
			<-changed
		} else if !l.closed.Load() {
			return nil, stackError("accepting a connection", err)
		}
	}
	return nil, net.ErrClosed
}

func (n *gVisorStack) newConn(endpoint tcpip.Endpoint, events *waiter.Queue, options transport.TCPOptions) (net.Conn, error) {
	if _, err := n.adopt(endpoint.(*tcp.Endpoint), events, options); err != nil {
		endpoint.Close()
		return nil, err
	}
	if options.KeepAlive {
		// Only a wrong value fails. gVisor's number of probes is package net's.
		_ = endpoint.SetSockOpt(new(tcpip.KeepaliveIdleOption(keepAlivePeriod)))
		_ = endpoint.SetSockOpt(new(tcpip.KeepaliveIntervalOption(keepAlivePeriod)))
		endpoint.SocketOptions().SetKeepAlive(true)
	}
	return gonet.NewTCPConn(events, endpoint), nil
}

func (l *gVisorListener) Close() error {
	l.closed.Store(true)
	l.events.Notify(waiter.ReadableEvents)
	return l.TCPListener.Close()
}

func (n *gVisorStack) DialTCP(ctx context.Context, remote netip.AddrPort, options transport.TCPOptions) (net.Conn, error) {
	options = withLinuxDefaults(options)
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
	return n.newConn(endpoint, events, options)
}

func (n *gVisorStack) Granted() transport.Granted {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.granted
}

func (n *gVisorStack) Counters() (Counters, error) {
	stats := n.stack.Stats()
	n.link.mu.Lock()
	defer n.link.mu.Unlock()
	drops := stats.UDP.ReceiveBufferErrors.Value()
	// gVisor also counts each packet that a socket of ping ignores.
	if !n.servesProgram {
		drops += stats.DroppedPackets.Value()
	}
	return Counters{TCPRetransmits: int64(stats.TCP.Retransmits.Value()) + n.link.retransmissions, HostDrops: int64(drops)}, nil
}

// RoundTrip reads the estimate that one of the stack's TCP connections holds.
func (n *gVisorStack) RoundTrip(conn net.Conn) (smoothed, variation time.Duration, err error) {
	err = n.readSender(conn, func(sender *tcpsender.Sender) { smoothed, variation = sender.RoundTrip() })
	return smoothed, variation, err
}

// CongestionWindow implements [transport.WindowReader].
func (n *gVisorStack) CongestionWindow(conn net.Conn) (bytes int, err error) {
	var packets int
	err = n.readSender(conn, func(sender *tcpsender.Sender) { packets, _ = sender.Window() })
	return packets * n.link.segmentBytes(), err
}

func (n *gVisorStack) readSender(conn net.Conn, read func(*tcpsender.Sender)) error {
	localTCP, _ := conn.LocalAddr().(*net.TCPAddr)
	remoteTCP, _ := conn.RemoteAddr().(*net.TCPAddr)
	local, remote := fullAddress(localTCP.AddrPort()), fullAddress(remoteTCP.AddrPort())
	id := stack.TransportEndpointID{LocalAddress: local.Addr, LocalPort: local.Port, RemoteAddress: remote.Addr, RemotePort: remote.Port}
	n.link.mu.Lock()
	defer n.link.mu.Unlock()
	f := n.link.flows[id]
	if f == nil {
		return errors.New("the connection is closed")
	}
	read(f.sender)
	return nil
}
