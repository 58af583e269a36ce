package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/search"
	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/reports"
)

const (
	defaultBudget, mostBudget = 1000, 1_000_000
	// leastWithin keeps the values of a search apart in any unit.
	leastWithin = 0.001
)

type searchOptions struct {
	vary, by, within string
	budget           int
}

func newSearchCommand(app *app) *cobra.Command {
	var draft scenario.Draft
	var options searchOptions
	cmd := &cobra.Command{
		Use:   "search [SCENARIO.yaml] --vary KEY=FIRST..LAST",
		Short: "Find where a condition stops holding, or where two values of an axis change places",
		Long: `Try values of one setting, and add trials until two close values lie on different
sides of a boundary, with 95% confidence. With --expect, the boundary is where half of
the trials meet the conditions. With --by, it is where two cells have the same --metric.

The trials go to an ordinary result folder. The exit status is 0 if the bracket is
narrow or no boundary was found, and 1 if the search is inconclusive.`,
		Example: `  lossybench search etcd.yaml --vary op-rate=100..20000 --expect 'p99 < 300ms' --out limit
  lossybench search --workload ring --transport tls,quic --vary loss=0%..10% --by transport --metric mean
  lossybench search --resume --out limit --budget 3000`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var s *search.Search
			err := unlessCancelled(cmd.Context(), func() error {
				return guarded(func() (err error) {
					s, err = app.prepareSearch(cmd, options, &draft, args)
					return usage(err)
				})
			})
			if err != nil {
				return err
			}
			return app.search(cmd.Context(), s)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.vary, "vary", "", "the setting or parameter to vary, as `KEY=FIRST..LAST`, with :STEP to try only those steps")
	flags.StringVar(&options.by, "by", "", "find where the two values of this `AXIS` change places in --metric")
	flags.StringVar(&options.within, "within", "5%", "stop when the bracket's upper end is within this `SHARE` of its lower end")
	flags.IntVar(&options.budget, "budget", defaultBudget, "run at most `N` trials in all")
	addScenarioFlags(cmd, &draft, scenario.Keys())
	for _, name := range notInSearch {
		cobra.CheckErr(flags.MarkHidden(name))
	}
	app.completeScenarioFlags(cmd)
	return cmd
}

// notInSearch are the flags of run that a search refuses.
var notInSearch = []string{"trials", "only", "shard", "dry-run", "format"}

func (a *app) prepareSearch(cmd *cobra.Command, o searchOptions, draft *scenario.Draft, files []string) (*search.Search, error) {
	given := cmd.Flags().Changed
	refused := slices.IndexFunc(notInSearch, given)
	within, err := units.ParseShare(o.within)
	switch {
	case refused >= 0:
		return nil, fmt.Errorf("search has no --%s: it chooses its own trials, up to --budget, and lossybench report prints them in any format", notInSearch[refused])
	case o.by != "" && given("expect"):
		return nil, errors.New("give --expect or --by, not both: each asks for a different boundary")
	case err != nil || within < leastWithin || !strings.Contains(o.within, "%"):
		return nil, fmt.Errorf("--within: %.60q is not a share from 0.1%% to 100%%", o.within)
	case o.budget > mostBudget:
		return nil, fmt.Errorf("--budget is more than the limit of %d trials", mostBudget)
	}
	if err := readScenario(draft, files); err != nil {
		return nil, err
	}
	key, span, _ := strings.Cut(o.vary, "=")
	asked := reports.Search{Key: strings.TrimSpace(key), Range: strings.TrimSpace(span), By: strings.ToLower(o.by), Within: within, Budget: o.budget}
	stored := draft.ResumedSearch()
	if stored != nil {
		asked.Key, asked.Range, asked.By = cmp.Or(asked.Key, stored.Key), cmp.Or(asked.Range, stored.Range), cmp.Or(asked.By, stored.By)
		if asked.Key == stored.Key && asked.Range == stored.Range {
			asked.Values = stored.Values
		}
		if !given("within") {
			asked.Within = stored.Within
		}
		if !given("budget") {
			asked.Budget = stored.Budget
		}
		if !given("metric") && stored.Metric != "" {
			draft.Flag("metric", stored.Metric)
		}
	}
	if asked.Key == "" || asked.Range == "" {
		return nil, errors.New("say what to vary, as in --vary op-rate=100..20000 or --vary loss=0%..10%")
	}
	return search.Prepare(asked, draft, a.workloads)
}

func (a *app) search(ctx context.Context, s *search.Search) error {
	for _, note := range s.Sweep.Notes {
		fmt.Fprintln(a.stderr, note)
	}
	s.Say = func(line string) { fmt.Fprintln(a.stderr, line) }
	err := a.guidedSweep(ctx, s.Sweep, s, func(run *reports.Run) error { return s.Write(a.stdout, run) })
	if err == nil && s.Sweep.Search.Outcome == reports.SearchInconclusive {
		return errors.New("the search is inconclusive")
	}
	return err
}
