package election_test

import (
	"os"
	"testing"

	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/node/election"
	"github.com/lossybench/lossybench/orchestrator"
)

func TestMain(m *testing.M) {
	orchestrator.Init(workloads())
	os.Exit(m.Run())
}

func runOnProcesses(t *testing.T, transportName string, spec trial.Spec) trial.Report {
	t.Helper()
	backend, _, err := orchestrator.ChooseBackend("auto")
	if err != nil {
		t.Fatal(err)
	}
	settings, err := transport.Configure(transportName, nil)
	if err != nil {
		t.Fatal(err)
	}
	cluster, err := orchestrator.Start(t.Context(), orchestrator.Config{Backend: backend, Transport: settings, LogDir: t.TempDir()}, spec)
	if err != nil {
		t.Fatal(err)
	}
	report := cluster.Run(t.Context(), spec)
	if err := cluster.Close(); err != nil {
		t.Error(err)
	}
	return report
}

func TestProcessesSendWhatTheoryCounts(t *testing.T) {
	transports := []string{"tcp", "tls", "quic"}
	for i, c := range exactCases(t, 5) {
		name := transports[i%len(transports)]
		t.Run(c.name+"/"+name, func(t *testing.T) {
			if testing.Short() && i%4 != 0 {
				t.Skip("each case starts a cluster of processes")
			}
			// No timeout may fire, however busy the machine is.
			for _, timeout := range []string{"answer-timeout", "leader-timeout", "lap-timeout"} {
				c.spec.Setup.Params.Values[timeout] = "1h"
			}
			report := runOnProcesses(t, name, c.spec)
			if c.expect(t, report); *report.Latency < c.ideal() {
				t.Errorf("it took %s, below the ideal %s", report.Latency, c.ideal())
			}
		})
	}
}

func TestProcessesFailOver(t *testing.T) {
	for _, c := range []struct {
		workload  node.Workload
		transport string
		heir      int
	}{{election.Bully(), "tcp", 3}, {election.Ring(), "quic", 3}, {election.YoYo(), "tls", 2}} {
		t.Run(c.workload.Name, func(t *testing.T) {
			t.Parallel()
			lines := []string{"elected crash leader"}
			if c.workload.Name == "yoyo" {
				lines = append(lines, "topology=ring")
			}
			report := runOnProcesses(t, c.transport, trialtest.Spec(t, c.workload, 4, lines...))
			// Only Bully's leader sends heartbeats, and this one may die before its first.
			beat := report.Background["heartbeat"] > 0 || c.workload.Name == "bully"
			if trialtest.Expect(t, report, reports.StatusOK); report.Leader != c.heir || report.Failover == nil || !beat {
				t.Errorf("got %+v, the failover %v and the heartbeats %v", report.Election, report.Failover, report.Background)
			}
		})
	}
}
