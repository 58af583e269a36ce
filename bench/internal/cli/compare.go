package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/reports/compare"
)

func newCompareCommand(app *app) *cobra.Command {
	var options compare.Options
	var format, failAbove string
	var pool bool
	cmd := &cobra.Command{
		Use:   "compare DIR [DIR]",
		Short: "Compare transports within a run, or two runs",
		Long: `Compare the cells of one run along an axis, or a base run with a head run, or two
files of Go benchmark output. Each pair of cells gets a ratio, its 95% interval,
a p-value and a verdict. A verdict needs at least six trials a side.

With --fail-above, every result that has a direction is compared, unless --metric names
some. The exit status is 1 if a figure is over the limit and significantly worse, or if a
cell is missing or newly failing. It is 2 if the gate is inconclusive: a figure is over the
limit but may be so by chance, or a cell has too few trials, was host-bound, or read an
input file that differs between the runs.`,
		Example: `  lossybench compare results --by transport
  lossybench compare results --by loss --metric p99
  lossybench compare base head --fail-above 10%
  lossybench compare old.txt new.txt`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(compare.Formats(), strings.ToLower(format)) {
				return usage(suggest.Unknown("format", format, compare.Formats()))
			}
			gated := cmd.Flags().Changed("fail-above")
			threshold, err := parseThreshold(failAbove, options.Metric)
			if gated && err != nil {
				return usage(err)
			}
			comparison, err := app.compare(args, options, pool)
			if err != nil {
				return usage(err)
			}
			if gated {
				comparison.FailAbove(threshold)
			} else if len(comparison.Findings) == 0 {
				return usagef("%s and %s have no cell in common: the first has, for one, %s", args[0], args[1], comparison.Missing[0])
			}
			if err := comparison.Write(app.stdout, format); err != nil {
				return err
			}
			return gateError(comparison)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.By, "by", "", "the `AXIS` to compare along within one run (default transport)")
	flags.StringVar(&options.Baseline, "baseline", "", "the `VALUE` of that axis to compare the others with")
	flags.StringVar(&options.Metric, "metric", "", "`NAMES` of the figures to compare"+metricHelp+" (default latency, or outage after an election's fault that ends, or all results in a gate)")
	flags.BoolVar(&pool, "pool", false, "within each DIR, "+poolHelp)
	flags.StringVar(&format, "format", "table", "`NAME` of the output format: "+strings.Join(compare.Formats(), ", "))
	flags.StringVar(&failAbove, "fail-above", "", "fail if a figure is worse by more than this `PERCENT`, such as 10%")
	return cmd
}

func (a *app) compare(paths []string, options compare.Options, pool bool) (*compare.Comparison, error) {
	folders := 0
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			folders++
		}
	}
	switch {
	case len(paths) == 2 && options.By+options.Baseline != "":
		return nil, errors.New("--by and --baseline compare within one run: give one folder")
	case pool && folders == 0:
		return nil, errors.New("--pool takes folders of runs, not files")
	case len(paths) == 2 && folders == 0:
		return compare.Files(paths[0], paths[1], options)
	case folders < len(paths):
		return nil, errors.New("give one or two result folders, or two files of Go benchmark output")
	}
	base, err := a.loadRuns(pool, paths[0])
	if err != nil {
		return nil, err
	}
	if len(paths) == 1 {
		return compare.Within(base, options)
	}
	head, err := a.loadRuns(pool, paths[1])
	if err != nil {
		return nil, err
	}
	return compare.Runs(base, head, options)
}

// parseThreshold differs from a share in that it may pass 100%.
func parseThreshold(text, metric string) (float64, error) {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !isPercent || err != nil || percent < 0 || math.IsNaN(percent) || math.IsInf(percent, 0) {
		return 0, fmt.Errorf("--fail-above %q is not a percentage: write it like 10%%", text)
	}
	// The gate says the same of any other metric, once it knows the metric's direction.
	if percent >= 100 && strings.EqualFold(strings.TrimSpace(metric), "throughput") {
		return 0, fmt.Errorf("throughput cannot fall by more than %s, so this gate could never fail", text)
	}
	return percent / 100, nil
}

func gateError(comparison *compare.Comparison) error {
	gate := comparison.Gate
	switch {
	case gate == nil:
		return nil
	case len(gate.Failures) > 0:
		return fmt.Errorf("the gate failed:\n  %s", strings.Join(gate.Failures, "\n  "))
	case len(gate.Unjudged) > 0:
		var lines strings.Builder
		for i, cell := range gate.Unjudged {
			fmt.Fprintf(&lines, "\n  %s: %s", cell, gate.Reasons[i])
		}
		return usagef("the gate is inconclusive, since it cannot judge these cells:%s", &lines)
	}
	return nil
}
