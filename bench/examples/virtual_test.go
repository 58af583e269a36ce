//go:build programs

package examples_test

import (
	"math"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/reports"
)

// inVirtualTime runs one trial of each cell, without loss and with a delay of 20 ms.
func inVirtualTime(t *testing.T, s bench.Scenario) []reports.Trial {
	t.Helper()
	if err := machine.CheckVirtual(); err != nil {
		t.Skip(err)
	}
	s.Network, s.Trials, s.Link = "virtual", 1, map[string]string{"delay": "20ms", "loss": "0%"}
	run, err := bench.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return run.Trials
}

func wantRoundTrips(t *testing.T, what string, milliseconds, roundTrips float64) {
	t.Helper()
	if math.Abs(milliseconds/(roundTrips*serverRoundTrip)-1) > 0.01 {
		t.Errorf("%s took %g ms, want %g round trips of %g ms", what, milliseconds, roundTrips, serverRoundTrip)
	}
}

func TestWithEtcdInVirtualTime(t *testing.T) {
	got := inVirtualTime(t, bench.Scenario{
		File: "etcd/failover.yaml", Params: map[string]string{"seconds": "12", "writes-per-second": "20"},
		Faults: []string{"ready+8s restart leader"},
	})[0]
	// A write's latency counts from its due time, and Python rounds the wait for that up to a millisecond.
	if excess := *got.Latency - 80*time.Millisecond; excess < 0 || excess > time.Millisecond {
		t.Errorf("a write took %v, want four delays", got.Latency)
	}
	if got.Delivered != 240 || got.Failover == nil {
		t.Errorf("%d of 240 writes succeeded, and the failover took %v", got.Delivered, got.Failover)
	}
}

func TestWithPostgreSQLInVirtualTime(t *testing.T) {
	got := inVirtualTime(t, bench.Scenario{File: "postgresql/standby.yaml", Params: map[string]string{"synchronous-commit": "on"}})[0]
	wantRoundTrips(t, "a commit", got.Extra["commit"], 2)
}

func TestWithRedisSentinelInVirtualTime(t *testing.T) {
	got := inVirtualTime(t, bench.Scenario{File: "redis/sentinel.yaml"})[0]
	wantRoundTrips(t, "a write", got.Extra["write"], 1)
	if got.Leader != 2 {
		t.Errorf("node %d leads, want the replica", got.Leader)
	}
}

func TestWithNginxInVirtualTime(t *testing.T) {
	got := inVirtualTime(t, bench.Scenario{File: "nginx/wrk.yaml"})[0]
	wantRoundTrips(t, "the slowest requests", got.Extra["tail"], 1)
}

func TestWithIperf3InVirtualTime(t *testing.T) {
	for _, trial := range inVirtualTime(t, bench.Scenario{File: "iperf3/beside.yaml"}) {
		if goodput := trial.Extra["goodput"]; trial.Delivered != 400 || goodput < 8 || goodput > 10 {
			t.Errorf("%s: FTPS delivered %d of 400 messages, and iperf3 had %g Mbit/s of 10", trial.Transport, trial.Delivered, goodput)
		}
	}
}
