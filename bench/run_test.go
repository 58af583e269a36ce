package bench_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/reports"
)

const withoutInit = "LOSSYBENCH_TEST_WITHOUT_INIT"

func TestMain(m *testing.M) {
	if os.Getenv(withoutInit) == "" {
		bench.Init(trialtest.Relay(), mishap(), sockets())
	}
	m.Run()
}

func TestRunNeedsInit(t *testing.T) {
	if os.Getenv(withoutInit) == "" {
		t.Setenv(withoutInit, "1")
		runAgain(t, "-test.run=^TestRunNeedsInit$")
		return
	}
	if _, err := bench.Run(t.Context(), bench.Scenario{Workloads: []string{"ring"}}); err == nil || !strings.Contains(err.Error(), "bench.Init") {
		t.Fatalf("got %v, want a refusal that names bench.Init", err)
	}
}

func runAgain(t *testing.T, args ...string) []byte {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return out
}

func TestRunMeasuresAndLeavesNothing(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	run, err := bench.Run(t.Context(), bench.Scenario{
		Workloads: []string{"ring"}, Nodes: []int{3}, Transports: []string{"tcp", "quic"},
		Link: map[string]string{"delay": "2ms"}, Params: map[string]string{"initiator": "highest"},
		Trials: 2, Warmup: 1, Seed: 9, Timeout: time.Minute, Reuse: true,
	})
	if err != nil || len(run.Trials) != 4 {
		t.Fatalf("got %+v, %v; want 4 trials", run, err)
	}
	for _, trial := range run.Trials {
		if trial.Leader != 3 || trial.Params["initiator"] != "highest" || *trial.Ideal != 10*time.Millisecond || *trial.Latency < *trial.Ideal {
			t.Errorf("unexpected trial %+v", trial)
		}
	}
	if m := run.Manifests[0]; m.Seed != 9 || m.Timeout != time.Minute {
		t.Errorf("the manifest has seed %d and timeout %s", m.Seed, m.Timeout)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left %v behind", left)
	}
}

func TestFailedTrialsDoNotStopTheSweep(t *testing.T) {
	out := t.TempDir()
	run, err := bench.Run(t.Context(), bench.Scenario{
		Workloads: []string{"relay"}, Nodes: []int{3}, Params: map[string]string{"mischief": "panic,lie,none"}, Trials: 1, Out: out,
	})
	if err == nil || !strings.Contains(err.Error(), "2 of 3 trials failed") {
		t.Fatalf("got %v, want two failures", err)
	}
	for i, want := range []reports.Status{reports.StatusError, reports.StatusViolation, reports.StatusOK} {
		if got := run.Trials[i]; got.Status != want {
			t.Errorf("trial %d is %s (%s), want %s", i, got.Status, got.Error, want)
		}
	}
	if log, err := os.ReadFile(filepath.Join(out, "logs", "0-relay-3-tcp", "trial-0", "node-2.log")); !bytes.Contains(log, []byte("node 2 is told to")) {
		t.Errorf("the node's log lacks its panic: %q, %v", log, err)
	}
}

func TestRunStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	run, err := bench.Run(ctx, bench.Scenario{Workloads: []string{"ring"}})
	if !errors.Is(err, context.Canceled) || len(run.Trials) > 0 {
		t.Fatalf("got %+v, %v; want no trial and the context's error", run, err)
	}
}

func TestLinkTakesOnlyLinkSettings(t *testing.T) {
	_, err := bench.Run(t.Context(), bench.Scenario{Workloads: []string{"ring"}, Link: map[string]string{"trials": "1"}})
	if err == nil || !strings.Contains(err.Error(), `unknown link setting "trials"`) {
		t.Fatalf("got %v", err)
	}
}

const simulated = "LOSSYBENCH_TEST_SIMULATED"

// BenchmarkSimulated has exact figures, for the test below.
func BenchmarkSimulated(b *testing.B) {
	if os.Getenv(simulated) == "" {
		b.Skip("it measures nothing, so it is no part of the suite")
	}
	bench.Benchmark(b, bench.Scenario{Workloads: []string{"ring"}, Nodes: []int{3}, Network: "sim", Link: map[string]string{"delay": "0s,1s"}})
}

func TestBenchmarkReportsLatencyNotWallTime(t *testing.T) {
	t.Setenv(simulated, "1")
	out := runAgain(t, "-test.run=^$", "-test.bench=^BenchmarkSimulated$", "-test.benchtime=3x", "-test.count=2", "-test.cpu=1")
	seconds := map[string]float64{"Simulated/delay=0s": 0, "Simulated/delay=1s": 5}
	results := 0
	for reader := benchfmt.NewReader(bytes.NewReader(out), "output"); reader.Scan(); results++ {
		r, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			t.Fatalf("unreadable: %v\n%s", reader.Result(), out)
		}
		latency, timed := r.Value("sec/op")
		messages, _ := r.Value("msgs/op")
		want := seconds[r.Name.String()]
		if r.Iters != 3 || r.GetConfig("network") != "sim" || !timed || latency < want-1e-6 || latency > want+1e-6 || messages != 6 {
			t.Errorf("%s: %v\n%s", r.Name, r.Values, out)
		}
	}
	if results != 4 {
		t.Errorf("got %d results, want 4\n%s", results, out)
	}
}
