package ftps_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/ftps"
)

// With five clients and three servers, the stores are the nodes 10 to 12.
func simulateDurable(t *testing.T, lines ...string) trial.Report {
	t.Helper()
	return simulateFive(t, slices.Concat([]string{"qos=durable", "duration=2s"}, lines)...)
}

func expectFigure(t *testing.T, report trial.Report, name string, least, most time.Duration) {
	t.Helper()
	if got := time.Duration(report.Extra[name]); got < least || got > most {
		t.Errorf("%s is %s, want %s to %s", name, got, least, most)
	}
}

func TestAnAcknowledgementTakesFourHopsAndOneSync(t *testing.T) {
	const want = 4*5*time.Millisecond + 3*time.Millisecond
	report := simulateDurable(t, "sync-time=3ms")
	expectFigure(t, report, "ack_latency_ns", want, want+want/1000)
	if report.Delivered != 4*200 || report.Undelivered != 0 || (*report.Latency-want).Abs() > want/1000 || len(report.Extra) != 2 {
		t.Errorf("got %+v, the latency %s and %v", report.Load, report.Latency, report.Extra)
	}
}

func TestOnlyASingleStoreSavesTwoHops(t *testing.T) {
	for stores, hops := range map[string]int{"stores=1": 2, "stores=2": 4} {
		want := time.Duration(hops)*5*time.Millisecond + 3*time.Millisecond
		report := simulateDurable(t, stores, "sync-time=3ms")
		expectFigure(t, report, "ack_latency_ns", want, want+want/1000)
		if report.Hops != hops || (*report.Latency-want).Abs() > want/1000 {
			t.Errorf("%s: a delivery takes %s in %d hops, want %s in %d", stores, report.Latency, report.Hops, want, hops)
		}
	}
}

func TestEveryDurableMessageIsMeasuredOnceWhateverRestarts(t *testing.T) {
	for i, resume := range []string{"name", "name", "name", "position", "start"} {
		report := simulateDurable(t, "resume="+resume, fmt.Sprintf("elected+%dms kill 2-5", 300+33*i), "elected+500ms kill store", "elected+1s restart dead", "elected+1500ms restart 10-12")
		if report.Delivered != 4*200 || report.Undelivered != 0 || report.Failover == nil {
			t.Errorf("resume=%s: got %+v and the failover %v", resume, report.Load, report.Failover)
		}
		expectFigure(t, report, "store_catch_up_ns", 10*time.Millisecond, time.Second)
		expectFigure(t, report, "subscriber_catch_up_ns", 40*time.Millisecond, time.Second)
	}
}

func TestAPublisherWithAMinorityOfTheStoresWaits(t *testing.T) {
	report := simulateDurable(t, "duration=3s", "elected+500ms partition 1,10|rest for 2s")
	expectFigure(t, report, "ack_p99_ns", 1900*time.Millisecond, 4*time.Second)
	if report.Delivered != 4*300 {
		t.Errorf("got %+v", report.Load)
	}
}

func TestASubscriberBehindTheRetentionIsToldAndAStoreGetsASnapshot(t *testing.T) {
	report := simulateDurable(t, "retain=8KiB", "elected+200ms kill 5,12", "elected+1500ms restart dead")
	// The subscriber was away for 130 messages. 8 KiB hold fewer than 8192/(128+128).
	if report.Undelivered < 130-32 || report.Undelivered > 170 || len(report.Unchecked) > 0 {
		t.Errorf("got %+v and %q", report.Load, report.Unchecked)
	}
	expectFigure(t, report, "store_catch_up_ns", 10*time.Millisecond, time.Second)
}

func TestTheStoresElectALeaderOnLongLinks(t *testing.T) {
	for _, stores := range []string{"stores=3", "stores=7"} {
		for seed := range uint64(5) {
			spec := trialtest.Spec(t, ftps.Workload(), 2, "qos=durable", stores, "servers=1", "publish-rate=5", "duration=1s", "suspect-after=4200ms")
			spec.Setup.Seed, spec.Network.Delay, spec.Timeout = seed, 400*time.Millisecond, 15*time.Second
			trialtest.Expect(t, sim.Run(t.Context(), spec, sim.Options{}), reports.StatusOK)
		}
	}
}
