package fabric

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
)

func traced(slots ...int32) link.Network {
	return link.Network{Model: link.Model{RateTrace: "t"}, Traces: map[string]*link.Trace{"t": {Slots: slots}}}
}

// TestTraceAgreesWithASlotBySlotQueue hands out each slot's bytes in turn, as the format defines it.
func TestTraceAgreesWithASlotBySlotQueue(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		slots := []int32{20}
		for range random.IntN(15) {
			slots = append(slots, random.Int32N(21))
		}
		slices.Sort(slots)
		network := traced(slots...)
		network.Queue = 1 << 20
		inVirtualTime(t, network, func(n timedNetwork) {
			var sent []time.Duration
			for range 50 {
				time.Sleep(time.Duration(random.IntN(9)) * ms / 2)
				// A fault that changes something else must not move the trace.
				n.SetLink(1, 2, network.Model)
				sent = append(sent, n.now())
				n.send(1, 2, 1, 0)
			}
			var want []float64
			for slot, unsent := 0, 1250; len(want) < len(sent); slot++ {
				at := time.Duration(slot/len(slots)*20+int(slots[slot%len(slots)])) * ms
				for room := 1500; room > 0 && len(want) < len(sent) && sent[len(want)] <= at; {
					taken := min(room, unsent)
					if room, unsent = room-taken, unsent-taken; unsent == 0 {
						want, unsent = append(want, float64(at/ms)), 1250
					}
				}
			}
			n.expect(0, want...)
		})
	}
}

func TestTraceBoundsItsQueueAndYieldsToARate(t *testing.T) {
	network := traced(10)
	network.Queue = 4000
	inVirtualTime(t, network, func(n timedNetwork) {
		n.send(1, 2, 5, 0)
		n.expect(2, 10, 20, 30)
	})
	inVirtualTime(t, network, func(n timedNetwork) {
		n.send(1, 2, 3, 0)
		time.Sleep(15 * ms)
		// The second packet has 1000 bytes left.
		n.SetLink(1, 2, link.Model{Rate: 10e6})
		n.expect(0, 10, 15.8, 16.8)
	})
}

func TestNodeRateInIsSharedAfterTheDelay(t *testing.T) {
	far := link.Override{From: []int{2}, Settings: []link.Setting{{Key: "delay", Value: "10ms"}}}
	network := link.Network{Shared: link.Shared{NodeRateIn: 10e6}, Model: link.Model{Queue: 3000}, Overrides: []link.Override{far}}
	inVirtualTime(t, network, func(n timedNetwork) {
		n.send(2, 1, 2, 0)
		n.send(3, 1, 1, 0)
		n.send(1, 3, 1, 10*ms)
		// This one meets the two from node 2, and finds the queue full.
		n.send(3, 1, 1, 0)
		n.expect(1, 1, 1, 11, 12)
	})
	inVirtualTime(t, network, func(n timedNetwork) {
		n.send(2, 1, 2, 0)
		n.Relax()
		n.expect(0, 10, 10)
	})
}

func TestTracesAndDownlinksAllocateNothing(t *testing.T) {
	network := traced(slices.Repeat([]int32{1}, 100)...)
	network.NodeRateIn, network.Delay = 1e9, ms
	inVirtualTime(t, network, func(n timedNetwork) {
		batch := tcpFrame(t, 2, make([]byte, 60_000), 1448)
		if allocations := testing.AllocsPerRun(200, func() {
			n.admit(n.ports[1], batch, n.now())
			time.Sleep(5 * ms)
			n.release()
		}); allocations > 0 || n.delivered < 200*40 {
			n.t.Errorf("%g allocations a batch, with %d packets delivered", allocations, n.delivered)
		}
	})
}
