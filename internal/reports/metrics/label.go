package metrics

import (
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// longestLabel keeps a long fault schedule out of every series.
const longestLabel = 200

// cellLabels gives each cell its `cell` label: its delay and loss, and its place
// on every axis that has no label of its own. Cells that differ only in their
// transport get the same, so that a query can pair them.
func cellLabels(cells []reports.Cell) []string {
	layout := summary.NewLayout(cells)
	labels := make([]string, len(cells))
	taken := map[string]int{}
	for i, c := range cells {
		settings := slices.DeleteFunc(summary.Settings(c), func(s summary.Setting) bool {
			switch s.Name {
			case summary.Workload, summary.Nodes, summary.Transport, summary.Network:
				return true
			case "delay", "loss":
				return false
			}
			return !layout.Varies(s.Name)
		})
		labels[i] = fmt.Sprintf("%.*s", longestLabel, summary.OneLine(summary.Join(settings)))
		// Two series with the same labels would fail the whole scrape.
		all := fmt.Sprintln(c.Workload, c.Nodes, c.Transport, c.Network, labels[i])
		if taken[all]++; taken[all] > 1 {
			labels[i] += fmt.Sprintf(" #%d", taken[all])
		}
	}
	return labels
}
