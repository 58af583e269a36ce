package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/bench/internal/paper"
	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/internal/base/shell"
	"github.com/lossybench/lossybench/internal/reports"
)

type paperOptions struct {
	transport, network, delay, seed, out string
	resume                               bool
}

func newPaperCommand(app *app) *cobra.Command {
	var options paperOptions
	cmd := &cobra.Command{
		Use:   "paper",
		Short: "Repeat the election paper's experiment, and show it beside the published figures",
		Long: `Run Bully, Ring and Yo-Yo at 15, 30 and 60 nodes, with the 30, 60 and 12 repetitions
of Silva, Julião and Endo. Print the published, theoretical and measured numbers of
messages and hops, the election times, and whether each of the paper's rankings
holds. The experiment takes a minute or two.`,
		Example: `  lossybench paper
  lossybench paper --transport quic --delay 10ms --out paper-quic
  lossybench paper --network sim`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			sweeps, err := app.preparePaper(options)
			if err != nil {
				return err
			}
			return app.runPaper(cmd.Context(), sweeps)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.transport, "transport", "tcp", "`NAME` of the transport: tcp, tls or quic")
	flags.StringVar(&options.network, "network", "auto", "`BACKEND`: auto, kernel, userspace, virtual or sim")
	flags.StringVar(&options.delay, "delay", "3ms", "one-way delay of every link, as a `TIME`")
	flags.StringVar(&options.seed, "seed", "1", "random seed `N` for graphs and initiators")
	flags.StringVar(&options.out, "out", "", "`DIR` that gets a result folder for each size (default: a new one under results/)")
	flags.BoolVar(&options.resume, "resume", false, "finish the experiment in --out, or show its results again; give the same flags as before")
	return cmd
}

// preparePaper makes a sweep for each size, since each has its own number of trials.
func (a *app) preparePaper(o paperOptions) ([]*sweep.Sweep, error) {
	if o.out == "" {
		if o.resume {
			return nil, usagef("--resume needs the experiment's folder in --out")
		}
		o.out = filepath.Join("results", time.Now().Format("paper-20060102-150405"))
	}
	if strings.Contains(o.transport+o.network+o.delay, ",") || strings.Contains(o.delay, "..") {
		return nil, usagef("paper takes one --transport, one --network and one --delay, not lists")
	}
	var sweeps []*sweep.Sweep
	for _, size := range paper.Sizes {
		var draft scenario.Draft
		for _, flag := range append(size.Flags(), [][2]string{
			{"transport", o.transport}, {"network", o.network}, {"delay", o.delay}, {"seed", o.seed},
			{"out", filepath.Join(o.out, fmt.Sprint(size.Nodes, "-nodes"))}, {"resume", strconv.FormatBool(o.resume)},
		}...) {
			draft.Flag(flag[0], flag[1])
		}
		s, err := sweep.Prepare(&draft, a.workloads)
		if err != nil {
			return nil, usage(err)
		}
		for _, note := range s.Notes {
			if len(sweeps) == 0 || !slices.Contains(sweeps[0].Notes, note) {
				fmt.Fprintln(a.stderr, note)
			}
		}
		sweeps = append(sweeps, s)
	}
	return sweeps, nil
}

func (a *app) runPaper(ctx context.Context, sweeps []*sweep.Sweep) error {
	var trials []reports.Trial
	var failures error
	for _, s := range sweeps {
		planned := len(trials) + len(s.Cells)*s.Trials
		err := a.sweep(ctx, s, func(run *reports.Run) error {
			trials = append(trials, run.Trials...)
			return nil
		})
		// Failed trials are shown in the table, but missing ones leave no experiment.
		if err != nil && (len(trials) < planned || ctx.Err() != nil) {
			if len(trials) > 0 {
				fmt.Fprintln(a.stderr, "to finish all sizes: lossybench paper, with the same flags and --resume --out", shell.Line(filepath.Dir(s.Out)))
			}
			return err
		}
		failures = errors.Join(failures, err)
	}
	comparison, err := paper.Compare(ctx, trials)
	if err == nil {
		err = comparison.Write(a.stdout)
	}
	return errors.Join(failures, err)
}
