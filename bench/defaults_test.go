package bench_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/compare"
	"github.com/lossybench/lossybench/internal/reports/table"
)

type settings = map[string]string

// once is one virtual trial of a workload on a link.
func once(workload string, link settings, faults ...string) bench.Scenario {
	return bench.Scenario{Workloads: []string{workload}, Network: "virtual", Link: link, Faults: faults, Trials: 1}
}

func mustRun(t *testing.T, s bench.Scenario) *reports.Run {
	t.Helper()
	run, err := bench.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestNoThroughputExceedsASharedUplink(t *testing.T) {
	const uplink = 10e6
	for workload, params := range map[string]settings{
		"stream": {"bytes": "128KiB"},
		"echo":   {"size": "64KiB", "rounds": "2"},
		"ftps":   {"size": "64KiB", "publish-rate": "20", "duration": "200ms", "suspect-after": "30s"},
	} {
		t.Run(workload, func(t *testing.T) {
			t.Parallel()
			s := once(workload, settings{"delay": "10ms", "node-rate": "10mbit"})
			s.Nodes, s.Params = []int{9}, params
			trial := mustRun(t, s).Trials[0]
			bits := 8 * trial.ByteThroughput * trial.TotalThroughput / trial.Throughput
			if bits > uplink || bits < uplink/4 {
				t.Errorf("the receivers got %.1f Mbit/s through 10 Mbit/s", bits/1e6)
			}
		})
	}
}

func TestACellDependsOnNoOtherCell(t *testing.T) {
	t.Parallel()
	const crash = "elected+100ms crash leader"
	alone := mustRun(t, once("bully", settings{"delay": "5ms"}, crash))
	wide := once("bully", settings{"delay": "5ms,400ms", "loss": "0%,0.1%"}, crash)
	wide.Nodes = []int{5, 6}
	sweep := mustRun(t, wide)

	want := alone.Trials[0]
	if got := sweep.Trials[0]; got.Key() != want.Key() || *got.Failover != *want.Failover {
		t.Errorf("alone, %v fails over in %s; in a sweep, %v takes %s", want.Params, want.Failover, got.Params, got.Failover)
	}
	if got := sweep.Manifests[0].TimeoutOf(0); got != alone.Manifests[0].Timeout {
		t.Errorf("the timeout is %s alone, and %s in a sweep", alone.Manifests[0].Timeout, got)
	}
	lossy := sweep.Trials[1]
	if lossy.Link.Loss == 0 || !maps.Equal(lossy.Params, want.Params) {
		t.Errorf("a loss of %g has the timers %v, and none has %v", lossy.Link.Loss, lossy.Params, want.Params)
	}

	var text strings.Builder
	if err := table.Write(&text, sweep, table.Options{Format: "markdown"}); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(text.String(), "| suspect-after ") {
		t.Errorf("suspect-after differs between rows, and is no column of\n%s", &text)
	}
	comparison, err := compare.Within(sweep, compare.Options{By: "delay"})
	if err != nil || len(comparison.Findings) != 4 {
		t.Fatalf("derived timers keep cells from being compared: %+v, %v", comparison, err)
	}
	if notes := fmt.Sprint(comparison.Findings[0].Caveats); !strings.Contains(notes, "suspect-after is 440ms and 3.6s") {
		t.Errorf("the finding does not name the timers: %s", notes)
	}
}

func TestElectionsAreComparedByOutageIfAFaultEnds(t *testing.T) {
	s := once("bully", settings{"delay": "5ms"}, "elected+100ms pause leader for 2s")
	s.Workloads, s.Network, s.Trials = []string{"bully", "ring"}, "sim", 6
	comparison, err := compare.Within(mustRun(t, s), compare.Options{By: "workload"})
	if err != nil {
		t.Fatal(err)
	}
	// From the end of the pause, Ring would look twenty times as slow.
	if f := comparison.Findings[0]; f.Metric != "outage" || f.Ratio >= 1 {
		t.Errorf("Ring has %.2f times Bully's %s", f.Ratio, f.Metric)
	}
}

func TestAMeanThatMissedTheLeaderIsNotExact(t *testing.T) {
	s := once("bully", settings{"delay": "5ms"}, "1ms crash random")
	// None of this seed's twenty trials hits node 16, whose death costs a hundred times as much.
	s.Nodes, s.Network, s.Trials, s.Seed = []int{16}, "sim", 20, 6
	var text strings.Builder
	if err := table.Write(&text, mustRun(t, s), table.Options{Metric: "mean"}); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(text.String(), "needs 80 trials") {
		t.Errorf("got\n%s", &text)
	}
}

func TestDerivedTimersFollowWhatWasSet(t *testing.T) {
	for _, c := range []struct{ workload, set, value, follower, want string }{
		{"bully", "heartbeat", "500ms", "suspect-after", "2.04s"},
		{"bully", "suspect-after", "100ms", "heartbeat", "50ms"},
		{"bully", "answer-timeout", "3s", "leader-timeout", "6s"},
		{"ftps", "heartbeat", "500ms", "suspect-after", "5.04s"},
		{"ftps", "suspect-after", "200ms", "heartbeat", "50ms"},
	} {
		s := once(c.workload, settings{"delay": "5ms"}, "elected+100ms crash 2")
		s.Network, s.Params = "sim", settings{c.set: c.value}
		if got := mustRun(t, s).Trials[0].Params[c.follower]; got != c.want {
			t.Errorf("%s with %s=%s has %s=%s, want %s", c.workload, c.set, c.value, c.follower, got, c.want)
		}
	}
}

func TestConnectTimesTheHandshakesAlone(t *testing.T) {
	t.Parallel()
	s := once("connect", settings{"delay": "50ms"})
	s.Transports = []string{"tcp", "tls", "quic"}
	roundTrips := map[string]time.Duration{"tcp": 1, "tls": 2, "quic": 1}
	for _, trial := range mustRun(t, s).Trials {
		want := roundTrips[trial.Transport] * 100 * time.Millisecond
		if got := trial.Latency.Round(time.Millisecond); got != want {
			t.Errorf("%s took %s, want %s", trial.Transport, got, want)
		}
	}
}

func TestALoadOutlastsItsFaults(t *testing.T) {
	t.Parallel()
	ftps := once("ftps", settings{"delay": "5ms"}, "elected+3s crash publisher", "elected+4s restart dead")
	ftps.Network = "sim"
	if outages := mustRun(t, ftps).Trials[0].Outages; outages[0].Length < 900*time.Millisecond {
		t.Errorf("a second without a publisher gave the outages %+v", outages)
	}
	ftps.Params = settings{"duration": "3500ms"}
	if _, err := bench.Run(t.Context(), ftps); !strings.Contains(fmt.Sprint(err), `"elected+4s restart dead": the load sends for only`) {
		t.Errorf("a short duration gave %v", err)
	}

	echo := once("echo", settings{"delay": "5ms"}, "3s pause 1 for 500ms")
	echo.Network = "sim"
	if slowest := *mustRun(t, echo).Trials[0].MaxLatency; slowest < 490*time.Millisecond {
		t.Errorf("the slowest echo across a pause took %s", slowest)
	}
	echo.Params = settings{"rounds": "100"}
	if _, err := bench.Run(t.Context(), echo); !strings.Contains(fmt.Sprint(err), "ended before the fault") {
		t.Errorf("too few rounds gave %v", err)
	}
}

func TestAFaultAtTheStartHitsTheFirstElection(t *testing.T) {
	t.Parallel()
	s := once("ring", settings{"delay": "1ms"}, "0s crash 3")
	s.Trials = 5
	for _, trial := range mustRun(t, s).Trials {
		// Node 2 must first notice that its successor is silent.
		if trial.Faults[0].At != 0 || trial.Latency == nil || *trial.Latency < 400*time.Millisecond {
			t.Errorf("the crash came at %s, and the election took %v", trial.Faults[0].At, trial.Latency)
		}
	}
}
