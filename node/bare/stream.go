package bare

import (
	"strconv"

	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// turnBytes is how much a source sends one sink before it attends to other things.
const turnBytes = 256 << 10

// streamWorkload has node 1 send the same messages to every other node, to each as
// fast as its link takes them. Its latency is the median time of a whole transfer.
func streamWorkload() node.Workload {
	size := sizeParam("16KiB, or a little less so that whole messages make up bytes")
	size.Derive = defaultSize
	return node.Workload{
		Name:     "stream",
		Summary:  "measures the throughput of a bulk transfer",
		Messages: []node.MessageType{{Name: "data"}},
		Params: []node.Param{
			size,
			{Name: "bytes", Help: "bytes sent to each node, rounded up to whole messages", Default: "8MiB", Parse: bytesBetween(1, 1<<40)},
		},
		Plan: func(setup node.Setup) (node.Plan, error) {
			plan, err := star(setup)
			plan.Initiators = []node.ID{hub}
			size, messages := int64(setup.Params.Int("size")), int64(messagesIn(setup))
			plan.LinkBytes = messages * (size + frameBytes)
			plan.NodeBytes = plan.LinkBytes * int64(setup.Nodes-1)
			plan.NoSimulation = "simulated links have no limit on their throughput"
			return plan, err
		},
		New: func(setup node.Setup, self node.ID) node.Protocol {
			if self == hub {
				return &source{transfer: newTransfer(setup), sent: make([]int, setup.Nodes+1)}
			}
			return &sink{transfer: newTransfer(setup)}
		},
		Check: func(trial node.Trial) node.Checker {
			return &streamChecker{roll: newRoll(trial, 1)}
		},
	}
}

// defaultSize divides the bytes evenly, so that rounding up to whole messages adds next to nothing.
func defaultSize(cell node.Sweep) string {
	const usual = 16 << 10
	bytes := cell.Params.Int("bytes")
	messages := (bytes + usual - 1) / usual
	return strconv.Itoa(max((bytes+messages-1)/messages, serialSize))
}

// A transfer starts again if its link breaks, since neither end knows what the other has.
type transfer struct {
	payload  payload
	messages int
}

func newTransfer(setup node.Setup) transfer {
	return transfer{payload: newPayload(setup), messages: messagesIn(setup)}
}

func messagesIn(setup node.Setup) int {
	size := setup.Params.Int("size")
	return (setup.Params.Int("bytes") + size - 1) / size
}

func (transfer) PeerUp(node.Env, node.ID) {}

type source struct {
	transfer
	// sent counts messages by sink.
	sent []int
}

func (s *source) Start(env node.Env) {
	for to := hub + 1; int(to) < len(s.sent); to++ {
		s.pour(env, to)
	}
}

// pour has a timer for each sink, with its id.
func (s *source) pour(env node.Env, to node.ID) {
	for poured := 0; s.sent[to] < s.messages && !env.Congested(to); poured += len(s.payload) {
		if poured >= turnBytes {
			env.SetTimer(node.TimerID(to), 0)
			return
		}
		env.Send(to, node.Message{Data: s.payload.numbered(s.sent[to])})
		s.sent[to]++
	}
}

func (s *source) Timer(env node.Env, id node.TimerID)     { s.pour(env, node.ID(id)) }
func (s *source) Writable(env node.Env, to node.ID)       { s.pour(env, to) }
func (s *source) Receive(node.Env, node.ID, node.Message) {}

func (s *source) PeerDown(env node.Env, to node.ID) {
	s.sent[to] = 0
	s.pour(env, to)
}

type sink struct {
	transfer
	received int
	done     bool
}

func (s *sink) Start(node.Env)             {}
func (s *sink) PeerDown(node.Env, node.ID) { s.received = 0 }

func (s *sink) Receive(env node.Env, _ node.ID, m node.Message) {
	if !s.payload.expect(env, s.received, m.Data) {
		return
	}
	if s.received++; s.received == s.messages && !s.done {
		s.done = true
		env.Observe(topicDone, nil)
	}
}

type streamChecker struct {
	*roll
	finishes []meter.Operation
}

func (c *streamChecker) Observe(o node.Observation) error {
	awaited, err := c.tick(o)
	if awaited {
		c.finishes = append(c.finishes, meter.Operation{Client: len(c.finishes), Returned: o.At})
	}
	return err
}

// Outcome times each whole transfer as one operation, and then counts in messages.
func (c *streamChecker) Outcome() (node.Outcome, error) {
	load := c.load()
	load.Broadcast, load.ClosedLoop, load.Clients = true, true, make([]meter.Client[node.ID], len(c.finishes))
	var transfers meter.Meter[node.ID]
	for _, finish := range c.finishes {
		finish.Due = load.Start
		transfers.Add(finish)
	}
	whole, t := transfers.Outcome(load), newTransfer(c.trial.Setup())
	rate := whole.Throughput * float64(t.messages)
	return node.Outcome{Latency: whole.Latency, Hops: 1, Load: &reports.Load{
		Published: int64(t.messages), Delivered: whole.Delivered * int64(t.messages),
		Throughput: rate, TotalThroughput: whole.TotalThroughput * float64(t.messages), ByteThroughput: rate * float64(len(t.payload)),
		AchievedRate: rate, P99: whole.P99, P999: whole.P999, MaxLatency: whole.MaxLatency, Histogram: whole.Histogram,
	}}, nil
}
