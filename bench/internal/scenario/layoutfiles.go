package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/node"
)

// get lets the sizes of the graphs stand for a number of nodes that nobody gave.
func (r *resolver) get(name string) []value {
	if name == "nodes" && r.graphSizes != nil {
		return r.graphSizes
	}
	return r.Draft.get(name)
}

// sizeByGraphs makes the default of nodes the size of each file that lays out nodes.
func (r *resolver) sizeByGraphs(used []string) error {
	if r.flags.values["nodes"] != nil || r.file.values["nodes"] != nil {
		return nil
	}
	for _, w := range r.workloads {
		if !slices.Contains(used, w.Name) {
			continue
		}
		choices, err := r.choices(owner{w.Name, w.Params})
		if err != nil {
			return err
		}
		for _, chosen := range choices {
			size := strconv.Itoa(len(chosen.nodeIDs))
			if chosen.nodeIDs != nil && !slices.Contains(texts(r.graphSizes), size) {
				r.graphSizes = append(r.graphSizes, value{text: size, where: "the size of the graph"})
			}
		}
	}
	return nil
}

// fits says whether a choice runs at a number of nodes. Each graph runs only at its
// own size, unless nodes was given, in which case its workload refuses any other.
func (r *resolver) fits(chosen choice, nodes int) bool {
	return r.graphSizes == nil || chosen.nodeIDs == nil || len(chosen.nodeIDs) == nodes
}

// describeFile passes on what a workload says of the file that a value names, if it names one.
func (r *resolver) describeFile(p node.Param, v value, chosen *choice) error {
	text, isFile := chosen.File(p.Name)
	if !isFile || p.Describe == nil {
		return nil
	}
	summary, err := p.Describe(text)
	if err == nil {
		err = r.refuseIfNew(v, summary.Doubt)
	}
	if err != nil {
		return v.errorf("%s: %w", v.text, err)
	}
	for _, warning := range summary.Warnings {
		r.warnf("%s %s: %s", p.Name, v.text, warning)
	}
	if len(summary.Nodes) > 0 {
		chosen.nodeIDs = summary.Nodes
	}
	if renumbered(summary.Nodes) {
		r.warnf("%s %s: the nodes are numbered in the order of their ids: %s", p.Name, v.text, numbering(summary))
	}
	return nil
}

func renumbered(ids []string) bool {
	for i, id := range ids {
		if id != strconv.Itoa(i+1) {
			return true
		}
	}
	return false
}

func numbering(summary node.FileSummary) string {
	const shown = 4
	var pairs []string
	for i, id := range summary.Nodes[:min(len(summary.Nodes), shown)] {
		pairs = append(pairs, fmt.Sprintf("%.40q is node %d", id, i+1))
	}
	if len(summary.Nodes) > shown {
		pairs = append(pairs, "and so on (see node_names in trials.jsonl)")
	}
	return strings.Join(pairs, ", ")
}

// NodeNames returns what a file calls the cell's nodes, or nil if they are simply 1..n.
func (c Cell) NodeNames() []string {
	if !renumbered(c.nodeIDs) {
		return nil
	}
	return c.nodeIDs
}
