package transport

import (
	"context"
	"net"
	"net/netip"
	"time"

	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/reports"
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

// TCPOptions are applied to every connection. One that the stack cannot honour
// is an error. Zero leaves the stack's default.
type TCPOptions struct {
	Congestion string
	RTOMin     time.Duration
	// InitialWindow is the first congestion window, in packets.
	InitialWindow int
	// GiveUpAfter ends a connection whose data has gone unacknowledged that long.
	GiveUpAfter time.Duration
	// KeepAlive probes an idle connection, as package net does by default.
	KeepAlive bool
}

// Granted is what a stack's sockets really got.
type Granted struct {
	TCPCongestion string
	TCPRTOMin     time.Duration
	// TCPInitialWindow is 0 for a stack that cannot tell.
	TCPInitialWindow int
	UDPBuffer        int
	// Offload says that the stack may send batches of packets.
	Offload bool
}

func (o TCPOptions) ofSocket() sockopt.TCP {
	return sockopt.TCP{Congestion: o.Congestion, RTOMin: o.RTOMin, GiveUpAfter: o.GiveUpAfter}
}

// TCPSettings is what results record of TCP on a network with that MTU.
func (g Granted) TCPSettings(mtu int) reports.TransportSettings {
	return reports.TransportSettings{
		TCPCongestion: g.TCPCongestion, TCPRTOMin: g.TCPRTOMin, TCPInitialWindow: g.TCPInitialWindow,
		GSO: g.Offload, PacketSize: mtu,
	}
}
