// Package reports gives a Go program the results of a run. docs/results.md defines their fields.
package reports

import "github.com/lossybench/lossybench/internal/reports"

type (
	// A Run is the stored results of one sweep, or of several that share no cell.
	Run = reports.Run
	// A Trial is one line of trials.jsonl.
	Trial = reports.Trial
)

// The values of Trial.Status.
const (
	StatusOK        = reports.StatusOK
	StatusTimeout   = reports.StatusTimeout
	StatusViolation = reports.StatusViolation
	StatusError     = reports.StatusError
)

// LoadRun reads result folders, finished or not, and merges them. A folder without
// results of its own stands for those directly inside it, such as shards.
func LoadRun(dirs ...string) (*Run, error) { return reports.LoadRun(dirs...) }
