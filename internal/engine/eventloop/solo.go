package eventloop

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/internal/transport/certfiles"
)

const (
	soloTag    = 1
	quicLinger = 200 * time.Millisecond
)

// A Solo is a node with no orchestrator, on the host's own network.
// Its id and those of its peers are their addresses. Package pubsub exports the
// type with its methods, so what only this module needs is in functions.
type Solo struct {
	closing sync.Once
	loop    *Loop
	config  Config
	inputs  chan []byte
	linger  time.Duration
}

// IDOf packs an IPv4 address and its port.
func IDOf(address netip.AddrPort) node.ID {
	ip := address.Addr().Unmap().As4()
	return node.ID(binary.BigEndian.Uint32(ip[:]))<<16 | node.ID(address.Port())
}

// AddressOf is the inverse of IDOf.
func AddressOf(id node.ID) netip.AddrPort {
	var ip [4]byte
	binary.BigEndian.PutUint32(ip[:], uint32(id>>16))
	return netip.AddrPortFrom(netip.AddrFrom4(ip), uint16(id))
}

// listening is a stack whose socket is already open, since a node must know
// its port to know its id.
type listening struct {
	transport.Stack
	listener net.Listener
	packets  net.PacketConn
}

func (l listening) ListenTCP(netip.AddrPort, transport.TCPOptions) (net.Listener, error) {
	return l.listener, nil
}

func (l listening) ListenUDP(netip.AddrPort) (net.PacketConn, error) { return l.packets, nil }

// Standalone listens, on a free port if the port is 0. certs is the folder of
// credentials for a transport that needs them.
func Standalone(listen netip.AddrPort, transportName, certs string) (_ *Solo, err error) {
	if ip := listen.Addr().Unmap(); !ip.Is4() || ip.IsUnspecified() {
		return nil, fmt.Errorf("cannot listen on %s: peers know a node by its address, so give one IPv4 address that they can reach", listen)
	}
	config := transport.Config{
		Settings: transport.Settings{Name: transportName}, Incarnation: int(time.Now().UnixMilli()),
		Address: func(peer transport.Peer) netip.AddrPort { return AddressOf(node.ID(peer)) },
	}
	if !config.Ordered() {
		return nil, fmt.Errorf("the transport %s may lose messages: choose tcp, tls or quic", transportName)
	}
	if config.Encrypted() {
		if config.Credentials, err = certfiles.Load(certs); err != nil {
			return nil, err
		}
	}
	s := &Solo{inputs: make(chan []byte, 1)}
	host := listening{Stack: new(transport.HostStack)}
	var socket io.Closer
	if config.OverQUIC() {
		if host.packets, err = host.Stack.ListenUDP(listen); err != nil {
			return nil, err
		}
		socket, listen, s.linger = host.packets, host.packets.LocalAddr().(*net.UDPAddr).AddrPort(), quicLinger
	} else {
		if host.listener, err = host.Stack.ListenTCP(listen, transport.TCPOptions{}); err != nil {
			return nil, err
		}
		socket, listen = host.listener, host.listener.Addr().(*net.TCPAddr).AddrPort()
	}
	s.config = Config{Self: IDOf(listen), Incarnation: config.Incarnation, Seed: rand.Uint64()}
	config.Self, config.Stack = transport.Peer(s.Self()), host
	endpoint, err := transport.Listen(config)
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	if s.loop, err = NewLoop(endpoint, clock.System{}); err != nil {
		return nil, err
	}
	return s, nil
}

// Enter is [transport.Enter] for a node that is about to run.
func Enter(s *Solo, system node.ID) { transport.Enter(s.loop.Endpoint, transport.Peer(system)) }

// Resolve finds the IPv4 address of a HOST:PORT. The address is invalid if the host is left out.
func Resolve(hostPort string) (netip.AddrPort, error) {
	address, err := net.ResolveTCPAddr("tcp4", hostPort)
	if err != nil {
		return netip.AddrPort{}, err
	}
	return netip.AddrPortFrom(address.AddrPort().Addr().Unmap(), address.AddrPort().Port()), nil
}

// Linger is how long the node should run on for its last messages to leave. The
// kernel sends what a closed TCP connection still holds, but nothing does for QUIC.
func Linger(s *Solo) time.Duration { return s.linger }

// Wake has the running protocol take an input soon, an empty one if no other is
// waiting. It never blocks.
func Wake(s *Solo) {
	select {
	case s.inputs <- nil:
	default:
	}
}

// Self is the node's id.
func (s *Solo) Self() node.ID { return s.config.Self }

// Input gives the running protocol a copy of data, which it may keep. It waits
// until the protocol has taken the input before.
func (s *Solo) Input(ctx context.Context, data []byte) error {
	select {
	case s.inputs <- slices.Clone(data):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close frees the port of a node that is not running. It may follow Run.
func (s *Solo) Close() { s.closing.Do(func() { _ = s.loop.Close() }) } // nothing is left to lose

// Run drives the protocol until ctx ends, and then closes the node.
func (s *Solo) Run(ctx context.Context, protocol node.Protocol) error {
	defer s.Close()
	r := s.loop.NewRunner(s.config, protocol, discard{}, soloTag, Disk{})
	r.Start()
	for s.loop.EndTurn(r); ctx.Err() == nil; s.loop.EndTurn(r) {
		if data, ok := Wait(s.loop, r, s.inputs, ctx.Done()); ok {
			r.Input(data)
		}
	}
	return nil
}

// discard is a sink that keeps nothing.
type discard struct{}

func (discard) Observe(Observation) {}
func (discard) Save([]byte)         {}
func (discard) Append([]byte)       {}
func (discard) Flush()              {}
