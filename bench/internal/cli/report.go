package cli

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/reports/page"
	"github.com/lossybench/lossybench/reports/table"
)

func newReportCommand(app *app) *cobra.Command {
	var options table.Options
	var files reportFiles
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Summarise stored results, merging shards",
		Long: `Summarise result folders, whether their runs finished or not. Shards of one sweep
are merged, and you can give the folder that contains them. Missing shards, missing
trials and mixed hosts are named on stderr.

The exit status is 0 even if trials failed. To fail a CI job, use compare --fail-above.`,
		Example: `  lossybench report results
  lossybench report results/shard-* --format csv > trials.csv
  lossybench report results --metric p99 --html p99.html --plots figures
  lossybench report traced --chrome-trace traces`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			if err := errors.Join(table.Check(options), files.check()); err != nil {
				return usage(err)
			}
			run, err := app.loadRun(dirs...)
			if err != nil {
				return usage(err)
			}
			// Files come first, since a reader such as head may end the process by closing stdout.
			if err := files.save(run, dirs, options.Metric); err != nil {
				return err
			}
			return table.Write(app.stdout, run, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Format, "format", "table", "`NAME` of the output format: "+strings.Join(table.Formats(), ", "))
	flags.StringVar(&options.Metric, "metric", "latency", "`NAME` of the figure to show and plot: "+strings.Join(table.Metrics(), ", "))
	flags.StringVar(&files.html, "html", "", "also write the report with plots to this `FILE`, ending in .html")
	flags.StringVar(&files.plots, "plots", "", "also write each plot, as SVG and PDF, into this `DIR`")
	flags.StringVar(&files.chromeTraces, "chrome-trace", "", "also write each trace of a run with --trace into this `DIR`, for Perfetto")
	return cmd
}

// reportFiles is where report writes besides stdout. An empty path is skipped.
type reportFiles struct{ html, plots, chromeTraces string }

// check keeps a slip such as --html results/* from writing over results.
func (f reportFiles) check() error {
	if ending := strings.ToLower(filepath.Ext(f.html)); f.html != "" && ending != ".html" && ending != ".htm" {
		return usagef("--html takes the file to write, such as report.html, and %q does not end in .html", f.html)
	}
	return nil
}

func (f reportFiles) save(run *reports.Run, dirs []string, metric string) error {
	options := page.Options{Metric: metric}
	if f.html != "" || f.chromeTraces != "" {
		var err error
		if options.Traces, err = reports.LoadTraces(dirs...); err != nil {
			return usage(err)
		}
	}
	if f.chromeTraces != "" {
		if len(options.Traces) == 0 {
			return usagef("--chrome-trace found no trace in %s: run with --trace", strings.Join(dirs, ", "))
		}
		if err := page.SaveChromeTraces(f.chromeTraces, run, options.Traces); err != nil {
			return err
		}
	}
	if f.html != "" {
		if err := page.Save(f.html, run, options); err != nil {
			return err
		}
	}
	if f.plots != "" {
		return page.SavePlots(f.plots, run, options)
	}
	return nil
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
