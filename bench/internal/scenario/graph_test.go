package scenario_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/network/link"
)

const writtenDumbbell = `workload: ring
nodes: 4
loss: 1%
graph:
  - {between: 1-2, and: left, delay: 1ms, loss: 0%}
  - {between: Left, and: right, delay: 18ms, rate: 10mbit, aqm: [fifo, codel]}
  - {between: right, and: [3, 4], delay: 1ms, loss: 0%}
links:
  - {from: right, to: left, rate: 1mbit}
`

func networkOf(t *testing.T, c scenario.Cell) link.Network {
	t.Helper()
	spec, err := c.Spec(1)
	if err != nil {
		t.Fatal(err)
	}
	return spec.Network
}

func TestAWrittenGraphSweepsAndIsStored(t *testing.T) {
	written := mustResolve(t, file(t, writtenDumbbell))
	for _, s := range []*scenario.Scenario{written, mustResolve(t, manifest(t, written))} {
		if len(s.Cells) != 2 || s.Cells[1].Record().Key() != written.Cells[1].Record().Key() || !strings.HasPrefix(s.Cells[1].Record().Link.Overrides, "left<->right aqm=codel") {
			t.Fatalf("the cells are %v, the last with %+v", s.Cells, s.Cells[len(s.Cells)-1].Record().Link)
		}
		n := networkOf(t, s.Cells[1])
		got := []link.Model{n.Between(1, 2), n.Between(2, 3), n.Between(4, 1)}
		across := link.Model{Delay: 20 * time.Millisecond, Loss: 0.01, Rate: 10e6, AQM: link.CoDel}
		back := across
		back.Rate = 1e6
		if want := []link.Model{{Delay: 2 * time.Millisecond}, across, back}; !slices.Equal(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestTheFlagReplacesAWrittenGraph(t *testing.T) {
	s := mustResolve(t, file(t, writtenDumbbell), "graph=dumbbell", "delay=5ms", "nodes=5")
	for _, s := range []*scenario.Scenario{s, mustResolve(t, manifest(t, s))} {
		n := networkOf(t, s.Cells[0])
		if len(s.Cells) != 1 || n.Between(1, 3) != (link.Model{}) || n.Between(3, 4) != (link.Model{Delay: 5 * time.Millisecond, Loss: 0.01}) {
			t.Errorf("got %v on %+v", s.Cells, n.Graph.Edges)
		}
	}
}

func TestAGraphFileIsExplainedAndStored(t *testing.T) {
	path := file(t, "workload: ring\nnodes: 4\ngraph: net.txt\nlinks: [{between: b, and: c, delay: 7ms}]\n")
	save(t, filepath.Dir(path), "net.txt", "a b 1ms 1%\nb c 2ms\n")
	s := mustResolve(t, path)
	if !strings.Contains(strings.Join(s.Remarks, "\n"), "graph net.txt: 3 routers and 2 edges") || !strings.Contains(s.Cells[0].Record().Link.Overrides, "loss=1%") {
		t.Errorf("the remarks are %q, and the record is %+v", s.Remarks, s.Cells[0].Record().Link)
	}
	n := networkOf(t, mustResolve(t, manifest(t, s)).Cells[0])
	if n.Between(4, 3).Delay != 8*time.Millisecond || n.Between(4, 1).Delay != 0 {
		t.Errorf("the edges are %+v", n.Graph.Edges)
	}
}

func TestASettingThatEveryEdgeOverrulesIsRefused(t *testing.T) {
	for flags, refused := range map[string]bool{
		"delay=5ms,50ms":            true,
		"aqm=fq_codel":              true,
		"queue=20kB":                false,
		"rate=1mbit":                false,
		"jitter=1ms":                false,
		"mtu=9000":                  false,
		"aqm=codel;rate=1mbit":      false,
		"aqm=codel;node-rate=1mbit": false,
		"aqm=codel;fault=1s link 1-left rate=1mbit": false,
		"graph=dumbbell;rate=5mbit":                 false,
	} {
		_, err := resolve(file(t, writtenDumbbell), strings.Split(flags, ";")...)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "has its own") {
			t.Errorf("%s: got %v", flags, err)
		}
	}
}

func TestASweepThatEveryLinkOfAMeshOverrulesIsRefused(t *testing.T) {
	const mesh = "workload: ring\nlinks: [{between: 1, and: 2, delay: 80ms}]"
	for flags, refused := range map[string]bool{
		"nodes=2;delay=5ms,50ms":   true,
		"nodes=2;delay=5ms":        false,
		"nodes=2;loss=0%,1%":       false,
		"nodes=3;delay=5ms,50ms":   false,
		"nodes=2,3;delay=5ms,50ms": false,
	} {
		_, err := resolve(file(t, mesh), strings.Split(flags, ";")...)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "has its own") {
			t.Errorf("%s: got %v", flags, err)
		}
	}
}

func TestECNNeedsCongestionControl(t *testing.T) {
	for name, refused := range map[string]bool{"udp": true, "quic-datagram": false} {
		s, err := resolve("", "workload=maelstrom-echo", "set=bin=true", "transport="+name, "rate=1mbit", "aqm=codel", "ecn=true")
		if err == nil {
			_, err = s.Cells[0].Spec(1)
		}
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "no congestion control") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestMistakesInAGraph(t *testing.T) {
	for text, want := range map[string]string{
		"graph: [{between: 1-2, and: left}, {between: 3, and: lefd}]":                            "lefd is no node and no role",
		"graph: [{between: 1-2, and: left}]":                                                     "node 3 has no edge",
		"graph: [{between: 1-4, and: left}]":                                                     "s.yaml:3: between: there is no node 4",
		"graph: [{between: all, and: rest}]":                                                     "no router can have that name",
		"graph: [{between: left}]":                                                               "two different ends",
		"graph: [{between: all, and: hub, loss: 90%, burst: 2}]":                                 "edge 1>hub: a loss of 90%",
		"graph: dumbbell\nlinks: [{between: 1, and: 3, delay: 1ms}]":                             "no edge of the graph joins these ends",
		"graph: dumbbell\nlinks: [{between: left, and: rigth, delay: 1ms}]":                      `"right"`,
		"graph: dumbbell\ndelay: 5ms\nlinks: [{between: left, and: right, delay: 1ms}]":          "has its own",
		"graph: dumbbell\nmatrix: azure":                                                         "give only one",
		"graph: dumbell":                                                                         "neither a file nor dumbbell",
		"graph: dumbbell\nfaults: [1s cut left-3]":                                               "no edge joins the two sides",
		"aqm: [fifo, codel]":                                                                     "no effect without rate",
		"rate: 1mbit\necn: [false, true]":                                                        "no effect without codel",
		"reroute: [1s, 2s]":                                                                      "no effect without a graph",
		"rate: 1mbit\naqm: red":                                                                  "fq_codel",
		"graph: [{between: all, and: hub}, {between: all, rate: 2gbit, cross-traffic: 1.1gbit}]": "above the limit of 1gbit",
	} {
		s, err := resolve(file(t, "workload: ring\nnodes: 3\n"+text))
		if err == nil {
			_, err = s.Cells[0].Spec(1)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
