package fabric

import (
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip/header"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
)

// onGraph is inVirtualTime for a graph, whose nodes' devices discard.
func onGraph(t *testing.T, g *link.Graph, test func(timedNetwork)) {
	synctest.Test(t, func(t *testing.T) {
		f := handDriven(t, g.Nodes, link.Model{})
		f.config.Network = link.Network{Graph: g}
		f.Impair(1)
		test(timedNetwork{f, t})
	})
}

// triangle has node i at router i. The way from 1 to 2 takes 1 ms, or 5 ms by way of router 3.
func triangle() *link.Graph {
	g := &link.Graph{Nodes: 3, Routers: []link.Router{{Name: "a"}, {Name: "b"}, {Name: "c"}}}
	for i, delay := range []time.Duration{ms, 2 * ms, 3 * ms} {
		g.Join(link.RouterAt(i), link.RouterAt((i+1)%3), link.Model{Delay: delay})
	}
	for i := range 3 {
		g.Join(link.Vertex(i+1), link.RouterAt(i), link.Model{})
	}
	return g
}

func (n timedNetwork) edge(name string) reports.Edge {
	n.t.Helper()
	edges := n.Edges()
	i := slices.IndexFunc(edges, func(e reports.Edge) bool { return e.Name() == name })
	if i < 0 {
		n.t.Fatalf("no edge %s is among %+v", name, edges)
	}
	return edges[i]
}

func TestAnEdgeHasOneQueueForEachDirection(t *testing.T) {
	onGraph(t, link.Dumbbell(4, link.Model{Delay: 5 * ms, Rate: 10e6, Queue: 3750}), func(n timedNetwork) {
		n.send(1, 3, 2, 0)
		n.send(2, 4, 3, 0)
		n.send(3, 1, 1, 0)
		n.send(1, 2, 1, 0)
		time.Sleep(10 * ms)
		got := n.edge("left>right")
		if got.Packets != 3 || got.Bytes != 3750 || got.Drops != 2 || got.DelayMax != 2*ms || got.Rate != 10e6 {
			t.Errorf("measured %+v", got)
		}
		near(t, "the utilisation", got.Utilisation, 0.3, 1e-9)
		near(t, "the median wait", float64(got.DelayMedian), float64(ms), float64(ms)/100)
		if !slices.Equal(got.Queue[:3], []int64{1250, 0, 0}) || !slices.Equal(got.Sent[:4], []int64{1250, 2500, 3750, 3750}) {
			t.Errorf("the queue went %v, and the bytes sent %v", got.Queue, got.Sent)
		}
		n.expect(2, 0, 6, 6, 7, 8)
	})
}

func TestEachEdgeOfARouteLosesItsOwnShareOfABatch(t *testing.T) {
	g := link.Dumbbell(2, link.Model{Delay: ms, Loss: 0.2})
	g.Edges[2].Loss = 0.5
	onGraph(t, g, func(n timedNetwork) {
		batch := tcpFrame(t, 2, make([]byte, 40_000), 1000)
		for range 100 {
			n.admit(n.ports[1], batch, n.now())
		}
		time.Sleep(ms)
		n.release()
		withinBinomial(t, "the packets that arrive", int(n.delivered), 4000, 0.5*0.8)
		if lost := n.Stats().Packets.Lost; lost+n.delivered != 4000 || n.buffers.inUse != 0 {
			t.Errorf("%d were lost, %d arrived, and %d bytes of buffers are in use", lost, n.delivered, n.buffers.inUse)
		}
	})
}

func TestACutEdgeDropsUntilRoutesAdapt(t *testing.T) {
	whole := triangle()
	edges := slices.Clone(whole.Edges)
	edges[0].Down = true
	cut := whole.WithEdges(edges)
	onGraph(t, whole, func(n timedNetwork) {
		n.send(1, 2, 1, 2*ms)
		n.send(1, 2, 1, ms/2) // It is on the edge at the cut.
		n.SetGraph(cut, whole)
		n.send(1, 2, 1, 0)
		n.send(2, 1, 1, 3*ms/2)
		n.SetGraph(cut, cut)
		n.send(1, 2, 1, 6*ms)
		n.Impair(1)
		n.send(1, 2, 1, 0)
		n.expect(0, 1, 3.5, 9, 11)
	})
}

func TestATraceNamesTheEdge(t *testing.T) {
	onGraph(t, link.Dumbbell(2, link.Model{Delay: 5 * ms, Rate: 10e6, Queue: 2500}), func(n timedNetwork) {
		n.recorder = newRecorder(time.Second)
		n.Impair(1)
		n.send(1, 2, 3, 0)
		time.Sleep(7 * ms)
		n.release()
		packets := n.Recorded().List
		waited, dropped := packets[1], packets[2]
		if waited.WaitedAt != "left>right" || waited.Launched-waited.Entered != 2*ms || waited.Due-waited.Launched != 5*ms {
			t.Errorf("the second packet is %+v", waited)
		}
		if dropped.Dropped != reports.DropQueue || dropped.DroppedAt != "left>right" {
			t.Errorf("the third packet is %+v", dropped)
		}
	})
}

// signals sends twice what a link carries, and returns the milliseconds at which CoDel dropped or marked.
func signals(n timedNetwork, capable bool) (times []float64) {
	fr := tcpFrame(n.t, 2, make([]byte, 1250-len(tcpFrame(n.t, 2, nil, 0).ip())), 0)
	if capable {
		fr.ip().SetTOS(0b10, 0)
	}
	for range 1000 {
		n.admit(n.ports[1], fr, n.now())
		counts := n.Stats().Packets
		if int(counts.QueueDrops+counts.Marked) > len(times) {
			times = append(times, float64(n.now())/float64(ms))
		}
		time.Sleep(ms / 2)
	}
	return times
}

func TestCoDelFollowsItsControlLaw(t *testing.T) {
	// The packet that is begun at 10 ms is the first to have waited 5 ms.
	want := []float64{110}
	for count := 1.0; len(want) < 7; count++ {
		want = append(want, want[len(want)-1]+100/math.Sqrt(count))
	}
	for _, c := range []struct {
		aqm          link.AQM
		ecn, capable bool
	}{{link.CoDel, false, true}, {link.CoDel, true, false}, {link.CoDel, true, true}, {link.FQCoDel, false, false}, {link.FQCoDel, true, true}} {
		inVirtualTime(t, link.Network{Model: link.Model{Rate: 10e6, Queue: 1 << 20, AQM: c.aqm, ECN: c.ecn}}, func(n timedNetwork) {
			got := signals(n, c.capable)
			if !slices.EqualFunc(got, want, func(a, b float64) bool { return a == math.Ceil(b) }) {
				t.Errorf("%+v: signals at %v ms, want the departures after %v", c, got, want)
			}
			var marked int64
			for p := range n.schedule.All() {
				class, _ := p.frame.ip().TOS()
				if class == 0b11 && p.frame.ip().IsChecksumValid() {
					marked++
				}
			}
			counts := n.Stats().Packets
			if marks := c.ecn && c.capable; counts.Marked != marked || (marked > 0) != marks || (counts.QueueDrops > 0) == marks {
				t.Errorf("%+v: %d packets carry a mark, and the counts are %+v", c, marked, counts)
			}
		})
	}
}

func TestCoDelSparesABurstAndASlowLink(t *testing.T) {
	inVirtualTime(t, link.Network{Model: link.Model{Rate: 10e6, Queue: 1 << 20, AQM: link.CoDel}}, func(n timedNetwork) {
		n.send(1, 2, 100, 0)
		time.Sleep(time.Second)
		// Now each packet waits 100 ms, but never with more than one behind it.
		n.SetLink(1, 2, link.Model{Rate: 100e3, AQM: link.CoDel})
		n.send(1, 2, 1, 0)
		n.send(1, 2, 50, 100*ms)
		near(t, "the drops", float64(n.edge("1>2").Drops), 0, 0)
	})
}

func TestFQCoDelSharesBytesAndLetsASparseFlowPass(t *testing.T) {
	onGraph(t, link.Dumbbell(6, link.Model{Rate: 10e6, Queue: 50_000, AQM: link.FQCoDel}), func(n timedNetwork) {
		small := tcpFrame(t, 5, make([]byte, 200), 0)
		for i := range 2000 {
			for range 5 {
				n.admit(n.ports[2], small, n.now())
			}
			if i%50 == 49 {
				n.send(3, 6, 1, 0)
			}
			n.send(1, 4, 3, 0)
			time.Sleep(ms)
		}
		n.advance(n.now())
		var bytes [4]float64
		for p := range n.schedule.All() {
			bytes[p.path.from] += float64(p.size())
			if p.path.from == 3 && p.queued > 2*ms {
				t.Errorf("a packet of the sparse flow took %v", p.queued)
			}
		}
		near(t, "the ratio of the two busy flows", bytes[1]/bytes[2], 1, 0.01)
		near(t, "the sparse flow's packets", bytes[3]/1250, 39.5, 0.5)
		if longest := slices.Max(n.edge("left>right").Queue); longest > 50_000+1250 {
			t.Errorf("the queue held %d bytes", longest)
		}
	})
}

func TestFlowsDifferByTheirPorts(t *testing.T) {
	queues := map[uint32]bool{}
	fr := tcpFrame(t, 2, nil, 0)
	for port := range uint16(100) {
		header.TCP(fr.ip().Payload()).SetSourcePort(40_000 + port)
		queues[fr.flowHash(1)%flowQueues] = true
	}
	// About 5 of 100 are due to share one of 1,024 queues.
	near(t, "the number of queues", float64(len(queues)), 95, 5)
}

func TestAnotherAQMTakesOverTheWaitingPackets(t *testing.T) {
	inVirtualTime(t, link.Network{Model: link.Model{Rate: 10e6}}, func(n timedNetwork) {
		for _, aqm := range []link.AQM{link.FQCoDel, link.CoDel, ""} {
			n.send(1, 2, 2, 0)
			n.SetLink(1, 2, link.Model{Rate: 10e6, Queue: 20_000, AQM: aqm})
		}
		n.expect(0, 1, 2, 3, 4, 5, 6)
	})
}

func TestCrossTrafficMakesAnMD1Queue(t *testing.T) {
	inVirtualTime(t, link.Network{Model: link.Model{Rate: 12e6, CrossTraffic: 6e6}}, func(n timedNetwork) {
		probe := tcpFrame(t, 2, nil, 0)
		for range 4000 {
			time.Sleep(20 * ms)
			n.admit(n.ports[1], probe, n.now())
		}
		got := n.edge("1>2")
		var sum time.Duration
		for i, wait := range got.Delays.Values {
			sum += wait * time.Duration(got.Delays.Counts[i])
		}
		// Pollaczek and Khinchine: at a load of a half, the mean wait is half of a packet's 1 ms.
		near(t, "the mean wait in ms", float64(sum)/4000/float64(ms), 0.5, 0.04)
		near(t, "the utilisation", got.Utilisation, 0.5, 0.015)
		near(t, "the packets that count as the nodes'", float64(got.Packets), 4000, 1)
		n.Relax()
		n.advance(n.now() + time.Second)
		if n.paths.events.next() != never {
			t.Error("cross traffic outlasts its trial")
		}
	})
}

func TestAFullQueueDropsFullPacketsAsItDoesCrossTraffic(t *testing.T) {
	inVirtualTime(t, link.Network{Model: link.Model{Rate: 12e6, CrossTraffic: 24e6, Queue: 15_000}}, func(n timedNetwork) {
		probe := tcpFrame(t, 2, make([]byte, 1500-len(tcpFrame(t, 2, nil, 0).ip())), 0)
		for range 1000 {
			time.Sleep(50*ms + 37*time.Microsecond)
			n.admit(n.ports[1], probe, n.now())
		}
		// The link is offered twice what it carries.
		withinBinomial(t, "the drops", int(n.edge("1>2").Drops), 1000, 0.5)
	})
}

func TestACutEdgeCarriesNoCrossTraffic(t *testing.T) {
	whole := link.Dumbbell(2, link.Model{Rate: 12e6, CrossTraffic: 6e6})
	edges := slices.Clone(whole.Edges)
	edges[0].Down = true
	onGraph(t, whole, func(n timedNetwork) {
		n.send(1, 2, 1, 5*time.Second)
		n.SetGraph(whole.WithEdges(edges), whole)
		time.Sleep(5 * time.Second)
		near(t, "the utilisation", n.edge("left>right").Utilisation, 0.25, 0.02)
	})
}

func TestAHistogramIsExactToAPercent(t *testing.T) {
	for d := time.Microsecond; d < time.Hour; d += d/7 + 1 {
		var h histogram
		h.add(d.Truncate(time.Microsecond))
		h.add(time.Hour)
		near(t, "the median", float64(h.quantile(0.5)), float64(d.Truncate(time.Microsecond)), float64(d)/100)
	}
}

func TestAGraphForwardsWithoutAllocating(t *testing.T) {
	for _, aqm := range []link.AQM{"", link.CoDel, link.FQCoDel} {
		middle := link.Model{Delay: ms, Jitter: ms, Loss: 0.01, Duplicate: 0.01, Rate: 50e6, AQM: aqm, CrossTraffic: 10e6}
		onGraph(t, link.Dumbbell(2, middle), func(n timedNetwork) {
			batch := tcpFrame(t, 2, make([]byte, 60_000), 1448)
			step := func() {
				n.admit(n.ports[1], batch, n.now())
				time.Sleep(10 * ms)
				n.release()
			}
			for range 100 {
				step()
			}
			allocations := testing.AllocsPerRun(200, step)
			if allocations > 0 || n.delivered < 300*25 || n.Stats().Packets.QueueDrops == 0 {
				t.Errorf("%q: %g allocations a batch, with %d packets delivered and %+v", aqm, allocations, n.delivered, n.Stats().Packets)
			}
		})
	}
}
