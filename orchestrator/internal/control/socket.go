package control

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
)

// A socket is what all of a [socketHost]'s sockets share. It makes them obey the node's
// faults in virtual time, and end with the same errors on every backend.
type socket struct {
	host    *socketHost
	network string
	closing atomic.Bool
	closed  chan struct{}
}

func newSocket(host *socketHost, network string) *socket {
	return &socket{host: host, network: network, closed: make(chan struct{})}
}

// receive runs a call that waits for a peer. A dead node waits until it closes the socket.
func (s *socket) receive(op string, call func() error) (err error) {
	if s.host.running() {
		err = call()
	}
	if !s.host.running() {
		<-s.closed
		err = net.ErrClosed
	}
	if err == nil {
		s.host.reads.Add(1)
	}
	return s.standard(op, err)
}

// transmit runs a call that sends size bytes. For a dead node, it only seems to succeed.
func (s *socket) transmit(size int, call func() (int, error)) (sent int, err error) {
	if s.host.running() {
		sent, err = call()
	}
	if !s.host.running() {
		return size, nil
	}
	return sent, s.standard("write", err)
}

// standard gives gVisor's errors the causes that package net documents.
func (s *socket) standard(op string, err error) error {
	if err == nil {
		return nil
	}
	if s.closing.Load() {
		return &net.OpError{Op: op, Net: s.network, Err: net.ErrClosed}
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() && !errors.As(err, new(*os.SyscallError)) {
		return &net.OpError{Op: op, Net: s.network, Err: os.ErrDeadlineExceeded}
	}
	return err
}

func (s *socket) close(inner io.Closer) error {
	alive := s.host.running()
	if s.closing.Swap(true) {
		return s.standard("close", net.ErrClosed)
	}
	if close(s.closed); !alive {
		return nil
	}
	return inner.Close()
}

type listener struct {
	net.Listener
	socket *socket
}

func (l *listener) Accept() (net.Conn, error) {
	var inner net.Conn
	if err := l.socket.receive("accept", func() (err error) { inner, err = l.Listener.Accept(); return err }); err != nil {
		return nil, err
	}
	return &streamConn{Conn: inner, socket: newSocket(l.socket.host, "tcp")}, nil
}

func (l *listener) Close() error { return l.socket.close(l.Listener) }

type streamConn struct {
	net.Conn
	socket *socket
}

func (c *streamConn) Read(into []byte) (n int, err error) {
	err = c.socket.receive("read", func() (err error) { n, err = c.Conn.Read(into); return err })
	return n, err
}

func (c *streamConn) Write(data []byte) (int, error) {
	return c.socket.transmit(len(data), func() (int, error) { return c.Conn.Write(data) })
}

// CloseWrite is that of [net.TCPConn], which both stacks' connections have.
func (c *streamConn) CloseWrite() error {
	_, err := c.socket.transmit(0, func() (int, error) { return 0, c.Conn.(interface{ CloseWrite() error }).CloseWrite() })
	return err
}

func (c *streamConn) Close() error {
	// A kernel node's sockets reset when they close, which would lose what was just written.
	if kernel, ok := c.Conn.(*net.TCPConn); ok {
		_ = kernel.SetLinger(-1) // It fails only on a socket that is already closed.
	}
	return c.socket.close(c.Conn)
}

type packetConn struct {
	net.PacketConn
	socket *socket
}

func (c *packetConn) ReadFrom(into []byte) (n int, from net.Addr, err error) {
	err = c.socket.receive("read", func() (err error) { n, from, err = c.PacketConn.ReadFrom(into); return err })
	return n, from, err
}

func (c *packetConn) WriteTo(datagram []byte, to net.Addr) (int, error) {
	return c.socket.transmit(len(datagram), func() (int, error) { return c.PacketConn.WriteTo(datagram, to) })
}

func (c *packetConn) Close() error { return c.socket.close(c.PacketConn) }

// connectedPackets is a UDP socket that talks to one peer.
type connectedPackets struct {
	net.PacketConn
	remote netip.AddrPort
}

func (c connectedPackets) RemoteAddr() net.Addr { return net.UDPAddrFromAddrPort(c.remote) }

func (c connectedPackets) Write(datagram []byte) (int, error) {
	return c.WriteTo(datagram, c.RemoteAddr())
}

func (c connectedPackets) Read(into []byte) (int, error) {
	for {
		if n, from, err := c.ReadFrom(into); err != nil || from.String() == c.remote.String() {
			return n, err
		}
	}
}
