package stack

import (
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
)

// A segmentQueuer is the part of gVisor's TCP to which its IP layer gives the packets of a connection.
type segmentQueuer interface {
	Parse(*stack.PacketBuffer) bool
	QueuePacket(stack.TransportEndpoint, stack.TransportEndpointID, *stack.PacketBuffer)
}

// takeShortcut gives TCP a packet of an established flow, and says whether it could. gVisor would
// spend an eighth of a transfer's time on finding the address and the connection again.
func (l *gVisorLink) takeShortcut(f *flow, ip header.IPv4, packet *stack.PacketBuffer) bool {
	if f == nil || l.shortcut == nil || f.endpoint.EndpointState() != tcp.StateEstablished ||
		ip.More() || ip.FragmentOffset() != 0 || int(ip.TotalLength()) != len(ip) || l.deviceOf(ip) != l.Endpoint {
		return false
	}
	packet.NICID, packet.NetworkProtocolNumber, packet.RXChecksumValidated = nic, ipv4.ProtocolNumber, true
	packet.NetworkHeader().Consume(int(ip.HeaderLength()))
	if l.shortcut.Parse(packet) {
		l.shortcut.QueuePacket(f.endpoint, f.id, packet)
	}
	return true
}
