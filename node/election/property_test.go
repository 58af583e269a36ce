package election_test

import (
	"testing"

	"github.com/lossybench/lossybench/internal/trial"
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
