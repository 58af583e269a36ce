// Package shrink reduces a fault schedule for as long as a trial still fails with it.
package shrink

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lossybench/lossybench/internal/engine/chaos"
	"github.com/lossybench/lossybench/internal/engine/fault"
)

const (
	// The first schedule runs until it has failed leastFailures times, or mostProbes times in all.
	leastFailures, mostProbes = 3, 20
	// mostTries bounds the runs of one candidate in which the failure must show.
	mostTries = 8
)

// A Schedule is the faults of one trial.
type Schedule []fault.Fault

// A Shrinker looks for a smaller schedule with the same failure.
type Shrinker struct {
	// Fails runs one trial. Calls that overlap have different jobs, which count from 0.
	Fails func(ctx context.Context, job int, s Schedule) (bool, error)
	Jobs  int
	// Budget is the number of trials after which no further candidate is tried.
	Budget int
	// KeepRepairs is for a failure that any lasting damage would cause too, such as a timeout.
	KeepRepairs bool
	// Improved is told of each smaller schedule.
	Improved func(Schedule)
	// Trials counts those that have run.
	Trials int

	// tries is how many runs a candidate gets to show the failure.
	tries    int
	original Schedule
	tried    map[string]bool
}

// ErrBudget says that the schedule which comes with it may not be the smallest.
var ErrBudget = errors.New("the budget of trials ran out")

// Shrink returns the smallest schedule that it has found, even beside an error.
func (s *Shrinker) Shrink(ctx context.Context, original Schedule) (Schedule, error) {
	s.original, s.tried = original, map[string]bool{}
	best := original
	if err := s.probe(ctx); err != nil {
		return best, err
	}
	for {
		smaller, found, err := s.firstFailing(ctx, candidates(best))
		// Longer faults can cause a timeout or an outage by themselves, but never excuse a violation.
		if err == nil && !found && !s.KeepRepairs && len(best) > mostUnvaried {
			smaller, found, err = s.firstFailing(ctx, variations(best))
		}
		if err != nil || !found {
			return best, err
		}
		best = smaller
		s.Improved(best)
	}
}

// probe finds how reliable the failure is, since only the simulator repeats a trial exactly.
func (s *Shrinker) probe(ctx context.Context) error {
	failures := 0
	for ; failures < leastFailures && s.Trials < mostProbes; s.Trials++ {
		failed, err := s.Fails(ctx, 0, s.original)
		if err != nil {
			return err
		}
		if failed {
			failures++
		}
	}
	switch failures {
	case 0:
		return fmt.Errorf("the failure did not come back in %d runs of the trial: it is rare, or the code has changed", mostProbes)
	case s.Trials:
		s.tries = 1
	default:
		// A candidate that fails as often is then missed about one time in seven.
		s.tries = min(int(math.Ceil(2*float64(s.Trials)/float64(failures))), mostTries)
	}
	return nil
}

// firstFailing chooses the same candidate for any number of jobs.
func (s *Shrinker) firstFailing(ctx context.Context, all iter.Seq[Schedule]) (_ Schedule, found bool, err error) {
	next, stop := iter.Pull(all)
	defer stop()
	for {
		batch := s.takeBatch(next)
		if len(batch) == 0 {
			return nil, false, nil
		}
		if s.Trials >= s.Budget {
			return nil, false, ErrBudget
		}
		verdicts := make([]verdict, len(batch))
		var running errgroup.Group
		for job, candidate := range batch {
			running.Go(func() (err error) {
				verdicts[job], err = s.judge(ctx, job, candidate)
				return err
			})
		}
		if err := running.Wait(); err != nil {
			return nil, false, err
		}
		for _, v := range verdicts {
			s.Trials += v.trials
		}
		for i, v := range verdicts {
			s.tried[keyOf(batch[i])] = true
			if v.fails {
				return batch[i], true, nil
			}
		}
	}
}

func (s *Shrinker) takeBatch(next func() (Schedule, bool)) (batch []Schedule) {
	for len(batch) < s.Jobs {
		candidate, more := next()
		if !more {
			break
		}
		leavesDamage := s.KeepRepairs && slices.ContainsFunc(unrepaired(candidate), func(damage string) bool {
			return !slices.Contains(unrepaired(s.original), damage)
		})
		if !leavesDamage && !s.tried[keyOf(candidate)] {
			batch = append(batch, candidate)
		}
	}
	return batch
}

func keyOf(s Schedule) string { return fmt.Sprintf("%q", chaos.Lines(s)) }

type verdict struct {
	fails  bool
	trials int
}

// judge asks for the failure twice, so that one lucky run does not lead to a schedule that seldom fails.
func (s *Shrinker) judge(ctx context.Context, job int, candidate Schedule) (v verdict, err error) {
	for range 2 {
		v.fails = false
		for try := 0; try < s.tries && !v.fails && err == nil; try++ {
			v.fails, err = s.Fails(ctx, job, candidate)
			v.trials++
		}
		if !v.fails {
			break
		}
	}
	return v, err
}
