package shrink

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/chaos"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

func parse(t *testing.T, lines ...string) (s Schedule) {
	t.Helper()
	for _, line := range lines {
		f, err := fault.Parse(line)
		if err != nil {
			t.Fatal(err)
		}
		s = append(s, f)
	}
	return s
}

func shrinker(jobs int, fails func(Schedule) bool) *Shrinker {
	return &Shrinker{Jobs: jobs, Budget: 5000, Improved: func(Schedule) {}, Fails: func(_ context.Context, _ int, s Schedule) (bool, error) { return fails(s), nil }}
}

var storm = []string{"1s cut 1>2 for 1s", "2s crash 1-4 for 4s", "3s pause 5 for 1s", "4s restart 5", "5s partition 1|rest for 2s", "6s every 1s pause 1 for 5ms"}

// needsTwo fails if node 3 is down for 300 ms or more, and a partition comes later.
func needsTwo(s Schedule) bool {
	crash := slices.IndexFunc(s, func(f fault.Fault) bool {
		return f.Action == node.FaultCrash && slices.Contains(f.Targets[0].IDs, 3) && f.For >= 300*time.Millisecond
	})
	return crash >= 0 && slices.ContainsFunc(s, func(f fault.Fault) bool { return f.Action == node.FaultPartition && f.At > s[crash].At })
}

func TestOnlyWhatTheFailureNeedsIsLeft(t *testing.T) {
	for jobs := 1; jobs <= 3; jobs++ {
		got, err := shrinker(jobs, needsTwo).Shrink(t.Context(), parse(t, storm...))
		if want := []string{"0s crash 3 for 300ms", "1ms partition 1|rest for 1ms"}; err != nil || !slices.Equal(chaos.Lines(got), want) {
			t.Errorf("%d jobs left %q, %v", jobs, chaos.Lines(got), err)
		}
	}
}

func TestAFailureThatComesEveryOtherTimeStillShrinks(t *testing.T) {
	shrunk := 0
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		got, err := shrinker(1, func(s Schedule) bool { return needsTwo(s) && random.IntN(2) == 0 }).Shrink(t.Context(), parse(t, storm...))
		if err != nil || !needsTwo(got) {
			t.Fatalf("seed %d left %q, %v", seed, chaos.Lines(got), err)
		}
		if len(got) == 2 {
			shrunk++
		}
	}
	if shrunk < 19 {
		t.Errorf("only %d of 20 schedules came down to two faults", shrunk)
	}
}

func TestATimeoutIsNotShrunkToDamageThatNobodyRepairs(t *testing.T) {
	s := shrinker(1, func(s Schedule) bool { return len(s) > 0 && s[0].Action == node.FaultCrash })
	s.KeepRepairs = true
	got, err := s.Shrink(t.Context(), parse(t, "0s crash 1-2", "0s pause 3 for 1s", "0s restart dead"))
	if want := []string{"0s crash 1", "0s restart dead"}; err != nil || !slices.Equal(chaos.Lines(got), want) {
		t.Errorf("got %q, %v", chaos.Lines(got), err)
	}
}

func TestShrinkingSaysWhyItStopped(t *testing.T) {
	_, err := shrinker(1, func(Schedule) bool { return false }).Shrink(t.Context(), parse(t, storm...))
	if err == nil || !strings.Contains(err.Error(), "did not come back") {
		t.Errorf("got %v", err)
	}
	s := shrinker(1, needsTwo)
	s.Budget = 12
	got, err := s.Shrink(t.Context(), parse(t, storm...))
	if !errors.Is(err, ErrBudget) || !needsTwo(got) || s.Trials > 14 {
		t.Errorf("%d trials left %q, %v", s.Trials, chaos.Lines(got), err)
	}
}

func TestTheRestartOfOneNodeDoesNotRepairAnother(t *testing.T) {
	for _, restarts := range [][]string{{"0s restart 1", "0s restart 2"}, {"0s restart 1-2"}} {
		s := shrinker(1, func(s Schedule) bool { return len(s) > 0 && s[0].Text == "0s crash 1-2" })
		s.KeepRepairs = true
		want := append([]string{"0s crash 1-2"}, restarts...)
		got, err := s.Shrink(t.Context(), parse(t, want...))
		if err != nil || !slices.Equal(chaos.Lines(got), want) {
			t.Errorf("got %q, %v", chaos.Lines(got), err)
		}
	}
}

func TestMovingAFaultAddsNoRepeats(t *testing.T) {
	got, err := shrinker(1, func(s Schedule) bool {
		return len(s) > 0 && s[0].Until-s[0].At >= 2*time.Second
	}).Shrink(t.Context(), parse(t, "60s every 1s reset 1-2 until 62s"))
	if want := []string{"0s every 1s reset 1|2 until 2s"}; err != nil || !slices.Equal(chaos.Lines(got), want) {
		t.Errorf("got %q, %v", chaos.Lines(got), err)
	}
}

func TestAFaultGoesIfAnotherCanDoItsWork(t *testing.T) {
	// Node 1 must be down for two seconds in all, and three other faults must happen, one of them late.
	fails := func(s Schedule) bool {
		var down time.Duration
		others := 0
		for _, f := range s {
			if f.Action == node.FaultCrash {
				down += f.For
			} else {
				others++
			}
		}
		return down >= 2*time.Second && others == 3 && fault.End(s) >= 8*time.Second
	}
	original := parse(t, "0s crash 1 for 1s", "1s crash 1 for 1s", "0s restart 2", "0s restart 3", "8s restart 4")
	for keepRepairs, want := range map[bool]int{false: 4, true: 5} {
		s := shrinker(2, fails)
		s.KeepRepairs = keepRepairs
		got, err := s.Shrink(t.Context(), original)
		if err != nil || len(got) != want || !fails(parse(t, chaos.Lines(got)...)) {
			t.Errorf("got %q, %v, want %d faults", chaos.Lines(got), err, want)
		}
	}
}

func TestAFailureOnABusyHostSaysSo(t *testing.T) {
	var trial reports.Trial
	trial.Status, trial.Error = reports.StatusTimeout, "not over."
	for hostBound, want := range map[bool]string{false: "timeout: not over", true: "timeout: not over (host-bound: this machine may be the cause)"} {
		trial.HostBound = &hostBound
		if got := new(Subject).Describe(&trial); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
