// Package transport carries frames between the nodes of a run, over TCP, TLS
// or QUIC, with the same framing, batching and link semantics on each. It can also
// carry them as datagrams, over UDP or QUIC; [Settings.Delivery] says what then holds.
//
// One goroutine, the node's event loop, drives an [Endpoint]. Send copies a
// frame into its link's lane. Flush writes each lane once, if that can be done
// without blocking, and leaves the rest to a goroutine that ends when the lane
// is empty. Each connection's reader queues whole frames, in the buffer that it
// read them into, behind the link events that came before; Poll hands them out.
package transport

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lossybench/lossybench/internal/base/wirelog"
	"github.com/lossybench/lossybench/internal/reports"
)

// A Peer names an endpoint. It is positive.
type Peer int

// Config describes an endpoint.
type Config struct {
	Settings
	Self Peer
	// Incarnation is greater each time that Self restarts, if that is known.
	Incarnation int
	// Stack opens the sockets. Nil means a [HostStack].
	Stack Stack
	// Address says where a peer, or Self, listens. Any goroutine may call it.
	Address func(Peer) netip.AddrPort
	// Credentials are not needed for tcp and udp.
	Credentials Credentials
	// MTU is the size of the largest IP packet. Zero means 1500.
	MTU int
	// RoundTrip is the longest to any peer. It stretches the timeouts.
	RoundTrip time.Duration
	// BufferBytes is what it takes to fill a link. QUIC's windows may grow to it.
	BufferBytes int
	// QlogDir, if set, gets a qlog file for each QUIC connection.
	QlogDir string
	// KeyFile, if set, gains the secrets of each TLS or QUIC connection that this end
	// dials, in the format of SSLKEYLOGFILE. Whoever has it can read a capture.
	KeyFile string
	// Journal is for lossybench's own traces. Programs leave it nil.
	Journal *wirelog.Journal
}

// Stats is what an endpoint counted, and what its sockets really got.
type Stats struct {
	// QUICLost counts the QUIC packets that carried bytes which had been sent
	// before, on open and closed connections. It is not quic-go's own count.
	QUICLost int64
	Settings reports.TransportSettings
	// QUICDropped counts the packets and datagrams that quic-go received and discarded, because
	// too many were already waiting to be processed.
	QUICDropped int64
	// Datagrams is zero on a reliable transport.
	Datagrams Datagrams
}

// An Endpoint is one node's end of all its links. Its methods must be called
// one at a time. None but Close blocks.
type Endpoint struct {
	config   Config
	timeouts timeouts
	carrier  carrier
	// dialler is nil for UDP.
	dialler   dialler
	branching branching
	// maxDatagram is the most data that a frame holds, or 0 on a reliable transport.
	maxDatagram int
	// life tells this process from an earlier one with the same Incarnation.
	life      uint64
	ctx       context.Context
	cancel    context.CancelFunc
	workers   sync.WaitGroup
	dialSlots chan struct{}
	ready     chan struct{}
	// greeting counts accepted connections that have not said who they are, and
	// reading the bytes that readers hold for frames still on their way.
	greeting, reading atomic.Int64
	// system is set by [Enter].
	system atomic.Int64

	// Only the event loop touches these.
	dirty     []*lane
	polling   []event
	datagrams Datagrams

	// mu guards what follows, and all links and lanes.
	mu     sync.Mutex
	closed bool
	links  map[Peer]*link
	serial uint64
	inbox  inbox
	// The latest acceptFailures attempts to accept have failed, the last with acceptError.
	acceptFailures int
	acceptError    error
}

// Listen opens an endpoint at c.Address(c.Self).
func Listen(c Config) (*Endpoint, error) {
	return listen(c, timeoutsFor(c.RoundTrip))
}

func listen(c Config, t timeouts) (*Endpoint, error) {
	if c.MTU == 0 {
		c.MTU = defaultMTU
	}
	if c.Stack == nil {
		c.Stack = new(HostStack)
	}
	if c.Address == nil {
		return nil, errors.New("the endpoint needs Config.Address")
	}
	kind, err := kindNamed(c.Name)
	if err != nil {
		return nil, err
	}
	carrier, err := kind.listen(c, t)
	if err != nil {
		return nil, fmt.Errorf("listening for %s on %s: %w", kind.name, c.Address(c.Self), err)
	}
	e := &Endpoint{
		config: c, timeouts: t, carrier: carrier, life: rand.Uint64(),
		branching: c.branching(), maxDatagram: c.maxDatagram(c.MTU),
		dialSlots: make(chan struct{}, maxDials),
		ready:     make(chan struct{}, 1),
		links:     map[Peer]*link{},
	}
	e.inbox.room.L = &e.mu
	e.ctx, e.cancel = context.WithCancel(context.Background())
	if udp, ok := carrier.(*udpCarrier); ok {
		e.workers.Go(func() { udp.serve(e) })
		return e, nil
	}
	e.dialler = carrier.(dialler)
	e.workers.Go(e.acceptAll)
	e.workers.Go(e.watchSilence)
	return e, nil
}

// Connect dials p, unless the link is up or being dialled, and has it
// redialled whenever it breaks.
func (e *Endpoint) Connect(p Peer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := e.linkTo(p)
	l.wanted = true
	if l.conn == nil {
		l.awaited = true
		e.startDial(l)
	}
}

// Disconnect drops the connection to p and all that is queued in either
// direction, and stops redialling. Only p gets Down, and over UDP nobody does.
func (e *Endpoint) Disconnect(p Peer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if l := e.links[p]; l != nil {
		e.forget(l)
	}
}

// Stats may be called at any time, also after Close.
func (e *Endpoint) Stats() Stats {
	stats := e.carrier.stats()
	stats.Datagrams = e.datagrams
	if e.dialler != nil {
		stats.Settings.HandshakeTimeout, stats.Settings.IdleTimeout = e.timeouts.handshake, e.timeouts.giveUp
	}
	return stats
}

// Close ends every link, and waits for the endpoint's goroutines.
func (e *Endpoint) Close() error {
	e.mu.Lock()
	if e.closed {
		e.mu.Unlock()
		return nil
	}
	e.closed = true
	for _, l := range e.links {
		e.forget(l)
	}
	e.inbox.room.Broadcast()
	e.mu.Unlock()

	e.cancel()
	e.workers.Wait()
	return e.carrier.close()
}
