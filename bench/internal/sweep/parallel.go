package sweep

import (
	"context"
	"iter"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/reports"
)

// readAhead is how many finished trials may wait, for each job, behind a slow one.
const readAhead = 16

// A finishedStep is what [Runner.Trial] returned for a step.
type finishedStep struct {
	step
	record reports.Trial
	trace  *reports.Trace
	err    error
}

// runSteps yields results in an order that does not depend on the number of jobs.
// Virtual and simulated trials come first, so that their workers never compete with a real one.
func (r *Runner) runSteps(ctx context.Context, cells []scenario.Cell, done map[trialID]bool) iter.Seq[finishedStep] {
	var inWorkers, others []scenario.Cell
	for _, c := range cells {
		if !c.Backend.InRealTime() {
			inWorkers = append(inWorkers, c)
		} else {
			others = append(others, c)
		}
	}
	return func(yield func(finishedStep) bool) {
		if !r.runInWorkers(ctx, r.sweep.steps(inWorkers, done), yield) || others == nil {
			return
		}
		_ = r.workers.Close() // Release reports a cut log.
		for s := range r.sweep.steps(others, done) {
			if !yield(r.runStep(ctx, s)) {
				return
			}
		}
	}
}

func (r *Runner) runStep(ctx context.Context, s step) finishedStep {
	record, trace, err := r.Trial(ctx, s.cell, s.number)
	return finishedStep{s, record, trace, err}
}

func (r *Runner) runInWorkers(ctx context.Context, steps iter.Seq[step], yield func(finishedStep) bool) (more bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan chan finishedStep, readAhead*r.sweep.Jobs)
	var stopped atomic.Bool
	go func() {
		defer close(results)
		var running errgroup.Group
		running.SetLimit(r.sweep.Jobs)
		for s := range steps {
			if stopped.Load() {
				return
			}
			result := make(chan finishedStep, 1)
			results <- result
			running.Go(func() error {
				result <- r.runStep(ctx, s)
				return nil
			})
		}
	}()
	for result := range results {
		if finished := <-result; !stopped.Load() && !yield(finished) {
			stopped.Store(true)
			cancel()
		}
	}
	return !stopped.Load()
}
