package transport

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// A Stack opens the sockets of an endpoint. [HostStack] is the machine's own.
// TCP connections have Nagle's algorithm off.
type Stack interface {
	ListenTCP(local netip.AddrPort, options TCPOptions) (net.Listener, error)
	DialTCP(ctx context.Context, remote netip.AddrPort, options TCPOptions) (net.Conn, error)
	// ListenUDP returns a bare *net.UDPConn where it can, so that quic-go keeps GSO.
	ListenUDP(local netip.AddrPort) (net.PacketConn, error)
	// RoundTrip reads the estimate that one of the stack's TCP connections holds.
	RoundTrip(net.Conn) (smoothed, variation time.Duration, err error)
	// Granted reads back what the sockets opened so far really got.
	Granted() Granted
}

// A Backend names the kind of stack that a run's nodes use, as --network does.
// All but "kernel" use gVisor's.
type Backend string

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
	// Offload says that the stack may send batches of packets.
	Offload bool
}
