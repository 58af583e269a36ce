package stack

import (
	"encoding/binary"

	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
)

// synTimestampAt follows the segment size, two bytes of another option, and the kind and length.
const synTimestampAt = header.TCPMinimumSize + 8

// restampSYN gives a repeated SYN a new timestamp, as Linux does. gVisor repeats the old one, and
// would take its wait of a second or more for a part of the connection's round trip.
func (l *gVisorLink) restampSYN(id stack.TransportEndpointID, segment header.TCP) {
	if len(segment) < synTimestampAt+4 || segment[synTimestampAt-2] != header.TCPOptionTS {
		return
	}
	socket, isTCP := l.stack.FindTransportEndpoint(header.IPv4ProtocolNumber, tcp.ProtocolNumber, id, nic).(*tcp.Endpoint)
	if isTCP && socket.EndpointState() != tcp.StateListen {
		binary.BigEndian.PutUint32(segment[synTimestampAt:], socket.TSOffset.TSVal(l.stack.Clock().NowMonotonic()))
	}
}
