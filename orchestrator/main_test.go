package orchestrator_test

import (
	"os"
	"testing"

	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/orchestrator"
)

func TestMain(m *testing.M) {
	orchestrator.Init(trialtest.Workloads())
	os.Exit(m.Run())
}
