package bare

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	request node.Kind = iota
	answer
)

// maxUnanswered keeps the requests of one node well inside its link's queue.
const maxUnanswered = 16 << 20

const usualRounds, maxRounds = 100, 100_000

// closedLoop is the op-rate at which each request waits for the answer to the one before.
const closedLoop = "max"

// echoWorkload has every other node send node 1 requests, which come back. Its latency is
// the median round trip.
func echoWorkload() node.Workload {
	return node.Workload{
		Name:          "echo",
		Summary:       "measures round-trip times, with one request at a time or at a fixed rate",
		Messages:      []node.MessageType{{Name: "request"}, {Name: "answer"}},
		ToleratesLoss: true,
		Params: []node.Param{
			sizeParam("128"),
			{
				Name: "op-rate", Help: "requests that all nodes together start in each second, or max to wait for each answer",
				Default: closedLoop, Parse: node.WordOr(closedLoop, node.FloatBetween(0.01, 1e6)),
			},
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
			if setup.Delivery.Lossy && size > setup.Delivery.MaxMessage {
				return node.Plan{}, fmt.Errorf("size=%d does not fit into a datagram of this transport, which holds at most %d bytes", size, setup.Delivery.MaxMessage)
			}
			plan, err := star(setup)
			oneWay := int64(rounds) * int64(streams*(size+frameBytes)+packetHeaderBytes)
			// An answer waits for its request, so the times of both directions add up.
			plan.Hops, plan.LinkBytes, plan.NodeBytes = 2*rounds, 2*oneWay, oneWay*int64(setup.Nodes)
			plan.NodeBytesIn = plan.NodeBytes
			period := periodOf(setup.Params, setup.Nodes)
			if period > 0 {
				plan.Hops, plan.Duration = 2, time.Duration(rounds)*period
			}
			return plan, err
		},
		New: func(setup node.Setup, self node.ID) node.Protocol {
			if self == hub {
				return mirror{}
			}
			return newAsker(setup, self)
		},
		Check: func(trial node.Trial) node.Checker {
			setup := trial.Setup()
			return &echoChecker{roll: newRoll(trial, setup.Params.Int("streams")), eras: era.NewLog[node.ID](setup.Nodes)}
		},
	}
}

// periodOf is the time between the requests of one stream, or 0 in a closed loop.
func periodOf(params node.Params, nodes int) time.Duration {
	rate := params.Float("op-rate")
	if rate == 0 {
		return 0
	}
	return time.Duration(float64((nodes-1)*params.Int("streams")) / rate * float64(time.Second))
}

// defaultRounds leaves the usual number for after the last fault, if op-rate or the links' delay sets the pace.
func defaultRounds(cell node.Sweep) string {
	rounds, pace := usualRounds, cmp.Or(periodOf(cell.Params, cell.MaxNodes), 2*cell.MinDelay)
	if pace > 0 {
		rounds += int(cell.FaultsEnd / pace)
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

type echoChecker struct {
	*roll
	eras       era.Log[node.ID]
	roundTrips meter.Meter[node.ID]
	// clients has an entry for each stream that has finished.
	clients []meter.Client[node.ID]
}

func (c *echoChecker) Fault(f node.Fault) {
	c.eras = c.eras.After(string(f.Action), f.Ends, f.At, c.trial)
}

func (c *echoChecker) Observe(o node.Observation) error {
	if awaited, err := c.tick(o); !awaited {
		return err
	}
	setup, trips := c.trial.Setup(), decodeTrips(o.Data)
	rounds := setup.Params.Int("rounds")
	if len(trips) != rounds {
		return fmt.Errorf("node %d timed %d round trips, not %d", o.Node, len(trips), rounds)
	}
	for _, t := range trips {
		c.roundTrips.Add(meter.Operation{Client: len(c.clients), Due: t.due, Returned: t.due + t.took, Failed: !t.answered})
	}
	c.clients = append(c.clients, meter.Client[node.ID]{Node: o.Node, Period: periodOf(setup.Params, setup.Nodes)})
	return nil
}

func (c *echoChecker) Outcome() (node.Outcome, error) {
	params, load := c.trial.Setup().Params, c.load()
	load.Clients, load.Eras, load.Size = c.clients, c.eras, float64(params.Int("size"))
	load.Rate = params.Float("op-rate")
	load.ClosedLoop = load.Rate == 0
	if !load.ClosedLoop {
		load.End = load.Start + c.trial.Plan().Duration
	}
	outcome := c.roundTrips.Outcome(load)
	outcome.Hops = 2
	return outcome, nil
}
