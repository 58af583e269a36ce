package fabric

import "gvisor.dev/gvisor/pkg/tcpip/header"

// plainTCPHeader has timestamps, and no room for selective acknowledgements.
const plainTCPHeader = header.TCPMinimumSize + 12

// A tcpFlow names one of a node's connections.
type tcpFlow struct {
	peer          int
	local, remote uint16
}

// answeringFlows holds the connections of one node that answered their latest data at once.
//
// Linux lets the next answer on such a connection carry the acknowledgement. gVisor
// always sends that first, by itself. This would double the packets of a dialogue,
// and under jitter each answer would wait behind the acknowledgement.
type answeringFlows map[tcpFlow]bool

// piggybacks says that fr is an acknowledgement that one of the later frames, which
// the node sent at the same instant, replaces.
func (answering answeringFlows) piggybacks(fr frame, later []byte) bool {
	flow, ack := fr.tcp()
	if len(ack) > plainTCPHeader || ack == nil || ack.Flags() != header.TCPFlagAck || len(ack.Payload()) > 0 {
		return false
	}
	for len(later) > 0 {
		fr, later = cutFrame(later)
		nextFlow, next := fr.tcp()
		if nextFlow != flow {
			continue
		}
		if len(next.Payload()) == 0 || next.AckNumber() != ack.AckNumber() {
			break
		}
		before := answering[flow]
		answering[flow] = true
		return before
	}
	delete(answering, flow)
	return false
}

// tcp returns a nil segment for any other protocol.
func (f frame) tcp() (tcpFlow, header.TCP) {
	ip := f.ip()
	if ip.TransportProtocol() != header.TCPProtocolNumber || ip.FragmentOffset() != 0 {
		return tcpFlow{}, nil
	}
	segment := header.TCP(ip.Payload())
	return tcpFlow{f.destination(), segment.SourcePort(), segment.DestinationPort()}, segment
}

// cutFrame splits frames that are each as long as their IP header says.
func cutFrame(frames []byte) (first frame, rest []byte) {
	size := frameHeader + int(frame(frames).ip().TotalLength())
	return frames[:size], frames[size:]
}
