package stack

import (
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv6"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
)

// The fabric knows only IPv4, so a packet for ::1 goes round inside one for 127.0.0.1 (RFC 4213).
const ipv6InIPv4 = 41

var ipv4Loopback = tcpip.AddrFrom4([4]byte{127, 0, 0, 1})

func (n *gVisorStack) addIPv6Loopback() error {
	address := header.IPv6Loopback.WithPrefix()
	n.stack.AddRoute(tcpip.Route{Destination: address.Subnet(), NIC: loopbackNIC})
	return stackError("adding ::1",
		n.stack.AddProtocolAddress(loopbackNIC, tcpip.ProtocolAddress{Protocol: ipv6.ProtocolNumber, AddressWithPrefix: address}, stack.AddressProperties{}))
}

func (l *gVisorLink) sendIPv6(packet *stack.PacketBuffer) {
	ip := header.IPv4(appendPacket(make([]byte, header.IPv4MinimumSize), packet))
	if header.IPv6(ip[header.IPv4MinimumSize:]).DestinationAddress() == header.IPv6Loopback {
		ip.Encode(&header.IPv4Fields{TotalLength: uint16(len(ip)), Protocol: ipv6InIPv4, SrcAddr: ipv4Loopback, DstAddr: ipv4Loopback})
		l.send(ip)
	}
}

// unwrap returns what a packet stands for.
func unwrap(ip header.IPv4) (tcpip.NetworkProtocolNumber, []byte) {
	if ip.Protocol() == ipv6InIPv4 && ip.DestinationAddress() == ipv4Loopback {
		return ipv6.ProtocolNumber, ip.Payload()
	}
	return header.IPv4ProtocolNumber, ip
}
