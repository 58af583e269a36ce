package bench

import (
	"context"
	"errors"
	"os"

	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/reports"
)

// Run runs a scenario as `lossybench run` does, and prints nothing: what the
// command would warn of is in [reports.Run.Warnings].
//
// Its nodes run in other processes, so their code cannot fail a test. To make assertions
// inside the nodes, use package testnet.
//
// A failed trial is an error. So is the end of ctx. Beside either, Run returns
// the trials that finished; it returns no results if it refused the scenario.
func Run(ctx context.Context, s Scenario) (_ *reports.Run, err error) {
	prepared, err := s.prepare()
	if err != nil {
		return nil, err
	}
	if prepared.Out == "" {
		if prepared.Out, err = os.MkdirTemp("", "lossybench-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(prepared.Out)
	}
	session, err := prepared.Open()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	run, err := session.Run(ctx)
	if run != nil {
		run.Warnings = append(prepared.Notes, run.Warnings...)
	}
	if err != nil {
		return run, err
	}
	session.Linger(ctx)
	return run, sweep.Failures(run)
}
