package attach

import (
	"errors"
	"net"
	"syscall"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
)

// RoundTrip reads the estimate that one of the stack's TCP connections holds.
func (s *systemStack) RoundTrip(conn net.Conn) (smoothed, variation time.Duration, err error) {
	socket, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return 0, 0, err
	}
	err = control(socket, func(fd int) (err error) {
		smoothed, variation, err = readRoundTrip(fd)
		return err
	})
	return smoothed, variation, err
}

// RoundTrip reads the estimate that one of the stack's TCP connections holds.
func (n *netstack) RoundTrip(conn net.Conn) (smoothed, variation time.Duration, err error) {
	localTCP, _ := conn.LocalAddr().(*net.TCPAddr)
	remoteTCP, _ := conn.RemoteAddr().(*net.TCPAddr)
	local, remote := fullAddress(localTCP.AddrPort()), fullAddress(remoteTCP.AddrPort())
	id := stack.TransportEndpointID{LocalAddress: local.Addr, LocalPort: local.Port, RemoteAddress: remote.Addr, RemotePort: remote.Port}
	endpoint, open := n.stack.FindTransportEndpoint(ipv4.ProtocolNumber, tcp.ProtocolNumber, id, nic).(tcpip.Endpoint)
	if !open {
		return 0, 0, errors.New("the connection is closed")
	}
	var info tcpip.TCPInfoOption
	err = stackError("reading a connection's round trip", endpoint.GetSockOpt(&info))
	return info.RTT, info.RTTVar, err
}
