//go:build programs

package examples_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/reports"
)

// runBoth runs a scenario of two cells, of which only the second is not linearizable, and returns the first.
func runBoth(t *testing.T, file string) reports.Trial {
	t.Helper()
	namespacetest.NeedKernel(t)
	run, err := bench.Run(t.Context(), bench.Scenario{File: file, Trials: 1})
	if run == nil || len(run.Trials) != 2 {
		t.Fatal(err)
	}
	right, wrong := run.Trials[0], run.Trials[1]
	if right.Status != reports.StatusOK {
		right, wrong = wrong, right
	}
	if right.Status != reports.StatusOK || wrong.Status != reports.StatusViolation || !strings.Contains(wrong.Error, "not linearizable") {
		t.Fatalf("want one violation, got %s: %s\nand %s: %s", right.Status, right.Error, wrong.Status, wrong.Error)
	}
	t.Logf("the median is %s, with %v\n%s", right.Latency, right.Extra, wrong.Error)
	return right
}

func TestWithEtcdOnlySerializableReadsAreStale(t *testing.T) {
	trial := runBoth(t, "etcd/linearizable.yaml")
	// No operation of etcd takes less than two round trips, and the partition stops some.
	if trial.Params["consistency"] != "linearizable" || *trial.Latency < 40*time.Millisecond || trial.Undelivered == 0 {
		t.Errorf("with %v, the median is %s, and %d operations were not served", trial.Params, trial.Latency, trial.Undelivered)
	}
}

func TestWithRedisSentinelAPartitionLosesWrites(t *testing.T) {
	trial := runBoth(t, "redis/lost-writes.yaml")
	if len(trial.Faults) > 0 || *trial.Latency < 20*time.Millisecond {
		t.Errorf("after %v, the median is %s", trial.Faults, trial.Latency)
	}
}
