// Command gossip is lossybench with push gossip, which has metrics of its own.
package main

import (
	"errors"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/node"
)

var gossip = node.Workload{
	Name:     "gossip",
	Summary:  "push gossip of one rumour",
	Messages: []node.MessageType{rumour: {Name: "rumour"}},
	Params: []node.Param{
		{Name: "fanout", Default: "2", Help: "peers that a node tells in each round", Parse: node.IntBetween(1, 1000)},
		{Name: "rounds", Default: "10", Help: "rounds before a node stops", Parse: node.IntBetween(1, 1000)},
		{Name: "period", Default: "10ms", Help: "time between rounds", Parse: node.DurationAtLeast(time.Millisecond)},
	},
	Metrics: []node.Metric{
		{Name: "redundant", Unit: "messages", Better: node.Lower},
		{Name: "coverage", Unit: "%", Better: node.Higher},
	},
	Plan: func(setup node.Setup) (node.Plan, error) {
		if setup.Params.Int("fanout") >= setup.Nodes {
			return node.Plan{}, errors.New("the fan-out must be less than the number of nodes")
		}
		return node.Plan{Links: node.CompleteGraph(setup.Nodes), Initiators: []node.ID{source}, EndWhenQuiet: true}, nil
	},
	New: func(setup node.Setup, _ node.ID) node.Protocol {
		p := setup.Params
		return &gossiper{nodes: setup.Nodes, fanout: p.Int("fanout"), roundsLeft: p.Int("rounds"), period: p.Duration("period")}
	},
	Check: func(trial node.Trial) node.Checker {
		return &spread{trial: trial, informed: map[node.ID]bool{}}
	},
}

func main() { bench.Main(gossip) }
