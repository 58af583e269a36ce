package sweep

import (
	"context"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
)

// Rough costs of a cluster's start and end, as measured on two cores.
const (
	costPerCluster  = 60 * time.Millisecond
	costPerNode     = 6 * time.Millisecond
	setupRoundTrips = 6
)

var costPerLink = map[string]time.Duration{"tcp": 200 * time.Microsecond, "tls": time.Millisecond, "quic": 2 * time.Millisecond}

// estimateBudget is how long Estimate simulates before it extrapolates.
const estimateBudget = time.Second

// longestEstimate fits a Duration.
const longestEstimate = 100 * 365 * 24 * time.Hour

// Estimate guesses how long the sweep will take, by simulating a trial of each
// cell and adding the time that rate limits cost. It knows nothing of the stalls that loss causes.
func (s *Sweep) Estimate(ctx context.Context) (time.Duration, error) {
	type load struct{ trials, clusters float64 }
	loads := map[int]load{}
	previous := -1
	for step := range s.steps(nil) {
		l := loads[step.cell.Index]
		if l.trials++; !s.Reuse || previous != step.cell.Index {
			l.clusters++
		}
		loads[step.cell.Index], previous = l, step.cell.Index
	}
	budget, cancel := context.WithTimeout(ctx, estimateBudget)
	defer cancel()
	groups := s.groups()
	var total float64 // in seconds, since a slow sweep could overflow a Duration
	for sampled, g := range seed.Rand(s.Seed, "estimate").Perm(len(groups)) {
		if sampled > 0 && budget.Err() != nil {
			total *= float64(len(groups)) / float64(sampled)
			break
		}
		spec, err := groups[g][0].Spec(s.seedOf(0))
		if err != nil {
			return 0, err
		}
		spec.Timeout = s.Timeout
		simulating := time.Now()
		length := trialLength(budget, spec)
		total += time.Since(simulating).Seconds() * float64(s.Trials)
		for _, c := range groups[g] {
			if c.Backend != scenario.Sim {
				setup := costPerCluster + costPerNode*time.Duration(spec.Plan.Processes) +
					costPerLink[c.Transport.Name]*time.Duration(len(spec.Plan.Links)) +
					setupRoundTrips*2*spec.Network.Worst(spec.Plan.Processes).Delay
				total += loads[c.Index].trials*length.Seconds() + loads[c.Index].clusters*setup.Seconds()
			}
		}
	}
	return time.Duration(min(total, longestEstimate.Seconds()) * float64(time.Second)), ctx.Err()
}

// trialLength falls back on the plan if the simulation is cut short.
func trialLength(ctx context.Context, spec trial.Spec) time.Duration {
	length := spec.Plan.Duration + time.Duration(spec.Plan.Hops)*spec.Network.Worst(spec.Plan.Processes).Delay
	if spec.Plan.NoSimulation == "" {
		if simulated := sim.Run(ctx, spec, sim.Options{}).Elapsed; ctx.Err() == nil || simulated > length {
			length = simulated
		}
	}
	// A load's bytes flow during its planned length, so only the rest is added.
	transfer := fromSeconds(transferTime(spec, func(m link.Model) float64 { return timeAtRate(spec, m) }))
	return min(max(length, length-spec.Plan.Duration+transfer, transfer), spec.Timeout)
}
