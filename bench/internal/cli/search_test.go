package cli_test

import (
	"bufio"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

func searchCommand(t *testing.T, out, flags string) *exec.Cmd {
	return exec.CommandContext(t.Context(), "lossybench", append([]string{"search", "--out", out}, strings.Fields(flags)...)...)
}

func searched(t *testing.T, out, flags string) *reports.Run {
	t.Helper()
	output, err := searchCommand(t, out, flags).CombinedOutput()
	if err != nil {
		t.Fatalf("%s%v", output, err)
	}
	run, err := reports.LoadRun(out)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// Ring takes 9 hops on 5 nodes. Jitter is symmetric, so it leaves the median at 9 delays.
func TestSearchFindsBoundariesKnownFromTheory(t *testing.T) {
	const theory, within, usualTrials = 200 * time.Millisecond / 9, 0.05, 20
	grid := usualTrials * math.Log(1000/5) / math.Log(1+within)
	for name, network := range map[string]string{"deterministic": "--network sim", "noisy": "--network virtual --jitter 2ms"} {
		t.Run(name, func(t *testing.T) {
			if name == "noisy" && testing.Short() {
				t.Skip("it runs hundreds of trials in virtual time")
			}
			run := searched(t, t.TempDir(), "--workload ring --vary delay=5ms..1s --expect latency<200ms "+network)
			found := run.Manifests[0].Search
			low, _ := time.ParseDuration(found.Low)
			high, _ := time.ParseDuration(found.High)
			t.Logf("%s to %s in %d trials, where a grid takes %.0f", low, high, len(run.Trials), grid)
			if low > theory || high < theory || high.Seconds() > (1+within)*low.Seconds() || float64(len(run.Trials)) >= grid/5 {
				t.Errorf("want a narrow bracket around %s, in under a fifth of the grid's trials", theory)
			}
		})
	}
}

func TestInterruptedSearchGoesOnAsItWouldHave(t *testing.T) {
	const flags = "--workload ring --network sim --set initiator=random --vary delay=1ms..1s --expect latency<200ms --budget 400 --within 50%"
	outline := func(run *reports.Run) (trials []uint64) {
		for _, trial := range run.Trials {
			trials = append(trials, trial.Seed)
		}
		return trials
	}
	want := outline(searched(t, t.TempDir(), flags))
	if len(slices.Compact(slices.Sorted(slices.Values(want)))) != len(want) {
		t.Error("two trials of a search share a seed")
	}

	out := filepath.Join(t.TempDir(), "out")
	cmd := searchCommand(t, out, flags)
	progress, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines, count := bufio.NewScanner(progress), 1; lines.Scan(); count++ {
		if count == 3 {
			_ = cmd.Process.Signal(os.Interrupt)
		}
	}
	_ = cmd.Wait() // On a busy machine, the search may end before the signal comes.
	if got := outline(searched(t, out, "--resume")); !slices.Equal(got, want) {
		t.Errorf("the resumed search ran %d trials, which are not the %d of a whole one", len(got), len(want))
	}
}
