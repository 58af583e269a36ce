package bench_test

import (
	"fmt"
	"testing"

	"github.com/lossybench/lossybench/bench"
)

// links are the suite's networks: wan shows the protocol, and none its CPU cost.
var links = []struct {
	name     string
	settings map[string]string
}{
	{"wan", map[string]string{"delay": "10ms", "loss": "0.5%"}},
	{"none", nil},
}

var transports = []string{"tcp", "tls", "quic"}

// everywhere benchmarks a scenario on each transport, size and link.
func everywhere(b *testing.B, name string, s bench.Scenario, sizes ...int) {
	for _, transport := range transports {
		for _, nodes := range sizes {
			for _, link := range links {
				s.Transports, s.Nodes, s.Link = []string{transport}, []int{nodes}, link.settings
				b.Run(fmt.Sprintf("%s/transport=%s/nodes=%d/link=%s", name, transport, nodes, link.name),
					func(b *testing.B) { bench.Benchmark(b, s) })
			}
		}
	}
}

func BenchmarkElection(b *testing.B) {
	for _, algo := range []string{"bully", "ring", "yoyo"} {
		everywhere(b, "algo="+algo, bench.Scenario{Workloads: []string{algo}}, 5, 15)
	}
}

// BenchmarkFTPS has one publisher send four subscribers 1,000 messages a second.
func BenchmarkFTPS(b *testing.B) {
	for _, qos := range []string{"sv", "sv+ot"} {
		everywhere(b, "qos="+qos, bench.Scenario{Workloads: []string{"ftps"}, Params: map[string]string{"qos": qos, "duration": "500ms"}}, 5)
	}
}

// BenchmarkFTPSMax shows, as deliveries/s, the most that they can take.
func BenchmarkFTPSMax(b *testing.B) {
	bench.Benchmark(b, bench.Scenario{
		Workloads: []string{"ftps"}, Transports: transports,
		Params: map[string]string{"qos": "sv,sv+ot", "publish-rate": "max", "duration": "1s"},
	})
}

func BenchmarkTransport(b *testing.B) {
	everywhere(b, "workload=connect", bench.Scenario{Workloads: []string{"connect"}}, 2)
	everywhere(b, "workload=echo", bench.Scenario{Workloads: []string{"echo"}, Params: map[string]string{"rounds": "25"}}, 2)
	everywhere(b, "workload=stream", bench.Scenario{Workloads: []string{"stream"}, Params: map[string]string{"bytes": "1MiB"}}, 2)
}

// BenchmarkRing60 shows, as x-ideal, what real processes add to a long chain of messages.
func BenchmarkRing60(b *testing.B) { againstIdeal(b, "ring", "5ms") }

// BenchmarkBully60 does the same for a burst: the lowest node starts, and 3,599 messages follow.
func BenchmarkBully60(b *testing.B) { againstIdeal(b, "bully", "25ms") }

func againstIdeal(b *testing.B, algo, delay string) {
	bench.Benchmark(b, bench.Scenario{
		Workloads: []string{algo}, Nodes: []int{60}, Transports: transports,
		Link: map[string]string{"delay": delay}, Params: map[string]string{"initiator": "lowest"},
	})
}
