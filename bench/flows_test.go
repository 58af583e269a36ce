package bench_test

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/reports"
)

const uplinkRate = 2e6

// sharedUplink has node 1 send to nodes 2 and 3 through one queue.
func sharedUplink(params map[string]string) bench.Scenario {
	return bench.Scenario{
		Workloads: []string{"flows"}, Nodes: []int{3}, Network: "virtual", Trials: 1, Params: params,
		Link: map[string]string{"delay": "10ms", "node-rate": "2mbit", "queue": "25kB"},
	}
}

func flowTrials(t *testing.T, s bench.Scenario) []reports.Trial {
	t.Helper()
	run, err := bench.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return run.Trials
}

func totalBytes(bytes []int64) (total float64) {
	for _, some := range bytes {
		total += float64(some)
	}
	return total
}

func isNear(got, want, tolerance float64) bool { return math.Abs(got/want-1) <= tolerance }

func TestMixedFlowsFillTheLinkAndNeverExceedIt(t *testing.T) {
	t.Parallel()
	trial := flowTrials(t, sharedUplink(map[string]string{"flows": "1>2:TLS/cubic 1>3:quic@1s 1>2", "duration": "4s"}))[0]
	var names []string
	for _, f := range trial.Each {
		names = append(names, f.Name)
		if f.Goodput <= 0 || slices.Max(f.Window) < 2*1400 || slices.Max(f.Window) > 200_000 {
			t.Errorf("%s had %.0f bit/s, and a window of up to %d bytes", f.Name, f.Goodput, slices.Max(f.Window))
		}
	}
	if !slices.Equal(names, []string{"1>2:tls/cubic", "1>3:quic@1s", "1>2:tcp"}) {
		t.Errorf("the flows are %q", names)
	}
	var bytes float64
	for step := range trial.Each[0].Bytes {
		for _, f := range trial.Each {
			bytes += float64(f.Bytes[step])
		}
		elapsed := trial.Step * time.Duration(step+1)
		if 8*bytes > uplinkRate*elapsed.Seconds() {
			t.Fatalf("%.0f bytes had arrived after %s", bytes, elapsed)
		}
	}
	if trial.Goodput < 0.85*uplinkRate || !isNear(trial.Goodput, 8*bytes/4, 0.001) {
		t.Errorf("the goodput is %.0f, of %.0f bytes", trial.Goodput, bytes)
	}

	// A late flow's goodput and the index count only from its start.
	late, start := trial.Each[1], int(time.Second/trial.Step)
	if totalBytes(late.Bytes[:start]) != 0 || totalBytes(late.Window[:start]) != 0 || !isNear(late.Goodput, 8*totalBytes(late.Bytes)/3, 0.001) {
		t.Errorf("the late flow has %.0f bit/s from %v", late.Goodput, late.Bytes)
	}
	a, b, c := totalBytes(trial.Each[0].Bytes[start:]), totalBytes(late.Bytes), totalBytes(trial.Each[2].Bytes[start:])
	if want := (a + b + c) * (a + b + c) / (3 * (a*a + b*b + c*c)); !isNear(*trial.Jain, want, 0.01) {
		t.Errorf("Jain's index is %f, want %f", *trial.Jain, want)
	}
	// 25 kB take 100 ms.
	if *trial.PingWait < 50*time.Millisecond || *trial.PingWait > 106*time.Millisecond || (*trial.Latency-*trial.PingWait).Round(time.Millisecond) != 21*time.Millisecond {
		t.Errorf("the ping took %s, and waited %s", trial.Latency, trial.PingWait)
	}
}

func TestTransportChoosesOnlyForFlowsThatNameNone(t *testing.T) {
	t.Parallel()
	s := sharedUplink(map[string]string{"flows": "1>2 1>3:tcp, 1>2:quic", "duration": "100ms"})
	s.Transports = []string{"tcp", "quic"}
	var got []string
	for _, trial := range flowTrials(t, s) {
		got = append(got, trial.Transport+" "+trial.Each[0].Name)
	}
	slices.Sort(got)
	if !slices.Equal(got, []string{"none 1>2:quic", "quic 1>2:quic", "tcp 1>2:tcp"}) {
		t.Errorf("got %q", got)
	}
}

func TestASeedRepeatsItsFlowsAndAnotherDiffers(t *testing.T) {
	t.Parallel()
	s := sharedUplink(map[string]string{"flows": "1>2 1>2 1>3", "duration": "2s"})
	s.Trials, s.Jobs = 2, 1
	first, again := flowTrials(t, s), flowTrials(t, s)
	if !reflect.DeepEqual(first[0].Outcome, again[0].Outcome) || reflect.DeepEqual(first[0].Each, first[1].Each) {
		t.Errorf("seed 1 gave %f and %f bit/s, and seed 2 %f", first[0].Each[0].Goodput, again[0].Each[0].Goodput, first[1].Each[0].Goodput)
	}
}

func TestFlowsResumeAfterAFault(t *testing.T) {
	t.Parallel()
	for _, faults := range [][]string{{"1s kill 1", "2s restart 1"}, {"1s crash 2", "2s restart 2"}, {"1s partition 1|rest for 1s"}} {
		s := sharedUplink(map[string]string{"flows": "1>2:tcp 1>2:quic", "duration": "6s"})
		s.Faults, s.Link["node-rate"] = faults, "1mbit"
		trial := flowTrials(t, s)[0]
		second := int(time.Second / trial.Step)
		for _, f := range trial.Each {
			if totalBytes(f.Bytes[second*3/2:2*second]) != 0 || totalBytes(f.Bytes[5*second:]) == 0 {
				t.Errorf("%q: %s read %v", faults, f.Name, f.Bytes)
			}
		}
	}
}

func TestAFlowThatGetsNothingHasNoIndex(t *testing.T) {
	t.Parallel()
	s := sharedUplink(map[string]string{"flows": "1>2", "duration": "1s"})
	s.Link["loss"] = "100%"
	trial := flowTrials(t, s)[0]
	if trial.Goodput != 0 || trial.Jain != nil || trial.PingWait != nil || trial.Latency != nil || trial.Undelivered != 20 {
		t.Errorf("got %+v and %+v", trial.Flows, trial.Load)
	}
}

func TestALongerPathIsNoWait(t *testing.T) {
	t.Parallel()
	s := sharedUplink(map[string]string{"flows": "1>2", "duration": "1s"})
	s.Faults = []string{"200ms link 1-2 delay=50ms"}
	trial := flowTrials(t, s)[0]
	if trial.PingWait != nil || trial.Latency == nil {
		t.Errorf("the ping took %v, and waited %v", trial.Latency, trial.PingWait)
	}
}

func TestSendersOnTheKernelAnswerMarks(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits in real time")
	}
	namespacetest.NeedKernel(t)
	t.Parallel()
	s := sharedUplink(map[string]string{"flows": "1>2", "ping": "2>3", "duration": "3s"})
	s.Network, s.Transports = "kernel", []string{"tcp", "quic"}
	// No window can fill this queue, and the ping does not cross it.
	s.Link["queue"], s.Link["aqm"], s.Link["ecn"] = "100MB", "codel", "true"
	for _, trial := range flowTrials(t, s) {
		windows := slices.DeleteFunc(trial.Each[0].Window, func(bytes int64) bool { return bytes == 0 })
		if trial.Packets.Marked <= trial.Packets.QueueDrops || slices.IsSorted(windows) {
			t.Errorf("%s: the packets were %+v, and the window went %v", trial.Transport, trial.Packets, windows)
		}
	}
}

func TestFlowsRunOnProcesses(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits in real time")
	}
	for _, network := range []string{"userspace", "kernel"} {
		t.Run(network, func(t *testing.T) {
			t.Parallel()
			if network == "kernel" {
				namespacetest.NeedKernel(t)
			}
			s := sharedUplink(map[string]string{"flows": "1>2:tcp 1>3:quic", "duration": "2s"})
			s.Network = network
			trial := flowTrials(t, s)[0]
			for _, f := range trial.Each {
				if f.Goodput <= 0 || slices.Max(f.Window) == 0 || trial.Goodput > uplinkRate {
					t.Errorf("%s had %.0f of %.0f bit/s, and a window of up to %d bytes", f.Name, f.Goodput, trial.Goodput, slices.Max(f.Window))
				}
			}
		})
	}
}

func TestFlowsRefuse(t *testing.T) {
	for _, c := range []struct {
		params map[string]string
		want   string
	}{
		{map[string]string{"flows": "1"}, "put quotes around it"},
		{map[string]string{"flows": "1>1"}, "two different nodes"},
		{map[string]string{"flows": "1>4"}, "needs --nodes 4"},
		{map[string]string{"flows": "1>2:sctp"}, `"sctp"`},
		{map[string]string{"flows": "1>2:quic/cubic"}, "tcp-congestion"},
		{map[string]string{"flows": "1>2@5"}, "the start of"},
		{map[string]string{"flows": "1>2@30s"}, "starts too late"},
		{map[string]string{"flows": strings.Repeat("1>2 ", 257)}, "limit of 256"},
		{map[string]string{"ping": "1>9"}, "the ping 1>9 needs"},
		{map[string]string{"ping-interval": "1ms", "duration": "1h"}, "raise ping-interval"},
	} {
		_, err := bench.Run(t.Context(), sharedUplink(c.params))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60v: got %v, want %q", c.params, err, c.want)
		}
	}
}

// The bounds follow from the queue's size and from RFC 8289. Linux's own qdiscs gave 157, 5.6 and 3.2 ms.
func TestQueueManagementCuresBufferbloat(t *testing.T) {
	if testing.Short() {
		t.Skip("it sends 200,000 packets")
	}
	t.Parallel()
	all := flowTrials(t, bench.Scenario{File: "examples/bufferbloat.yaml", Trials: 1})
	edges, waits := map[string]*reports.Edge{}, map[string]time.Duration{}
	for _, trial := range all {
		edge := trial.Bottleneck()
		edges[string(edge.AQM)], waits[string(edge.AQM)] = edge, *trial.PingWait
		// Each full packet has 1448 bytes of payload. The rest of the edge's bytes were sent twice, or are still on their way.
		if !isNear(trial.Goodput, edge.Utilisation*10e6*1448/1500, 0.01) || trial.Goodput > 10e6*1448/1500 || *trial.Jain < 0.95 {
			t.Errorf("%s: %.0f bit/s at a utilisation of %.3f, and an index of %.3f", edge.AQM, trial.Goodput, edge.Utilisation, *trial.Jain)
		}
	}
	fifo, codel := edges[""], edges[string(link.CoDel)]
	if fifo.Utilisation < 0.9 || !isNear(fifo.DelayMax.Seconds(), 0.2, 0.01) || !isNear(fifo.DelayMedian.Seconds(), 0.157, 0.15) {
		t.Errorf("fifo: a utilisation of %.3f, and delays of %s and at most %s", fifo.Utilisation, fifo.DelayMedian, fifo.DelayMax)
	}
	if codel.Utilisation < 0.9 || codel.DelayMedian > 15*time.Millisecond || waits[string(link.FQCoDel)] > 3*time.Millisecond {
		t.Errorf("codel: a utilisation of %.3f and a delay of %s; the pings waited %v", codel.Utilisation, codel.DelayMedian, waits)
	}
}

func TestVirtualTimeNeedsALimitOnEachFlow(t *testing.T) {
	s := sharedUplink(map[string]string{"flows": "1>3 1>2", "duration": "100ms"})
	s.Link = map[string]string{"graph": "dumbbell", "rate": "1mbit", "delay": "10ms"}
	_, err := bench.Run(t.Context(), s)
	if err == nil || !strings.Contains(err.Error(), "nothing limits the flow 1>2") {
		t.Errorf("a flow beside the bottleneck got %v", err)
	}
	s.Link = map[string]string{"loss": "1%", "delay": "10ms"}
	flowTrials(t, s)
}
