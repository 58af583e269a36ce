package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/internal/base/shell"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/table"
)

// reportGrace is how long an interrupted sweep may take to write its report.
const reportGrace = 5 * time.Minute

func newRunCommand(app *app) *cobra.Command {
	var draft scenario.Draft
	cmd := &cobra.Command{
		Use:   "run [SCENARIO.yaml]",
		Short: "Run a sweep of workloads, sizes, transports and networks",
		Long: `Run every combination of the values given, and store each trial in a result folder.
To try several values, separate them with commas. This works for --workload, --nodes,
--transport, --network, --set and every link setting.

Settings can also come from a scenario file, which flags override. To repeat an
earlier run, give its result folder or its manifest.json as the scenario.`,
		Example: `  lossybench run --workload bully,ring,yoyo --nodes 15,30 --transport tcp,quic --delay 5ms --loss 1%
  lossybench run --workload bully --nodes 15 --delay 5ms --fault '500ms crash leader'
  lossybench run --workload yoyo --nodes 5..60:5 --set topology=tree,grid --network sim --delay 1ms
  lossybench run scenario.yaml --dry-run
  lossybench run --resume --out results/interrupted`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var s *sweep.Sweep
			// A large scenario takes a while to check, and a dry run simulates.
			err := unlessCancelled(cmd.Context(), func() (err error) {
				if s, err = app.prepare(&draft, args); err == nil && s.DryRun {
					err = app.dryRun(cmd.Context(), s)
				}
				return err
			})
			if err != nil || s.DryRun {
				return err
			}
			return app.sweep(cmd.Context(), s, func(run *reports.Run) error { return table.Write(app.stdout, run, s.Table) })
		},
	}
	addScenarioFlags(cmd, &draft, scenario.Keys())
	app.completeScenarioFlags(cmd)
	return cmd
}

func readScenario(draft *scenario.Draft, files []string) error {
	for _, path := range files {
		if err := draft.ReadFile(path); err != nil {
			return err
		}
	}
	return draft.ReadResumed()
}

// prepare refuses bad input with status 2, and passes on the sweep's notes.
func (a *app) prepare(draft *scenario.Draft, files []string) (*sweep.Sweep, error) {
	if err := readScenario(draft, files); err != nil {
		return nil, usage(err)
	}
	var s *sweep.Sweep
	err := guarded(func() (err error) {
		s, err = sweep.Prepare(draft, a.workloads)
		return err
	})
	if err != nil {
		return nil, usage(err)
	}
	for _, note := range s.Notes {
		fmt.Fprintln(a.stderr, note)
	}
	return s, nil
}

// sweep runs s with a progress bar, and gives its results, if there are any, to
// show. A failed trial is an error, once they are shown.
func (a *app) sweep(ctx context.Context, s *sweep.Sweep, show func(*reports.Run) error) error {
	return a.guidedSweep(ctx, s, nil, show)
}

// guidedSweep lets a guide, unless it is nil, choose the trials. Failed ones are then the guide's to judge.
func (a *app) guidedSweep(ctx context.Context, s *sweep.Sweep, guide sweep.Guide, show func(*reports.Run) error) (err error) {
	session, err := s.Open()
	if err != nil {
		return usage(err)
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	if session.MetricsURL != "" {
		fmt.Fprintln(a.stderr, "metrics at", session.MetricsURL)
	}
	session.Guide = guide
	progress := newProgress(a.stderr, session)
	session.Observe, session.Say = progress.observe, progress.say
	session.Stopped = func() { a.interrupts.allow(reportGrace + s.MetricsLinger) }
	defer a.interrupts.allow(0)
	var run *reports.Run
	err = guarded(func() (err error) {
		run, err = session.Run(ctx)
		return err
	})
	interrupted := ctx.Err() != nil
	progress.finish()
	if run != nil && len(run.Trials) > 0 {
		err = errors.Join(err, show(run))
	}
	a.sayWhereStored(session)
	if err == nil && guide == nil {
		err = sweep.Failures(run)
	}
	a.workDone = !interrupted && session.MetricsURL != ""
	// The last scrape matters most after a signal, since it shows how the sweep ended.
	if interrupted && session.MetricsURL != "" {
		fmt.Fprintf(a.stderr, "serving metrics for another %s; Ctrl-C stops that\n", s.MetricsLinger)
		ctx = a.interrupts.repeated
	}
	session.Linger(ctx)
	return err
}

func (a *app) sayWhereStored(session *sweep.Session) {
	count, command, isUnfinished := fmt.Sprint(session.Stored, " of ", session.Planned), "run", session.Stored < session.Planned
	if session.Search != nil {
		count, command, isUnfinished = strconv.Itoa(session.Stored), "search", session.Search.Outcome == reports.SearchUnfinished
	}
	fmt.Fprintf(a.stderr, "%s trials are in %s\n", count, session.Dir)
	if isUnfinished {
		fmt.Fprintf(a.stderr, "to finish: lossybench %s --resume --out %s\n", command, shell.Line(session.Dir))
	}
}

func (a *app) dryRun(ctx context.Context, s *sweep.Sweep) error {
	var forecast sweep.Forecast
	err := guarded(func() (err error) {
		forecast, err = s.Estimate(ctx)
		return err
	})
	if err != nil {
		return err
	}
	var text strings.Builder
	var hostBound []string
	for _, c := range s.Cells {
		fmt.Fprintf(&text, "%4d  %s\n", c.Index, c)
		if forecast.HostBound[c.Index] {
			hostBound = append(hostBound, strconv.Itoa(c.Index))
		}
	}
	if hostBound != nil {
		fmt.Fprintf(a.stderr, "warning: these cells will probably be host-bound on this machine: %s. With --network virtual, the host has no effect\n",
			strings.Join(hostBound, ", "))
	}
	fmt.Fprintf(&text, "cells: %d\ntrials: %d, each limited to %s\nestimated time: %s, and more under loss\n",
		len(s.Cells), len(s.Cells)*s.Trials, s.Timeout, max(forecast.Length.Round(time.Second), time.Second))
	_, err = fmt.Fprint(a.stdout, text.String())
	return err
}
