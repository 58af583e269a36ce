// Package acceptance tests the FTPS workload as its users meet it: on real
// processes, and through its parameters and results.
package acceptance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/node/ftps"
	"github.com/lossybench/lossybench/orchestrator"
)

func TestMain(m *testing.M) {
	orchestrator.Init([]node.Workload{ftps.Workload()})
	os.Exit(m.Run())
}

// patient keeps a busy machine from making members suspect each other.
const patient = "suspect-after=1m"

// A path is what a trial's packets pass through.
type path struct {
	backend   backend.Backend
	transport string
	params    map[string]string
}

var (
	kernelTCP     = path{backend: backend.Kernel, transport: "tcp"}
	kernelQUIC    = path{backend: backend.Kernel, transport: "quic"}
	userspaceTCP  = path{backend: backend.Userspace, transport: "tcp"}
	userspaceQUIC = path{backend: backend.Userspace, transport: "quic"}
)

// run returns a trial at 1% loss that the checker has passed.
func (p path) run(t *testing.T, clients int, lines ...string) trial.Report {
	t.Helper()
	if p.backend == backend.Kernel {
		namespacetest.NeedKernel(t)
	}
	spec := trialtest.Spec(t, ftps.Workload(), clients, lines...)
	spec.Network.Loss = 0.01
	settings, err := transport.Configure(p.transport, p.params)
	if err != nil {
		t.Fatal(err)
	}
	cluster, err := orchestrator.Start(t.Context(), orchestrator.Config{Backend: p.backend, Transport: settings, LogDir: t.TempDir()}, spec)
	if err != nil {
		t.Fatal(err)
	}
	report := cluster.Run(t.Context(), spec)
	if err := cluster.Close(); err != nil {
		t.Error(err)
	}
	trialtest.Expect(t, report, reports.StatusOK)
	return report
}

// over runs a test on each path, or with -short on the first.
func over(t *testing.T, paths []path, test func(*testing.T, path)) {
	t.Parallel()
	if testing.Short() {
		paths = paths[:1]
	}
	for _, p := range paths {
		t.Run(fmt.Sprintf("%s/%s", p.backend, p.transport), func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

func expectAllDelivered(t *testing.T, report trial.Report, published, delivered int64) {
	t.Helper()
	if got := report.Load; got.Published != published || got.Delivered != delivered || got.Undelivered != 0 {
		t.Errorf("published %d, delivered %d and undelivered %d; want %d, %d and 0",
			got.Published, got.Delivered, got.Undelivered, published, delivered)
	}
}

// The subscriber that restarts asks the next coordinator for every topic again.
func TestTopicsOutliveTheCoordinator(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for real suspicions")
	}
	lines := []string{"topics=12", "publish-rate=100", "duration=300ms", "suspect-after=2s", "elected kill coordinator", "elected+10ms restart 2"}
	simulated := sim.Run(t.Context(), trialtest.Spec(t, ftps.Workload(), 2, lines...), sim.Options{})
	if trialtest.Expect(t, simulated, reports.StatusOK); simulated.Messages["reply"] < 3*12 {
		t.Errorf("%d replies to 12 announcements and twice 12 subscriptions", simulated.Messages["reply"])
	}
	over(t, []path{kernelTCP, userspaceQUIC}, func(t *testing.T, p path) {
		report := p.run(t, 2, lines...)
		aboutTopics := func(gap string) bool { return strings.Contains(gap, "topics") }
		// A kill does not wait long for a process's counts, so only the next coordinator's 12 are certain.
		if slices.ContainsFunc(report.Unchecked, aboutTopics) || report.Messages["reply"] < 12 {
			t.Errorf("%d replies, and unchecked: %q", report.Messages["reply"], report.Unchecked)
		}
	})
}

// The checker compares the survivors' sequences.
func TestOrderOutlivesTheSequencer(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for real suspicions")
	}
	over(t, []path{userspaceTCP, kernelQUIC}, func(t *testing.T, p path) {
		report := p.run(t, 4, "qos=sv+ot", "publishers=2", "servers=1", "publish-rate=300", "duration=1s", "suspect-after=3s", "elected+200ms kill sequencer")
		if report.Published != 600 || report.Undelivered != 0 || report.Failover == nil || !slices.Equal(report.Faults[0].Nodes, []int{4}) {
			t.Errorf("published %d, undelivered %d, failover %v, faults %v", report.Published, report.Undelivered, report.Failover, report.Faults)
		}
	})
}

func TestGroupsOutliveAllServers(t *testing.T) {
	over(t, []path{userspaceTCP, kernelQUIC}, func(t *testing.T, p path) {
		expectAllDelivered(t, p.run(t, 3, "duration=500ms", patient, "elected kill 4-6"), 500, 1000)
	})
}

// The recorders compare every byte.
func TestPayloadsOfEverySizeArrive(t *testing.T) {
	over(t, []path{kernelTCP, userspaceQUIC}, func(t *testing.T, p path) {
		for _, size := range []string{"0", "1MiB"} {
			expectAllDelivered(t, p.run(t, 2, "size="+size, "servers=1", "publish-rate=20", "duration=100ms", patient), 2, 2)
		}
	})
}

func TestGroupsOnStreamsOfTheirOwn(t *testing.T) {
	t.Parallel()
	p := path{backend: backend.Userspace, transport: "quic", params: map[string]string{"quic-streams": "group"}}
	expectAllDelivered(t, p.run(t, 3, "topics=6", "qos=sv+ot", "servers=1", "duration=300ms", patient), 300, 600)
}

func TestAsFastAsItCan(t *testing.T) {
	t.Parallel()
	report := userspaceTCP.run(t, 2, "publish-rate=max", "qos=../../testdata/narrow.xml", "servers=1", "duration=500ms", patient)
	expectAllDelivered(t, report, report.Published, report.Published)
	if report.OfferedRate != 0 || report.Published > 0 && report.Blocked == 0 {
		t.Errorf("offered %g a second, and was blocked for %s", report.OfferedRate, report.Blocked)
	}
}
