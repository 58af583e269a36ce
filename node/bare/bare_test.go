package bare_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/bare"
)

const delay = 5 * time.Millisecond

type set = map[string]string

func layOut(w node.Workload, nodes int, values set) (spec trial.Spec, err error) {
	spec = trial.Spec{Workload: w, Setup: node.Setup{Nodes: nodes, Seed: 1}, Timeout: time.Minute}
	spec.Network.Delay = delay
	if spec.Setup.Params, err = trial.Defaults(w, node.Sweep{}, values); err != nil {
		return spec, err
	}
	spec.Plan, err = trial.Layout(w, spec.Setup)
	return spec, err
}

func simulate(t *testing.T, w node.Workload, nodes int, values set, faults ...string) trial.Report {
	t.Helper()
	spec, err := layOut(w, nodes, values)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range faults {
		f, err := fault.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		spec.Faults, spec.Setup.Faults = append(spec.Faults, f), true
	}
	return sim.Run(t.Context(), spec, sim.Options{LoseTails: true})
}

func mustSucceed(t *testing.T, r trial.Report) trial.Report {
	t.Helper()
	if r.Status != reports.StatusOK {
		t.Fatalf("%s: %s", r.Status, r.Error)
	}
	return r
}

func TestConnectTimesTheDialAlone(t *testing.T) {
	r := mustSucceed(t, simulate(t, bare.Connect(), 4, nil))
	if *r.Latency != 2*delay || r.Messages["request"] != 3 || r.Messages["answer"] != 3 {
		t.Errorf("latency %v and messages %v, want one round trip and three of each", *r.Latency, r.Messages)
	}
}

func TestEchoTimesEveryRoundTrip(t *testing.T) {
	r := mustSucceed(t, simulate(t, bare.Echo(), 3, set{"rounds": "25", "streams": "2", "size": "1kB"}))
	if *r.Latency != 2*delay || *r.P99 != 2*delay || r.P999 != nil {
		t.Errorf("median %v, p99 %v, p99.9 %v; want 10ms, 10ms and none", *r.Latency, *r.P99, r.P999)
	}
	if r.Delivered != 100 || !slices.Equal(r.Histogram.Counts, []int64{100}) || r.Throughput != 400 || r.ByteThroughput != 400_000 || !r.ClosedLoop {
		t.Errorf("got %+v, want 100 round trips, at 400 a second", r.Load)
	}
}

func TestEchoKeepsAStallOutOfTheMedianAndInTheMaximum(t *testing.T) {
	r := mustSucceed(t, simulate(t, bare.Echo(), 2, nil, "102ms pause 1 for 300ms"))
	if *r.Latency != 2*delay || *r.P99 != 2*delay || *r.MaxLatency < 300*time.Millisecond {
		t.Errorf("median %v, p99 %v, maximum %v", *r.Latency, *r.P99, *r.MaxLatency)
	}
	// The request of 100ms is answered at 402ms, and not at 105ms.
	if len(r.Outages) != 1 || r.Outages[0].Length != 297*time.Millisecond || r.Outages[0].Unrecovered {
		t.Errorf("got the outages %+v", r.Outages)
	}
}

func TestAnOpenLoopShowsAStallInThePercentiles(t *testing.T) {
	r := mustSucceed(t, simulate(t, bare.Echo(), 3, set{"op-rate": "1000", "rounds": "250", "streams": "2"}, "102500us pause 1 for 300ms"))
	// All that is held returns at 407.5ms. The first was due at 98ms, and the eleventh is the p99.
	if *r.Latency != 2*delay || *r.P99 != 299500*time.Microsecond || r.Outages[0].Length != 299500*time.Microsecond {
		t.Errorf("median %v, p99 %v, outages %+v", r.Latency, r.P99, r.Outages)
	}
	if r.OfferedRate != 1000 || r.Throughput < 999.9 || r.Throughput > 1000 || r.ClosedLoop || r.Saturated {
		t.Errorf("got %+v", r.Load)
	}
}

func TestStreamSendsWholeMessagesToEachNode(t *testing.T) {
	r := mustSucceed(t, simulate(t, bare.Stream(), 3, set{"bytes": "999001", "size": "1000"}))
	if r.Published != 1000 || r.Delivered != 2000 || r.Bytes != 2_000_000 || *r.Latency != delay || r.ByteThroughput != 200e6 {
		t.Errorf("got %+v in %v, want 1000 messages to each node in one delay", r.Load, *r.Latency)
	}
}

func TestStreamSendsNoMoreThanItsBytesByDefault(t *testing.T) {
	for _, bytes := range []int64{8 << 10, 20_000, 1 << 20} {
		if sent := mustSucceed(t, simulate(t, bare.Stream(), 2, set{"bytes": fmt.Sprint(bytes)})).Bytes; sent != bytes {
			t.Errorf("bytes=%d sent %d", bytes, sent)
		}
	}
}

func TestEachOutlivesARestart(t *testing.T) {
	for _, w := range []node.Workload{bare.Connect(), bare.Echo(), bare.Stream()} {
		for _, victim := range []string{"1", "2"} {
			t.Run(w.Name+victim, func(t *testing.T) {
				r := mustSucceed(t, simulate(t, w, 2, nil, "2ms kill "+victim, "50ms restart "+victim))
				if r.Elapsed < 50*time.Millisecond {
					t.Errorf("over after %v, before the restart", r.Elapsed)
				}
			})
		}
	}
}

// A mangler stands for a transport that spoils the first message to node 2.
type mangler struct {
	node.Protocol
	mangle func(node.Message) []node.Message
}

func (m *mangler) PeerDown(node.Env, node.ID) {}

func (m *mangler) PeerUp(env node.Env, peer node.ID) {
	m.Protocol.(node.LinkHandler).PeerUp(env, peer)
}

func (m *mangler) Receive(env node.Env, from node.ID, message node.Message) {
	messages := []node.Message{message}
	if m.mangle != nil {
		messages, m.mangle = m.mangle(message), nil
	}
	for _, message := range messages {
		m.Protocol.Receive(env, from, message)
	}
}

func TestCheckersFailABrokenTransport(t *testing.T) {
	manglings := map[string]func(node.Message) []node.Message{
		"lost":    func(node.Message) []node.Message { return nil },
		"doubled": func(m node.Message) []node.Message { return []node.Message{m, m} },
		"changed": func(m node.Message) []node.Message { m.Data[len(m.Data)-1] ^= 1; return []node.Message{m} },
		"cut":     func(m node.Message) []node.Message { m.Data = m.Data[:3]; return []node.Message{m} },
	}
	for _, sound := range []node.Workload{bare.Connect(), bare.Echo(), bare.Stream()} {
		for name, mangle := range manglings {
			t.Run(sound.Name+"/"+name, func(t *testing.T) {
				broken := sound
				broken.New = func(setup node.Setup, self node.ID) node.Protocol {
					if self == 2 {
						return &mangler{sound.New(setup, self), mangle}
					}
					return sound.New(setup, self)
				}
				want := reports.StatusViolation
				if name == "lost" && sound.Name != "stream" {
					want = reports.StatusTimeout
				}
				if r := simulate(t, broken, 2, nil); r.Status != want || !strings.Contains(r.Error, "node 2") {
					t.Errorf("got %s (%s), want a %s that names node 2", r.Status, r.Error, want)
				}
			})
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		workload node.Workload
		nodes    int
		values   set
		want     string
	}{
		{bare.Connect(), 1, nil, "at least 2 nodes"},
		{bare.Echo(), 2, set{"size": "4"}, "from 8 to 1048576 bytes"},
		{bare.Echo(), 2, set{"size": "1MiB", "streams": "17"}, "over 16 MiB"},
		{bare.Stream(), 2, set{"bytes": "lots"}, "not a size"},
	} {
		if _, err := layOut(c.workload, c.nodes, c.values); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %v: got %v, want %q", c.workload.Name, c.values, err, c.want)
		}
	}
}
