package flows_test

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/reports"
)

func TestMain(m *testing.M) {
	bench.Init()
	m.Run()
}

type set = map[string]string

const capacity = 2e6

// uplink has node 1 send to nodes 2 and 3 through one queue.
func uplink(params set) bench.Scenario {
	return bench.Scenario{
		Workloads: []string{"flows"}, Nodes: []int{3}, Network: "virtual", Trials: 1, Params: params,
		Link: set{"delay": "10ms", "node-rate": "2mbit", "queue": "25kB"},
	}
}

func trials(t *testing.T, s bench.Scenario) []reports.Trial {
	t.Helper()
	run, err := bench.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return run.Trials
}

func sum(bytes []int64) (total float64) {
	for _, some := range bytes {
		total += float64(some)
	}
	return total
}

func near(got, want, tolerance float64) bool { return math.Abs(got/want-1) <= tolerance }

func TestMixedFlowsFillTheLinkAndNeverExceedIt(t *testing.T) {
	t.Parallel()
	trial := trials(t, uplink(set{"flows": "1>2:TLS/cubic 1>3:quic@1s 1>2", "duration": "4s"}))[0]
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
		if 8*bytes > capacity*elapsed.Seconds() {
			t.Fatalf("%.0f bytes had arrived after %s", bytes, elapsed)
		}
	}
	if trial.Goodput < 0.85*capacity || !near(trial.Goodput, 8*bytes/4, 0.001) {
		t.Errorf("the goodput is %.0f, of %.0f bytes", trial.Goodput, bytes)
	}

	// A late flow's goodput and the index count only from its start.
	late, start := trial.Each[1], int(time.Second/trial.Step)
	if sum(late.Bytes[:start]) != 0 || sum(late.Window[:start]) != 0 || !near(late.Goodput, 8*sum(late.Bytes)/3, 0.001) {
		t.Errorf("the late flow has %.0f bit/s from %v", late.Goodput, late.Bytes)
	}
	a, b, c := sum(trial.Each[0].Bytes[start:]), sum(late.Bytes), sum(trial.Each[2].Bytes[start:])
	if want := (a + b + c) * (a + b + c) / (3 * (a*a + b*b + c*c)); !near(*trial.Jain, want, 0.01) {
		t.Errorf("Jain's index is %f, want %f", *trial.Jain, want)
	}
	// 25 kB take 100 ms.
	if *trial.PingWait < 50*time.Millisecond || *trial.PingWait > 106*time.Millisecond || (*trial.Latency-*trial.PingWait).Round(time.Millisecond) != 21*time.Millisecond {
		t.Errorf("the ping took %s, and waited %s", trial.Latency, trial.PingWait)
	}
}

func TestTransportChoosesOnlyForFlowsThatNameNone(t *testing.T) {
	t.Parallel()
	s := uplink(set{"flows": "1>2 1>3:tcp, 1>2:quic", "duration": "100ms"})
	s.Transports = []string{"tcp", "quic"}
	var got []string
	for _, trial := range trials(t, s) {
		got = append(got, trial.Transport+" "+trial.Each[0].Name)
	}
	slices.Sort(got)
	if !slices.Equal(got, []string{"none 1>2:quic", "quic 1>2:quic", "tcp 1>2:tcp"}) {
		t.Errorf("got %q", got)
	}
}

func TestASeedRepeatsAndAnotherDiffers(t *testing.T) {
	t.Parallel()
	s := uplink(set{"flows": "1>2 1>2 1>3", "duration": "2s"})
	s.Trials, s.Jobs = 2, 1
	first, again := trials(t, s), trials(t, s)
	if !reflect.DeepEqual(first[0].Outcome, again[0].Outcome) || reflect.DeepEqual(first[0].Each, first[1].Each) {
		t.Errorf("seed 1 gave %f and %f bit/s, and seed 2 %f", first[0].Each[0].Goodput, again[0].Each[0].Goodput, first[1].Each[0].Goodput)
	}
}

func TestFlowsResumeAfterAFault(t *testing.T) {
	t.Parallel()
	for _, faults := range [][]string{{"1s kill 1", "2s restart 1"}, {"1s crash 2", "2s restart 2"}, {"1s partition 1|rest for 1s"}} {
		s := uplink(set{"flows": "1>2:tcp 1>2:quic", "duration": "6s"})
		s.Faults, s.Link["node-rate"] = faults, "1mbit"
		trial := trials(t, s)[0]
		second := int(time.Second / trial.Step)
		for _, f := range trial.Each {
			if sum(f.Bytes[second*3/2:2*second]) != 0 || sum(f.Bytes[5*second:]) == 0 {
				t.Errorf("%q: %s read %v", faults, f.Name, f.Bytes)
			}
		}
	}
}

func TestAFlowThatGetsNothingHasNoIndex(t *testing.T) {
	t.Parallel()
	s := uplink(set{"flows": "1>2", "duration": "1s"})
	s.Link["loss"] = "100%"
	trial := trials(t, s)[0]
	if trial.Goodput != 0 || trial.Jain != nil || trial.PingWait != nil || trial.Latency != nil || trial.Undelivered != 20 {
		t.Errorf("got %+v and %+v", trial.Flows, trial.Load)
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
			s := uplink(set{"flows": "1>2:tcp 1>3:quic", "duration": "2s"})
			s.Network = network
			trial := trials(t, s)[0]
			for _, f := range trial.Each {
				if f.Goodput <= 0 || slices.Max(f.Window) == 0 || trial.Goodput > capacity {
					t.Errorf("%s had %.0f of %.0f bit/s, and a window of up to %d bytes", f.Name, f.Goodput, trial.Goodput, slices.Max(f.Window))
				}
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		params set
		want   string
	}{
		{set{"flows": "1"}, "put quotes around it"},
		{set{"flows": "1>1"}, "two different nodes"},
		{set{"flows": "1>4"}, "needs --nodes 4"},
		{set{"flows": "1>2:sctp"}, `"sctp"`},
		{set{"flows": "1>2:quic/cubic"}, "tcp-congestion"},
		{set{"flows": "1>2@5"}, "the start of"},
		{set{"flows": "1>2@30s"}, "starts too late"},
		{set{"flows": strings.Repeat("1>2 ", 257)}, "limit of 256"},
		{set{"ping": "1>9"}, "the ping 1>9 needs"},
		{set{"ping-interval": "1ms", "duration": "1h"}, "raise ping-interval"},
	} {
		_, err := bench.Run(t.Context(), uplink(c.params))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60v: got %v, want %q", c.params, err, c.want)
		}
	}
}
