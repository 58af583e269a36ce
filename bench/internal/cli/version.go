package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/internal/reports"
)

func newVersionCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of lossybench and of its result files",
		Example: "  lossybench version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintf(app.stdout, "lossybench %s (%s, %s/%s, result format %d)\n",
				sweep.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH, reports.Format)
			return err
		},
	}
}
