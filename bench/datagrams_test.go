package bench_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/reports"
)

const echoDelay = 10 * time.Millisecond

var datagramTransports = []string{"udp", "quic-datagram"}

// echoes returns one virtual trial of an open loop of 1,000 requests, on each transport. Each
// line is a fault, a parameter as KEY=VALUE, or a link setting as --KEY=VALUE.
func echoes(transports []string, lines ...string) bench.Scenario {
	s := bench.Scenario{
		Workloads: []string{"echo"}, Nodes: []int{2}, Transports: transports, Network: "virtual", Trials: 1,
		Link: map[string]string{"delay": echoDelay.String()}, Params: map[string]string{"op-rate": "200", "rounds": "1000"},
	}
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		switch {
		case strings.Contains(key, " "):
			s.Faults = append(s.Faults, line)
		case strings.HasPrefix(key, "--"):
			s.Link[key[2:]] = value
		default:
			s.Params[key] = value
		}
	}
	return s
}

func succeeding(t *testing.T, s bench.Scenario) []reports.Trial {
	t.Helper()
	run, err := bench.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return run.Trials
}

// slowShare is the share of answers that took longer than a round trip.
func slowShare(trial reports.Trial) float64 {
	var slow int64
	for i, took := range trial.Histogram.Values {
		if took > 2*echoDelay+time.Millisecond {
			slow += trial.Histogram.Counts[i]
		}
	}
	return float64(slow) / float64(trial.Delivered)
}

// expectShare allows four standard deviations.
func expectShare(t *testing.T, what string, got, want float64, draws int64) {
	t.Helper()
	if math.Abs(got-want) > 4*math.Sqrt(want*(1-want)/float64(draws)) {
		t.Errorf("%s: the share is %.4f, want %.4f", what, got, want)
	}
}

func TestAnEchoIsLostIfEitherOfItsDatagramsIs(t *testing.T) {
	for _, trial := range succeeding(t, echoes(datagramTransports, "--loss=5%")) {
		expectShare(t, trial.Transport, float64(trial.Undelivered)/1000, 1-0.95*0.95, 1000)
		if trial.Delivered+trial.Undelivered != 1000 || *trial.LostMessages != trial.Undelivered || trial.Retransmits > 0 {
			t.Errorf("%s: %d delivered, %d not, %d lost messages, %d retransmissions", trial.Transport, trial.Delivered, trial.Undelivered, *trial.LostMessages, trial.Retransmits)
		}
		if trial.Latency.Round(time.Microsecond) != 2*echoDelay || trial.P99 != nil || trial.MaxLatency != nil {
			t.Errorf("%s: median %v, p99 %v, maximum %v, but the lost must rank slowest", trial.Transport, trial.Latency, trial.P99, trial.MaxLatency)
		}
		if trial.Transport == "udp" && trial.Packets.Lost != *trial.LostMessages {
			t.Errorf("the fabric lost %d packets, and the nodes missed %d messages", trial.Packets.Lost, *trial.LostMessages)
		}
	}
}

func TestAClosedLoopGoesOnAfterALostEcho(t *testing.T) {
	trial := succeeding(t, echoes([]string{"udp"}, "--loss=30%", "op-rate=max", "rounds=200"))[0]
	const patience = 2*echoDelay + 200*time.Millisecond
	want := time.Duration(trial.Delivered)*2*echoDelay + time.Duration(trial.Undelivered)*patience
	if trial.Undelivered != trial.Packets.Lost || trial.Elapsed.Round(time.Millisecond) != want {
		t.Errorf("%d of 200 were unanswered after %s, want %d and %s", trial.Undelivered, trial.Elapsed, trial.Packets.Lost, want)
	}
	if trial.Latency != nil != (trial.Undelivered < 100) {
		t.Errorf("the median is %v with %d unanswered", trial.Latency, trial.Undelivered)
	}
}

func TestRepeatedAndReorderedDatagramsAreNeitherLostNorCountedTwice(t *testing.T) {
	for _, trial := range succeeding(t, echoes(datagramTransports, "--duplicate=20%", "--reorder=20%", "rounds=200")) {
		if trial.Packets.Duplicated == 0 || trial.Delivered != 200 || trial.Undelivered != 0 || *trial.LostMessages != 0 {
			t.Errorf("%s: %+v, %d delivered, %d lost", trial.Transport, trial.Packets, trial.Delivered, *trial.LostMessages)
		}
		// QUIC discards a repeated packet.
		if repeats := trial.Messages["answer"] > 200; repeats != (trial.Transport == "udp") {
			t.Errorf("%s: the hub answered %d requests", trial.Transport, trial.Messages["answer"])
		}
	}
}

// On one stream, a loss also holds up the four or more messages that are sent before it is repaired.
func TestAStreamForEachMessageDelaysOnlyTheLostOnes(t *testing.T) {
	for _, trial := range succeeding(t, echoes([]string{"quic"}, "--loss=2%", "quic-streams=single,message")) {
		const hit = 1 - 0.98*0.98
		switch {
		case trial.Delivered != 1000 || trial.LostMessages != nil:
			t.Errorf("%d were delivered, and %v lost", trial.Delivered, trial.LostMessages)
		case trial.Params["quic-streams"] == "message":
			expectShare(t, "slow echoes", slowShare(trial), hit, 1000)
		case slowShare(trial) < 3*hit:
			t.Errorf("on one stream only %.3f were slow", slowShare(trial))
		}
	}
}

// Requests leave every 5 ms. A fault of 100 ms at the hub loses 20 of them, and a pause loses none.
func TestFaultsLoseTheSameDatagramsInTheSimulatorAndInVirtualTime(t *testing.T) {
	for fault, want := range map[string]int64{"cut 2>1 for 100ms": 20, "cut 1>2 for 100ms": 20, "crash 1;202ms restart 1": 20, "pause 1 for 100ms": 0} {
		s := echoes([]string{"udp"}, "rounds=100")
		s.Network, s.Faults = "sim,virtual", strings.Split("102ms "+fault, ";")
		for _, trial := range succeeding(t, s) {
			if trial.Undelivered < want || trial.Undelivered > want+2 || *trial.LostMessages != trial.Undelivered || trial.BrokenLinks > 0 {
				t.Errorf("%s on %s: %d unanswered, %d lost, %d broken links; want %d", fault, trial.Network, trial.Undelivered, *trial.LostMessages, trial.BrokenLinks, want)
			}
		}
	}
}

func TestEachUnorderedTransportOutlivesARestartOfEitherEnd(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs twelve trials")
	}
	for _, victim := range []string{"1", "2"} {
		s := echoes([]string{"udp", "quic-datagram", "quic"}, "quic-streams=message", "102ms restart "+victim, "rounds=100")
		s.Network = "sim,virtual"
		for _, trial := range succeeding(t, s) {
			if trial.Delivered < 80 || trial.Histogram.Values[0] < 2*echoDelay {
				t.Errorf("%s on %s, restarting %s: %d were answered, in at least %s", trial.Transport, trial.Network, victim, trial.Delivered, trial.Histogram.Values[0])
			}
		}
	}
}

// A cut holds up a reliable message, so that the median of the ideal is late. It loses a datagram.
func TestEachKindOfDeliveryHasItsOwnIdeal(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs in real time")
	}
	s := echoes([]string{"tcp", "udp"}, "52ms cut 2>1 for 300ms", "rounds=100")
	s.Network = "userspace"
	for _, trial := range succeeding(t, s) {
		if (trial.Ideal == nil) != (trial.Transport == "udp") {
			t.Errorf("%s has the ideal %v, with 60 of 100 requests sent into a cut", trial.Transport, trial.Ideal)
		}
	}
}

// A trace ties each message to its own packet, although the messages are alike and their packets overtake each other.
func TestATraceFindsThePacketOfAnUnorderedMessage(t *testing.T) {
	s := echoes([]string{"udp", "quic-datagram", "quic"}, "quic-streams=message", "--loss=5%", "--jitter=4ms", "--reorder=20%", "rounds=100")
	s.File, s.Out = fileWith(t, "trace: true"), t.TempDir()
	succeeding(t, s)
	traces, err := reports.LoadTraces(s.Out)
	if err != nil || len(traces) != 3 {
		t.Fatalf("%d traces: %v", len(traces), err)
	}
	for _, trace := range traces {
		routed := 0
		for _, m := range trace.Messages {
			if m.Route == nil {
				continue
			}
			routed++
			packets := m.Route.Packets
			if len(packets) == 0 || *packets[len(packets)-1].Ended != *m.Received || trace.Transport != "quic" && len(packets) > 1 {
				t.Errorf("%s: %+v came by %+v", trace.Transport, m, packets)
			}
		}
		if routed == 0 {
			t.Errorf("%s: no message has a route", trace.Transport)
		}
	}
}

func fileWith(t *testing.T, scenario string) string {
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	if err := os.WriteFile(path, []byte(scenario), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWhatATransportCannotCarryIsRefused(t *testing.T) {
	for want, s := range map[string]bench.Scenario{
		"ring cannot run over udp: that may lose":                           {Workloads: []string{"echo", "ring"}, Transports: []string{"tcp", "udp"}},
		"stream cannot run over quic with quic-streams=message: that may r": {Workloads: []string{"stream"}, Transports: []string{"quic"}, Params: map[string]string{"quic-streams": "message"}},
		"a reset ends TCP connections":                                      echoes([]string{"tcp", "udp"}, "10ms reset 1-2"),
		"which holds at most 1389 bytes":                                    echoes(datagramTransports, "size=1400"),
	} {
		if _, err := bench.Run(t.Context(), s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
