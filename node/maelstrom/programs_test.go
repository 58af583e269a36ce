//go:build programs

package maelstrom_test

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/reports"
)

// trialsAtOnce is more than there are cores, since these trials mostly wait.
const trialsAtOnce = 8

func TestWithLossAndPartition(t *testing.T) {
	var trials errgroup.Group
	trials.SetLimit(trialsAtOnce)
	for workload := range evidence {
		for _, variant := range []string{"correct", "buggy"} {
			for language, bin := range map[string]string{
				"go": goNode(workload, variant), "python": fmt.Sprintf("bin=python3 testdata/node.py %s %s", workload, variant),
			} {
				transports := []string{"tcp", "tls", "quic"}
				if variant == "buggy" {
					// One is enough, and the workloads differ in which they get.
					transports = transports[(len(workload)+len(language))%3:][:1]
				}
				for _, transport := range transports {
					trials.Go(func() error {
						t.Run(fmt.Sprintf("%s/%s/%s/%s", workload, language, variant, transport), func(t *testing.T) {
							underLossAndPartition(t, workload, variant, transport, bin, language == "python")
						})
						return nil
					})
				}
			}
		}
	}
	_ = trials.Wait() // The subtests report for themselves.
}

func underLossAndPartition(t *testing.T, workload, variant, transport, bin string, gossips bool) {
	lines := []string{bin, "duration=1s", "op-rate=60", "elected+200ms partition 1|rest"}
	switch {
	case workload == "txn-rw-register" && gossips:
		lines = append(lines, "consistency=read-committed", "settle=3s")
	case workload == "lin-kv" || workload == "kafka" || workload == "txn-rw-register":
		lines = append(lines, "op-timeout=2s")
	case gossips && (workload == "broadcast" || workload == "g-set" || workload == "pn-counter"):
		lines = append(lines, "settle=3s")
	}
	spec := specOf(t, workload, 3, lines...)
	spec.Network.Loss = 0.02
	report := setting{transport: transport}.run(t, spec)
	expectVerdict(t, report, workload, variant)
	if len(report.Faults) != 2 || report.Packets.Sent == 0 {
		t.Errorf("got the faults %+v and the packets %+v", report.Faults, report.Packets)
	}
}

func TestWithTheTutorialNode(t *testing.T) {
	spec := specOf(t, "broadcast", 5, "bin=python3 ../../bench/examples/maelstrom/broadcast.py", "drop=5%", "settle=5s", "0s partition 1-2|rest")
	spec.Network.Loss = 0.01
	report := setting{transport: "quic"}.run(t, spec)
	if trialtest.Expect(t, report, reports.StatusOK); report.Extra["messages_cut"] == 0 || report.Extra["messages_dropped"] == 0 {
		t.Errorf("got the figures %v", report.Extra)
	}
}
