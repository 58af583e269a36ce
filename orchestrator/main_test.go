package orchestrator_test

import (
	"os"
	"testing"

	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/orchestrator"
)

// workloads is what the tests' nodes can run.
var workloads = trialtest.Workloads()

func TestMain(m *testing.M) {
	orchestrator.Init(append(workloads, forwarding()))
	os.Exit(m.Run())
}
