package transport

import (
	"context"
	"fmt"
	"net"
	"sync"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/sockopt"
)

// A BulkPort makes connections that carry plain bytes, without frames or redials. They
// have the same settings as an [Endpoint]'s. Any goroutine may call its methods.
type BulkPort struct {
	carrier dialler
}

// A WindowReader is a [Stack] that can read the congestion window of its TCP connections.
type WindowReader interface {
	CongestionWindow(net.Conn) (bytes int, err error)
}

// A windowed connection knows its congestion window, in bytes. It is 0 once the connection has closed.
type windowed interface{ congestionWindow() int }

// ListenBulk opens a port at c.Address(c.Self).
func ListenBulk(c Config) (*BulkPort, error) {
	kind, err := kindNamed(c.Name)
	if err != nil {
		return nil, err
	}
	if !c.Ordered() {
		return nil, fmt.Errorf("%s carries messages, and no stream of bytes", c.Name)
	}
	carrier, err := kind.listen(c, timeoutsFor(c.RoundTrip))
	if err != nil {
		return nil, err
	}
	return &BulkPort{carrier.(dialler)}, nil
}

// Dial connects to the port of a peer. The connection closes when ctx ends.
func (b *BulkPort) Dial(ctx context.Context, p Peer) (*BulkConn, error) {
	conn, err := b.carrier.dial(ctx, p)
	if err != nil {
		return nil, err
	}
	return newBulkConn(ctx, conn), nil
}

// Accept waits for a connection, which closes when ctx ends.
func (b *BulkPort) Accept(ctx context.Context) (*BulkConn, error) {
	conn, err := b.carrier.accept(ctx)
	if err != nil {
		return nil, err
	}
	return newBulkConn(ctx, conn), nil
}

// Stats may be called at any time.
func (b *BulkPort) Stats() Stats { return b.carrier.stats() }

// Close frees the port.
func (b *BulkPort) Close() error { return b.carrier.close() }

// A BulkConn carries bytes from the end that dialled to the end that accepted.
type BulkConn struct {
	conn connection
	// open finishes the handshakes, so that Accept never waits for one.
	open func() (pipe, error)
	stop func() bool
}

func newBulkConn(ctx context.Context, conn connection) *BulkConn {
	return &BulkConn{
		conn: conn, stop: context.AfterFunc(ctx, conn.close),
		open: sync.OnceValues(func() (pipe, error) { return conn.open(ctx) }),
	}
}

func (c *BulkConn) Read(into []byte) (int, error) {
	from, err := c.open()
	if err != nil {
		return 0, err
	}
	return from.Read(into)
}

// Send returns when the transport has taken all of data.
func (c *BulkConn) Send(data []byte) error {
	to, err := c.open()
	if err != nil {
		return err
	}
	return to.write(data)
}

// CongestionWindow is in bytes. It is 0 if it is not known.
func (c *BulkConn) CongestionWindow() int {
	conn, ok := c.conn.(windowed)
	if !ok {
		return 0
	}
	return conn.congestionWindow()
}

// Close may be called more than once.
func (c *BulkConn) Close() {
	c.stop()
	c.conn.close()
}

func (c *tcpConn) congestionWindow() int {
	stack, ok := c.stack.(WindowReader)
	if !ok {
		return 0
	}
	bytes, _ := stack.CongestionWindow(c.Conn.Conn)
	return bytes
}

func (c *tlsConn) congestionWindow() int { return c.records.congestionWindow() }

func (c *quicConn) congestionWindow() int {
	trace, ok := c.conn.QlogTrace().(*connectionTrace)
	if !ok || c.conn.Context().Err() != nil {
		return 0
	}
	return int(trace.window.Load())
}

// CongestionWindow implements [WindowReader].
func (s *HostStack) CongestionWindow(conn net.Conn) (bytes int, err error) {
	socket, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return 0, err
	}
	err = sockopt.Control(socket, func(fd int) (err error) {
		bytes, err = sockopt.CongestionWindow(fd)
		return err
	})
	return bytes, err
}
