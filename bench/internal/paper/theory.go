package paper

import (
	"context"
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/election"
)

// An expectation is a mean over all initiators or graphs.
type expectation struct{ messages, hops float64 }

// simulatedGraphs is how many graphs stand for all, as Yo-Yo has no closed form.
const simulatedGraphs = 100

func expect(ctx context.Context, v variant, nodes int) (expectation, error) {
	switch n := float64(nodes); v {
	case bullyMesh:
		// With k nodes above the initiator there are k(k+1) + n-1 messages. The
		// highest node, if it starts, needs one hop.
		return expectation{(n*n-1)/3 + n - 1, 2 - 1/n}, nil
	case ringCycle:
		return expectation{2 * n, 2*n - 1}, nil
	default:
		return simulateYoYo(ctx, v.topology, nodes)
	}
}

func simulateYoYo(ctx context.Context, topology string, nodes int) (expectation, error) {
	workload, err := node.FindWorkload(election.Workloads(), yoyo.workload)
	if err != nil {
		return expectation{}, err
	}
	spec := trial.Spec{Workload: workload, Network: link.Network{Model: link.Model{Delay: time.Millisecond}}, Timeout: time.Minute}
	params, err := trial.Defaults(spec.Workload, node.Sweep{}, map[string]string{"topology": topology, "density": density})
	if err != nil {
		return expectation{}, err
	}
	var sum expectation
	for seed := range uint64(simulatedGraphs) {
		spec.Setup = node.Setup{Nodes: nodes, Seed: seed, Params: params}
		if spec.Plan, err = trial.Layout(spec.Workload, spec.Setup); err != nil {
			return expectation{}, err
		}
		report := sim.Run(ctx, spec, sim.Options{})
		if err := ctx.Err(); err != nil {
			return expectation{}, err
		}
		if report.Status != reports.StatusOK {
			return expectation{}, fmt.Errorf("simulating Yo-Yo: %s", report.Error)
		}
		sum.messages += float64(report.TotalMessages())
		sum.hops += float64(report.Hops)
	}
	return expectation{sum.messages / simulatedGraphs, sum.hops / simulatedGraphs}, nil
}
