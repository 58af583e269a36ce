package transporttest

import (
	"context"
	"net"
	"net/netip"
	"sync"

	"github.com/lossybench/lossybench/internal/transport"
)

// Loopback is the machine's own network, on ports that the system picks. A peer
// that is not listening has port 0, so that no dial can reach another program.
type Loopback struct {
	mu    sync.Mutex
	ports map[transport.Peer]uint16
}

// Address implements [Network].
func (l *Loopback) Address(p transport.Peer) netip.AddrPort {
	l.mu.Lock()
	defer l.mu.Unlock()
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), l.ports[p])
}

// Stack implements [Network].
func (l *Loopback) Stack(p transport.Peer) transport.Stack {
	return &loopbackStack{Stack: new(transport.HostStack), network: l, peer: p}
}

// Leave implements [Network].
func (l *Loopback) Leave(p transport.Peer) { l.set(p, 0) }

func (l *Loopback) set(p transport.Peer, port int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ports == nil {
		l.ports = map[transport.Peer]uint16{}
	}
	l.ports[p] = uint16(port)
}

type loopbackStack struct {
	transport.Stack
	network *Loopback
	peer    transport.Peer
}

// portable keeps the options that macOS has too, so that every system runs the same test.
func portable(options transport.TCPOptions) transport.TCPOptions {
	return transport.TCPOptions{GiveUpAfter: options.GiveUpAfter}
}

func (s *loopbackStack) DialTCP(ctx context.Context, remote netip.AddrPort, options transport.TCPOptions) (net.Conn, error) {
	return s.Stack.DialTCP(ctx, remote, portable(options))
}

func (s *loopbackStack) ListenTCP(local netip.AddrPort, options transport.TCPOptions) (net.Listener, error) {
	listener, err := s.Stack.ListenTCP(local, portable(options))
	if err == nil {
		s.network.set(s.peer, listener.Addr().(*net.TCPAddr).Port)
	}
	return listener, err
}

func (s *loopbackStack) ListenUDP(local netip.AddrPort) (net.PacketConn, error) {
	conn, err := s.Stack.ListenUDP(local)
	if err == nil {
		s.network.set(s.peer, conn.LocalAddr().(*net.UDPAddr).Port)
	}
	return conn, err
}
