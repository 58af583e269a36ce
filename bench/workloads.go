package bench

import (
	"slices"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/bare"
	"github.com/lossybench/lossybench/node/election"
	"github.com/lossybench/lossybench/node/flows"
	"github.com/lossybench/lossybench/node/ftps"
	"github.com/lossybench/lossybench/node/maelstrom"
)

// builtIn lists the workloads that every binary has.
func builtIn() []node.Workload {
	// They are in the order that `lossybench list` shows.
	return slices.Concat(election.Workloads(), []node.Workload{ftps.Workload()}, bare.Workloads(), []node.Workload{flows.Workload()}, maelstrom.Workloads())
}
