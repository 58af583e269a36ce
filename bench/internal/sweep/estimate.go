package sweep

import (
	"context"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/seed"
	"github.com/lossybench/lossybench/internal/sim"
)

// Rough costs of a cluster's start and end, as measured on two cores.
const (
	costPerCluster  = 60 * time.Millisecond
	costPerNode     = 6 * time.Millisecond
	setupRoundTrips = 6
)

var costPerLink = map[string]time.Duration{"tcp": 200 * time.Microsecond, "tls": time.Millisecond, "quic": 2 * time.Millisecond}

// estimateBudget is how long Estimate simulates before it extrapolates.
const estimateBudget = 2 * time.Second

// Estimate guesses how long the sweep will take, by simulating a trial of each
// cell. It knows nothing of the stalls that loss causes.
func (s *Sweep) Estimate(ctx context.Context) (time.Duration, error) {
	type load struct{ trials, clusters time.Duration }
	loads := map[int]load{}
	previous := -1
	for step := range s.steps(nil) {
		l := loads[step.cell.Index]
		if l.trials++; !s.Reuse || previous != step.cell.Index {
			l.clusters++
		}
		loads[step.cell.Index], previous = l, step.cell.Index
	}
	groups, began := s.groups(), time.Now()
	var total time.Duration
	for sampled, g := range seed.Rand(s.Seed, "estimate").Perm(len(groups)) {
		if sampled > 0 && time.Since(began) > estimateBudget {
			return total / time.Duration(sampled) * time.Duration(len(groups)), ctx.Err()
		}
		spec, err := groups[g][0].Spec(s.seedOf(0))
		if err != nil {
			return 0, err
		}
		spec.Timeout = s.Timeout
		length, simulating := spec.Plan.Duration, time.Now()
		if spec.Plan.NoSimulation == "" {
			length = sim.Run(ctx, spec, sim.Options{}).Elapsed
		}
		total += time.Since(simulating) * time.Duration(s.Trials)
		for _, c := range groups[g] {
			if c.Backend != scenario.Sim {
				setup := costPerCluster + costPerNode*time.Duration(spec.Plan.Processes) +
					costPerLink[c.Transport.Name]*time.Duration(len(spec.Plan.Links)) +
					setupRoundTrips*2*spec.Network.Worst(spec.Plan.Processes).Delay
				total += loads[c.Index].trials*length + loads[c.Index].clusters*setup
			}
		}
	}
	return total, ctx.Err()
}
