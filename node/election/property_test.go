package election_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
)

// seeded lays a trial out again for another seed.
func seeded(t *testing.T, spec trial.Spec, trialSeed int) trial.Spec {
	t.Helper()
	spec.Setup.Seed = uint64(trialSeed)
	var err error
	if spec.Plan, err = trial.Layout(spec.Workload, spec.Setup); err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestDeliveryOrderChangesNeitherLeaderNorCounts(t *testing.T) {
	for _, workload := range workloads() {
		for trialSeed := range trialtest.Seeds(100) {
			t.Run(fmt.Sprint(workload.Name, "/seed=", trialSeed), func(t *testing.T) {
				random := seed.Rand(uint64(trialSeed), "layout")
				nodes := 1 + random.IntN(24)
				spec := seeded(t, trialtest.Spec(t, workload, nodes, randomLayout(random, workload.Name)...), trialSeed)
				inOrder := sim.Run(t.Context(), spec, sim.Options{})
				want := exact{leader: nodes}
				switch workload.Name {
				case "bully":
					want.messages = bullyMessages(nodes, int(spec.Plan.Initiators[0]))
				case "ring":
					want.messages = ringMessages(nodes, len(spec.Plan.Initiators))
				case "yoyo":
					yo, no := inOrder.Messages["yo"], inOrder.Messages["no"]
					want.leader, want.messages = 1, map[string]int64{
						"setup": 2 * int64(len(spec.Plan.Links)), "yo": yo, "yes": yo - no, "no": no, "leader": int64(nodes - 1),
					}
				}
				want.expect(t, inOrder)
				for _, disorder := range []time.Duration{trialtest.Delay / 2, 4 * trialtest.Delay} {
					report := sim.Run(t.Context(), spec, sim.Options{Disorder: disorder})
					if want.expect(t, report); *report.Latency < *inOrder.Latency {
						t.Errorf("with extra delays it took %s, below the ideal %s", report.Latency, inOrder.Latency)
					}
				}
			})
		}
	}
}
