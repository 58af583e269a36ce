package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/bench/internal/live"
	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/internal/base/shell"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/reports/metrics"
)

type upOptions struct {
	draft    scenario.Draft
	files    []string
	logs     string
	noFaults bool
}

func newUpCommand(app *app) *cobra.Command {
	var options upOptions
	cmd := &cobra.Command{
		Use:   "up [SCENARIO.yaml]",
		Short: "Keep one cluster running, to try faults and commands by hand",
		Long: `Start the first cell of a scenario in real time, and keep it running until Ctrl-C.
Its load goes on, and Prometheus metrics are served. Meanwhile, 'lossybench fault'
damages the cluster, and 'lossybench shell' runs commands on its nodes.

up measures nothing. At its end, it prints its faults as a schedule, and the
'lossybench run' command that repeats them in a trial, which is measured and checked.
The exit status is 1 if a checker saw a violation or the cluster failed, and otherwise 0.`,
		Example: `  lossybench up bench/examples/etcd/failover.yaml
  lossybench up --workload bully --nodes 5 --delay 20ms > schedule.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			options.files = files
			return app.up(cmd.Context(), &options)
		},
	}
	addScenarioFlags(cmd, &options.draft, scenario.EndlessKeys())
	flags := cmd.Flags()
	flags.Lookup("timeout").Usage = "how long the nodes may take to become ready (default 30s)"
	flags.Lookup("metrics-addr").Usage = "serve Prometheus metrics at this address (default " + metrics.DefaultAddress + ", or a free port if that is taken)"
	flags.BoolVar(&options.noFaults, "no-faults", false, "leave out the faults of the scenario file")
	flags.StringVar(&options.logs, "logs", "", "keep the nodes' logs in this `DIR` (default: a folder that is removed at the end)")
	app.completeScenarioFlags(cmd)
	cobra.CheckErr(cmd.MarkFlagDirname("logs"))
	return cmd
}

func (a *app) up(ctx context.Context, options *upOptions) (err error) {
	var s *sweep.Sweep
	err = unlessCancelled(ctx, func() (err error) {
		if err := readScenario(&options.draft, options.files); err != nil {
			return usage(err)
		}
		options.draft.MakeEndless(!options.noFaults)
		s, err = a.prepare(&options.draft, nil)
		return err
	})
	if err != nil {
		return err
	}
	console := trial.NewConsole(s.Cells[0].Backend, func(news string) { fmt.Fprintln(a.stderr, news) })
	endless, err := s.OpenEndless(console)
	if err != nil {
		return usage(err)
	}
	defer func() { err = errors.Join(err, endless.Close()) }()
	about := describeCluster(s.Cells[0], endless.Spec)
	server, err := live.Serve(about, console)
	if err != nil {
		return usage(err)
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	if options.logs == "" {
		options.logs = filepath.Join(server.Dir.Path, "logs")
	}
	fmt.Fprintf(a.stderr, "starting %s as cluster %d, with %s\nlogs in %s\nmetrics at %s\n",
		about.Workload, about.PID, describeNodes(endless.Spec), options.logs, endless.MetricsURL())
	err = guarded(func() error { return endless.Run(ctx, options.logs) })
	a.workDone = true
	return errors.Join(err, a.printSchedule(endless, options))
}

func describeCluster(cell scenario.Cell, spec trial.Spec) live.About {
	about := live.About{Workload: cell.Workload.Name, PID: os.Getpid(), Roles: cell.Workload.Roles}
	for _, r := range spec.Roles() {
		for range r.Count {
			about.Nodes = append(about.Nodes, r.Name)
		}
	}
	return about
}

func describeNodes(spec trial.Spec) string {
	var parts []string
	first := 1
	for _, r := range spec.Roles() {
		part := "node " + strconv.Itoa(first)
		if r.Count > 1 {
			part = fmt.Sprintf("nodes %d-%d", first, first+r.Count-1)
		}
		switch {
		case r.Spared:
			part += " (spared by faults)"
		case r.Name != "":
			part += " (" + r.Name + ")"
		}
		parts, first = append(parts, part), first+r.Count
	}
	return strings.Join(parts, ", ")
}

// printSchedule writes the key faults of a scenario file.
func (a *app) printSchedule(endless *sweep.Endless, options *upOptions) error {
	schedule := endless.Spec.Console.Schedule()
	if len(schedule) == 0 {
		fmt.Fprintln(a.stderr, "no fault happened")
		return nil
	}
	text := "faults:\n"
	for _, line := range schedule {
		if strings.ContainsAny(line, `#:'"`) {
			line = strconv.Quote(line)
		}
		text += "  - " + line + "\n"
	}
	if _, err := fmt.Fprint(a.stdout, text); err != nil {
		return err
	}
	var args []string
	err := guarded(func() (err error) {
		args, err = endless.Repeat(options.files, options.draft.Flags(), a.workloads)
		return err
	})
	fmt.Fprintln(a.stderr, "to repeat them:", shell.Line(os.Args[0], "run"), shell.Line(args...))
	if err != nil {
		a.warnf("that command needs a change: %v", err)
	}
	return nil
}
