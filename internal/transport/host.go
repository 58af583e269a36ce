package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/base/sockopt"
)

// A HostStack opens the operating system's sockets. Its zero value is ready to use.
type HostStack struct {
	// UDPBufferBytes sizes UDP sockets; 0 leaves the system's default.
	UDPBufferBytes int
	// ResetOnClose makes TCP close with a reset, which leaves no socket behind.
	ResetOnClose bool

	mu      sync.Mutex
	granted Granted
	// udp is read back late, since quic-go resizes its buffers.
	udp syscall.RawConn
}

// ListenTCP implements [Stack].
func (s *HostStack) ListenTCP(local netip.AddrPort, options TCPOptions) (net.Listener, error) {
	// Accepted connections inherit the listener's options. Go would
	// offer multipath, which the other stack does not.
	config := net.ListenConfig{KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{Enable: options.KeepAlive}, Control: s.tcpControl(options)}
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp4", local.String())
}

// DialTCP implements [Stack].
func (s *HostStack) DialTCP(ctx context.Context, remote netip.AddrPort, options TCPOptions) (net.Conn, error) {
	dialer := net.Dialer{KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{Enable: options.KeepAlive}, Control: s.tcpControl(options)}
	dialer.SetMultipathTCP(false)
	return dialer.DialContext(ctx, "tcp4", remote.String())
}

func (s *HostStack) tcpControl(options TCPOptions) func(_, _ string, socket syscall.RawConn) error {
	return func(_, _ string, socket syscall.RawConn) error {
		if options.InitialWindow != 0 {
			return errors.New("tcp-initial-window belongs to a route, and so cannot be set on the host's own network")
		}
		return sockopt.Control(socket, func(fd int) error {
			got, err := sockopt.SetTCP(fd, options.ofSocket())
			if err == nil && s.ResetOnClose {
				err = syscall.SetsockoptLinger(fd, syscall.SOL_SOCKET, syscall.SO_LINGER, &syscall.Linger{Onoff: 1})
			}
			if err != nil {
				return err
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			s.granted.TCPCongestion, s.granted.TCPRTOMin = got.Congestion, got.RTOMin
			return nil
		})
	}
}

// ListenUDP implements [Stack].
func (s *HostStack) ListenUDP(local netip.AddrPort) (net.PacketConn, error) {
	conn, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(local))
	if err != nil {
		return nil, err
	}
	socket, err := conn.SyscallConn()
	if err == nil && s.UDPBufferBytes > 0 {
		err = sockopt.Control(socket, func(fd int) error { return sockopt.SetBuffers(fd, s.UDPBufferBytes) })
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("sizing a UDP socket: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.udp = socket
	s.readUDPBuffer()
	return conn, nil
}

// readUDPBuffer keeps the last size once the socket has closed.
func (s *HostStack) readUDPBuffer() {
	if s.udp != nil {
		_ = s.udp.Control(func(fd uintptr) { s.granted.UDPBuffer = sockopt.ReceiveBuffer(int(fd)) })
	}
}

// Granted implements [Stack].
func (s *HostStack) Granted() Granted {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readUDPBuffer()
	return s.granted
}

// RoundTrip implements [Stack].
func (s *HostStack) RoundTrip(conn net.Conn) (smoothed, variation time.Duration, err error) {
	socket, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return 0, 0, err
	}
	err = sockopt.Control(socket, func(fd int) (err error) {
		smoothed, variation, err = sockopt.RoundTrip(fd)
		return err
	})
	return smoothed, variation, err
}
