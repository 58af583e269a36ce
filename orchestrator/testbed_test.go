package orchestrator_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
)

// A forwarder sends each input from node 1 to node 2, which observes it.
type forwarder struct{}

func (forwarder) Start(node.Env)                                  {}
func (forwarder) Input(env node.Env, data []byte)                 { env.Send(2, node.Message{Data: data}) }
func (forwarder) Receive(env node.Env, _ node.ID, m node.Message) { env.Observe(string(m.Data), nil) }

func forwarding() node.Workload {
	return node.Workload{
		Name: "forwarding", Messages: []node.MessageType{{Name: "input"}},
		New: func(node.Setup, node.ID) node.Protocol { return forwarder{} },
	}
}

// arrivals holds the time of each observation, by topic.
type arrivals map[string]time.Duration

func (a arrivals) Observe(o node.Observation) error {
	a[o.Topic] = o.At
	return nil
}

func (arrivals) Fault(node.Fault)      {}
func (arrivals) Holder(string) node.ID { return 0 }

func TestFaultsCanBeInjectedIntoARunningCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		arrived := arrivals{}
		cluster := startCluster(t, clusterConfig(t, backend.Virtual, "tcp"), trialtest.Spec(t, forwarding(), 2))
		bed := cluster.Testbed(t.Context(), arrived)
		// send gives an input after a fault, and lets a second pass.
		send := func(topic, faultText string) (sent time.Duration) {
			f, err := fault.Parse(faultText)
			must(err)
			bed.Inject(f)
			sent = bed.Now()
			must(bed.Advance(t.Context(), sent))
			bed.Input(1, []byte(topic))
			for bed.Now() < sent+time.Second {
				must(bed.Advance(t.Context(), sent+time.Second))
			}
			return sent
		}
		must(bed.SetUp(t.Context()))
		must(bed.Start(t.Context()))

		sent := send("slow", "0s link 1-2 delay=70ms")
		if took := arrived["slow"] - sent; took != 70*time.Millisecond {
			t.Errorf("a message took %s on a link of 70ms", took)
		}
		send("cut off", "0s partition 1|2")
		if arrived["cut off"] != 0 {
			t.Error("a message crossed a partition")
		}
		send("healed", "0s heal")
		if arrived["cut off"] == 0 || arrived["healed"] == 0 {
			t.Errorf("after the heal, only %v have arrived", arrived)
		}
		if counted := bed.Finish(t.Context()).Traffic.Messages["input"]; counted != 3 {
			t.Errorf("%d messages were counted, want 3", counted)
		}
	})
}
