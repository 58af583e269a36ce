package orchestrator_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/orchestrator"
)

func clusterConfig(t *testing.T, b backend.Backend, transportName string) orchestrator.Config {
	t.Helper()
	if b == backend.Kernel {
		namespacetest.NeedKernel(t)
	}
	settings, err := transport.Configure(transportName, nil)
	if err != nil {
		t.Fatal(err)
	}
	return orchestrator.Config{Backend: b, Transport: settings, LogDir: t.TempDir()}
}

func startCluster(t *testing.T, config orchestrator.Config, spec trial.Spec) *orchestrator.Cluster {
	t.Helper()
	cluster, err := orchestrator.Start(t.Context(), config, spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Error(err)
		}
	})
	return cluster
}

func onEachStack(t *testing.T, test func(*testing.T, orchestrator.Config)) {
	for _, b := range []backend.Backend{backend.Kernel, backend.Userspace} {
		for _, name := range []string{"tcp", "quic"} {
			t.Run(string(b)+"/"+name, func(t *testing.T) {
				if testing.Short() && (b == backend.Kernel) != (name == "tcp") {
					t.Skip("two other pairs cover this backend and this transport")
				}
				t.Parallel()
				test(t, clusterConfig(t, b, name))
			})
		}
	}
}

func TestProcessesBehaveAsTheSimulatorDoes(t *testing.T) {
	onEachStack(t, func(t *testing.T, config orchestrator.Config) {
		trialtest.Conform(t, func(t *testing.T, spec trial.Spec) trial.Report {
			return startCluster(t, config, spec).Run(t.Context(), spec)
		})
	})
}

func TestLossIsCountedAndRepaired(t *testing.T) {
	onEachStack(t, func(t *testing.T, config orchestrator.Config) {
		spec := trialtest.Spec(t, trialtest.Chatter(), 4, "elected+500ms link 1-2 delay=1ms")
		spec.Network.Loss = 0.1
		report := startCluster(t, config, spec).Run(t.Context(), spec)
		trialtest.Expect(t, report, reports.StatusOK)
		if report.Packets.Lost == 0 || report.Retransmits == 0 || report.BrokenLinks > 0 {
			t.Errorf("at 10%% loss, got %+v", report.Traffic)
		}
	})
}

func TestAReusedClusterKeepsTrialsApart(t *testing.T) {
	spec := trialtest.Spec(t, trialtest.Relay(), 3)
	cluster := startCluster(t, clusterConfig(t, backend.Userspace, "tcp"), spec)
	for range 3 {
		trialtest.ExpectRelayed(t, cluster.Run(t.Context(), spec), 3)
		if !cluster.Suits(spec) {
			t.Fatal("a whole cluster does not suit its own trial")
		}
	}
	spec.Plan.Links = append(spec.Plan.Links, node.Link{A: 1, B: 3})
	trialtest.ExpectRelayed(t, cluster.Run(t.Context(), spec), 3)
	trialtest.Expect(t, cluster.Run(t.Context(), trialtest.Spec(t, trialtest.Relay(), 3, "elected kill 2")), reports.StatusOK)
	if cluster.Suits(spec) {
		t.Error("a cluster with a dead node suits another trial")
	}
}

func TestAHungNodeIsNamed(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for several real timeouts")
	}
	t.Parallel()
	spec := trialtest.Spec(t, trialtest.Relay(), 3, "mischief=hang")
	spec.Timeout = time.Second
	report := startCluster(t, clusterConfig(t, backend.Userspace, "tcp"), spec).Run(t.Context(), spec)
	trialtest.Expect(t, report, reports.StatusTimeout, "node 3 still waiting", "node 2 hung")
}

func TestADeadNodesLogIsKept(t *testing.T) {
	config, spec := clusterConfig(t, backend.Userspace, "tcp"), trialtest.Spec(t, trialtest.Relay(), 3, "mischief=panic")
	path := filepath.Join(config.LogDir, "node-2.log")
	trialtest.Expect(t, startCluster(t, config, spec).Run(t.Context(), spec), reports.StatusError, "node 2 died (exit status 2)", path)
	if log, err := os.ReadFile(path); !strings.Contains(string(log), "misbehave") {
		t.Errorf("the log has no stack trace: %q, %v", log, err)
	}
}

func TestALossyTrialStartsSettledOrIsMarked(t *testing.T) {
	onEachStack(t, func(t *testing.T, config orchestrator.Config) {
		spec := trialtest.Spec(t, trialtest.Relay(), 3)
		spec.Network.Loss = 1e-9
		report := startCluster(t, config, spec).Run(t.Context(), spec)
		trialtest.ExpectRelayed(t, report, 3)
		e := report.RoundTrip
		if e == nil || e.Link != 2*trialtest.Delay || e.Smoothed < e.Link*9/10 {
			t.Fatalf("the estimate is %+v on a link of %s each way", e, trialtest.Delay)
		}
		if e.Settled && e.Smoothed > e.Link+4*time.Millisecond || !e.Settled && !*report.HostBound {
			t.Errorf("the estimate is %+v, and host-bound is %v", e, report.HostBound)
		}
	})
}
