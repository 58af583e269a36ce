package bare

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
)

// connectWorkload has every other node dial node 1 through the impaired network. Its
// latency is the longest that one of them waited for its handshakes.
func connectWorkload() node.Workload {
	return node.Workload{
		Name:     "connect",
		Summary:  "measures the time to complete a transport's handshakes",
		Messages: []node.MessageType{{Name: "request"}, {Name: "answer"}},
		Metrics:  []node.Metric{{Name: "mean_connect_ns", Unit: "ns", Better: node.Lower}},
		Plan: func(setup node.Setup) (node.Plan, error) {
			plan, err := star(setup)
			plan.Links = nil
			return plan, err
		},
		New: func(_ node.Setup, self node.ID) node.Protocol {
			if self == hub {
				return mirror{}
			}
			return &dialler{}
		},
		Check: func(trial node.Trial) node.Checker {
			return &connectChecker{roll: newRoll(trial, 1)}
		},
	}
}

// A dialler times its dial, and reports once an answer has shown that the link works.
type dialler struct {
	began, took time.Duration
	// hellos is the time of lossybench's own exchange, which no application of the transport needs.
	hellos time.Duration
	done   bool
}

var _ eventloop.HandshakeHandler = (*dialler)(nil)

// proof is what a dialler asks the hub to send back.
func proof(env node.Env) payload { return make(payload, serialSize).numbered(int(env.Self())) }

func (d *dialler) Start(env node.Env) {
	d.began = env.Now()
	env.Connect(hub)
}

// Handshaken implements [eventloop.HandshakeHandler].
func (d *dialler) Handshaken(_ node.ID, ago time.Duration) { d.hellos = ago }

func (d *dialler) PeerUp(env node.Env, _ node.ID) {
	if !d.done {
		d.took = env.Now() - d.began - d.hellos
		env.Send(hub, node.Message{Kind: request, Data: proof(env)})
	}
}

func (d *dialler) PeerDown(node.Env, node.ID) {}

func (d *dialler) Receive(env node.Env, _ node.ID, m node.Message) {
	if proof(env).expect(env, int(env.Self()), m.Data) {
		d.done = true
		env.Observe(topicDone, binary.AppendUvarint(nil, uint64(d.took)))
	}
}

type connectChecker struct {
	*roll
	longest, total time.Duration
	dials          int
}

func (c *connectChecker) Observe(o node.Observation) error {
	if awaited, err := c.tick(o); !awaited {
		return err
	}
	times := node.Varints[time.Duration](o.Data)
	if len(times) != 1 {
		return fmt.Errorf("node %d timed %d dials", o.Node, len(times))
	}
	c.longest, c.total, c.dials = max(c.longest, times[0]), c.total+times[0], c.dials+1
	return nil
}

func (c *connectChecker) Outcome() (node.Outcome, error) {
	return node.Outcome{
		Latency: &c.longest,
		// The fewest crossings of any transport's handshake.
		Hops:  2,
		Extra: map[string]float64{"mean_connect_ns": float64(c.total) / float64(c.dials)},
	}, nil
}
