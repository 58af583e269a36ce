// Package flows is the workload in which bulk transfers compete for the network, with a ping beside them.
//
// When all nodes listen, the checker gives them one origin on the shared clock. Each sender then writes as fast
// as its transport allows. At the end of each step of time, every node reports what it has seen.
package flows

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	mostSteps    = 300
	shortestStep = 10 * time.Millisecond
	// A flow starts late by a seeded share of its time, up to one in offsetShare. Flows that start within
	// one round trip of an exact network would fall into the same rhythm in every trial.
	offsetShare = 100
	// mostPings bounds the memory of a trial.
	mostPings = 1_000_000
)

// Workload returns flows.
func Workload() node.Workload {
	return node.Workload{
		Name:    "flows",
		Summary: "measures how bulk transfers share a bottleneck, and what they do to a ping beside them",
		Params: []node.Param{
			{
				Name: "flows", Help: "the transfers, as in '1>3 2>4', each with its own transport and start if you like, as in '1>3:tcp/cubic 2>4:quic@5s'",
				Default: "one from each node of the first half to one of the second half", Derive: defaultFlows, Parse: respellFlows,
			},
			{Name: "duration", Help: "time from the start until all flows end", Default: "30s, and enough more to outlast the faults", Derive: defaultDuration, Parse: node.DurationAtLeast(10 * shortestStep)},
			{Name: "ping", Help: "the nodes of the ping beside the flows, as in 1>3", Default: "those of the first flow", Derive: defaultPing, Parse: respellPair},
			{Name: "ping-interval", Help: "time between two pings", Default: "50ms", Parse: node.DurationAtLeast(time.Millisecond)},
		},
		TakesTransport: func(params node.Params) bool {
			flows, _ := parseFlows(params.String("flows"))
			return flows == nil || slices.ContainsFunc(flows, func(f flow) bool { return f.transport == "" })
		},
		Plan: func(setup node.Setup) (node.Plan, error) {
			s, err := scheduleOf(setup)
			plan := node.Plan{Duration: s.duration, LoadLength: s.duration}
			for _, f := range s.flows {
				plan.Transfers = append(plan.Transfers, node.Link{A: f.from, B: f.to})
			}
			return plan, err
		},
		Run:   run,
		Check: newChecker,
	}
}

func defaultDuration(cell node.Sweep) string {
	const usual, afterFaults = 30 * time.Second, 10 * time.Second
	return max(usual, cell.FaultsEnd+afterFaults).String()
}

// A schedule is what the nodes and the checker of a trial agree on. Its times count from the origin.
type schedule struct {
	flows        []flow
	ping         pair
	pingInterval time.Duration
	duration     time.Duration
	steps        int
	// Each flow starts at its entry of starts. From allRunning on, they all compete.
	starts     []time.Duration
	allRunning time.Duration
}

func scheduleOf(setup node.Setup) (s schedule, err error) {
	if setup.Nodes < 2 {
		return s, fmt.Errorf("a flow needs 2 nodes, not %d", setup.Nodes)
	}
	params := setup.Params
	s.duration, s.pingInterval = params.Duration("duration"), params.Duration("ping-interval")
	s.steps = int(min(mostSteps, s.duration/shortestStep))
	if s.flows, err = parseFlows(params.String("flows")); err != nil {
		return s, err
	}
	if s.ping, err = parsePair(params.String("ping")); err != nil {
		return s, err
	}
	var offsets []time.Duration
	for i, f := range s.flows {
		if err := f.fits(setup.Nodes); err != nil {
			return s, fmt.Errorf("the flow %w", err)
		}
		if f.start > s.duration-shortestStep {
			return s, fmt.Errorf("the flow %s starts too late for a duration of %s", f, s.duration)
		}
		offset := seed.Rand(setup.Seed, "flow", i).Int64N(int64((s.duration - f.start) / offsetShare))
		offsets = append(offsets, time.Duration(offset))
	}
	// One flow is on time, so that a single flow always is.
	least := slices.Min(offsets)
	for i, f := range s.flows {
		s.starts = append(s.starts, f.start+1+offsets[i]-least)
	}
	s.allRunning = slices.Max(s.starts)
	if s.duration/s.pingInterval > mostPings {
		return s, fmt.Errorf("a ping every %s for %s is more than the limit of %d pings: raise ping-interval", s.pingInterval, s.duration, mostPings)
	}
	if err := s.ping.fits(setup.Nodes); err != nil {
		return s, fmt.Errorf("the ping %w", err)
	}
	return s, nil
}

func (s schedule) step() time.Duration { return s.duration / time.Duration(s.steps) }

// stepAt lets the last step take what the division leaves over.
func (s schedule) stepAt(elapsed time.Duration) int { return min(int(elapsed/s.step()), s.steps-1) }

func (s schedule) endOf(step int) time.Duration {
	if step == s.steps-1 {
		return s.duration
	}
	return time.Duration(step+1) * s.step()
}
