package cli

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/page"
	"github.com/lossybench/lossybench/internal/reports/table"
)

// The help that report and compare share.
const (
	metricHelp = ", such as p50,p95,p99 or a workload's own; 'lossybench list metrics' shows the built-in ones"
	poolHelp   = "pool the trials of runs that differ only in their seed"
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
  lossybench report results --metric p50,p95,p99 --format latex > tails.tex
  lossybench report results --plots figures --plot-size 8.5x6cm --no-title --rename 'tcp=TCP Reno'
  lossybench report seed-1 seed-2 --pool
  lossybench report traced --chrome-trace traces`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			if err := errors.Join(table.Check(&reports.Run{}, table.Options{Format: options.Format}), files.check()); err != nil {
				return usage(err)
			}
			run, err := app.loadRuns(files.pool, dirs...)
			if err == nil {
				err = table.Check(run, options)
			}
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
	flags.StringVar(&options.Metric, "metric", "latency", "`NAMES` of the figures to show and plot"+metricHelp)
	flags.BoolVar(&files.pool, "pool", false, poolHelp)
	flags.StringVar(&files.html, "html", "", "also write the report with plots to this `FILE`, ending in .html")
	flags.StringVar(&files.plots, "plots", "", "also write each plot, as SVG, PDF and CSV, into this `DIR`")
	flags.StringVar(&files.look.size, "plot-size", "", "the `SIZE` of those plots, such as 8.5x6cm or 3.3x2.4in")
	flags.BoolVar(&files.look.noTitle, "no-title", false, "leave the titles out of those plots")
	flags.StringArrayVar(&files.look.renames, "rename", nil, "rename a series of those plots, as `OLD=NEW` (repeatable)")
	flags.StringVar(&files.chromeTraces, "chrome-trace", "", "also write each trace of a run with --trace into this `DIR`, for Perfetto")
	return cmd
}

// reportFiles is where report writes besides stdout. An empty path is skipped.
type reportFiles struct {
	html, plots, chromeTraces string
	look                      plotFlags
	// pool leaves traces out: pooled runs share trial numbers, so no trace can be matched to its trial.
	pool bool
}

// check keeps a slip such as --html results/* from writing over results.
func (f reportFiles) check() error {
	if ending := strings.ToLower(filepath.Ext(f.html)); f.html != "" && ending != ".html" && ending != ".htm" {
		return usagef("--html takes the file to write, such as report.html, and %q does not end in .html", f.html)
	}
	if f.look.given() && f.plots == "" {
		return usagef("--plot-size, --no-title and --rename shape the files of --plots: add --plots DIR")
	}
	if f.pool && f.chromeTraces != "" {
		return usagef("--chrome-trace names its files by trial numbers, which pooled runs share: export each run without --pool")
	}
	_, err := f.look.options()
	return err
}

func (f reportFiles) save(run *reports.Run, dirs []string, metric string) error {
	options, err := f.look.options()
	if err != nil {
		return usage(err)
	}
	options.Metric, options.HTML, options.Plots, options.ChromeTraces = metric, f.html, f.plots, f.chromeTraces
	if !f.pool && (f.html != "" || f.chromeTraces != "") {
		if options.Traces, err = reports.LoadTraces(dirs...); err != nil {
			return usage(err)
		}
	}
	if f.chromeTraces != "" && len(options.Traces) == 0 {
		return usagef("--chrome-trace found no trace in %s: run with --trace", strings.Join(dirs, ", "))
	}
	return page.Save(run, options)
}

// loadRuns reads result folders, and passes on what is amiss in them.
func (a *app) loadRuns(pool bool, dirs ...string) (*reports.Run, error) {
	load := reports.LoadRun
	if pool {
		load = reports.PoolRuns
	}
	run, err := load(dirs...)
	if err != nil {
		return nil, err
	}
	for _, warning := range run.Warnings {
		a.warnf("%s", warning)
	}
	return run, nil
}
