// Package maelstrom runs nodes that were written, in any language, for Jepsen's
// Maelstrom. Such a node exchanges JSON lines on its standard input and output.
//
// Each of the processes 1..n is a bridge: it runs the user's command, and carries
// that program's messages over the transport. Process n+1, which faults spare, holds
// the clients and Maelstrom's services. The checker takes all of them through the
// phases of a trial, and judges the clients' history.
package maelstrom

import (
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// Workloads returns a workload for each model, such as maelstrom-broadcast and maelstrom-lin-kv.
func Workloads() (workloads []node.Workload) {
	for _, m := range model.All() {
		workloads = append(workloads, node.Workload{
			Name: "maelstrom-" + m.Name, Summary: "Maelstrom nodes must " + m.Summary, Messages: messageTypes(), Params: paramsOf(m),
			Metrics: metricsOf(m), ToleratesLoss: true,
			Plan:  func(setup node.Setup) (node.Plan, error) { return configOf(m, setup).plan() },
			Check: func(trial node.Trial) node.Checker { return newChecker(configOf(m, trial.Setup()), trial) },
			New: func(setup node.Setup, self node.ID) node.Protocol {
				c := configOf(m, setup)
				if self == c.ClientProcess() {
					return newClients(c)
				}
				return newBridge(c, self)
			},
		})
	}
	return workloads
}
