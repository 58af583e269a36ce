package fabric

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/stack"
)

// Three packets take 1 ms to the bottleneck, 8 ms each through it, its delay, and 1 ms to their node.
func TestEventsThatWaitDelayNoPacket(t *testing.T) {
	const ms = time.Millisecond
	graph := func(middle time.Duration) *link.Graph {
		g := &link.Graph{Nodes: 2, Routers: []link.Router{{Name: "left"}, {Name: "right"}}}
		g.Join(1, link.RouterAt(0), link.Model{Delay: ms})
		g.Join(link.RouterAt(0), link.RouterAt(1), link.Model{Delay: middle, Rate: 1e6})
		g.Join(link.RouterAt(1), 2, link.Model{Delay: ms})
		return g
	}
	for _, delay := range []time.Duration{50 * ms, 0, 200 * ms} {
		synctest.Test(t, func(t *testing.T) {
			network := link.Network{Graph: graph(50 * ms)}
			f, err := New(Config{Nodes: 2, Network: network, Settle: synctest.Wait})
			must(t, err)
			defer f.Close()
			start := time.Now()
			var arrivals []time.Duration
			sender := &MemoryDevice{Closed: func() {}}
			must(t, f.Attach(1, sender))
			must(t, f.Attach(2, &MemoryDevice{Closed: func() {}, Deliver: func([]byte) { arrivals = append(arrivals, time.Since(start)) }}))
			f.Impair(1)
			ip := make(header.IPv4, 1000)
			ip.Encode(&header.IPv4Fields{TotalLength: 1000, DstAddr: tcpip.AddrFrom4(stack.Address(2).As4())})
			for range 3 {
				sender.Send(ip)
			}
			time.Sleep(ms / 2)
			if delay != 50*ms {
				f.SetGraph(graph(delay), network.Graph)
			}
			time.Sleep(time.Second)
			f.Stats() // Its lock orders the fabric's writes before the reads below.
			if want := []time.Duration{delay + 10*ms, delay + 18*ms, delay + 26*ms}; !slices.Equal(arrivals, want) {
				t.Errorf("with a delay of %s, the packets came after %v, want %v", delay, arrivals, want)
			}
		})
	}
}
