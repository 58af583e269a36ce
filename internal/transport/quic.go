package transport

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/reports"
)

const (
	ipAndUDPHeaders = 28
	// QUIC needs packets of smallestQUICPacket, and quic-go's buffers hold largestQUICPacket.
	smallestQUICPacket = 1200
	largestQUICPacket  = 1452
	// quicWindow is quic-go's own limit on the window of a stream.
	quicWindow = 6 << 20
	// maxStreams may be open at once in each direction, beside the main one.
	maxStreams = math.MaxUint16
)

// quicPacketSize is the largest UDP payload.
func quicPacketSize(mtu int) int { return min(mtu-ipAndUDPHeaders, largestQUICPacket) }

type quicCarrier struct {
	config    Config
	identity  *identity
	options   *quic.Config
	socket    net.PacketConn
	transport *quic.Transport
	listener  *quic.Listener
	tracer    *tracer
}

func listenQUIC(c Config, t timeouts) (carrier, error) {
	if c.MTU < smallestQUICPacket+ipAndUDPHeaders {
		return nil, fmt.Errorf("it needs an MTU of at least %d, not %d", smallestQUICPacket+ipAndUDPHeaders, c.MTU)
	}
	id, err := newIdentity(c)
	if err != nil {
		return nil, err
	}
	tracer, err := newTracer(c)
	if err != nil {
		return nil, err
	}
	socket, err := c.Stack.ListenUDP(c.Address(c.Self))
	if err != nil {
		return nil, err
	}
	window := uint64(max(c.BufferBytes, quicWindow))
	// Peers that share a key must not be able to reset each other's connections.
	resetKey := quic.StatelessResetKey(sha256.Sum256(append([]byte(c.Self.hostName()), c.Credentials.Key...)))
	q := &quicCarrier{
		config: c, identity: id, socket: socket, tracer: tracer,
		transport: &quic.Transport{Conn: rawio.WrapPackets(socket), StatelessResetKey: &resetKey, Tracer: &tracer.drops},
		options: &quic.Config{
			Versions:                   []quic.Version{quic.Version1},
			HandshakeIdleTimeout:       t.handshake,
			MaxIdleTimeout:             t.backstop(),
			MaxStreamReceiveWindow:     window,
			MaxConnectionReceiveWindow: window * 5 / 2,
			MaxIncomingStreams:         1,
			MaxIncomingUniStreams:      maxStreams,
			InitialPacketSize:          uint16(quicPacketSize(c.MTU)),
			DisablePathMTUDiscovery:    true,
			EnableDatagrams:            c.branching() == datagramPerMessage,
			Tracer:                     tracer.trace,
		},
	}
	if q.listener, err = q.transport.Listen(id.server, q.options); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return q, nil
}

func (q *quicCarrier) dial(ctx context.Context, p Peer) (connection, error) {
	conn, err := q.transport.Dial(ctx, net.UDPAddrFromAddrPort(q.config.Address(p)), q.identity.client(p), q.options)
	if err != nil {
		return nil, busyIfRefused(err)
	}
	return &quicConn{conn: conn, dialled: true}, nil
}

func (q *quicCarrier) accept(ctx context.Context) (connection, error) {
	conn, err := q.listener.Accept(ctx)
	if err != nil {
		return nil, err
	}
	return &quicConn{conn: conn}, nil
}

// busyIfRefused knows the sign of a full accept queue, which may come after
// the dialler's half of the handshake is done.
func busyIfRefused(err error) error {
	if refusal, ok := errors.AsType[*quic.TransportError](err); ok && refusal.ErrorCode == quic.ConnectionRefused {
		return errBusy
	}
	return err
}

func (q *quicCarrier) stats() Stats {
	granted := q.config.Stack.Granted()
	// quic-go sends batches on any stack that takes them, unless this forbids it.
	withoutGSO, _ := strconv.ParseBool(os.Getenv("QUIC_GO_DISABLE_GSO"))
	return Stats{
		QUICLost: q.tracer.resent.Load(), QUICDropped: q.tracer.drops.Load(),
		Settings: reports.TransportSettings{
			QUICInitialWindow: QUICInitialWindow,
			UDPBuffer:         granted.UDPBuffer,
			GSO:               granted.Offload && !withoutGSO,
			PacketSize:        int(q.options.InitialPacketSize) + ipAndUDPHeaders,
		},
	}
}

func (q *quicCarrier) close() error {
	return errors.Join(q.listener.Close(), q.transport.Close(), q.socket.Close(), q.tracer.err())
}

type quicConn struct {
	conn    *quic.Conn
	dialled bool
}

func (c *quicConn) open(ctx context.Context) (pipe, error) {
	open := c.conn.AcceptStream
	if c.dialled {
		open = c.conn.OpenStreamSync
	}
	stream, err := open(ctx)
	if err != nil {
		return nil, busyIfRefused(err)
	}
	return quicPipe{quicSink{stream}, stream}, nil
}

func (c *quicConn) mayBe(p Peer) bool { return certifies(c.conn.ConnectionState().TLS, p) }
func (c *quicConn) close()            { _ = c.conn.CloseWithError(0, "") }

func (c *quicConn) roundTrip() (smoothed, variation time.Duration) {
	stats := c.conn.ConnectionStats()
	return stats.SmoothedRTT, stats.MeanDeviation
}

func (c *quicConn) trace() *connectionTrace { return c.conn.QlogTrace().(*connectionTrace) }

func (c *quicConn) openBranch(b branching) (sink, error) {
	if b == pipePerFrame {
		return &streamPerFrame{conn: c.conn}, nil
	}
	if b == datagramPerMessage {
		return &datagramPerFrame{conn: c.conn, trace: c.trace()}, nil
	}
	stream, err := c.conn.OpenUniStream()
	return quicSink{stream}, err
}

func (c *quicConn) acceptBranch() (io.Reader, error) {
	return c.conn.AcceptUniStream(context.Background())
}

type quicPipe struct {
	quicSink
	from *quic.Stream
}

func (p quicPipe) Read(into []byte) (int, error) {
	n, err := p.from.Read(into)
	return n, busyIfRefused(err)
}

type quicSink struct {
	to interface {
		io.Writer
		TryWriteAll([]byte) error
	}
}

// offer leaves what is over a packet to write, which quic-go need not copy.
func (s quicSink) offer(p []byte) (taken int, done bool) {
	if len(p) > largestQUICPacket || s.to.TryWriteAll(p) != nil {
		return 0, false
	}
	return len(p), true
}

func (s quicSink) write(p []byte) error {
	_, err := s.to.Write(p)
	return busyIfRefused(err)
}
