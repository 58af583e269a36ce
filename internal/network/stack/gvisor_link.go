package stack

import (
	"sync"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/checksum"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
)

// A gVisorLink is the device of a gVisor stack, and stands between its TCP and the network.
//
// gVisor's own sender bursts during recovery, loses its repairs and then idles, and no
// option changes that. So gVisor is shown a link that never loses anything. It hands over
// at once all that the peer's receive window allows, and each connection's [flow] sends
// and repeats those bytes as Linux would. Opening, closing and receiving stay with gVisor.
type gVisorLink struct {
	// Endpoint supplies the dull half of a link; its own queue is unused.
	*channel.Endpoint
	stack *stack.Stack
	// loopback is nil unless the stack has one in virtual time.
	loopback *channel.Endpoint
	// shortcut is nil if programs may watch or filter the packets on their way to TCP.
	shortcut segmentQueuer
	// send gets a packet that is valid only during the call.
	send func(ip []byte)

	// mu guards the rest, and all flows. gVisor may hold a socket's lock when it takes this one.
	mu              sync.Mutex
	flows           map[stack.TransportEndpointID]*flow
	retransmissions int64
}

// packetBuffers are shared, since ten thousand nodes must not each keep one.
var packetBuffers = sync.Pool{New: func() any { return new([]byte) }}

func newGVisorLink(mtu int, send func(ip []byte)) *gVisorLink {
	l := &gVisorLink{Endpoint: channel.New(0, uint32(mtu), ""), send: send, flows: map[stack.TransportEndpointID]*flow{}}
	// The fabric corrupts nothing.
	l.LinkEPCapabilities = stack.CapabilityRXChecksumOffload
	// Flows cut the stream into packets, so gVisor need not.
	l.SupportedGSOKind = stack.HostGSOSupported
	return l
}

// segmentBytes is the most data that a packet carries.
func (l *gVisorLink) segmentBytes() int { return int(l.MTU()) - headerBytes }

// GSOMaxSize makes gVisor cut a long write into whole packets, so that only the last is short.
// gVisor keeps room for the largest headers, and one byte more.
func (l *gVisorLink) GSOMaxSize() uint32 {
	const most = 60 << 10
	return uint32(most - most%l.segmentBytes() + header.TCPTotalHeaderMaximumSize + 1)
}

// WritePackets takes what gVisor sends.
func (l *gVisorLink) WritePackets(packets stack.PacketBufferList) (int, tcpip.Error) {
	flat := packetBuffers.Get().(*[]byte)
	defer packetBuffers.Put(flat)
	for _, packet := range packets.AsSlice() {
		if packet.NetworkProtocolNumber != ipv4.ProtocolNumber {
			l.sendIPv6(packet)
			continue
		}
		*flat = appendPacket((*flat)[:0], packet)
		if packet.TransportProtocolNumber == header.TCPProtocolNumber {
			l.writeTCP(*flat)
		} else {
			l.send(*flat)
		}
	}
	return packets.Len(), nil
}

func appendPacket(flat []byte, packet *stack.PacketBuffer) []byte {
	views, skip := packet.AsViewList()
	for view := views.Front(); view != nil; view = view.Next() {
		skipped := min(skip, view.Size())
		flat = append(flat, view.AsSlice()[skipped:]...)
		skip -= skipped
	}
	return flat
}

func (l *gVisorLink) writeTCP(ip header.IPv4) {
	segment := header.TCP(ip.Payload())
	id := stack.TransportEndpointID{
		LocalAddress: ip.SourceAddress(), LocalPort: segment.SourcePort(),
		RemoteAddress: ip.DestinationAddress(), RemotePort: segment.DestinationPort(),
	}
	if segment.Flags().Contains(header.TCPFlagSyn) {
		l.restampSYN(id, segment)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	f := l.flows[id]
	switch {
	case f == nil:
		l.sendTCP(ip)
	case segment.Flags().Contains(header.TCPFlagSyn):
		// A new connection has taken the ports of one that was closing.
		f.end()
		l.sendTCP(ip)
	default:
		f.write(ip)
	}
}

func (l *gVisorLink) sendTCP(ip header.IPv4) {
	ip.SetTotalLength(uint16(len(ip)))
	ip.SetChecksum(0)
	ip.SetChecksum(^ip.CalculateChecksum())
	segment := header.TCP(ip.Payload())
	segment.SetChecksum(0)
	addresses := header.PseudoHeaderChecksum(header.TCPProtocolNumber, ip.SourceAddress(), ip.DestinationAddress(), uint16(len(segment)))
	segment.SetChecksum(^checksum.Checksum(segment, addresses))
	l.send(ip)
}

// deliver gives gVisor a packet, which it may change. Once gVisor has had time to
// handle it, the caller resumes the flow that is returned, if there is one.
func (l *gVisorLink) deliver(ip header.IPv4) *flow {
	f := l.inspect(ip)
	protocol, content := unwrap(ip)
	packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(content)})
	if !l.takeShortcut(f, ip, packet) {
		l.deviceOf(ip).InjectInbound(protocol, packet)
	}
	packet.DecRef()
	return f
}

func (l *gVisorLink) inspect(ip header.IPv4) *flow {
	if !ip.IsValid(len(ip)) || ip.TransportProtocol() != header.TCPProtocolNumber {
		return nil
	}
	segment := header.TCP(ip.Payload())
	if len(segment) < header.TCPMinimumSize || segment.Flags()&(header.TCPFlagAck|header.TCPFlagSyn|header.TCPFlagRst) != header.TCPFlagAck {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	f := l.flows[stack.TransportEndpointID{
		LocalAddress: ip.DestinationAddress(), LocalPort: segment.DestinationPort(),
		RemoteAddress: ip.SourceAddress(), RemotePort: segment.SourcePort(),
	}]
	if f != nil {
		f.read(segment)
	}
	return f
}
