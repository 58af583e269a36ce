package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/reports/table"
)

func newReportCommand(app *app) *cobra.Command {
	var options table.Options
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Summarise stored results, merging shards",
		Long: `Summarise result folders, whether their runs finished or not. Shards of one sweep
are merged, and a folder of shards stands for all of them. Missing shards, missing
trials and mixed hosts are named on stderr.`,
		Example: `  lossybench report results
  lossybench report results/shard-* --format csv > trials.csv
  lossybench report results --metric p99`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			if err := table.Check(options); err != nil {
				return usage(err)
			}
			run, err := app.loadRun(dirs...)
			if err != nil {
				return usage(err)
			}
			return table.Write(app.stdout, run, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Format, "format", "table", "`NAME` of the output format: "+strings.Join(table.Formats(), ", "))
	flags.StringVar(&options.Metric, "metric", "latency", "`NAME` of the figure to show and plot: "+strings.Join(table.Metrics(), ", "))
	return cmd
}

// loadRun reads result folders, and passes on what is amiss in them.
func (a *app) loadRun(dirs ...string) (*reports.Run, error) {
	run, err := reports.LoadRun(dirs...)
	if err != nil {
		return nil, err
	}
	for _, warning := range run.Warnings {
		a.warnf("%s", warning)
	}
	return run, nil
}
