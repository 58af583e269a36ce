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
