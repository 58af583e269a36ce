// Package maelstrom runs nodes that were written, in any language, for Jepsen's
// Maelstrom. Such a node exchanges JSON lines on its standard input and output.
//
// Each of the processes 1..n is a bridge: it runs the user's command, and carries
// that program's messages over the transport. Process n+1, which faults spare, holds
// the clients and Maelstrom's services. The checker takes all of them through the
// phases of a trial, and judges the clients' history.
package maelstrom

import (
	"math/rand/v2"

	"github.com/lossybench/lossybench/internal/node"
)

// A model is one of Maelstrom's workloads.
type model struct {
	name, summary string
	params        []node.Param
	// requests returns what makes the clients' requests. It gets their ids, from 1.
	requests func(random *rand.Rand) func(id int) request
	// results names the field in which the answer to a type of request holds its result.
	results map[string]string
	// converges says that the nodes must agree only in their final reads.
	converges bool
	// growsSet says that a read lists the ids of the requests that a node knows.
	growsSet bool
	check    func(*history) error
}

func models() []*model {
	return []*model{
		{
			name: "echo", summary: "a Maelstrom node must return each request's text",
			requests: echoRequests, results: map[string]string{"echo": "echo"}, check: checkEcho,
		},
		{
			name: "unique-ids", summary: "Maelstrom nodes must never hand out the same id twice",
			requests: generateRequests, results: map[string]string{"generate": "id"}, check: checkUniqueIDs,
		},
		{
			name: "broadcast", summary: "Maelstrom nodes must spread each value to all nodes",
			params:   []node.Param{topologyParam(), settleParam(), probeParam()},
			requests: halfReads(func(id int, _ *rand.Rand) request { return request{Type: "broadcast", Message: id} }),
			results:  map[string]string{read: "messages"}, converges: true, growsSet: true, check: checkSet,
		},
		{
			name: "g-set", summary: "Maelstrom nodes must replicate a set that only grows",
			params:   []node.Param{settleParam(), probeParam()},
			requests: halfReads(func(id int, _ *rand.Rand) request { return request{Type: "add", Element: id} }),
			results:  map[string]string{read: "value"}, converges: true, growsSet: true, check: checkSet,
		},
		{
			name: "g-counter", summary: "Maelstrom nodes must replicate a counter that only grows",
			params:   []node.Param{settleParam()},
			requests: deltas(1, 2, 3, 4, 5), results: map[string]string{read: "value"}, converges: true, check: checkCounter,
		},
		{
			name: "pn-counter", summary: "Maelstrom nodes must replicate a counter that rises and falls",
			params:   []node.Param{settleParam()},
			requests: deltas(-4, -3, -2, -1, 1, 2, 3, 4, 5), results: map[string]string{read: "value"}, converges: true, check: checkCounter,
		},
		{
			name: "lin-kv", summary: "Maelstrom nodes must serve a linearizable key-value store",
			params:   []node.Param{checkTimeoutParam()},
			requests: registerRequests, results: map[string]string{read: "value"}, check: checkLinearizable,
		},
	}
}

// Workloads returns maelstrom-echo, maelstrom-unique-ids, maelstrom-broadcast,
// maelstrom-g-set, maelstrom-g-counter, maelstrom-pn-counter and maelstrom-lin-kv.
func Workloads() (workloads []node.Workload) {
	for _, m := range models() {
		workloads = append(workloads, node.Workload{
			Name: "maelstrom-" + m.name, Summary: m.summary, Messages: messageTypes(), Params: append(commonParams(), m.params...),
			Metrics: m.metrics(),
			Plan:    func(setup node.Setup) (node.Plan, error) { return configOf(m, setup).plan() },
			Check:   func(trial node.Trial) node.Checker { return newChecker(configOf(m, trial.Setup()), trial) },
			New: func(setup node.Setup, self node.ID) node.Protocol {
				c := configOf(m, setup)
				if self == c.clientProcess() {
					return newClients(c)
				}
				return newBridge(c, self)
			},
		})
	}
	return workloads
}
