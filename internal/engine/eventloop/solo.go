package eventloop

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/transport"
)

const soloTag = 1

// A Solo is a node with no orchestrator, on the host's own network, over TCP.
// Its id and those of its peers are their addresses.
type Solo struct {
	loop   *Loop
	config Config
	inputs chan []byte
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

// listening is a stack whose listener is already open, since a node must know
// its port to know its id.
type listening struct {
	transport.Stack
	listener net.Listener
}

func (l listening) ListenTCP(netip.AddrPort, transport.TCPOptions) (net.Listener, error) {
	return l.listener, nil
}

// Standalone listens, on a free port if the port is 0.
func Standalone(listen netip.AddrPort) (*Solo, error) {
	if ip := listen.Addr().Unmap(); !ip.Is4() || ip.IsUnspecified() {
		return nil, fmt.Errorf("cannot listen on %s: peers know a node by its address, so give one IPv4 address that they can reach", listen)
	}
	host := new(transport.HostStack)
	listener, err := host.ListenTCP(listen, transport.TCPOptions{})
	if err != nil {
		return nil, err
	}
	s := &Solo{inputs: make(chan []byte), config: Config{
		Self:        IDOf(listener.Addr().(*net.TCPAddr).AddrPort()),
		Incarnation: int(time.Now().UnixMilli()),
		Seed:        rand.Uint64(),
	}}
	endpoint, err := transport.Listen(transport.Config{
		Settings: transport.Settings{Name: "tcp"}, Self: transport.Peer(s.Self()), Incarnation: s.config.Incarnation,
		Stack:   listening{host, listener},
		Address: func(peer transport.Peer) netip.AddrPort { return AddressOf(node.ID(peer)) },
	})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if s.loop, err = NewLoop(endpoint, clock.System{}); err != nil {
		return nil, err
	}
	return s, nil
}

// Self is the node's id.
func (s *Solo) Self() node.ID { return s.config.Self }

// Input waits until the running protocol takes a copy of data, which it may keep.
func (s *Solo) Input(ctx context.Context, data []byte) error {
	select {
	case s.inputs <- slices.Clone(data):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run drives the protocol until ctx ends, and then closes the node.
func (s *Solo) Run(ctx context.Context, protocol node.Protocol) error {
	defer s.loop.Close()
	r := s.loop.NewRunner(s.config, protocol, discard{}, soloTag, nil)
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
func (discard) Flush()              {}
