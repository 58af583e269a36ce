package paper

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// experiment gives every scenario the same trials, by their message counts.
func experiment(messages ...int64) []reports.Trial {
	var trials []reports.Trial
	for _, v := range variants {
		for _, size := range Sizes {
			for _, count := range messages {
				t := reports.Trial{Cell: reports.Cell{Workload: v.workload, Nodes: size.Nodes, Params: map[string]string{"topology": v.topology}}}
				t.Status, t.Latency, t.Messages = reports.StatusOK, new(time.Millisecond), map[string]int64{"any": count}
				trials = append(trials, t)
			}
		}
	}
	return trials
}

func TestTheMarginIsStudents(t *testing.T) {
	// The standard error is 1/√3, and t is 4.303 with two degrees of freedom.
	if got := (sample{1, 2, 3}).margin(); math.Abs(got-2.484) > 0.001 {
		t.Errorf("got %g", got)
	}
}

func TestVerdictsFollowTheData(t *testing.T) {
	around := func(mean float64) row { return row{messages: sample{mean - 1, mean, mean + 1}} }
	for _, c := range []struct {
		ring, bully, yoyo float64
		want              string
	}{
		{10, 20, 30, "holds"},
		{10, 30, 20, "no: Yo-Yo < Bully"},
		{10, 20, 21, "unclear: Bully ~ Yo-Yo"},
		{10, 21, 20, "unclear: Bully ~ Yo-Yo"},
		{30, 20, 31, "no: Bully < Ring"},
	} {
		comparison := Comparison{rows: map[variant][len(Sizes)]row{
			ringCycle: {around(c.ring)}, bullyMesh: {around(c.bully)}, yoyoTree: {around(c.yoyo)},
		}}
		if got := comparison.verdict(rankings[0], yoyoTree, 0); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestFailedAndHostBoundTrialsAreInSight(t *testing.T) {
	trials := experiment(10, 10, 10)
	trials[0].Result = reports.Result{Status: reports.StatusTimeout}
	trials[1].HostBound = new(true)
	comparison, err := tally(trials)
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	if err := comparison.Write(&page); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"2 (1 failed)", " 1 *\n", "Ring *", "CPU, not the network"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("no %q in\n%s", want, &page)
		}
	}
}

func TestOneTrialIsTooFew(t *testing.T) {
	if _, err := Compare(t.Context(), experiment(10)); err == nil || !strings.Contains(err.Error(), "too few") {
		t.Errorf("got %v", err)
	}
}
