package fabric

import (
	"bytes"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
)

// A timedNetwork is a hand-driven fabric on a virtual clock. Its packets have
// 1250 bytes, and so take a millisecond at 10 Mbit/s.
type timedNetwork struct {
	*Fabric
	t *testing.T
}

func inVirtualTime(t *testing.T, n link.Network, test func(timedNetwork)) {
	synctest.Test(t, func(t *testing.T) {
		f := handDriven(t, 3, link.Model{})
		f.config.Network = n
		f.Impair(1)
		test(timedNetwork{f, t})
	})
}

func (n timedNetwork) send(from, to, count int, apart time.Duration) {
	headers := len(tcpFrame(n.t, to, nil, 0).ip())
	fr := tcpFrame(n.t, to, make([]byte, 1250-headers), 0)
	for range count {
		n.admit(n.ports[from], fr, n.now())
		time.Sleep(apart)
	}
}

// expect checks when all that was sent arrives, in milliseconds.
func (n timedNetwork) expect(drops int64, want ...float64) {
	n.t.Helper()
	n.advance(time.Hour)
	var got []float64
	for n.schedule.Next() != never {
		got = append(got, float64(n.schedule.Pop().due.Round(time.Microsecond))/float64(ms))
	}
	if dropped := n.Stats().Packets.QueueDrops; !slices.Equal(got, want) || dropped != drops {
		n.t.Errorf("packets arrive at %v ms with %d dropped, want %v with %d", got, dropped, want, drops)
	}
}

func TestRateSpacesPacketsAndBoundsTheQueue(t *testing.T) {
	inVirtualTime(t, link.Network{Model: link.Model{Delay: 5 * ms, Rate: 10e6, Queue: 5000}}, func(n timedNetwork) {
		n.send(1, 2, 9, 0)
		n.expect(5, 6, 7, 8, 9)
		near(n.t, "the time in which the queue drains", float64(n.Stats().BriefestOverflow), float64(4*ms), 0)
	})
	long := link.Network{Model: link.Model{Delay: 100 * ms, Rate: 10e6}}
	inVirtualTime(t, long, func(n timedNetwork) {
		n.send(1, 2, 300, 0)
		near(n.t, "what a default queue took of a round trip's 200 packets", float64(300-n.Stats().Packets.QueueDrops), 200, 0)
	})
	inVirtualTime(t, long, func(n timedNetwork) {
		n.send(1, 2, 10_000, ms/2)
		near(n.t, "what passed in five seconds at twice the rate", float64(10_000-n.Stats().Packets.QueueDrops), 5000+200, 1)
	})
}

func TestAPacketThatAlmostFitsHasAChance(t *testing.T) {
	const rounds = 400
	// A quarter of the fifth packet does not fit.
	inVirtualTime(t, link.Network{Model: link.Model{Rate: 10e6, Queue: 5937}}, func(n timedNetwork) {
		for range rounds {
			n.send(1, 2, 5, 0)
			time.Sleep(10 * ms)
		}
		near(n.t, "the drops", float64(n.Stats().Packets.QueueDrops), rounds/4, 25)
	})
}

func TestNodeRateIsSharedByANodesLinks(t *testing.T) {
	inVirtualTime(t, link.Network{Shared: link.Shared{NodeRate: 10e6}}, func(n timedNetwork) {
		n.send(1, 2, 1, 0)
		n.send(1, 3, 1, 0)
		n.send(2, 3, 1, 0)
		n.expect(0, 1, 1, 2)
	})
}

func TestQueuedPacketsLeaveAtTheCurrentRate(t *testing.T) {
	setRate := func(rate int64) func(*Fabric) {
		return func(f *Fabric) { f.SetLink(1, 2, link.Model{Rate: rate}) }
	}
	limited := link.Network{Model: link.Model{Rate: 10e6}}
	// Three packets are sent at 0 and one more after the change, at 1.5 ms.
	for name, c := range map[string]struct {
		network link.Network
		change  func(*Fabric)
		want    []float64
	}{
		"raised":                {limited, setRate(100e6), []float64{1, 1.55, 1.65, 1.75}},
		"lowered":               {limited, setRate(1e6), []float64{1, 6.5, 16.5, 26.5}},
		"lifted":                {limited, setRate(0), []float64{1, 1.5, 1.5, 1.5}},
		"unchanged":             {limited, setRate(10e6), []float64{1, 2, 3, 4}},
		"relaxed":               {limited, (*Fabric).Relax, []float64{1, 1.5, 1.5, 1.5}},
		"node rate relaxed":     {link.Network{Shared: link.Shared{NodeRate: 10e6}}, (*Fabric).Relax, []float64{1, 1.5, 1.5, 1.5}},
		"set behind a node":     {link.Network{Shared: link.Shared{NodeRate: 10e6}}, setRate(1e6), []float64{1, 12, 22, 32}},
		"lifted behind a node":  {link.Network{Shared: link.Shared{NodeRate: 10e6}, Model: link.Model{Rate: 1e6}}, setRate(0), []float64{1.5, 2, 3, 4}},
		"relaxed behind a node": {link.Network{Shared: link.Shared{NodeRate: 10e6}, Model: link.Model{Rate: 1e6}}, (*Fabric).Relax, []float64{1.5, 1.5, 1.5, 1.5}},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, c.network, func(n timedNetwork) {
				n.send(1, 2, 3, 0)
				time.Sleep(3 * ms / 2)
				c.change(n.Fabric)
				n.send(1, 2, 1, 0)
				n.expect(0, c.want...)
			})
		})
	}
}

func TestLiftingARateWakesTheFabric(t *testing.T) {
	eachSetup(t, setups, func(t *testing.T, s setup) {
		// At this rate, the first packet alone would outlast the test's patience.
		r := s.pair(t, link.Model{Rate: 1})
		for i := range uint32(300) {
			r.send(1, 2, i)
			r.awaitSent(int(i) + 1)
			r.SetLink(1, 2, link.Model{})
			r.expect(2, i)
			r.SetLink(1, 2, link.Model{Rate: 1})
		}
	})
}

func TestOnlyPacketsThatAreDueAreJoinedAgain(t *testing.T) {
	inVirtualTime(t, link.Network{Model: link.Model{Rate: 10e6}}, func(n timedNetwork) {
		headers := len(tcpFrame(n.t, 2, nil, 0).ip())
		size := 1250 - headers
		batch := tcpFrame(n.t, 2, bytes.Repeat([]byte("1234567"), size)[:5*size], uint16(size))
		n.admit(n.ports[1], batch, 0)
		n.admit(n.ports[1], batch, 0)
		// A stream shows where each write begins.
		stream := new(streamDevice)
		n.ports[2].Device = stream
		time.Sleep(7 * ms)
		n.release()
		written := stream.unwritten
		if want := 2 + len(batch.ip()) + 2 + headers + 2*size; len(written) != want {
			n.t.Fatalf("%d bytes were written, want %d: one whole batch, and two packets of the next", len(written), want)
		}
		// The packets were from 6 to 0 ms late.
		if stats := n.Stats(); stats.MeanLateness != 3*ms || stats.MaxLateness != 6*ms {
			n.t.Errorf("stats are %+v", stats)
		}
	})
}

func TestJoinUndoesSegment(t *testing.T) {
	b := tcpFrame(t, 2, bytes.Repeat([]byte("1234567"), 500), 1000).batch()
	segment := func(b batch, i int) frame { return b.segment(make(frame, frameHeader+b.wireSize(i)), i) }
	joined := segment(b, 1).join(segment(b, 2)).join(segment(b, 3)).batch()
	for i := range 3 {
		if joined.count != 3 || !bytes.Equal(segment(joined, i), segment(b, i+1)) {
			t.Fatalf("packet %d of %d differs from the one that was joined", i, joined.count)
		}
	}
}

func TestRateLimitedBatchesArriveWhole(t *testing.T) {
	for i, copies := range kernel.pair(t, link.Model{Rate: 10e9}).arrivals(2000) {
		if copies != 1 {
			t.Fatalf("datagram %d arrived %d times", i, copies)
		}
	}
}
