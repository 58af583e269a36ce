package transport_test

import (
	"fmt"
	"testing"

	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/internal/transport/transporttest"
)

// A counter is a handler that does no work of its own.
type counter struct{ frames int }

func (c *counter) Frame(transport.Peer, uint16, []byte) { c.frames++ }
func (c *counter) Up(transport.Peer)                    {}
func (c *counter) Down(transport.Peer)                  { panic("the link broke") }
func (c *counter) Writable(transport.Peer)              {}

// A pair is two linked endpoints on loopback, which take turns to send.
type pair struct {
	ends [2]*transport.Endpoint
	got  counter
	turn int
}

func newPair(t testing.TB, name string) *pair {
	w, _ := onLoopback(t, name)
	a, b := w.Start(1), w.Start(2)
	w.Exchange(a, b)
	return &pair{ends: [2]*transport.Endpoint{a.Endpoint, b.Endpoint}}
}

// hop sends some frames in one batch, and waits until all have arrived.
func (p *pair) hop(frames int, data []byte) {
	from, to := p.ends[p.turn], p.ends[1-p.turn]
	p.turn, p.got.frames = 1-p.turn, 0
	for range frames {
		from.Send(transport.Peer(p.turn+1), 0, nil, data)
	}
	from.Flush()
	for p.got.frames < frames {
		<-to.Ready()
		to.Poll(&p.got)
	}
}

// BenchmarkHop's operation is one frame. What quic allocates is for each packet, inside quic-go.
func BenchmarkHop(b *testing.B) {
	for _, c := range []struct{ size, batch int }{{128, 1}, {128, 1000}, {16 << 10, 16}} {
		for _, name := range transporttest.Ordered() {
			b.Run(fmt.Sprintf("size=%d/batch=%d/transport=%s", c.size, c.batch, name), func(b *testing.B) {
				p, data := newPair(b, name), make([]byte, c.size)
				b.ReportAllocs()
				b.SetBytes(int64(c.size))
				b.ResetTimer()
				for left := b.N; left > 0; left -= c.batch {
					p.hop(min(left, c.batch), data)
				}
			})
		}
	}
}

func TestNothingIsAllocatedForAFrame(t *testing.T) {
	const frames = 2000
	for _, name := range transporttest.Ordered() {
		p, data := newPair(t, name), make([]byte, 8)
		// This allows for packets, and for the race detector's emptying of pools.
		if allocations := testing.AllocsPerRun(20, func() { p.hop(frames, data) }); allocations > frames/5 {
			t.Errorf("%s makes %v allocations for %d frames", name, allocations, frames)
		}
	}
}
