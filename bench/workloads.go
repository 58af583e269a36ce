package bench

import (
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/bare"
	"github.com/lossybench/lossybench/node/election"
	"github.com/lossybench/lossybench/node/ftps"
	"github.com/lossybench/lossybench/node/maelstrom"
)

// builtIn lists the workloads that every binary has.
func builtIn() []node.Workload {
	return append([]node.Workload{
		// One line a workload, in the order that `lossybench list` shows.
		election.Bully(),
		election.Ring(),
		election.YoYo(),
		ftps.Workload(),
		bare.Connect(), bare.Echo(), bare.Stream(),
	}, maelstrom.Workloads()...)
}
