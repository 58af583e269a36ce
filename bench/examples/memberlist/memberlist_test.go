package main

import (
	"math"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/reports"
)

// suspicionTimeout is the least that memberlist waits, in probe intervals, before it removes
// a suspect from a cluster of up to ten.
const suspicionTimeout = 4

func TestMain(m *testing.M) {
	bench.Init(workload())
	m.Run()
}

func virtual(nodes int, faults ...string) bench.Scenario {
	return bench.Scenario{
		Workloads: []string{"memberlist"}, Nodes: []int{nodes}, Network: "virtual", Trials: 3,
		Link: map[string]string{"delay": "5ms"}, Faults: faults,
	}
}

func run(t *testing.T, s bench.Scenario) []reports.Trial {
	t.Helper()
	results, err := bench.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return results.Trials
}

func TestACrashedNodeIsRemovedAfterTheSuspicionTimeout(t *testing.T) {
	for _, trial := range run(t, virtual(10, "elected+10s crash random")) {
		removal := time.Duration(trial.Extra[metricFirstRemoval])
		if removal-*trial.Detection < suspicionTimeout*time.Second || *trial.Latency < removal {
			t.Errorf("suspected after %s, removed by one after %s and by all after %s", trial.Detection, removal, trial.Latency)
		}
		if rate, measured := trial.Extra[metricFalseSuspicions]; !measured || rate != 0 {
			t.Errorf("without loss, got %v", trial.Extra)
		}
	}
}

func TestViewsBecomeRightAfterEachKindOfFault(t *testing.T) {
	for name, faults := range map[string][]string{
		"restart":   {"elected crash 2", "elected+40s restart 2"},
		"partition": {"elected partition 1-2|3-5"},
		"healed":    {"elected partition 1-2|3-5 for 90s"},
	} {
		t.Run(name, func(t *testing.T) {
			s := virtual(5, faults...)
			s.Timeout = 5 * time.Minute
			// Each fault lasts long enough to make some view wrong.
			for _, trial := range run(t, s) {
				if *trial.Failover <= 0 {
					t.Errorf("no view was wrong after %v", trial.Faults)
				}
			}
		})
	}
}

// A probe fails if the ping or its answer is lost, and so is one of the four packets on
// each of three indirect paths.
func TestFalseSuspicionsFollowTheLoss(t *testing.T) {
	const arrives = 0.85
	want := 3600 * (1 - arrives*arrives) * math.Pow(1-math.Pow(arrives, 4), 3)
	s := virtual(10)
	s.Link["loss"], s.Params, s.Trials = "15%", map[string]string{paramProbeOverTCP: "off", paramWatch: "10m"}, 1
	if got := run(t, s)[0].Extra[metricFalseSuspicions]; got < want/2 || got > 1.6*want {
		t.Errorf("got %.0f false suspicions per node-hour, and expected about %.0f", got, want)
	}
}

func TestProcessesRemoveACrashedNode(t *testing.T) {
	for _, network := range []string{"auto", "userspace"} {
		s := virtual(4, "elected crash 4")
		s.Network, s.Trials, s.Params = network, 1, map[string]string{paramProbeInterval: "200ms"}
		if trial := run(t, s)[0]; trial.Detection == nil || *trial.Latency <= *trial.Detection {
			t.Errorf("%s: suspected after %v, and removed after %v", network, trial.Detection, trial.Latency)
		}
	}
}

func TestTheScenarioFileRuns(t *testing.T) {
	if trials := run(t, bench.Scenario{File: "detection.yaml", Nodes: []int{5}, Trials: 1}); len(trials) != 3 {
		t.Errorf("got %d trials", len(trials))
	}
}
