package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"sync"
	"time"
)

func listenTLS(c Config, t timeouts) (carrier, error) {
	id, err := newIdentity(c)
	if err != nil {
		return nil, err
	}
	return newTCPCarrier(c, t, id)
}

// A tlsConn seals a whole batch before it writes any, so that a batch costs
// one system call, as on bare TCP, and not one a record.
type tlsConn struct {
	*tls.Conn
	records *recordSink
	// unsent is what offer sealed and could not write, from unsentFrom on.
	unsent     *buffer
	unsentFrom int
}

func newTLSClient(conn *tcpConn, config *tls.Config) *tlsConn {
	records := newRecordSink(conn)
	return &tlsConn{Conn: tls.Client(records, config), records: records}
}

func newTLSServer(conn *tcpConn, config *tls.Config) *tlsConn {
	records := newRecordSink(conn)
	return &tlsConn{Conn: tls.Server(records, config), records: records}
}

// open needs no context: one that ends closes the connection.
func (c *tlsConn) open(context.Context) (pipe, error) {
	err := c.Handshake()
	c.records.collecting = true
	return c, err
}

func (c *tlsConn) mayBe(p Peer) bool { return certifies(c.ConnectionState(), p) }

func (c *tlsConn) roundTrip() (smoothed, variation time.Duration) { return c.records.roundTrip() }

// close sends no alert, which could block. Frames carry their own length.
func (c *tlsConn) close() { c.records.close() }

func (c *tlsConn) offer(p []byte) (taken int, done bool) {
	sealed, err := c.seal(p)
	if err != nil {
		return 0, false
	}
	written, done := c.records.offer(sealed.data)
	if done {
		sealed.release()
	} else {
		c.unsent, c.unsentFrom = sealed, written
	}
	return len(p), done
}

func (c *tlsConn) write(p []byte) (err error) {
	// After an offer that sealed its bytes, p is the empty rest of them.
	sealed, from := c.unsent, c.unsentFrom
	c.unsent, c.unsentFrom = nil, 0
	if sealed == nil {
		if sealed, err = c.seal(p); err != nil {
			return err
		}
	}
	defer sealed.release()
	return c.records.write(sealed.data[from:])
}

// seal returns the records of p, which is not empty.
func (c *tlsConn) seal(p []byte) (*buffer, error) {
	// A record adds 22 bytes, to no less than a packet's worth.
	c.records.swap(newBuffer(len(p) + len(p)/32 + 64))
	_, err := c.Write(p)
	return c.records.swap(nil), err
}

// A recordSink stands between crypto/tls and the socket. After the handshake
// it collects records in place of writing them.
type recordSink struct {
	*tcpConn
	collecting bool
	// mu is needed because reading writes too, when it sends an alert.
	mu   sync.Mutex
	into *buffer
	// traced is nil without a journal.
	traced *recordReader
}

func newRecordSink(conn *tcpConn) *recordSink {
	r := &recordSink{tcpConn: conn}
	if conn.journaled {
		r.traced = &recordReader{from: bufio.NewReader(conn)}
	}
	return r
}

func (r *recordSink) Read(into []byte) (int, error) {
	if r.traced != nil {
		return r.traced.Read(into)
	}
	return r.tcpConn.Read(into)
}

var errStrayRecord = errors.New("a TLS record outside a batch")

func (r *recordSink) swap(into *buffer) *buffer {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.into, into = into, r.into
	return into
}

func (r *recordSink) Write(record []byte) (int, error) {
	if !r.collecting {
		return r.tcpConn.Write(record)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.into == nil || r.into.room() < len(record) {
		return 0, errStrayRecord
	}
	r.into.data = append(r.into.data, record...)
	return len(record), nil
}
