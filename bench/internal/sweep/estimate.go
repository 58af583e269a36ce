package sweep

import (
	"context"
	"runtime"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/worker"
	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
)

// Rough costs of a cluster's start and end, as measured on two cores.
const (
	costPerCluster  = 60 * time.Millisecond
	costPerNode     = 6 * time.Millisecond
	setupRoundTrips = 6
)

// Rough CPU times of a message that a node sends alone, and of a trial in virtual time.
const (
	costPerMessage     = 50 * time.Microsecond
	virtualPerNode     = time.Millisecond
	virtualPerMessage  = 30 * time.Microsecond
	virtualPerKilobyte = 30 * time.Microsecond
)

// A Forecast is what a sweep will probably do.
type Forecast struct {
	Length time.Duration
	// HostBound holds the indexes of the cells that need more CPU than this machine has.
	HostBound map[int]bool
}

// estimateBudget is how long Estimate simulates before it extrapolates.
const estimateBudget = time.Second

// longestEstimate fits a Duration.
const longestEstimate = 100 * 365 * 24 * time.Hour

// Estimate guesses how long the sweep will take, by simulating a trial of each
// cell and adding the time that rate limits cost. It knows nothing of the stalls that loss causes.
func (s *Sweep) Estimate(ctx context.Context) (Forecast, error) {
	type load struct{ trials, clusters float64 }
	loads := map[int]load{}
	previous := -1
	for step := range s.steps(s.Cells, nil) {
		l := loads[step.cell.Index]
		if l.trials++; !s.Reuse || previous != step.cell.Index {
			l.clusters++
		}
		loads[step.cell.Index], previous = l, step.cell.Index
	}
	workers := worker.NewPool("")
	defer workers.Close()
	if err := workers.Prepare(); err != nil {
		return Forecast{}, err
	}
	due := time.Now().Add(estimateBudget)
	groups := groupsOf(s.Cells)
	hostBound := map[int]bool{}
	var total float64 // in seconds, since a slow sweep could overflow a Duration
	for sampled, g := range seed.Rand(s.Seed, "estimate").Perm(len(groups)) {
		if sampled > 0 && time.Now().After(due) {
			total *= float64(len(groups)) / float64(sampled)
			break
		}
		spec, err := groups[g][0].Spec(s.seedOf(0))
		if err != nil {
			return Forecast{}, err
		}
		simulating := time.Now()
		length, simulated := trialLength(ctx, workers, groups[g][0], spec, time.Until(due))
		total += time.Since(simulating).Seconds() * float64(s.Trials)
		for _, c := range groups[g] {
			switch {
			case !c.Backend.HasPackets():
			case c.Backend.InVirtualTime():
				total += loads[c.Index].trials * virtualCost(c, spec, simulated).Seconds() / float64(s.Jobs)
			default:
				hostBound[c.Index] = outrunsHost(spec, simulated)
				setup := costPerCluster + costPerNode*time.Duration(spec.Plan.Processes) +
					c.Transport.Cost().Setup*time.Duration(len(spec.Plan.Links)) +
					setupRoundTrips*2*spec.Network.Worst(spec.Plan.Processes).Delay
				total += loads[c.Index].trials*length.Seconds() + loads[c.Index].clusters*setup.Seconds()
			}
		}
	}
	return Forecast{time.Duration(min(total, longestEstimate.Seconds()) * float64(time.Second)), hostBound}, ctx.Err()
}

func messagesOf(result reports.Result) (count time.Duration) {
	for _, counts := range []map[string]int64{result.Messages, result.Background} {
		for _, n := range counts {
			count += time.Duration(n)
		}
	}
	return count
}

func virtualCost(c scenario.Cell, spec trial.Spec, simulated reports.Result) time.Duration {
	return virtualPerNode*time.Duration(spec.Plan.Processes) + c.Transport.Cost().Setup*time.Duration(len(spec.Plan.Links)) +
		virtualPerMessage*messagesOf(simulated) + virtualPerKilobyte*time.Duration(max(simulated.Bytes, spec.Plan.NodeBytes, transferredBytes(spec))/1000)
}

// outrunsHost applies the host-bound verdict's tenth to the CPU time of the messages.
// A load sends many in one packet, so only one that nothing limits is certain to outrun it.
func outrunsHost(spec trial.Spec, simulated reports.Result) bool {
	if spec.Plan.Duration > 0 || simulated.Latency == nil {
		return (spec.Plan.Unpaced || len(spec.Plan.Transfers) > 0) && spec.Network.Worst(spec.Plan.Processes).Rate == 0
	}
	return costPerMessage*messagesOf(simulated)/time.Duration(runtime.NumCPU()) > simulated.Elapsed/10
}

// trialLength falls back on the plan if the simulation is cut short.
func trialLength(ctx context.Context, workers *worker.Pool, c scenario.Cell, spec trial.Spec, budget time.Duration) (length time.Duration, simulated reports.Result) {
	if c.RunsPrograms() {
		return spec.Timeout, simulated
	}
	length = spec.Plan.Duration + time.Duration(spec.Plan.Hops)*spec.Network.Worst(spec.Plan.Processes).Delay
	if spec.Plan.NoSimulation == "" {
		job := worker.NewJob(worker.Simulation, spec)
		job.Budget = max(budget, time.Millisecond)
		// A protocol that loops would not notice its budget.
		limited, cancel := context.WithTimeout(ctx, job.Budget+estimateBudget)
		defer cancel()
		report, _ := workers.Run(limited, job, nil)
		simulated = report.Result
		if simulated.Status != reports.StatusError || simulated.Elapsed > length {
			length = simulated.Elapsed
		}
	}
	// A load's bytes flow during its planned length, so only the rest is added.
	transfer := fromSeconds(transferTime(spec, func(m link.Model) float64 { return timeAtRate(spec, m) }))
	return min(max(length, length-spec.Plan.Duration+transfer, transfer), spec.Timeout), simulated
}
