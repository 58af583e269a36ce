package main

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
)

func loaded(network string, nodes int, params map[string]string, faults ...string) bench.Scenario {
	s := simulated(nodes, faults...)
	s.Workloads, s.Network, s.Params, s.Trials = []string{"raft-kv"}, network, params, 1
	return s
}

// The first client asks the leader. The other two ask followers, which must also hear of the commit.
func TestAnOperationTakesTwoRoundTripsAtTheLeaderAndThreeAtAFollower(t *testing.T) {
	for _, network := range []string{"sim", "virtual"} {
		for clients, roundTrips := range map[string]time.Duration{"1": 2, "3": 3} {
			trial := run(t, loaded(network, 3, map[string]string{"clients": clients, "op-rate": "20", "duration": "1s"}))[0]
			if trial.Latency.Round(time.Microsecond) != roundTrips*2*delay || trial.Delivered != 20 {
				t.Errorf("%s, %s clients: %d operations took %s", network, clients, trial.Delivered, trial.Latency)
			}
		}
	}
}

func TestTheStoreSurvivesTheRestartOfAllNodesWithMoreThanSaveHolds(t *testing.T) {
	params := map[string]string{"op-rate": "400", "value-size": "16KiB", "duration": "4s"}
	trial := run(t, loaded("sim", 3, params, "elected+1500ms restart all"))[0]
	if trial.Outages[0].Unrecovered || trial.Delivered < 600 {
		t.Errorf("%d operations were served, with the outages %+v", trial.Delivered, trial.Outages)
	}
}

func TestTheCurveSaturates(t *testing.T) {
	for _, trial := range run(t, bench.Scenario{File: "curve.yaml", Params: map[string]string{"op-rate": "100, 800"}, Trials: 1}) {
		if trial.Saturated != (trial.OfferedRate > 100) {
			t.Errorf("%s: at %g operations a second, saturated is %t", trial.Transport, trial.OfferedRate, trial.Saturated)
		}
	}
}
