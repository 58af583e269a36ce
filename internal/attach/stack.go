// Package attach puts a node's process on the emulated network, and gives it
// the TCP/IP stack that leads there.
package attach

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// A Backend is a way to attach nodes to the fabric.
type Backend string

// The backends.
const (
	Kernel    Backend = "kernel"
	Userspace Backend = "userspace"
)

// Address is a node's address, which exists only inside the run.
func Address(node int) netip.Addr {
	return netip.AddrFrom4([4]byte{198, 18, byte(node >> 8), byte(node)})
}

// MaxNodes is the number of addresses in the run's /16.
const MaxNodes = 1<<16 - 2

// NodeAt undoes [Address]. It is 0 for an address outside the run.
func NodeAt(address [4]byte) int {
	if address[0] != 198 || address[1] != 18 {
		return 0
	}
	return int(address[2])<<8 | int(address[3])
}

// A Stack opens sockets. TCP connections have Nagle's algorithm off.
type Stack interface {
	ListenTCP(local netip.AddrPort, options TCPOptions) (net.Listener, error)
	DialTCP(ctx context.Context, remote netip.AddrPort, options TCPOptions) (net.Conn, error)
	// ListenUDP returns a bare *net.UDPConn where it can, so that quic-go keeps GSO.
	ListenUDP(local netip.AddrPort) (net.PacketConn, error)
	// RoundTrip reads the estimate that one of the stack's TCP connections holds.
	RoundTrip(net.Conn) (smoothed, variation time.Duration, err error)
	// Granted reads back what the sockets opened so far really got.
	Granted() Granted
	// Counters reads the stack's own totals.
	Counters() (Counters, error)
}

// DefaultRTOFloor is the floor of the retransmission timeout in both stacks.
const DefaultRTOFloor = 200 * time.Millisecond

// TCPOptions are applied to every connection. One that the stack cannot honour
// is an error. Zero leaves the stack's default.
type TCPOptions struct {
	Congestion string
	RTOMin     time.Duration
	// GiveUpAfter ends a connection whose data has gone unacknowledged that long.
	GiveUpAfter time.Duration
}

// Granted is what a stack's sockets really got.
type Granted struct {
	TCPCongestion string
	TCPRTOMin     time.Duration
	UDPBuffer     int
	// Offload says that the stack may hand the fabric batches of packets.
	Offload bool
}

// Counters are a stack's totals since it was made.
type Counters struct {
	TCPRetransmits int64
	// HostDrops are packets lost to a full device queue or socket buffer.
	HostDrops int64
}
