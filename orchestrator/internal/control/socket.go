package control

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/network/stack"
)

// A socket is what all of a [socketHost]'s sockets share. It makes them obey the node's
// faults in virtual time, and end with the same errors on every backend.
type socket struct {
	host    *socketHost
	network string
	inner   io.Closer
	entry   *list.Element
	closing atomic.Bool
	closed  chan struct{}
}

func newSocket(host *socketHost, network string, inner io.Closer) *socket {
	s := &socket{host: host, network: network, inner: inner, closed: make(chan struct{})}
	host.open.add(s)
	return s
}

// openSockets are those that a node has not closed, oldest first.
type openSockets struct {
	mu   sync.Mutex
	list list.List
}

func (o *openSockets) add(s *socket) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s.entry = o.list.PushBack(s)
}

func (o *openSockets) remove(s *socket) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.list.Remove(s.entry)
}

// listenOn says that a listener has the port, on the same address or on all. gVisor would allow both at once.
func (o *openSockets) listenOn(local netip.AddrPort) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for entry := o.list.Front(); entry != nil; entry = entry.Next() {
		bound := entry.Value.(*socket).listensOn()
		if bound.IsValid() && bound.Port() == local.Port() && (bound.Addr().IsUnspecified() || local.Addr().IsUnspecified()) {
			return true
		}
	}
	return false
}

func (o *openSockets) closeAll() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for entry := o.list.Front(); entry != nil; entry = entry.Next() {
		_ = entry.Value.(*socket).closeInner() // Nobody is left to tell.
	}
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
	if err != nil && s.closing.Load() {
		err = net.ErrClosed
	}
	return standardError(op, s.network, err)
}

func standardError(op, network string, err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.As(err, new(*os.SyscallError)) {
		return err
	}
	failure := &net.OpError{Op: op, Net: network, Err: err}
	if inner, ok := errors.AsType[*net.OpError](err); ok {
		failure.Source, failure.Addr, failure.Err = inner.Source, inner.Addr, inner.Err
	}
	errno := stack.Errno(err)
	switch {
	case errno != 0:
		failure.Err = os.NewSyscallError(op, errno)
	case errors.Is(err, context.DeadlineExceeded):
		failure.Err = context.DeadlineExceeded
	case failure.Timeout():
		failure.Err = os.ErrDeadlineExceeded
	}
	return failure
}

// setDeadline refuses a closed socket, which gVisor does not.
func (s *socket) setDeadline(set func(time.Time) error, deadline time.Time) error {
	if s.closing.Load() {
		return s.standard("set", net.ErrClosed)
	}
	return set(deadline)
}

func (s *socket) close() error {
	alive := s.host.running()
	if s.closing.Swap(true) {
		return s.standard("close", net.ErrClosed)
	}
	close(s.closed)
	if !alive {
		return nil
	}
	s.host.open.remove(s)
	return s.closeInner()
}

// listensOn is not valid unless the socket is a listener.
func (s *socket) listensOn() netip.AddrPort {
	inner, listens := s.inner.(net.Listener)
	if !listens {
		return netip.AddrPort{}
	}
	bound := inner.Addr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(cmp.Or(bound.Addr().Unmap(), netip.IPv4Unspecified()), bound.Port())
}

func (s *socket) closeInner() error {
	// A kernel node's sockets reset when they close, which would lose what was just written.
	if kernel, ok := s.inner.(*net.TCPConn); ok {
		_ = kernel.SetLinger(-1) // It fails only on a socket that is already closed.
	}
	return s.inner.Close()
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
	return newStreamConn(l.socket.host, inner), nil
}

func (l *listener) Close() error { return l.socket.close() }

func (l *listener) Addr() net.Addr {
	return net.TCPAddrFromAddrPort(l.socket.host.specific(l.socket.listensOn()))
}

// A conn is what connected sockets share.
type conn struct {
	net.Conn
	socket *socket
}

func (c conn) Read(into []byte) (n int, err error) {
	err = c.socket.receive("read", func() (err error) { n, err = c.Conn.Read(into); return err })
	return n, err
}

func (c conn) Write(data []byte) (int, error) {
	return c.socket.transmit(len(data), func() (int, error) { return c.Conn.Write(data) })
}

func (c conn) SetDeadline(t time.Time) error { return c.socket.setDeadline(c.Conn.SetDeadline, t) }

func (c conn) SetReadDeadline(t time.Time) error {
	return c.socket.setDeadline(c.Conn.SetReadDeadline, t)
}

func (c conn) SetWriteDeadline(t time.Time) error {
	return c.socket.setDeadline(c.Conn.SetWriteDeadline, t)
}

func (c conn) Close() error { return c.socket.close() }

// A streamConn lets one goroutine read and one write at a time, as package net does.
// The others wait on channels, since a mutex would stop virtual time.
type streamConn struct {
	conn
	reading, writing chan struct{}
}

func newStreamConn(host *socketHost, inner net.Conn) *streamConn {
	return &streamConn{conn: conn{inner, newSocket(host, "tcp", inner)}, reading: make(chan struct{}, 1), writing: make(chan struct{}, 1)}
}

func (c *streamConn) Read(into []byte) (int, error) {
	if len(into) == 0 && !c.socket.closing.Load() {
		return 0, nil
	}
	c.reading <- struct{}{}
	defer func() { <-c.reading }()
	return c.conn.Read(into)
}

func (c *streamConn) Write(data []byte) (int, error) {
	c.writing <- struct{}{}
	defer func() { <-c.writing }()
	return c.conn.Write(data)
}

// CloseWrite is that of [net.TCPConn], which both stacks' connections have.
func (c *streamConn) CloseWrite() error {
	_, err := c.socket.transmit(0, func() (int, error) { return 0, c.Conn.(interface{ CloseWrite() error }).CloseWrite() })
	return err
}

// A packetConn is a UDP socket. Like package net's, it is a [net.Conn] too.
type packetConn struct {
	conn
	packets net.PacketConn
	// local names the node even if the socket takes broadcasts, so that peers can be told of it.
	local     net.Addr
	connected bool
}

func newPacketConn(host *socketHost, inner net.PacketConn, connected bool) *packetConn {
	local := host.specific(inner.LocalAddr().(*net.UDPAddr).AddrPort())
	return &packetConn{conn: conn{inner.(net.Conn), newSocket(host, "udp", inner)}, packets: inner, local: net.UDPAddrFromAddrPort(local), connected: connected}
}

func (c *packetConn) LocalAddr() net.Addr { return c.local }

func (c *packetConn) ReadFrom(into []byte) (n int, from net.Addr, err error) {
	err = c.socket.receive("read", func() (err error) { n, from, err = c.packets.ReadFrom(into); return err })
	return n, from, err
}

func (c *packetConn) WriteTo(datagram []byte, to net.Addr) (int, error) {
	return c.socket.transmit(len(datagram), func() (int, error) {
		address, _ := to.(*net.UDPAddr)
		switch {
		case address == nil:
			return 0, syscall.EINVAL
		case c.connected:
			return 0, net.ErrWriteToConnected
		}
		return c.packets.WriteTo(datagram, address)
	})
}
