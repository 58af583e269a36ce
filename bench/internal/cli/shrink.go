package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/shrink"
	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/internal/base/shell"
	"github.com/lossybench/lossybench/internal/engine/chaos"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const defaultShrinkBudget = 2000

type shrinkOptions struct {
	trial, expect, jobs string
	budget, repeats     int
}

func newShrinkCommand(app *app) *cobra.Command {
	var options shrinkOptions
	cmd := &cobra.Command{
		Use:   "shrink DIR...",
		Short: "Reduce the faults of a failed trial to the few that it needs to fail",
		Long: `Run a trial that failed, or missed a condition, again and again with fewer and
shorter faults, for as long as it fails in the same way. Then print the command that
repeats the failure, and how often it does. Ctrl-C prints the best schedule so far.

Without --trial, shrink takes a violation before an error or a timeout. If no trial
failed, it takes the one that missed a condition by the most.`,
		Example: `  lossybench run --workload bully --chaos 10s --network sim --delay 5ms --out storm
  lossybench shrink storm --expect 'outage < 5s'
  lossybench shrink failed --trial 0-raft-kv-3-tcp/trial-7`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if min(options.budget, options.repeats) < 1 || max(options.budget, options.repeats) > mostBudget {
				return usagef("--budget and --repeats must be from 1 to %d", mostBudget)
			}
			return app.shrink(cmd.Context(), dirs, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.trial, "trial", "", "`NAME` of a trial, such as 0-ring-5-tcp/trial-3, or a cell's name or a trial's number")
	flags.StringVar(&options.expect, "expect", "", "keep the miss of this `CONDITION`, in place of those that the run had")
	flags.IntVar(&options.budget, "budget", defaultShrinkBudget, "try no further schedule after `N` trials")
	flags.IntVar(&options.repeats, "repeats", 10, "run the final schedule `N` times, to count how often it fails")
	flags.StringVar(&options.jobs, "jobs", "", "run `N` virtual or sim trials at once (default: one for each core)")
	return cmd
}

func (a *app) shrink(ctx context.Context, dirs []string, o shrinkOptions) error {
	run, err := a.loadRuns(false, dirs...)
	if err != nil {
		return usage(err)
	}
	chosen, err := chooseFailures(run, o)
	if err != nil {
		return usage(err)
	}
	var best *shrunk
	for _, stored := range chosen {
		result, err := a.shrinkTrial(ctx, run, stored, o)
		switch {
		case result == nil && best == nil:
			return err
		case result == nil:
			a.warnf("%v", err)
			continue
		case best == nil || len(result.schedule) < len(best.schedule):
			best = result
		}
		o.budget -= result.trials
		if len(best.schedule) <= shrink.FewEnough || o.budget <= 0 || ctx.Err() != nil {
			break
		}
	}
	_, err = io.WriteString(a.stdout, best.String())
	return errors.Join(err, ctx.Err())
}

// shrinkTrial has a result unless it has an error. After an interruption, it has both.
func (a *app) shrinkTrial(ctx context.Context, run *reports.Run, stored *reports.Trial, o shrinkOptions) (*shrunk, error) {
	name, manifest := sweep.NameOf(run, stored)
	if name == "" {
		return nil, usagef("an older release made this shard, and gave its trials no names: run it again first")
	}
	result := &shrunk{command: []string{os.Args[0], "run", manifestPath(manifest), "--only", name}}
	var draft scenario.Draft
	draft.Flag("only", name)
	if o.jobs != "" {
		draft.Flag("jobs", o.jobs)
	}
	if o.expect != "" {
		draft.Flag("expect", o.expect)
		result.command = append(result.command, "--expect", o.expect)
	}
	prepared, err := a.prepare(&draft, []string{manifestPath(manifest)})
	if err != nil {
		return nil, err
	}
	err = guarded(func() (err error) {
		subject, err := shrink.Open(prepared, stored)
		if err != nil {
			return usagef("%s: %w", name, err)
		}
		defer func() { err = errors.Join(err, subject.Close()) }()
		fmt.Fprintf(a.stderr, "%s, with %s: %s\n", name, summary.Plural(len(subject.Schedule), "fault"), subject.Describe(stored))
		return a.reduce(ctx, subject, o, result)
	})
	if err != nil && !errors.Is(err, context.Canceled) {
		return nil, err
	}
	return result, err
}

// reduce leaves the smallest schedule so far in result, even if it is interrupted.
func (a *app) reduce(ctx context.Context, subject *shrink.Subject, o shrinkOptions, result *shrunk) (err error) {
	result.from = len(subject.Schedule)
	left := result.from
	shrinker := subject.Shrinker(o.budget, func(s shrink.Schedule) {
		if len(s) < left {
			left = len(s)
			fmt.Fprintf(a.stderr, "it still fails with %s\n", summary.Plural(left, "fault"))
		}
	})
	result.schedule, err = shrinker.Shrink(ctx, subject.Schedule)
	result.trials = shrinker.Trials
	if errors.Is(err, shrink.ErrBudget) {
		a.warnf("%v, so a higher --budget may find a smaller schedule", err)
	} else if err != nil {
		return err
	}
	return result.confirm(ctx, subject, o.repeats)
}

func chooseFailures(run *reports.Run, o shrinkOptions) ([]*reports.Trial, error) {
	matching, err := matchingTrials(run, o.trial)
	if err != nil {
		return nil, err
	}
	conditions := summary.ConditionsOf(run.Manifests[0])
	if o.expect != "" {
		condition, err := summary.ParseCondition(o.expect, summary.Declared(run))
		if err != nil {
			return nil, fmt.Errorf("--expect: %w", err)
		}
		conditions = []summary.Condition{condition}
	}
	var trials []*reports.Trial
	for _, t := range matching {
		if o.expect == "" || t.Status == reports.StatusOK {
			t.Unmet = summary.Unmet(conditions, t.Trial)
			trials = append(trials, t.Trial)
		}
	}
	chosen := shrink.Choose(trials, conditions)
	if chosen == nil {
		return nil, errors.New("there is nothing to shrink, since no such trial failed or missed a condition: run more trials, or add a condition such as --expect 'outage < 2s'")
	}
	return chosen, nil
}

// shrunk is the result of shrinking one trial.
type shrunk struct {
	// command runs the trial again, and lacks only the schedule.
	command  []string
	schedule shrink.Schedule
	// from is the first number of faults, and trials counts those that were run to reduce it.
	from, trials int
	// evidence says how often the schedule fails.
	evidence string
}

func (s *shrunk) confirm(ctx context.Context, subject *shrink.Subject, repeats int) error {
	failed, err := subject.Repeat(ctx, s.schedule, repeats)
	if err != nil {
		return err
	}
	s.evidence = fmt.Sprintf("It failed in %d of %s", len(failed), summary.Plural(repeats, "new run"))
	if len(failed) == 0 {
		s.evidence += ", so the failure is rare"
	} else {
		s.evidence += ": " + subject.Describe(failed[0])
	}
	s.evidence += ".\n\n"
	return nil
}

func (s *shrunk) String() string {
	var text strings.Builder
	lines := chaos.Lines(s.schedule)
	fmt.Fprintf(&text, "%s led from %s to %d.\n\n", summary.Plural(s.trials, "trial"), summary.Plural(s.from, "fault"), len(lines))
	command := slices.Clone(s.command)
	for _, line := range lines {
		fmt.Fprintf(&text, "  %s\n", line)
		command = append(command, "--replay", line)
	}
	if lines == nil {
		text.WriteString("  The failure needs no fault.\n")
		command = append(command, "--replay", scenario.NoFaults)
	}
	fmt.Fprintf(&text, "\n%sTo repeat it:\n\n  %s\n", s.evidence, shell.Line(command...))
	return text.String()
}
