// Command lcr is lossybench with the ring election of Chang and Roberts.
package main

import (
	"errors"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/node"
)

var lcr = node.Workload{
	Name:     "lcr",
	Summary:  "Chang and Roberts's ring election",
	Messages: []node.MessageType{candidate: {Name: "candidate"}, elected: {Name: "elected"}},
	Plan: func(setup node.Setup) (plan node.Plan, err error) {
		if setup.Nodes < 2 {
			return plan, errors.New("a ring needs two nodes")
		}
		for id := node.ID(1); int(id) <= setup.Nodes; id++ {
			plan.Links = append(plan.Links, node.Link{A: id, B: next(setup, id)})
		}
		return plan, nil
	},
	New: func(setup node.Setup, self node.ID) node.Protocol {
		return member{self: self, next: next(setup, self)}
	},
	Check: func(trial node.Trial) node.Checker {
		return node.NewLeaderChecker(trial, node.LeaderRule{Winner: node.HighestID})
	},
}

func next(setup node.Setup, id node.ID) node.ID { return id%node.ID(setup.Nodes) + 1 }

func main() { bench.Main(lcr) }
