package orchestrator_test

import (
	"testing"

	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/orchestrator"
	"github.com/lossybench/lossybench/reports"
)

func TestATrialCanBeDescribedWithExportedNames(t *testing.T) {
	spec, err := orchestrator.NewSpec(trialtest.Chatter(), 3, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	crash, err := orchestrator.ParseFault("elected+1ms crash 2")
	if err != nil {
		t.Fatal(err)
	}
	spec.Faults = []orchestrator.Fault{crash}
	report := startCluster(t, clusterConfig(t, "userspace", "tcp"), spec).Run(t.Context(), spec)
	if trialtest.Expect(t, report, reports.StatusOK); len(report.Faults) != 1 {
		t.Errorf("the faults were %v", report.Faults)
	}
}
