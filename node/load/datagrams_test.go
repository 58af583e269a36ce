package load_test

import (
	"testing"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/load"
	"github.com/lossybench/lossybench/node/load/internal/testdata/kv"
)

// lone is a store on one node, so only the messages of its clients cross the network.
func lone() node.Workload {
	return load.Serve("lin-kv", node.Workload{
		Name: "lone", ToleratesLoss: true,
		New: func(node.Setup, node.ID) node.Protocol { return loneStore{} },
	})
}

type loneStore map[load.Value]load.Value

func (loneStore) Start(node.Env)                          {}
func (loneStore) Receive(node.Env, node.ID, node.Message) {}

func (s loneStore) Serve(_ node.Env, request load.Request, reply load.Reply) {
	value, exists := s[request.Key]
	switch {
	case request.Type == "write":
		s[request.Key] = request.Value
		reply("", nil)
	case !exists:
		reply("", load.ErrNotFound)
	case request.Type == "read":
		reply(value, nil)
	case value != request.From:
		reply("", load.ErrMismatch)
	default:
		s[request.Key] = request.To
		reply("", nil)
	}
}

func overUDP(link, params map[string]string) bench.Scenario {
	link["delay"], params["duration"], params["op-rate"] = delay.String(), "1s", "300"
	return bench.Scenario{Workloads: []string{"lone"}, Nodes: []int{1}, Transports: []string{"udp"}, Network: "virtual", Trials: 1, Link: link, Params: params}
}

func TestALostRequestIsUnknownAndFinalReadsOutlastLoss(t *testing.T) {
	trial := expect(t, overUDP(map[string]string{"loss": "30%"}, map[string]string{}), reports.StatusOK)
	// Each way, 70% arrive. The bounds are four standard deviations.
	if trial.Delivered < 112 || trial.Delivered > 182 || trial.Delivered+trial.Undelivered != 300 || trial.Extra["ops_unknown"] != float64(trial.Undelivered) {
		t.Errorf("%d were served and %d not, with %v; want about 147 of 300", trial.Delivered, trial.Undelivered, trial.Extra)
	}
}

func TestALargeRequestIsServedOnceThoughItsPartsAreRepeatedAndReordered(t *testing.T) {
	for _, size := range []string{"small", "4kB"} {
		link := map[string]string{"duplicate": "50%", "jitter": "5ms", "reorder": "30%"}
		trial := expect(t, overUDP(link, map[string]string{"value-size": size}), reports.StatusOK)
		if trial.Delivered != 300 || *trial.LostMessages != 0 {
			t.Errorf("%d of 300 were served, and %d messages lost", trial.Delivered, *trial.LostMessages)
		}
	}
}

func TestAMaelstromNodeGetsLargeRequestsOverDatagrams(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs in real time")
	}
	for _, transport := range []string{"udp", "quic-datagram"} {
		// With this bug, which only a restart shows, the node keeps the values itself.
		s := store(t, "maelstrom", kv.LostWrite, "value-size=4kB", "duration=300ms", "op-timeout=20s")
		s.Nodes, s.Transports, s.Link["duplicate"] = []int{1}, []string{transport}, "50%"
		if trial := expect(t, s, reports.StatusOK); trial.Delivered != 30 {
			t.Errorf("%s: %d of 30 were served", transport, trial.Delivered)
		}
	}
}
