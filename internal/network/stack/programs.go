package stack

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv6"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/icmp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/raw"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"

	"github.com/lossybench/lossybench/internal/transport"
)

const loopbackNIC = 2

// addProgramProtocols adds what programs expect of Linux. IPv6 has only the address ::1, but many
// servers listen there, or on a socket that serves both versions.
func addProgramProtocols(options *stack.Options) {
	options.NetworkProtocols = append(options.NetworkProtocols, ipv6.NewProtocol)
	options.TransportProtocols = append(options.TransportProtocols, icmp.NewProtocol4)
	options.RawFactory, options.IPTables = raw.EndpointFactory{}, nil
}

// A loopbackLink sends by way of the node's one link, since a paused stack would not notice a packet that it handed to itself.
type loopbackLink struct {
	*channel.Endpoint
	link *gVisorLink
}

func (l loopbackLink) WritePackets(packets stack.PacketBufferList) (int, tcpip.Error) {
	return l.link.WritePackets(packets)
}

func (l loopbackLink) GSOMaxSize() uint32 { return l.link.GSOMaxSize() }

// serveProgram gives the stack a loopback device, and a route for multicast.
func (n *gVisorStack) serveProgram(defaults transport.TCPOptions) error {
	n.servesProgram = true
	n.granted = transport.Granted{TCPCongestion: defaults.Congestion, TCPRTOMin: defaults.RTOMin, TCPInitialWindow: defaults.InitialWindow}
	multicast := tcpip.AddressWithPrefix{Address: tcpip.AddrFrom4([4]byte{224}), PrefixLen: 4}
	n.stack.AddRoute(tcpip.Route{Destination: multicast.Subnet(), NIC: nic})
	if err := n.addVirtualLoopback(); err != nil {
		return err
	}
	return n.addIPv6Loopback()
}

func (n *gVisorStack) addVirtualLoopback() error {
	n.link.loopback = channel.New(0, n.link.MTU(), "")
	n.link.loopback.LinkEPCapabilities = n.link.LinkEPCapabilities | stack.CapabilityLoopback
	n.link.loopback.SupportedGSOKind = n.link.SupportedGSOKind
	return n.addLoopback(loopbackLink{n.link.loopback, n.link})
}

func (n *gVisorStack) addLoopback(device stack.LinkEndpoint) error {
	address := tcpip.AddressWithPrefix{Address: tcpip.AddrFrom4([4]byte{127, 0, 0, 1}), PrefixLen: 8}
	err := cmp.Or(
		n.stack.CreateNICWithOptions(loopbackNIC, device, stack.NICOptions{Name: "lo"}),
		n.stack.AddProtocolAddress(loopbackNIC, tcpip.ProtocolAddress{Protocol: ipv4.ProtocolNumber, AddressWithPrefix: address}, stack.AddressProperties{}))
	n.stack.AddRoute(tcpip.Route{Destination: address.Subnet(), NIC: loopbackNIC})
	return stackError("adding the loopback device", err)
}

// deviceOf picks the device at which a packet arrives.
func (l *gVisorLink) deviceOf(ip header.IPv4) *channel.Endpoint {
	if l.loopback != nil && (header.IsV4LoopbackAddress(ip.DestinationAddress()) || header.IsV4LoopbackAddress(ip.SourceAddress())) {
		return l.loopback
	}
	return l.Endpoint
}

// GVisor is the stack for a kernel, which must pass each socket that it opens to [VirtualStack.ForProgram].
func (v *VirtualStack) GVisor() *stack.Stack { return v.stack }

// DefaultTCP is what a program's socket gets if it chooses nothing itself.
func (v *VirtualStack) DefaultTCP() transport.TCPOptions { return v.defaultTCP }

// Listens says that a TCP port has a listener.
func (v *VirtualStack) Listens(port int) bool {
	return slices.ContainsFunc(v.stack.RegisteredEndpoints(), func(endpoint stack.TransportEndpoint) bool {
		socket, isTCP := endpoint.(*tcp.Endpoint)
		return isTCP && socket.EndpointState() == tcp.StateListen && int(socket.Info().(*stack.TransportEndpointInfo).ID.LocalPort) == port
	})
}

// ForProgram makes a new TCP socket send as Linux does, with all that it accepts. It leaves any other socket alone.
func (v *VirtualStack) ForProgram(endpoint tcpip.Endpoint, events *waiter.Queue) tcpip.Endpoint {
	socket, isTCP := endpoint.(*tcp.Endpoint)
	if !isTCP {
		return endpoint
	}
	return &programTCP{Endpoint: socket, stack: v.gVisorStack, events: events, options: v.defaultTCP}
}

// A programTCP is adopted when it is first used, since its program may connect without waiting.
type programTCP struct {
	*tcp.Endpoint
	stack  *gVisorStack
	events *waiter.Queue
	// inheritsNoDelay says that its listener had TCP_NODELAY, which gVisor's kernel forgets.
	inheritsNoDelay bool

	mu      sync.Mutex
	options transport.TCPOptions
	// flow is nil until the connection is used.
	flow *flow
	sent bool
	// cork runs while the flow is corked.
	cork *time.Timer
}

// adopt needs the lock.
func (p *programTCP) adopt() {
	state := p.EndpointState()
	if p.flow != nil || state != tcp.StateEstablished && state != tcp.StateCloseWait {
		return
	}
	if p.Info().(*stack.TransportEndpointInfo).ID.RemoteAddress == header.IPv6Loopback {
		return // Nothing is lost there, so gVisor's own sender will do.
	}
	if p.inheritsNoDelay {
		p.SocketOptions().SetDelayOption(false)
	}
	p.flow, _ = p.stack.adopt(p.Endpoint, p.events, p.options) // It fails only if there is no connection.
	if p.flow != nil {
		p.SocketOptions().SetQuickAck(false)
		p.flow.enableDialogue(p.Readiness(waiter.ReadableEvents) != 0)
	}
}

func (p *programTCP) use() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.adopt()
}

func (p *programTCP) Accept(peer *tcpip.FullAddress) (tcpip.Endpoint, *waiter.Queue, tcpip.Error) {
	endpoint, events, err := p.Endpoint.Accept(peer)
	if err != nil {
		return nil, nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return &programTCP{
		Endpoint: endpoint.(*tcp.Endpoint), stack: p.stack, events: events, options: p.options, inheritsNoDelay: !p.SocketOptions().GetDelayOption(),
	}, events, nil
}

func (p *programTCP) Read(into io.Writer, options tcpip.ReadOptions) (tcpip.ReadResult, tcpip.Error) {
	p.use()
	return p.Endpoint.Read(into, options)
}

// Write leaves Nagle's algorithm and the cork to the flow. gVisor would hold back many
// full packets, ignore MSG_MORE, and end only the first cork of a connection by itself.
func (p *programTCP) Write(payload tcpip.Payloader, options tcpip.WriteOptions) (int64, tcpip.Error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.adopt()
	if p.flow == nil {
		return p.Endpoint.Write(payload, options)
	}
	p.sent = true
	p.flow.setNagle(p.SocketOptions().GetDelayOption())
	size, more := payload.Len(), options.More || p.SocketOptions().GetCorkOption()
	// Linux makes no short packet where a full buffer cuts a write.
	if more || size > p.stack.link.segmentBytes() {
		p.startCork()
	}
	written, err := p.writeAtOnce(payload, options)
	if !more && written == int64(size) {
		p.endCork()
	}
	return written, err
}

func (p *programTCP) writeAtOnce(payload tcpip.Payloader, options tcpip.WriteOptions) (int64, tcpip.Error) {
	socket := p.SocketOptions()
	if socket.GetDelayOption() {
		socket.SetDelayOption(false)
		defer socket.SetDelayOption(true)
	}
	if socket.GetCorkOption() {
		socket.SetCorkOption(false)
		defer socket.SetCorkOption(true)
	}
	return p.Endpoint.Write(payload, options)
}

// startCork needs the lock.
func (p *programTCP) startCork() {
	if p.cork != nil {
		return
	}
	p.flow.setCorked(true)
	p.cork = time.AfterFunc(longestCork, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.endCork()
	})
}

// endCork needs the lock.
func (p *programTCP) endCork() {
	if p.cork == nil {
		return
	}
	p.cork.Stop()
	p.cork = nil
	p.flow.setCorked(false)
	p.flow.resume()
}

func (p *programTCP) Shutdown(flags tcpip.ShutdownFlags) tcpip.Error {
	p.use()
	return p.Endpoint.Shutdown(flags)
}

func (p *programTCP) Close() {
	p.use()
	p.Endpoint.Close()
}

// SetSockOpt takes the options that concern the sender.
func (p *programTCP) SetSockOpt(option tcpip.SettableSocketOption) tcpip.Error {
	congestion, isCongestion := option.(*tcpip.CongestionControlOption)
	if !isCongestion {
		return p.Endpoint.SetSockOpt(option)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	name, _, _ := strings.Cut(string(*congestion), "\x00")
	switch {
	case name == p.options.Congestion:
		return nil
	case name != "reno" && name != "cubic":
		return &tcpip.ErrNoSuchFile{}
	case p.sent:
		return &tcpip.ErrNotSupported{}
	}
	p.options.Congestion = name
	if p.flow != nil {
		p.flow.restart(p.options)
	}
	return nil
}

// OptionsChanged acts on TCP_NODELAY, TCP_CORK and TCP_QUICKACK, of which gVisor's kernel tells a socket nothing.
func OptionsChanged(endpoint tcpip.Endpoint) {
	p, isTCP := endpoint.(*programTCP)
	if !isTCP {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.flow == nil {
		return
	}
	options := p.SocketOptions()
	p.flow.setNagle(options.GetDelayOption())
	if !options.GetCorkOption() {
		p.endCork()
	}
	p.flow.resume()
	if options.GetQuickAck() {
		options.SetQuickAck(false)
		p.flow.endDialogue()
	}
}

// Sending returns the two fields of TCP_INFO that gVisor's kernel does not ask a socket for.
func Sending(endpoint tcpip.Endpoint) (segmentBytes, retransmissions int) {
	p, isTCP := endpoint.(*programTCP)
	if !isTCP {
		return 0, 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stack.link.mu.Lock()
	defer p.stack.link.mu.Unlock()
	if p.flow != nil {
		retransmissions = p.flow.sender.Retransmissions()
	}
	return p.stack.link.segmentBytes(), retransmissions
}

// GetSockOpt reports the sender's state in place of gVisor's.
func (p *programTCP) GetSockOpt(option tcpip.GettableSocketOption) tcpip.Error {
	err := p.Endpoint.GetSockOpt(option)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch option := option.(type) {
	case *tcpip.CongestionControlOption:
		*option = tcpip.CongestionControlOption(p.options.Congestion)
	case *tcpip.TCPInfoOption:
		if p.flow != nil {
			p.flow.describe(option)
		}
	}
	return err
}

func (f *flow) setNagle(on bool) {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	f.nagle.on = on
}

func (f *flow) setCorked(corked bool) {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	f.nagle.corked = corked
}

// enableDialogue is told whether data has arrived before the flow began.
func (f *flow) enableDialogue(heard bool) {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	f.acks.dialogue.enabled = true
	if heard {
		f.acks.dialogue.heard = f.now()
	}
}

func (f *flow) endDialogue() {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	f.acks.dialogue.on = false
	if f.acks.due != 0 && !f.ended {
		f.sendAck()
	}
}

// restart replaces a sender that has sent nothing.
func (f *flow) restart(options transport.TCPOptions) {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	handshake, _ := f.sender.RoundTrip()
	f.sender = f.link.newSender(options, handshake)
}

func (f *flow) describe(info *tcpip.TCPInfoOption) {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	window, _ := f.sender.Window()
	info.SndCwnd = uint32(window)
	info.RTT, info.RTTVar = f.sender.RoundTrip()
}
