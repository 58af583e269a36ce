package bare

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/lossybench/lossybench/internal/engine/latency"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
)

const (
	request node.Kind = iota
	answer
)

// maxUnanswered keeps the requests of one node well inside its link's queue.
const maxUnanswered = 16 << 20

const usualRounds, maxRounds = 100, 100_000

// Echo has every other node send node 1 a request, wait for it to come back,
// and send the next. Its latency is the median round trip.
func Echo() node.Workload {
	return node.Workload{
		Name:     "echo",
		Summary:  "measures round-trip times, with one request at a time",
		Messages: []node.MessageType{{Name: "request"}, {Name: "answer"}},
		Params: []node.Param{
			sizeParam("128"),
			{
				Name: "rounds", Help: "number of round trips on each stream", Default: "100, and enough more to outlast the faults",
				Parse: node.IntBetween(1, maxRounds), Derive: defaultRounds,
			},
			{Name: "streams", Help: "number of streams that each node runs concurrently", Default: "1", Parse: node.IntBetween(1, 64)},
		},
		Plan: func(setup node.Setup) (node.Plan, error) {
			size, streams, rounds := setup.Params.Int("size"), setup.Params.Int("streams"), setup.Params.Int("rounds")
			if size*streams > maxUnanswered {
				return node.Plan{}, fmt.Errorf("%d streams of %d bytes would have over %d MiB in flight", streams, size, maxUnanswered>>20)
			}
			plan, err := star(setup)
			oneWay := int64(rounds) * int64(streams*(size+frameBytes)+packetHeaderBytes)
			// An answer waits for its request, so the times of both directions add up.
			plan.Hops, plan.LinkBytes, plan.NodeBytes = 2*rounds, 2*oneWay, oneWay*int64(setup.Nodes)
			plan.NodeBytesIn = plan.NodeBytes
			return plan, err
		},
		New: func(setup node.Setup, self node.ID) node.Protocol {
			if self == hub {
				return mirror{}
			}
			return &asker{
				payload: newPayload(setup), rounds: setup.Params.Int("rounds"),
				exchanges: make([]exchange, setup.Params.Int("streams")),
			}
		},
		Check: func(trial node.Trial) node.Checker {
			return &echoChecker{roll: newRoll(trial, trial.Setup().Params.Int("streams"))}
		},
	}
}

// defaultRounds leaves the usual number for after the last fault, if the links' delay sets the pace.
func defaultRounds(cell node.Sweep) string {
	rounds := usualRounds
	if cell.MinDelay > 0 {
		rounds += int(cell.FaultsEnd / (2 * cell.MinDelay))
	}
	return strconv.Itoa(min(rounds, maxRounds))
}

// A mirror sends each request back.
type mirror struct{}

func (mirror) Start(node.Env) {}

func (mirror) Receive(env node.Env, from node.ID, m node.Message) {
	m.Kind = answer
	env.Send(from, m)
}

type asker struct {
	payload   payload
	rounds    int
	exchanges []exchange
}

// An exchange is the progress of one stream.
type exchange struct {
	answered int
	asked    time.Duration
	// times holds each round trip, as a varint.
	times []byte
}

func (a *asker) Start(env node.Env) {
	for stream := range a.exchanges {
		a.exchanges[stream].asked = env.Now()
		a.ask(env, stream)
	}
}

func (a *asker) ask(env node.Env, stream int) {
	if next := a.exchanges[stream].answered; next < a.rounds {
		env.Send(hub, node.Message{Kind: request, Stream: uint16(stream), Data: a.payload.numbered(next)})
	}
}

func (a *asker) Receive(env node.Env, _ node.ID, m node.Message) {
	x := &a.exchanges[m.Stream]
	if !a.payload.expect(env, x.answered, m.Data) {
		return
	}
	x.times = binary.AppendUvarint(x.times, uint64(env.Now()-x.asked))
	x.answered, x.asked = x.answered+1, env.Now()
	a.ask(env, int(m.Stream))
	if x.answered == a.rounds {
		env.Observe(topicDone, x.times)
	}
}

func (a *asker) PeerUp(node.Env, node.ID) {}

// PeerDown asks again. The round trip still counts from the first asking.
func (a *asker) PeerDown(env node.Env, _ node.ID) {
	for stream := range a.exchanges {
		a.ask(env, stream)
	}
}

// readTimes returns nil if data is not a list of varints.
func readTimes(data []byte) (times []time.Duration) {
	for len(data) > 0 {
		t, size := binary.Uvarint(data)
		if size <= 0 {
			return nil
		}
		times, data = append(times, time.Duration(t)), data[size:]
	}
	return times
}

type echoChecker struct {
	*roll
	times []time.Duration
}

func (c *echoChecker) Observe(o node.Observation) error {
	if awaited, err := c.tick(o); !awaited {
		return err
	}
	times := readTimes(o.Data)
	if rounds := c.trial.Setup().Params.Int("rounds"); len(times) != rounds {
		return fmt.Errorf("node %d timed %d round trips, not %d", o.Node, len(times), rounds)
	}
	c.times = append(c.times, times...)
	return nil
}

func (c *echoChecker) Outcome() (node.Outcome, error) {
	setup := c.trial.Setup()
	all := c.rate(len(c.times))
	each := all / float64(setup.Nodes-1)
	outcome := latency.Outcome(c.times, reports.Load{
		Published: int64(len(c.times)), Delivered: int64(len(c.times)),
		Throughput: each, ByteThroughput: each * float64(setup.Params.Int("size")), AchievedRate: all,
	})
	outcome.Hops = 2
	return outcome, nil
}
