package acceptance

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/ftps"
)

const ms = time.Millisecond

// withFaults has client 1 publish 1,000 messages a second for 2 s. The servers
// are nodes 5 to 7, and the gossip service is node 8.
func withFaults(t *testing.T, lines ...string) trial.Report {
	t.Helper()
	return simulate(t, 4, append(lines, "heartbeat=10ms", "suspect-after=200ms")...)
}

func TestEachFaultHasItsOwnOutage(t *testing.T) {
	type want struct {
		action      string
		least, most time.Duration
		unrecovered bool
	}
	for name, test := range map[string]struct {
		lines []string
		want  []want
	}{
		"a short pause":     {[]string{"elected+500ms pause publisher for 100ms"}, []want{{"pause", 99 * ms, 103 * ms, false}}},
		"a server's death":  {[]string{"elected+500ms crash coordinator"}, []want{{"crash", 0, 0, false}}},
		"a slow load":       {[]string{"publish-rate=2", "elected+100ms crash 2"}, []want{{"crash", 0, 0, false}}},
		"a share of topics": {[]string{"topics=6", "subscriptions=1", "elected+500ms crash 5"}, []want{{"crash", 0, 0, false}}},
		"a long partition":  {[]string{"elected+500ms partition 2 for 600ms"}, []want{{"partition", 595 * ms, 1200 * ms, false}}},
		"no publisher":      {[]string{"elected+500ms crash publisher"}, []want{{"crash", 1500 * ms, 1525 * ms, true}}},
		"no subscriber":     {[]string{"elected+500ms crash 2-4"}, []want{{"crash", 1500 * ms, 1525 * ms, true}}},
		// Under sv, a dead subscriber stops deliveries only for the flush.
		"two faults": {
			[]string{"elected+300ms pause publisher for 50ms", "elected+1s crash 2"},
			[]want{{"pause", 49 * ms, 53 * ms, false}, {"crash", 2 * hop, 6 * hop, false}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			report := withFaults(t, test.lines...)
			if len(report.Outages) != len(test.want) || report.Outages[0].At != report.Faults[0].At {
				t.Fatalf("got %+v for the faults %+v", report.Outages, report.Faults)
			}
			for i, w := range test.want {
				if got := report.Outages[i]; got.Action != w.action || got.Length < w.least || got.Length > w.most || got.Unrecovered != w.unrecovered {
					t.Errorf("got %+v, want %+v", got, w)
				}
			}
			if *report.FalseSuspicions != 0 || *report.FalseEvictions != 0 || report.Saturated {
				t.Errorf("%d false suspicions, %d false evictions, saturated %t", *report.FalseSuspicions, *report.FalseEvictions, report.Saturated)
			}
		})
	}
}

func TestFailoverNeedsDeliveriesToResume(t *testing.T) {
	report := withFaults(t, "elected+500ms restart 2")
	if len(report.Outages) != 1 || report.Failover == nil || *report.Failover < report.Outages[0].Length {
		t.Errorf("got the failover %v and %+v", report.Failover, report.Outages)
	}
	report = withFaults(t, "elected+500ms crash publisher", "elected+1s restart dead")
	if report.Failover == nil || *report.Failover != report.Outages[1].Length {
		t.Errorf("after a publisher's return, got the failover %v and %+v", report.Failover, report.Outages)
	}
	report = withFaults(t, "elected+400ms kill 8", "elected+500ms restart 2")
	if report.Failover != nil || !report.Outages[1].Unrecovered {
		t.Errorf("with no gossip service to rejoin through, got the failover %v and %+v", report.Failover, report.Outages)
	}
}

// Around the timeout, a view may change only after the fault is over.
func TestEveryChangeOfViewHasAFailover(t *testing.T) {
	changed := 0
	for length := 170 * ms; length <= 230*ms; length += 5 * ms {
		report := withFaults(t, "publish-rate=100", "elected+500ms partition 4 for "+length.String())
		if changed += report.ViewChanges; report.ViewChanges > 0 && report.Failover == nil {
			t.Errorf("a partition of %s brought %d views and no failover", length, report.ViewChanges)
		}
	}
	if changed == 0 {
		t.Error("no partition was long enough to change a view")
	}
}

func TestMessagesDueWhileThePublisherIsDeadAreCounted(t *testing.T) {
	report := withFaults(t, "elected+500ms crash publisher", "elected+1500ms restart dead")
	expectNear(t, "unpublished", report.Unpublished, 1100, 100)
	if report.Published+report.Unpublished != 2000 {
		t.Errorf("of 2000 messages, %d were published and %d were not", report.Published, report.Unpublished)
	}
	if report = withFaults(t, "publishers=4", "churn=2"); report.Unpublished != 0 || report.Published == 8000 {
		t.Errorf("with publishers that leave by choice, %d were published and %d unpublished", report.Published, report.Unpublished)
	}
}

func TestADelayBeyondTheTimeoutIsAFalseSuspicion(t *testing.T) {
	report := withFaults(t, "elected+500ms link 2|rest delay=700ms for 300ms")
	if *report.FalseSuspicions == 0 || *report.FalseEvictions == 0 || report.Saturated {
		t.Errorf("%d false suspicions, %d false evictions, saturated %t", *report.FalseSuspicions, *report.FalseEvictions, report.Saturated)
	}
}

func TestATrialWithNoNodeLeftFails(t *testing.T) {
	report := sim.Run(t.Context(), trialtest.Spec(t, ftps.Workload(), 3, "elected+500ms crash all"), sim.Options{})
	trialtest.Expect(t, report, reports.StatusTimeout, "the faults left no node running")
}

// The subscribers ask for more topics than a server can keep waiting.
func TestASetUpWithManySubscriptionsEnds(t *testing.T) {
	expectAllDelivered(t, simulate(t, 7, "topics=1000", "duration=10ms"), 10, 60)
}

// BenchmarkManyTopics simulates the trial that a dry run of 40 clients and 1,000 topics does.
func BenchmarkManyTopics(b *testing.B) {
	spec := trialtest.Spec(b, ftps.Workload(), 40, "topics=1000", "heartbeat=400ms", "suspect-after=4s")
	for b.Loop() {
		trialtest.Expect(b, sim.Run(b.Context(), spec, sim.Options{}), reports.StatusOK)
	}
}
