package texttable

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/shell"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// addRepeatInVirtualTime gives the command that runs the host-bound cells again,
// where the host cannot set their time.
func (d *Document) addRepeatInVirtualTime(s *summary.Summary) {
	var workloads, nodes, transports []string
	add := func(list *[]string, value string) {
		if !slices.Contains(*list, value) {
			*list = append(*list, value)
		}
	}
	for _, c := range s.Cells {
		if c.HostBound > 0 {
			add(&workloads, c.Workload)
			add(&nodes, strconv.Itoa(c.Nodes))
			if !c.OwnSockets() {
				add(&transports, c.Transport)
			}
		}
	}
	if len(workloads) > 0 && s.Manifest.Dir != "" {
		d.Notes = append(d.Notes, "This command repeats the host-bound cells in virtual time, where the host has no effect:")
		words := []string{"lossybench", "run", s.Manifest.Dir, "--network", "virtual", "--workload", strings.Join(workloads, ","), "--nodes", strings.Join(nodes, ",")}
		if transports != nil {
			words = append(words, "--transport", strings.Join(transports, ","))
		}
		d.Command = summary.OneLine(shell.Line(words...))
	}
}
