//go:build programs

package examples_test

import (
	"math"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/reports"
)

func runOnce(t *testing.T, s bench.Scenario) []reports.Trial {
	t.Helper()
	namespacetest.NeedKernel(t)
	s.Trials = 1
	run, err := bench.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return run.Trials
}

// A busy host can only add to these times, so the test sets no upper limit.
func TestWithEtcd(t *testing.T) {
	const delay = 20 * time.Millisecond
	got := runOnce(t, bench.Scenario{
		File: "etcd/failover.yaml", Link: map[string]string{"delay": delay.String(), "loss": "0%"},
		Params: map[string]string{"seconds": "6", "writes-per-second": "50"}, Faults: []string{"ready+4s crash leader"},
	})[0]
	if got.Delivered != 300 || *got.Latency < 4*delay {
		t.Errorf("%d of 300 writes succeeded, with a median of %v", got.Delivered, got.Latency)
	}
	// No follower stands for election until it has missed the leader for most of a second.
	const silence = 700 * time.Millisecond
	if got.Failover == nil || *got.Failover < silence || *got.DeliveryGap < silence || got.Outages[0].Unrecovered {
		t.Errorf("the failover took %v, with a gap of %v and the outages %+v", got.Failover, got.DeliveryGap, got.Outages)
	}
}

func TestWithIperf3(t *testing.T) {
	const segmentBits, roundTrip, loss = 1448 * 8, 0.020, 0.01
	mathis := segmentBits / roundTrip * math.Sqrt(1.5/loss) / 1e6
	goodput := map[string]float64{}
	for _, trial := range runOnce(t, bench.Scenario{File: "iperf3/congestion.yaml", Link: map[string]string{"loss": "1%"}}) {
		goodput[trial.Params["tcp-congestion"]] = trial.Extra["goodput"]
	}
	t.Logf("the Mathis model gives %.2f Mbit/s; measured %v", mathis, goodput)
	// One flow of ten seconds meets only about sixty losses, hence the wide margin.
	if ratio := goodput["reno"] / mathis; ratio < 0.5 || ratio > 1.6 || goodput["cubic"] <= 0 || goodput["bbr"] < 2*goodput["reno"] {
		t.Error("these do not fit the model, or BBR did not outrun Reno")
	}
}

func TestWithIperf3BesideAWorkload(t *testing.T) {
	for _, trial := range runOnce(t, bench.Scenario{File: "iperf3/beside.yaml"}) {
		if trial.Delivered != 400 || *trial.Latency < 10*time.Millisecond {
			t.Errorf("%s: FTPS delivered %d of 400 messages, in %v", trial.Transport, trial.Delivered, trial.Latency)
		}
		if goodput := trial.Extra["goodput"]; goodput <= 0 || goodput > 10 || trial.Params["tcp-congestion"] != "reno" {
			t.Errorf("%s: iperf3 had %g Mbit/s of 10, with %v", trial.Transport, goodput, trial.Params)
		}
	}
}

// The examples of servers have a delay of 20 ms. A busy host can only add to their round trips.
const serverRoundTrip = 40.0

func TestWithPostgreSQL(t *testing.T) {
	trials := runOnce(t, bench.Scenario{File: "postgresql/standby.yaml", Link: map[string]string{"loss": "1%"}, Params: map[string]string{"seconds": "3"}})
	local, synchronous := trials[0].Extra["commit"], trials[1].Extra["commit"]
	if local < serverRoundTrip || synchronous < 2*serverRoundTrip {
		t.Errorf("a commit took %g ms, and %g ms with the standby: want at least one and two round trips", local, synchronous)
	}
}

func TestWithRedisSentinel(t *testing.T) {
	got := runOnce(t, bench.Scenario{File: "redis/sentinel.yaml", Link: map[string]string{"loss": "0%"}})[0]
	// A ping that was on its way at the crash has waited for a part of down-after already.
	const silence = 900 * time.Millisecond
	if got.Failover == nil || *got.Failover < silence || got.Leader != 2 || got.Extra["write"] < serverRoundTrip {
		t.Errorf("node %d took over after %v, and a write took %g ms", got.Leader, got.Failover, got.Extra["write"])
	}
}

func TestWithNginx(t *testing.T) {
	const connections, retransmissionFloor = 20, 200
	got := runOnce(t, bench.Scenario{File: "nginx/wrk.yaml", Link: map[string]string{"loss": "3%"}})[0].Extra
	if got["typical"] < serverRoundTrip || got["tail"] < retransmissionFloor || got["requests"] > connections*1000/serverRoundTrip {
		t.Errorf("got %v: want a round trip for most requests, and a retransmission for the slowest", got)
	}
}
