package bench_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/explanation"
)

// An explained trial has its parts by name. They have been checked to add up to its latency.
type explained struct {
	reports.Trial
	trace *reports.Trace
	dir   string
	text  string
	parts map[string]time.Duration
}

// partLine matches the name and the milliseconds of a part, or of the total.
var partLine = regexp.MustCompile(`(?m)^  ([a-z ]+?) +([\d.]+) ms +[\d.]+%$`)

func runExplained(t *testing.T, scenario string) (all []explained) {
	t.Helper()
	file, dir := filepath.Join(t.TempDir(), "scenario.yaml"), filepath.Join(t.TempDir(), "out")
	if err := os.WriteFile(file, []byte("trace: true\n"+scenario), 0o666); err != nil {
		t.Fatal(err)
	}
	run, err := bench.Run(t.Context(), bench.Scenario{File: file, Out: dir})
	if err != nil {
		t.Fatal(err)
	}
	traces, err := reports.LoadTraces(dir)
	if err != nil || len(traces) != len(run.Trials) || len(traces) == 0 {
		t.Fatalf("%d traces of %d trials: %v", len(traces), len(run.Trials), err)
	}
	for _, trial := range run.Trials {
		trace := &traces[slices.IndexFunc(traces, func(trace reports.Trace) bool { return trace.Name == trial.Name })]
		e := explained{trial, trace, dir, trial.Name + "\n" + explanation.Of(trace).String(), map[string]time.Duration{}}
		parts := partLine.FindAllStringSubmatch(e.text, -1)
		var sum time.Duration
		for _, part := range parts[:len(parts)-1] {
			if e.parts[part[1]], err = time.ParseDuration(part[2] + "ms"); err != nil {
				t.Fatal(err)
			}
			sum += e.parts[part[1]]
		}
		if trial.Load == nil && sum != trial.Latency.Round(time.Microsecond) {
			t.Errorf("the parts add up to %s, and the latency is %s:\n%s", sum, trial.Latency, e.text)
		}
		all = append(all, e)
	}
	return all
}

// The seed of trial 10 loses one packet, which holds a message of the critical path.
const oneDrop = "workload: ring\nnodes: 3\ndelay: 20ms\nloss: 3%%\npcap: true\ntransport: %[2]s\nnetwork: %[1]s\nonly: 0-ring-3-%[2]s/trial-10\nqlog: %[3]t\n"

func TestExplainNamesTheOneDroppedPacket(t *testing.T) {
	for _, cell := range [][2]string{{"virtual", "tcp"}, {"virtual", "tls"}, {"virtual", "quic"}, {"kernel", "tcp"}, {"kernel", "quic"}} {
		network, transport := cell[0], cell[1]
		t.Run(network+"/"+transport, func(t *testing.T) {
			if network == "kernel" {
				if testing.Short() {
					t.Skip("it waits for real retransmission timers")
				}
				namespacetest.NeedKernel(t)
			}
			e := runExplained(t, fmt.Sprintf(oneDrop, network, transport, transport == "quic"))[0]
			if int64(len(e.trace.Drops)) != e.Packets.Lost || network == "virtual" && e.Packets.Lost != 1 {
				t.Fatalf("%d packets were lost, and the trace has %+v", e.Packets.Lost, e.trace.Drops)
			}
			i := slices.IndexFunc(e.trace.Messages, func(m reports.Message) bool {
				return m.Route != nil && len(m.Route.Packets) > 1 && m.Route.Packets[0].Dropped == reports.DropLoss
			})
			if i < 0 && network == "kernel" && *e.HostBound {
				t.Skipf("on a busy host, an extra packet took the seed's loss:\n%s", e.text)
			} else if i < 0 {
				t.Fatalf("no message lost a packet:\n%s", e.text)
			}
			route := e.trace.Messages[i].Route
			dropped, again := route.Packets[0], route.Packets[len(route.Packets)-1]
			if !strings.Contains(e.text, "left in "+dropped.Name) || route.RoundTrip < 40*time.Millisecond {
				t.Errorf("want the packet's name and an estimate of 40 ms or more:\n%s", e.text)
			}
			if network == "virtual" && (e.parts["propagation"] != *e.Ideal || e.parts["loss recovery"] != (*e.Latency-*e.Ideal).Round(time.Microsecond)) {
				t.Errorf("want the ideal of %s, and the rest in loss recovery:\n%s", e.Ideal, e.text)
			}
			if times := pcapTimes(t, filepath.Join(e.dir, "pcap", e.Name+".pcap")); times[0] >= 0 || !holdsTime(times, *again.Ended) {
				t.Errorf("the capture has no set-up before 0, or no packet at %s: %v", again.Ended, times)
			}
			if transport == "quic" {
				checkQlog(t, e, dropped)
			}
		})
	}
}

// holdsTime allows for the difference between two readings of the machine's clocks.
func holdsTime(times []time.Duration, want time.Duration) bool {
	return slices.ContainsFunc(times, func(at time.Duration) bool { return (at - want).Abs() < 100*time.Microsecond })
}

func pcapTimes(t *testing.T, path string) (times []time.Duration) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	field, origin := binary.LittleEndian.Uint32, time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	for data = data[24:]; len(data) > 0; data = data[16+field(data[8:]):] {
		times = append(times, time.Unix(int64(field(data)), int64(field(data[4:]))).Sub(origin))
	}
	return times
}

// checkQlog wants quic-go's own logs to have the packet as sent, and not as received.
func checkQlog(t *testing.T, e explained, dropped reports.Packet) {
	var number int
	var connection string
	if _, err := fmt.Sscanf(strings.ReplaceAll(dropped.Name, ",", " "), "QUIC packet %d (connection %s", &number, &connection); err != nil {
		t.Fatal(err)
	}
	find := func(node int, name string) (at time.Duration, found bool) {
		paths, _ := filepath.Glob(filepath.Join(e.dir, "qlog", e.Name, fmt.Sprintf("node%d_%s_*.sqlog", node, connection)))
		if len(paths) != 1 {
			t.Fatalf("node %d has the qlogs %v for %s", node, paths, connection)
		}
		text, _ := os.ReadFile(paths[0])
		for _, record := range strings.Split(string(text), "\x1e")[2:] {
			var event struct {
				Time float64
				Name string
				Data struct {
					Header struct {
						Type   string `json:"packet_type"`
						Number int    `json:"packet_number"`
					}
				}
			}
			if err := json.Unmarshal([]byte(record), &event); err != nil {
				t.Fatalf("%q: %v", record, err)
			}
			if header := event.Data.Header; strings.HasSuffix(event.Name, name) && header.Type == "1RTT" && header.Number == number {
				return time.Duration(math.Round(event.Time * 1e6)), true
			}
		}
		return 0, false
	}
	if at, found := find(dropped.From, "packet_sent"); !found || at <= 0 || at > dropped.Sent+100*time.Microsecond || e.Network == "virtual" && at != dropped.Sent {
		t.Errorf("%s entered the network at %s, and its qlog says %s", dropped.Name, dropped.Sent, at)
	}
	if _, found := find(dropped.To, "packet_received"); found {
		t.Errorf("%s was received", dropped.Name)
	}
}

func TestInVirtualTimeEveryInstantIsAttributed(t *testing.T) {
	var recovery time.Duration
	for _, e := range runExplained(t, "workload: [bully, yoyo]\nnodes: 6\ntransport: [tls, quic]\nnetwork: virtual\ndelay: 5ms\nloss: 10%\nrate: 1mbit\ntrials: 3\n") {
		if e.parts["not attributed"]+e.parts["the host"] > 0 || e.parts["queueing"] == 0 || int64(len(e.trace.Drops)) != e.Packets.Lost {
			t.Errorf("of %d lost packets:\n%s", e.Packets.Lost, e.text)
		}
		recovery += e.parts["loss recovery"]
	}
	if recovery == 0 {
		t.Error("no trial lost a packet on its critical path")
	}
}

func TestAFailoverIsMostlyProtocolTimers(t *testing.T) {
	for _, e := range runExplained(t, "workload: bully\nnodes: 4\nnetwork: [sim, virtual]\ndelay: 10ms\nfault: 300ms crash leader\ntrials: 1\n") {
		if e.parts["propagation"] != 10*time.Millisecond || e.parts["protocol timers"] != (*e.Latency-10*time.Millisecond).Round(time.Microsecond) {
			t.Errorf("want timers and then one announcement:\n%s", e.text)
		}
	}
}

func TestDropsNameTheirCause(t *testing.T) {
	for cause, settings := range map[string]string{
		reports.DropFault:     "workload: ring\nnodes: 3\nfault: 0s cut 2>3 for 150ms",
		reports.DropFaultLoss: "workload: ring\nnodes: 3\nfault: 0s link 2-3 loss=100% for 150ms",
		reports.DropQueue:     "workload: stream\nnodes: 2\nrate: 10mbit\nqueue: 8000\nset: {bytes: 200000}",
	} {
		e := runExplained(t, settings+"\nnetwork: virtual\ndelay: 100ms\ntrials: 1\n")[0]
		counted := e.Packets.Lost + e.Packets.FaultDrops + e.Packets.QueueDrops
		other := func(p reports.Packet) bool { return p.Dropped != cause }
		if counted == 0 || int64(len(e.trace.Drops)) != counted || slices.ContainsFunc(e.trace.Drops, other) || e.parts["not attributed"] > 0 {
			t.Errorf("want %d drops by %s, and got %+v:\n%s", counted, cause, e.trace.Drops, e.text)
		}
	}
}
