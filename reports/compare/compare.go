// Package compare says whether two cells of a run differ, by how much and how surely.
package compare

import (
	"github.com/lossybench/lossybench/internal/reports/compare"
	"github.com/lossybench/lossybench/reports"
)

// Options chooses the Metric that is compared, the axis By and its Baseline.
type Options = compare.Options

// A Comparison holds Findings, each with a Ratio, its interval and a Verdict. Its method
// FailAbove judges them for continuous integration, and its method Write prints them.
type Comparison = compare.Comparison

// Worse is the verdict on a cell that is significantly worse than its base. Every
// verdict is a string, spelled as a comparison prints it.
const Worse = compare.Worse

// Within compares the cells of one run along an axis.
func Within(run *reports.Run, o Options) (*Comparison, error) { return compare.Within(run, o) }
