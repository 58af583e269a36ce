package transport_test

import (
	"net"
	"net/netip"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/lossybench/lossybench/internal/transport"
)

// A burstingStack repeats a datagram, faster than a connection can take it.
type burstingStack struct {
	transport.Stack
	repeats *atomic.Int64
}

func (s burstingStack) ListenUDP(local netip.AddrPort) (net.PacketConn, error) {
	conn, err := s.Stack.ListenUDP(local)
	return &burstingSocket{PacketConn: conn, repeats: s.repeats}, err
}

type burstingSocket struct {
	net.PacketConn
	repeats *atomic.Int64
	last    []byte
	from    net.Addr
}

func (s *burstingSocket) ReadFrom(into []byte) (n int, _ net.Addr, err error) {
	if s.repeats.Add(-1) >= 0 {
		return copy(into, s.last), s.from, nil
	}
	s.repeats.Add(1)
	n, s.from, err = s.PacketConn.ReadFrom(into)
	s.last = append(s.last[:0], into[:n]...)
	return n, s.from, err
}

func (*burstingSocket) SetReadBuffer(int) error  { return nil }
func (*burstingSocket) SetWriteBuffer(int) error { return nil }

func TestPacketsThatQUICDiscardsAreCounted(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const burst = 5000
	var repeats atomic.Int64
	w, _ := onLoopback(t, "quic")
	a, b := w.Start(1), w.Start(2, func(c *transport.Config) { c.Stack = burstingStack{c.Stack, &repeats} })
	a.Connect(2)
	w.Exchange(a, b)
	if dropped := b.Stats().QUICDropped; dropped != 0 {
		t.Fatalf("%d packets were dropped before the burst", dropped)
	}
	repeats.Add(burst)
	w.Exchange(a, b)
	w.Exchange(a, b)
	if dropped := b.Stats().QUICDropped; dropped == 0 || dropped > burst {
		t.Errorf("%d packets of a burst of %d were dropped", dropped, burst)
	}
}
