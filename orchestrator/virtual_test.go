package orchestrator_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/transport/transporttest"
	"github.com/lossybench/lossybench/orchestrator"
)

// runVirtual fails the test if any goroutine outlives the cluster.
func runVirtual(t *testing.T, config orchestrator.Config, spec trial.Spec) (report trial.Report) {
	synctest.Test(t, func(t *testing.T) { report = startCluster(t, config, spec).Run(t.Context(), spec) })
	return report
}

func onEachVirtualTransport(t *testing.T, test func(*testing.T, orchestrator.Config)) {
	for _, name := range transporttest.Ordered() {
		t.Run(name, func(t *testing.T) { test(t, clusterConfig(t, backend.Virtual, name)) })
	}
}

func TestVirtualNodesBehaveAsTheSimulatorDoes(t *testing.T) {
	onEachVirtualTransport(t, func(t *testing.T, config orchestrator.Config) {
		trialtest.Conform(t, func(t *testing.T, spec trial.Spec) trial.Report { return runVirtual(t, config, spec) })
	})
}

func TestEachMessageCostsItsReceiverThatMuchTime(t *testing.T) {
	onEachVirtualTransport(t, func(t *testing.T, config orchestrator.Config) {
		for _, config.MessageCost = range []time.Duration{0, 300 * time.Microsecond} {
			report := runVirtual(t, config, trialtest.Spec(t, trialtest.Relay(), 5))
			trialtest.ExpectRelayed(t, report, 5)
			if want := 4 * (trialtest.Delay + config.MessageCost); *report.Latency != want || report.Retransmits > 0 || *report.HostBound {
				t.Errorf("four hops took %s with %d retransmissions, want %s", report.Latency, report.Retransmits, want)
			}
		}
	})
}

// The timers are those of RFC 9002 and of Linux. Without priming, QUIC's would
// still hold four times the variation of its first sample.
func TestALostPacketCostsOneSettledTimer(t *testing.T) {
	const delay, ms = 20 * time.Millisecond, time.Millisecond
	onEachVirtualTransport(t, func(t *testing.T, config orchestrator.Config) {
		spec := trialtest.Spec(t, trialtest.Relay(), 3, "10ms link 2>3 loss=100% for 20ms")
		spec.Network.Delay = delay
		report := runVirtual(t, config, spec)
		trialtest.ExpectRelayed(t, report, 3)
		timer := 2*delay + 200*ms
		if config.Transport.Name == "quic" {
			timer = 2*delay + ms + 26*ms
		}
		if cost := *report.Latency - 2*delay; cost < timer || cost > timer+3*ms || !report.RoundTrip.Settled {
			t.Errorf("the loss cost %s with the estimate %+v, want %s", cost, report.RoundTrip, timer)
		}
	})
}

func TestAResetBreaksALinkOverTCP(t *testing.T) {
	for _, name := range []string{"tcp", "tls"} {
		trialtest.ExpectReset(t, func(t *testing.T, spec trial.Spec) trial.Report {
			return runVirtual(t, clusterConfig(t, backend.Virtual, name), spec)
		})
	}
}
