package main

import (
	"testing"

	"github.com/lossybench/lossybench/bench"
)

func TestAFailedEdgeStopsTheStoreUntilRoutesAdapt(t *testing.T) {
	for _, trial := range run(t, bench.Scenario{File: "backbone.yaml", Params: map[string]string{"op-rate": "50"}, Trials: 1}) {
		cut, rerouted, outage := trial.Faults[0], trial.Faults[1], trial.Outages[0]
		if rerouted.At-cut.At != trial.Link.Reroute || outage.Length < trial.Link.Reroute || outage.Unrecovered {
			t.Errorf("with reroute=%s, the faults are %+v and the outages %+v", trial.Link.Reroute, trial.Faults, trial.Outages)
		}
	}
}
