package maelstrom

import (
	"math"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

func topologyParam() node.Param {
	return node.Param{
		Name: "topology", Help: "the neighbours that each node is told of: grid, line, total, tree2 (or tree), tree3 or tree4",
		Default: "grid", Parse: node.OneOf("grid", "line", "total", "tree", "tree2", "tree3", "tree4"),
	}
}

// neighbours lays out a topology. It is only advice: any node can reach any other.
func neighbours(topology string, nodes int) map[string][]string {
	side := int(math.Ceil(math.Sqrt(float64(nodes))))
	// joined takes two nodes, counted from 0, with a < b.
	joined := func(a, b int) bool {
		switch topology {
		case "grid":
			return b == a+side || b == a+1 && b%side != 0
		case "line":
			return b == a+1
		case "total":
			return true
		case "tree":
			return a == (b-1)/2
		default:
			branches := int(topology[len("tree")] - '0')
			return a == (b-1)/branches
		}
	}
	lists := map[string][]string{}
	for a := range nodes {
		list := []string{}
		for b := range nodes {
			if a != b && joined(min(a, b), max(a, b)) {
				list = append(list, model.NodeName(node.ID(b+1)))
			}
		}
		lists[model.NodeName(node.ID(a+1))] = list
	}
	return lists
}
