package fabric

import (
	"encoding/binary"

	"gvisor.dev/gvisor/pkg/tcpip/checksum"
	"gvisor.dev/gvisor/pkg/tcpip/header"

	"github.com/lossybench/lossybench/internal/network/stack"
)

// The layout and values of Linux's virtio_net_hdr, which is in the host's byte order.
const (
	frameHeader = 10

	flagsAt          = 0
	batchKindAt      = 1
	headersSizeAt    = 2
	segmentSizeAt    = 4
	checksumStartAt  = 6
	checksumOffsetAt = 8

	needsChecksum = 1
	tcpBatch      = 1
	udpBatch      = 5
)

// A frame is a virtio_net_hdr and an IP packet, which may be an offloaded batch:
// one set of headers and the payloads of many wire packets.
type frame []byte

func (f frame) ip() header.IPv4  { return header.IPv4(f[frameHeader:]) }
func (f frame) field(at int) int { return int(binary.NativeEndian.Uint16(f[at:])) }

// everyNode is the destination of a multicast or broadcast. It is the number in
// the last address of the run, which is that network's broadcast address.
const everyNode = stack.MaxNodes + 1

// destination is a node or everyNode, or 0 unless the frame holds IPv4 for the run.
func (f frame) destination() int {
	if len(f) < frameHeader+header.IPv4MinimumSize || header.IPVersion(f.ip()) != header.IPv4Version {
		return 0
	}
	if address := f.ip().DestinationAddress(); header.IsV4MulticastAddress(address) || address == header.IPv4Broadcast {
		return everyNode
	}
	return stack.NodeAt([4]byte(f.ip().DestinationAddressSlice()))
}

// finishChecksum does what the sender left to the network card.
func (f frame) finishChecksum() {
	start := f.field(checksumStartAt)
	at := start + f.field(checksumOffsetAt)
	if f[flagsAt]&needsChecksum == 0 || at+2 > len(f.ip()) {
		return
	}
	sum := ^checksum.Checksum(f.ip()[start:], 0)
	if sum == 0 && f.ip().TransportProtocol() == header.UDPProtocolNumber {
		sum = 0xffff // Zero would mean that there is none.
	}
	checksum.Put(f.ip()[at:], sum)
	f[flagsAt] &^= needsChecksum
}

// A batch is a frame seen as count wire packets. Each repeats the headers, and
// all but the last carry the same payload size.
type batch struct {
	frame                   frame
	count, headers, payload int
}

func (f frame) batch() batch {
	ip := f.ip()
	single := batch{frame: f, count: 1, payload: len(ip)}
	// The header's own length field is only a hint.
	headers, payload := int(ip.HeaderLength()), f.field(segmentSizeAt)
	switch {
	case f[batchKindAt] == tcpBatch && len(ip) >= headers+header.TCPMinimumSize:
		headers += int(header.TCP(ip[headers:]).DataOffset())
	case f[batchKindAt] == udpBatch:
		headers += header.UDPMinimumSize
	default:
		return single
	}
	if payload == 0 || len(ip) <= headers+payload {
		return single
	}
	return batch{frame: f, count: (len(ip) - headers + payload - 1) / payload, headers: headers, payload: payload}
}

// wireSize is the length of the i'th IP packet.
func (b batch) wireSize(i int) int {
	return min(b.headers+b.payload, len(b.frame.ip())-i*b.payload)
}

// segment builds the i'th wire packet in a frame of just its size, as a network
// card would, but still leaves the transport's checksum unfinished.
func (b batch) segment(into frame, i int) frame {
	if b.count == 1 {
		copy(into, b.frame)
		return into
	}
	start := frameHeader + b.headers
	copy(into, b.frame[:start])
	copy(into[start:], b.frame[start+i*b.payload:])
	clear(into[batchKindAt:checksumStartAt])

	into.ip().SetID(into.ip().ID() + uint16(i))
	transport := into.resize()
	if b.frame[batchKindAt] == udpBatch {
		return into
	}
	tcp := header.TCP(transport)
	flags := tcp.Flags()
	if i > 0 {
		flags &^= header.TCPFlagCwr
	}
	if i < b.count-1 {
		flags &^= header.TCPFlagFin | header.TCPFlagPsh
	}
	tcp.SetFlags(uint8(flags))
	tcp.SetSequenceNumber(tcp.SequenceNumber() + uint32(i*b.payload))
	return into
}

// resize makes the headers fit the frame's length, and returns the transport's.
func (f frame) resize() []byte {
	ip := f.ip()
	ip.SetTotalLength(uint16(len(ip)))
	ip.SetChecksum(0)
	ip.SetChecksum(^ip.CalculateChecksum())
	transport := ip[ip.HeaderLength():]
	pseudo := header.PseudoHeaderChecksum(ip.TransportProtocol(), ip.SourceAddress(), ip.DestinationAddress(), uint16(len(transport)))
	if ip.TransportProtocol() == header.UDPProtocolNumber {
		header.UDP(transport).SetLength(uint16(len(transport)))
		header.UDP(transport).SetChecksum(pseudo)
	} else {
		header.TCP(transport).SetChecksum(pseudo)
	}
	return transport
}

// join undoes [batch.segment]: it appends the next packet of the same batch.
func (f frame) join(next frame) frame {
	kind, headers := byte(udpBatch), header.UDPMinimumSize
	if f.ip().TransportProtocol() == header.TCPProtocolNumber {
		tcp := header.TCP(f.ip().Payload())
		tcp.SetFlags(uint8(tcp.Flags() | header.TCP(next.ip().Payload()).Flags()))
		kind, headers = tcpBatch, int(tcp.DataOffset())
	}
	headers += int(f.ip().HeaderLength())
	if f[batchKindAt] != kind {
		f[batchKindAt] = kind
		binary.NativeEndian.PutUint16(f[headersSizeAt:], uint16(headers))
		binary.NativeEndian.PutUint16(f[segmentSizeAt:], uint16(len(f.ip())-headers))
	}
	f = append(f, next.ip()[headers:]...)
	f.resize()
	return f
}
