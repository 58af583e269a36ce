package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/reports"
)

func stormy(workload string, nodes, trials int) bench.Scenario {
	s := loaded("sim", nodes, map[string]string{"op-rate": "20"})
	s.Workloads, s.Chaos, s.Trials = []string{workload}, 10*time.Second, trials
	return s
}

// command runs a line of the shell, in which $0 is lossybench.
func command(t *testing.T, line string, wantedStatus int) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", line, self)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), asCommand+"=1")
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantedStatus {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

// firstFailure runs batches of schedules, each with its own seed, and returns the folder of the first with a failure.
func firstFailure(t *testing.T, workload string) (dir string) {
	t.Helper()
	const batch, mostBatches = 50, 100
	for seed := range uint64(mostBatches) {
		s := stormy(workload, 3, batch)
		s.Seed, s.Out = seed+1, filepath.Join(t.TempDir(), "storm")
		results, err := bench.Run(t.Context(), s)
		if results == nil {
			t.Fatal(err)
		}
		if err != nil {
			t.Logf("it failed within %d schedules", (seed+1)*batch)
			return s.Out
		}
	}
	t.Fatalf("it passed %d schedules", batch*mostBatches)
	return ""
}

func TestChaosFindsEachPlantedBugAndShrinkLeavesFewFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs hundreds of schedules")
	}
	for bug := range bugs {
		t.Run(bug, func(t *testing.T) {
			output := command(t, `"$0" shrink '`+firstFailure(t, bug)+"'", 0)
			t.Log(output)
			repeat := regexp.MustCompile(`(?m)^  (.* run .*)$`).FindStringSubmatch(output)
			if repeat == nil || strings.Count(repeat[1], "--replay") > 4 || strings.Contains(output, "needs no fault") || !strings.Contains(output, "10 of 10") {
				t.Fatal("want a command with one to four faults, which always fails")
			}
			if again := command(t, repeat[1], 1); !strings.Contains(again, "FAILED "+bug) {
				t.Errorf("the command printed:\n%s", again)
			}
		})
	}
}

func TestSoakTheStoreStaysLinearizable(t *testing.T) {
	schedules, err := strconv.Atoi(os.Getenv("LOSSYBENCH_SOAK"))
	if err != nil {
		schedules = 40
	}
	// A trial over a real transport takes far longer, so there are fewer.
	carried := stormy("raft-kv", 3, max(schedules/75, 1))
	carried.Network, carried.Transports, carried.Link["loss"], carried.Seed = "virtual", []string{"tcp", "quic", "udp"}, "1%", 2
	for _, s := range []bench.Scenario{stormy("raft-kv", 3, schedules/2), stormy("raft-kv", 5, schedules/2), carried} {
		for _, trial := range run(t, s) {
			if trial.Status != reports.StatusOK || len(trial.Drawn) == 0 {
				t.Errorf("%s had the status %s after %q", trial.Name, trial.Status, trial.Drawn)
			}
		}
	}
}
