package cli

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/internal/reports/metrics"
)

func newServeCommand(app *app) *cobra.Command {
	var address string
	command := &cobra.Command{
		Use:   "serve DIR...",
		Short: "Expose stored results as Prometheus metrics",
		Long: `serve exposes result folders at /metrics until it is interrupted, with the same
metrics as a live run. Each DIR is one run, named after its folder; a folder of
shards counts as one run. The folders are read once, at the start.`,
		Example: `  lossybench serve results/before results/after
  lossybench serve --metrics-addr 127.0.0.1:9500 results/*`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			exporter := metrics.New()
			for _, dir := range dirs {
				run, err := app.loadRuns(false, dir)
				if err != nil {
					return usage(err)
				}
				exporter.Stored(servedName(dir, dirs), run)
			}
			server, err := exporter.Serve(address)
			if err != nil {
				return usage(err)
			}
			fmt.Fprintf(app.stderr, "serving %s until Ctrl-C\n", server.URL())
			<-cmd.Context().Done()
			return server.Close()
		},
	}
	command.Flags().StringVar(&address, "metrics-addr", metrics.DefaultAddress, "listen on `HOST:PORT`; without a host, on loopback")
	return command
}

// servedName names a folder as its live run was named, or by its path if
// another of dirs has the same name.
func servedName(dir string, dirs []string) string {
	name, path := metrics.RunName(dir), filepath.Clean(dir)
	if slices.ContainsFunc(dirs, func(other string) bool { return metrics.RunName(other) == name && filepath.Clean(other) != path }) {
		return path
	}
	return name
}
