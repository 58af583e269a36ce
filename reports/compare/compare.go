// Package compare says whether two cells differ, by how much and how surely,
// within a run, between runs, or between files of Go benchmark output.
package compare

import (
	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/reports/internal/compare"
)

// Options chooses the Metric that is compared, and for [Within] the axis By and its Baseline.
type Options = compare.Options

// A Comparison holds Findings, each with a Ratio, its interval and a Verdict. Its method
// FailAbove judges them for continuous integration, and its method Write prints them.
type Comparison = compare.Comparison

// Worse is the verdict on a cell that is significantly worse than its base. Every
// verdict is a string, spelled as a comparison prints it.
const Worse = compare.Worse

// Within compares the cells of one run along an axis.
func Within(run *reports.Run, o Options) (*Comparison, error) { return compare.Within(run, o) }

// Runs compares each cell of one run with the same cell of another.
func Runs(base, head *reports.Run, o Options) (*Comparison, error) {
	return compare.Runs(base, head, o)
}

// Files compares two files of Go benchmark output.
func Files(base, head string, o Options) (*Comparison, error) { return compare.Files(base, head, o) }

// Formats lists the formats that a comparison can be written in.
func Formats() []string { return compare.Formats() }
