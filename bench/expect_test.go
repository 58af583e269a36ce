package bench_test

import (
	"testing"

	"github.com/lossybench/lossybench/bench"
)

func TestRunReportsUnmetConditions(t *testing.T) {
	run, err := bench.Run(t.Context(), bench.Scenario{
		Workloads: []string{"ring"}, Network: "sim", Trials: 1, Link: map[string]string{"delay": "1ms..2ms:1ms"}, Expect: []string{"latency < 10ms"},
	})
	if err == nil || run == nil {
		t.Fatalf("got %v and %v, want both results and an error", run, err)
	}
	met, missed := run.Trials[0], run.Trials[1]
	if met.Unmet != nil || len(missed.Unmet) != 1 || missed.Status != "ok" {
		t.Errorf("got %q at 1ms, and %q with the status %s at 2ms", met.Unmet, missed.Unmet, missed.Status)
	}
}
