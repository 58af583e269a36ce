package transport

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/base/rawio"
)

type tcpCarrier struct {
	config   Config
	options  TCPOptions
	listener net.Listener
	// stopListening returns only when the port is free, which a second Close would not wait for.
	stopListening func()
	// identity is nil without TLS.
	identity *identity
}

func listenTCP(c Config, t timeouts) (carrier, error) {
	return newTCPCarrier(c, t, nil)
}

func newTCPCarrier(c Config, t timeouts, id *identity) (carrier, error) {
	options := c.TCPOptions()
	options.GiveUpAfter = t.backstop()
	listener, err := c.Stack.ListenTCP(c.Address(c.Self), options)
	if err != nil {
		return nil, err
	}
	stop := sync.OnceFunc(func() { _ = listener.Close() })
	return &tcpCarrier{config: c, options: options, listener: listener, stopListening: stop, identity: id}, nil
}

func (t *tcpCarrier) dial(ctx context.Context, p Peer) (connection, error) {
	conn, err := t.config.Stack.DialTCP(ctx, t.config.Address(p), t.options)
	if err != nil {
		return nil, err
	}
	if t.identity != nil {
		return newTLSClient(t.wrap(conn), t.identity.client(p)), nil
	}
	return t.wrap(conn), nil
}

func (t *tcpCarrier) accept(ctx context.Context) (connection, error) {
	defer context.AfterFunc(ctx, t.stopListening)()
	conn, err := t.listener.Accept()
	if err != nil {
		return nil, err
	}
	if t.identity != nil {
		return newTLSServer(t.wrap(conn), t.identity.server), nil
	}
	return t.wrap(conn), nil
}

func (t *tcpCarrier) stats() Stats {
	return Stats{Settings: t.config.Stack.Granted().TCPSettings(t.config.MTU)}
}

func (t *tcpCarrier) close() error {
	t.stopListening()
	return nil
}

// A tcpConn is a connection and its one pipe.
type tcpConn struct {
	*rawio.Conn
	stack Stack
	// journaled says that the endpoint has a journal.
	journaled bool
}

func (t *tcpCarrier) wrap(conn net.Conn) *tcpConn {
	return &tcpConn{rawio.Wrap(conn), t.config.Stack, t.config.Journal != nil}
}

func (c *tcpConn) roundTrip() (smoothed, variation time.Duration) {
	smoothed, variation, _ = c.stack.RoundTrip(c.Conn.Conn)
	return smoothed, variation
}

func (c *tcpConn) open(context.Context) (pipe, error) { return c, nil }
func (c *tcpConn) mayBe(Peer) bool                    { return true }
func (c *tcpConn) close()                             { _ = c.Close() }

func (c *tcpConn) offer(p []byte) (taken int, done bool) {
	taken = c.Offer(p)
	return taken, taken == len(p)
}

func (c *tcpConn) write(p []byte) error {
	_, err := c.Write(p)
	return err
}
