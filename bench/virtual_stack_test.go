package bench_test

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/reports"
)

func oneVirtualTrial(t *testing.T, s bench.Scenario) reports.Trial {
	t.Helper()
	s.Network, s.Trials = "virtual", 1
	run, err := bench.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return run.Trials[0]
}

func TestQUICLearnsTheRoundTripOfALinkWithoutDelay(t *testing.T) {
	trial := oneVirtualTrial(t, bench.Scenario{
		Workloads: []string{"ring"}, Nodes: []int{5}, Transports: []string{"quic"}, Link: map[string]string{"loss": "20%"},
	})
	// A probe timeout is 27 ms if the round trip is known, and over 100 ms if not.
	if lost := time.Duration(trial.Packets.Lost); *trial.Latency < time.Millisecond || *trial.Latency > lost*60*time.Millisecond {
		t.Errorf("%d losses took %s", trial.Packets.Lost, trial.Latency)
	}
}

func TestAVirtualAnswerCarriesTheAcknowledgement(t *testing.T) {
	trial := oneVirtualTrial(t, bench.Scenario{
		Workloads: []string{"echo"}, Nodes: []int{2}, Link: map[string]string{"delay": "5ms", "jitter": "2ms"}, Params: map[string]string{"rounds": "300"},
	})
	// Behind a separate acknowledgement, each way would take the longer of two delays: 11.3 ms in all.
	if trial.Packets.Sent > 605 || (*trial.Latency-10*time.Millisecond).Abs() > 400*time.Microsecond {
		t.Errorf("300 round trips of 10 ms took %d packets, and %s each", trial.Packets.Sent, trial.Latency)
	}
}

func TestASaturatedVirtualSenderHasLinuxsBuffer(t *testing.T) {
	trial := oneVirtualTrial(t, bench.Scenario{
		Workloads: []string{"ftps"}, Nodes: []int{2}, Link: map[string]string{"delay": "1ms", "rate": "2mbit"},
		Params: map[string]string{"publish-rate": "max", "duration": "500ms"},
	})
	// The median is 1.4 s on the kernel's stack, and 3.5 s with a send buffer of 1 MiB.
	if *trial.Latency > 2*time.Second {
		t.Errorf("the median message waited %s", trial.Latency)
	}
}

func TestAPauseInterruptsABusyNode(t *testing.T) {
	trial := oneVirtualTrial(t, bench.Scenario{
		Workloads: []string{"stream"}, Nodes: []int{2}, MessageCost: 10 * time.Millisecond, Faults: []string{"200ms pause 2 for 500ms"},
		Link: map[string]string{"delay": "1ms"}, Params: map[string]string{"size": "128", "bytes": "12800"},
	})
	if (*trial.Latency - 1500*time.Millisecond).Abs() > 15*time.Millisecond {
		t.Errorf("a second of work and half a second of pause took %s", trial.Latency)
	}
}

func TestARestartDoesNotWaitForABusyNodesBacklog(t *testing.T) {
	trial := oneVirtualTrial(t, bench.Scenario{
		Workloads: []string{"bully"}, Nodes: []int{12}, MessageCost: 100 * time.Millisecond, Faults: []string{"200ms restart 12"},
		Link: map[string]string{"delay": "1ms"}, Params: map[string]string{"initiator": "all"},
	})
	if kill, restart := trial.Faults[0], trial.Faults[1]; restart.At != kill.At {
		t.Errorf("the node was killed at %s, and restarted at %s", kill.At, restart.At)
	}
}
