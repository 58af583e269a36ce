package election_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/election"
)

func TestEachFaultEndsWithTheRightLeaders(t *testing.T) {
	for _, c := range []struct {
		name   string
		faults []string
		// The leaders of seven nodes, where the highest wins and where the lowest does.
		highest, lowest []int
	}{
		{"crash", []string{"elected+200ms crash leader"}, []int{6}, []int{2}},
		{"kill twice", []string{"elected kill leader", "elected+2s kill leader"}, []int{5}, []int{3}},
		{"deaths in the election", []string{"0s crash 1", "0s crash 7"}, []int{6}, []int{2}},
		{"death in the re-election", []string{"elected crash leader", "elected+505ms crash 2,6"}, []int{5}, []int{3}},
		{"the leader returns", []string{"elected crash leader", "elected+3s restart dead"}, []int{7}, []int{1}},
		{"the leader wakes", []string{"elected pause leader for 3s"}, []int{7}, []int{1}},
		{"split", []string{"elected partition 1-3|4-7"}, []int{3, 7}, []int{1, 4}},
		{"healed split", []string{"elected partition 1-3|4-7", "elected+3s heal"}, []int{7}, []int{1}},
		{"one survivor", []string{"elected crash 1-3,5-7"}, []int{4}, []int{4}},
	} {
		for _, workload := range workloads() {
			t.Run(c.name+"/"+workload.Name, func(t *testing.T) {
				lines, want := c.faults, c.highest
				if workload.Name == "yoyo" {
					lines, want = slices.Concat(lines, []string{"topology=complete"}), c.lowest
				}
				report := sim.Run(t.Context(), trialtest.Spec(t, workload, 7, lines...), sim.Options{})
				trialtest.Expect(t, report, reports.StatusOK)
				if report.Leader != want[0] || len(want) > 1 && !slices.Equal(report.Leaders, want) || report.Failover == nil {
					t.Errorf("got %+v and the failover %v, want the leaders %v", report.Election, report.Failover, want)
				}
			})
		}
	}
}

func TestFailoverIsDetectionThenAnElection(t *testing.T) {
	const delay, heartbeat, silence, answer = trialtest.Delay, 100 * time.Millisecond, 400 * time.Millisecond, 300 * time.Millisecond
	lines := []string{"heartbeat=100ms", "suspect-after=400ms", "elected+1s crash leader"}
	for _, c := range []struct {
		spec        trial.Spec
		least, most time.Duration // of the re-election
	}{
		// The heir may have to be told, then waits in vain, then announces.
		{trialtest.Spec(t, election.Bully(), 6, append(lines, "answer-timeout=300ms")...), answer + delay, answer + 2*delay},
		// A dial past the dead node, then two laps of five.
		{trialtest.Spec(t, election.Ring(), 6, lines...), 11 * delay, 11 * delay},
		// Each neighbour of the dead node must notice for itself.
		{trialtest.Spec(t, election.YoYo(), 6, append(lines, "topology=complete")...), 10 * delay, 2*heartbeat + 11*delay},
	} {
		for trialSeed := range 20 {
			report := sim.Run(t.Context(), seeded(t, c.spec, trialSeed), sim.Options{})
			trialtest.Expect(t, report, reports.StatusOK)
			detection, reelection := *report.Detection, *report.Reelection
			if detection < silence-heartbeat || detection > silence+heartbeat+delay || reelection < c.least || reelection > c.most ||
				*report.Failover != detection+reelection || report.Leaderless <= detection || report.Leaderless > *report.Failover ||
				*report.FalseSuspicions+report.FalseTimeouts > 0 || report.TwoLeaders > 0 || report.LeaderChanges != 1 {
				t.Errorf("%s, seed %d: detected in %s, with %+v", c.spec.Workload.Name, trialSeed, detection, report.Election)
			}
		}
	}
}

func TestYoYoElectsInEachComponent(t *testing.T) {
	spec := trialtest.Spec(t, election.YoYo(), 5, "topology="+saved(t, "4 2\n2 1\n1 5\n5 3\n"), "elected crash leader")
	report := sim.Run(t.Context(), spec, sim.Options{})
	if trialtest.Expect(t, report, reports.StatusOK); !slices.Equal(report.Leaders, []int{2, 3}) {
		t.Errorf("got the leaders %v", report.Leaders)
	}
}

func TestAHastyBullyIsCounted(t *testing.T) {
	report := sim.Run(t.Context(), trialtest.Spec(t, election.Bully(), 4, "answer-timeout=3ms"), sim.Options{})
	trialtest.Expect(t, report, reports.StatusOK)
	if report.Leader != 4 || report.FalseTimeouts == 0 || report.TwoLeaders == 0 {
		t.Errorf("with a timeout below the round trip, got %+v", report.Election)
	}
}

func TestASlowLinkCausesFalseSuspicions(t *testing.T) {
	for _, workload := range workloads() {
		report := sim.Run(t.Context(), trialtest.Spec(t, workload, 4, "elected+1s link leader|rest delay=1s for 2s"), sim.Options{})
		if trialtest.Expect(t, report, reports.StatusOK); *report.FalseSuspicions == 0 {
			t.Errorf("%s: got %+v", workload.Name, report.Election)
		}
	}
}

// The timeouts here are those of fast links.
func TestElectionsConvergeOnLinksSlowerThanTheirTimeouts(t *testing.T) {
	for _, workload := range workloads() {
		for _, delay := range []string{"400ms", "1500ms"} {
			spec := trialtest.Spec(t, workload, 5, "elected link all delay="+delay, "elected+1s crash leader")
			spec.Timeout = 5 * time.Minute
			if report := sim.Run(t.Context(), spec, sim.Options{}); report.Status != reports.StatusOK {
				t.Errorf("%s at %s: %s", workload.Name, delay, report.Error)
			}
		}
	}
}

// Node 2 still hears node 3, so only node 3's word tells it that their link is of no use.
func TestYoYoGoesRoundAOneWayCutThatNeverHeals(t *testing.T) {
	spec := trialtest.Spec(t, election.YoYo(), 4, "topology=complete", "elected cut 2>3", "elected+2s crash 1")
	report := sim.Run(t.Context(), spec, sim.Options{})
	if trialtest.Expect(t, report, reports.StatusOK); report.Leader != 2 || report.Leaders != nil {
		t.Errorf("got %+v", report.Election)
	}
}

// The failover counts from the pause's end, and so hides who was leaderless longest.
func TestAPausesOutageCountsFromItsStart(t *testing.T) {
	const silence, answer = 400 * time.Millisecond, 500 * time.Millisecond
	report := sim.Run(t.Context(), trialtest.Spec(t, election.Bully(), 5, "elected+1s pause leader for 5s"), sim.Options{})
	trialtest.Expect(t, report, reports.StatusOK)
	if len(report.Outages) != 1 || (report.Outages[0].Length-silence-answer).Abs() > 110*time.Millisecond || *report.Failover > 110*time.Millisecond {
		t.Errorf("got %+v and the failover %s", report.Outages, report.Failover)
	}
}

func TestAKillWithALengthHasAnOutageAndARestartHasOnlyOne(t *testing.T) {
	for line, action := range map[string]string{"elected kill leader for 2s": "kill", "elected restart leader": "restart"} {
		report := sim.Run(t.Context(), trialtest.Spec(t, election.Bully(), 3, line), sim.Options{})
		if len(report.Outages) != 1 || report.Outages[0].Action != action || report.Outages[0].Length == 0 {
			t.Errorf("%s: got %+v", line, report.Outages)
		}
	}
}

func TestTranscripts(t *testing.T) {
	for name, spec := range map[string]trial.Spec{
		"bully":       trialtest.Spec(t, election.Bully(), 4),
		"bully-crash": trialtest.Spec(t, election.Bully(), 3, "elected crash leader"),
		"ring":        trialtest.Spec(t, election.Ring(), 3, "initiator=2"),
		"ring-crash":  trialtest.Spec(t, election.Ring(), 4, "elected crash leader"),
		"yoyo":        trialtest.Spec(t, election.YoYo(), 4, "topology="+saved(t, "1 3\n3 2\n2 4\n")),
	} {
		var transcript, got strings.Builder
		trialtest.Expect(t, sim.Run(t.Context(), spec, sim.Options{Transcript: &transcript}), reports.StatusOK)
		for line := range strings.Lines(transcript.String()) {
			if !strings.HasSuffix(line, " heartbeat\n") && !strings.HasSuffix(line, " alive\n") {
				got.WriteString(line)
			}
		}
		trialtest.ExpectTranscript(t, name, got.String())
	}
}
