package attach

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"syscall"
)

// Host is the machine's own network, with nothing emulated. Its Counters are
// zero, since the system's totals include other programs' traffic.
func Host() Stack { return &systemStack{} }

// A systemStack opens the operating system's sockets.
type systemStack struct {
	// bufferBytes sizes UDP sockets; 0 leaves the system's default.
	bufferBytes int
	// resets makes TCP close with a reset. A dead node's FIN would be repeated
	// for minutes, by a socket that keeps its whole namespace alive.
	resets bool

	mu      sync.Mutex
	granted Granted
	// udp is read back late, since quic-go resizes its buffers.
	udp syscall.RawConn
}

func (s *systemStack) ListenTCP(local netip.AddrPort, options TCPOptions) (net.Listener, error) {
	// Accepted connections inherit the listener's options. Go would add
	// keep-alive probes and offer multipath, which the other stack does not.
	config := net.ListenConfig{KeepAlive: -1, Control: s.tcpControl(options)}
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp4", local.String())
}

func (s *systemStack) DialTCP(ctx context.Context, remote netip.AddrPort, options TCPOptions) (net.Conn, error) {
	dialer := net.Dialer{KeepAlive: -1, Control: s.tcpControl(options)}
	dialer.SetMultipathTCP(false)
	return dialer.DialContext(ctx, "tcp4", remote.String())
}

func (s *systemStack) tcpControl(options TCPOptions) func(_, _ string, socket syscall.RawConn) error {
	return func(_, _ string, socket syscall.RawConn) error {
		return control(socket, func(fd int) error {
			got, err := setTCPOptions(fd, options)
			if err == nil && s.resets {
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

func (s *systemStack) ListenUDP(local netip.AddrPort) (net.PacketConn, error) {
	conn, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(local))
	if err != nil {
		return nil, err
	}
	socket, err := conn.SyscallConn()
	if err == nil && s.bufferBytes > 0 {
		err = control(socket, func(fd int) error { return setBuffers(fd, s.bufferBytes) })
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
func (s *systemStack) readUDPBuffer() {
	if s.udp != nil {
		_ = s.udp.Control(func(fd uintptr) { s.granted.UDPBuffer = receiveBuffer(int(fd)) })
	}
}

func (s *systemStack) Granted() Granted {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readUDPBuffer()
	return s.granted
}

func (s *systemStack) Counters() (Counters, error) { return Counters{}, nil }

// halveUntilAccepted serves macOS, and stands here so that any system can test it.
func halveUntilAccepted(bytes int, set func(bytes int) error) error {
	for {
		err := set(bytes)
		if bytes /= 2; !errors.Is(err, syscall.ENOBUFS) || bytes == 0 {
			return err
		}
	}
}

func control(socket syscall.RawConn, use func(fd int) error) error {
	var useErr error
	err := socket.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}
