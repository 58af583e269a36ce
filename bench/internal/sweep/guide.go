package sweep

import (
	"context"
	"errors"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/metrics"
)

// A Guide chooses a session's trials from the results so far.
type Guide interface {
	// Next returns an empty batch at the end. It may append cells to the sweep.
	Next(stored []reports.Trial) (Batch, error)
}

// A Batch brings some cells of a sweep up to a number of trials each.
type Batch struct {
	Cells  []scenario.Cell
	Trials int
}

// follow stores the manifest before each batch, so that it has the cells of every stored trial.
func (s *Session) follow(ctx context.Context, runner *Runner) error {
	for {
		known := len(s.Cells)
		batch, err := s.Guide.Next(s.trials)
		manifest := s.manifest()
		if err = errors.Join(err, s.writer.Replan(manifest)); err != nil || batch.Cells == nil {
			return err
		}
		if len(s.Cells) > known {
			s.exporter.Begin(metrics.RunName(s.Dir), manifest, s.trials)
		}
		s.Trials = batch.Trials
		if err := s.runCells(ctx, runner, batch.Cells); err != nil {
			return err
		}
		for _, c := range batch.Cells {
			for number := range batch.Trials {
				s.done[trialID{c.Index, number}] = true
			}
		}
	}
}
