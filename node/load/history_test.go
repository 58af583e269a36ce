package load_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/load/internal/testdata/kv"
)

func TestAWorkerStoresTheHistoryAndTheWitness(t *testing.T) {
	for _, network := range []string{"virtual", "sim"} {
		s := store(t, "machine", kv.StaleRead, "value-size=1kB")
		s.Network, s.Out = network, filepath.Join(t.TempDir(), "out")
		expect(t, s, reports.StatusViolation)
		run, err := reports.LoadRun(s.Out)
		if err != nil {
			t.Fatal(err)
		}
		paths, _ := filepath.Glob(filepath.Join(s.Out, "histories", "*", "trial-0.jsonl"))
		if len(paths) != 1 || run.Trials[0].Witness == nil {
			t.Fatalf("%s stored the histories %q and the witness %v", network, paths, run.Trials[0].Witness)
		}
		history, err := os.ReadFile(paths[0])
		if lines := bytes.Count(history, []byte("\n")); lines <= 100 || len(history) > 400*lines {
			t.Errorf("%s stored %d lines in %d bytes (%v)", network, lines, len(history), err)
		}
	}
}

func TestACheckRunsOutOfTimeInAVirtualTrial(t *testing.T) {
	if testing.Short() {
		t.Skip("the history must be long")
	}
	expect(t, store(t, "machine", "none", "op-rate=10000", "check-timeout=1ms"), reports.StatusError, "undecided", "check-timeout")
}

// BenchmarkMillionInATrial takes a million operations through a virtual trial, its check and its stored history.
func BenchmarkMillionInATrial(b *testing.B) {
	for b.Loop() {
		run, err := bench.Run(b.Context(), bench.Scenario{
			Workloads: []string{"machine"}, Nodes: []int{1}, Network: "virtual", Trials: 1, Out: filepath.Join(b.TempDir(), "out"), Link: map[string]string{"delay": "1ms"},
			Params: map[string]string{"op-rate": "100000", "duration": "10s", "keys": "1000", "key-distribution": "zipf"},
		})
		if err != nil || run.Trials[0].Status != reports.StatusOK || run.Trials[0].Delivered != 1_000_000 {
			b.Fatal(err, run)
		}
	}
	var workers syscall.Rusage
	if runtime.GOOS == "linux" && syscall.Getrusage(syscall.RUSAGE_CHILDREN, &workers) == nil {
		b.ReportMetric(float64(workers.Maxrss)*1024/1e6, "MB")
	}
}
