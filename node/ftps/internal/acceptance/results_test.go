package acceptance

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/ftps"
)

// In virtual time, each result can be worked out beforehand.
const hop = trialtest.Delay

func simulate(t *testing.T, clients int, lines ...string) trial.Report {
	t.Helper()
	spec := trialtest.Spec(t, ftps.Workload(), clients, lines...)
	spec.Trace = true
	report := sim.Run(t.Context(), spec, sim.Options{})
	trialtest.Expect(t, report, reports.StatusOK)
	return report
}

func expectNear[T time.Duration | float64 | int64](t *testing.T, what string, got, want, slack T) {
	t.Helper()
	if math.Abs(float64(got-want)) > float64(slack) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, slack)
	}
}

func TestResultsOfASteadyLoad(t *testing.T) {
	for qos, hops := range map[string]int{"sv": 1, "sv+ot": 2} {
		t.Run(qos, func(t *testing.T) {
			report := simulate(t, 5, "qos="+qos, "duration=1s", "size=100")
			expectAllDelivered(t, report, 1000, 4000)
			for what, got := range map[string]*time.Duration{"median": report.Latency, "p99": report.P99, "p99.9": report.P999, "maximum": report.MaxLatency} {
				expectNear(t, what, *got, time.Duration(hops)*hop, hop/100)
			}
			// All subscribers are timed over one span, which the sequencer's head start lengthens by a hop.
			expectNear(t, "throughput", report.Throughput, 1000, float64(hops))
			expectNear(t, "throughput in bytes", report.ByteThroughput, 100_000, 100*float64(hops))
			expectNear(t, "offered rate", report.OfferedRate, 1000, 0)
			expectNear(t, "achieved rate", report.AchievedRate, 1000, 1)
			// To the gossip service, the coordinator and a majority, and back from each.
			expectNear(t, "announce", report.Announce, 6*hop, 0)
			if report.Hops != hops || report.Join < 2*hop || report.Saturated || report.Filtered != 0 || report.ViewChanges != 0 || report.Blocked != 0 {
				t.Errorf("got %d hops, saturated %t and %+v", report.Hops, report.Saturated, report.Groups)
			}
		})
	}
}

func TestHopsAreThoseOfTheMedianDeliveryUnderASequencer(t *testing.T) {
	for clients := 2; clients <= 5; clients++ {
		for publishers := 1; publishers <= clients; publishers++ {
			report := simulate(t, clients, "qos=sv+ot", fmt.Sprint("publishers=", publishers), "publish-rate=100", "duration=300ms")
			what := fmt.Sprintf("with %d clients and %d publishers, the median of %d hops", clients, publishers, report.Hops)
			expectNear(t, what, *report.Latency, time.Duration(report.Hops)*hop, hop/100)
		}
	}
}

func TestThirtyClients(t *testing.T) {
	expectAllDelivered(t, simulate(t, 30, "publishers=3", "qos=sv+ot", "publish-rate=100", "duration=100ms"), 30, 27*30)
}

// groups=3 leaves two for sv. The one subscriber takes topic 0, which shares its group with topic 2.
func TestPopularityAndTheFilter(t *testing.T) {
	const published, harmonic = 10_000, 1 + 1.0/2 + 1.0/3 + 1.0/4
	for popularity, share := range map[string][2]float64{"uniform": {0.25, 0.25}, "zipf": {1 / harmonic, 1 / harmonic / 3}} {
		t.Run(popularity, func(t *testing.T) {
			report := simulate(t, 2, "topics=4", "subscriptions=1", "groups=3", "popularity="+popularity, "publish-rate=10000", "duration=1s")
			expectNear(t, "delivered", float64(report.Delivered), published*share[0], 200)
			expectNear(t, "filtered", float64(report.Filtered), published*share[1], 200)
			expectAllDelivered(t, report, published, report.Delivered)
		})
	}
}

func TestWhoAnswersLookUps(t *testing.T) {
	for lookups, want := range map[string]int{"coordinator": 1, "any": 3} {
		t.Run(lookups, func(t *testing.T) {
			// A subscriber's last reply is the one that names the group.
			last := map[int]reports.Message{}
			for _, m := range simulate(t, 7, "lookups="+lookups, "duration=10ms").Trace.Messages {
				if m.Type == "reply" && m.To != 1 && m.Sent >= last[m.To].Sent {
					last[m.To] = m
				}
			}
			servers := map[int]bool{}
			for _, m := range last {
				servers[m.From] = true
			}
			if len(servers) != want {
				t.Errorf("the servers %v answered subscribers, want %d of them", servers, want)
			}
		})
	}
}

func TestALatePublisherShowsAsLatency(t *testing.T) {
	report := simulate(t, 3, "elected+500ms pause publisher for 300ms")
	expectAllDelivered(t, report, 2000, 4000)
	expectNear(t, "the greatest latency", *report.MaxLatency, 300*time.Millisecond+hop, 2*time.Millisecond)
	expectNear(t, "the delivery gap", *report.DeliveryGap, 300*time.Millisecond, 2*time.Millisecond)
	if report.Saturated {
		t.Error("one stall is not saturation")
	}
}

// This window holds a few messages for each round trip.
func TestALoadBeyondTheWindowSaturates(t *testing.T) {
	for rate, saturated := range map[string]bool{"200": false, "4000": true} {
		report := simulate(t, 3, "qos=../../testdata/narrow.xml", "size=700", "duration=1s", "publish-rate="+rate)
		if behind := report.AchievedRate < 0.9*report.OfferedRate; report.Saturated != saturated || behind != saturated {
			t.Errorf("offered %g and achieved %g: saturated is %t", report.OfferedRate, report.AchievedRate, report.Saturated)
		}
	}
}

func TestAnEvictedSubscribersMessagesAreUndelivered(t *testing.T) {
	report := simulate(t, 3, "heartbeat=10ms", "suspect-after=200ms", "elected+500ms pause 2 for 1s")
	expectNear(t, "undelivered", report.Undelivered, 800, 50)
	if report.Delivered+report.Undelivered != 4000 || report.P99 != nil || report.MaxLatency != nil || report.Saturated {
		t.Errorf("delivered %d, p99 %v, maximum %v, saturated %t", report.Delivered, report.P99, report.MaxLatency, report.Saturated)
	}
}

func TestResultsOfAFailover(t *testing.T) {
	report := simulate(t, 4, "qos=sv+ot", "heartbeat=10ms", "suspect-after=200ms", "elected+500ms crash sequencer")
	expectNear(t, "detection", *report.Detection, 200*time.Millisecond, 15*time.Millisecond)
	// Report, Cut, Ready and Install.
	expectNear(t, "the view change", report.ViewChange, 4*hop, 0)
	expectNear(t, "blocked", report.Blocked, 4*hop, time.Millisecond)
	expectNear(t, "failover", *report.Failover, *report.Detection+5*hop, hop)
	expectNear(t, "the delivery gap", *report.DeliveryGap, *report.Failover, 2*hop)
	if report.ViewChanges != 1 || report.Undelivered != 0 {
		t.Errorf("%d view changes, %d undelivered", report.ViewChanges, report.Undelivered)
	}
}
