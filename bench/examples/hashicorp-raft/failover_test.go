package failover

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench/testnet"
)

// writeAtLeader offers a value to each server in turn, and returns the one that commits it.
func writeAtLeader(t *testing.T, servers []*server, value string) *server {
	t.Helper()
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
		for _, s := range servers {
			if s.write(value) == nil {
				return s
			}
		}
	}
	t.Fatalf("nobody has committed %q for a minute", value)
	return nil
}

func TestFailover(t *testing.T) {
	for _, action := range []string{"partition", "crash"} {
		t.Run(action, func(t *testing.T) {
			testnet.Run(t, testnet.Config{Nodes: 3, Link: "delay=10ms loss=1%"}, func(t *testing.T, network *testnet.Network) {
				servers := startServers(t, network, 3)
				old := writeAtLeader(t, servers, "before")

				network.Fault(fmt.Sprintf("%s %d for 30s", action, old.id))
				struck := time.Now()
				others := slices.DeleteFunc(slices.Clone(servers), func(s *server) bool { return s == old })
				next := writeAtLeader(t, others, "after")
				t.Logf("server %d took over from %d after %s", next.id, old.id, time.Since(struck).Round(time.Millisecond))
				if old.write("alone") == nil {
					t.Error("the old leader committed a value alone")
				}

				time.Sleep(time.Minute)
				for _, s := range servers {
					// A write whose answer was lost is tried again.
					if got := slices.Compact(s.values()); !slices.Equal(got, []string{"before", "after"}) {
						t.Errorf("server %d has %q", s.id, got)
					}
				}
			})
		})
	}
}
