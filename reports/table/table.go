// Package table prints a run as `lossybench report` does.
package table

import (
	"io"

	"github.com/lossybench/lossybench/internal/reports/table"
	"github.com/lossybench/lossybench/reports"
)

// Options chooses what [Write] writes, such as the Format.
type Options = table.Options

// Write writes a run. Showing the run's Warnings is left to the caller.
func Write(w io.Writer, run *reports.Run, o Options) error { return table.Write(w, run, o) }
