package scenario_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
)

func TestNodesDefaultToTheSizeOfEachGraph(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "a.txt", "1 2\n2 3\n")
	save(t, dir, "b.dot", "graph { z -- {w x y} }")
	path := save(t, dir, "s.yaml", "workload: [ring, yoyo]\nset: {topology: [a.txt, b.dot]}\n")
	first := mustResolve(t, path)
	for _, s := range []*scenario.Scenario{first, mustResolve(t, manifest(t, first))} {
		wantCells(t, s, "ring nodes=3", "ring nodes=4", "yoyo nodes=3 topology=a.txt", "yoyo nodes=4 topology=b.dot")
		if plain, named := s.Cells[2].NodeNames(), s.Cells[3].NodeNames(); plain != nil || !slices.Equal(named, []string{"w", "x", "y", "z"}) {
			t.Errorf("the nodes are called %q and %q", plain, named)
		}
		if len(s.Remarks) != 1 || !strings.Contains(s.Remarks[0], `"w" is node 1`) {
			t.Errorf("the warnings are %q", s.Remarks)
		}
	}
	if _, err := mustResolve(t, path, "nodes=3").Cells[2].Spec(0); err == nil || !strings.Contains(err.Error(), "has 4 nodes, but --nodes is 3") {
		t.Errorf("a graph of another size gave %v", err)
	}
}

func TestManifestKeepsTracesAndOneWayMatrices(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"Down.trace": "1\n", "Up.trace": "2\n", "Tunnel.trace": "400\n", "owd.csv": "from,to,delay\na,b,20\n"} {
		save(t, dir, name, text)
	}
	first := mustResolve(t, save(t, dir, "s.yaml", `
workload: bully
matrix: owd.csv
matrix-one-way: true
rate-trace: Down.trace
links: [{from: 2, rate-trace: Up.trace}]
faults: [1s link 1-2 rate-trace=Tunnel.trace for 1s]
`))
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	for _, s := range []*scenario.Scenario{first, mustResolve(t, manifest(t, first))} {
		spec, err := s.Cells[0].Spec(0)
		if err != nil {
			t.Fatal(err)
		}
		n := spec.Network
		down, up := n.AtMeanRate(n.Between(1, 2)), n.AtMeanRate(n.Between(2, 1))
		if down.Rate != 12e6 || up.Rate != 6e6 || down.Delay != 20*time.Millisecond || scenario.WorstLink(spec).Rate != 30e3 {
			t.Errorf("the links are %+v and %+v, and at worst %+v", down, up, scenario.WorstLink(spec))
		}
	}
}
