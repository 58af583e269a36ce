package election_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/election"
)

func TestTopologiesHaveTheirShapeAndShuffledIDs(t *testing.T) {
	for _, c := range []struct {
		topology                 string
		links, least, most, ways int // least and most are degrees; ways is the fewest graphs that ten seeds may give
	}{
		{"path", 11, 1, 2, 10}, {"ring", 12, 2, 2, 10}, {"star", 11, 1, 11, 4}, {"grid", 17, 2, 4, 10},
		{"complete", 66, 11, 11, 1}, {"tree", 11, 1, 0, 10}, {"random", 33, 0, 0, 10},
	} {
		graphs := map[string]bool{}
		for trialSeed := range 10 {
			plan := seeded(t, trialtest.Spec(t, election.YoYo(), 12, "topology="+c.topology), trialSeed).Plan
			neighbours := trial.Neighbours(plan)[1:]
			graphs[fmt.Sprint(neighbours)] = true
			var degrees []int
			for _, peers := range neighbours {
				degrees = append(degrees, len(peers))
			}
			distinct := len(slices.Concat(neighbours...)) / 2
			if len(plan.Links) != c.links || distinct != c.links || c.least > 0 && slices.Min(degrees) != c.least || c.most > 0 && slices.Max(degrees) != c.most {
				t.Errorf("%s, seed %d: got %v", c.topology, trialSeed, neighbours)
			}
		}
		if len(graphs) < c.ways {
			t.Errorf("ten seeds gave only %d graphs for %s", len(graphs), c.topology)
		}
	}
}

func TestEveryTreeAndEveryInitiatorIsEquallyLikely(t *testing.T) {
	const draws, outcomes = 4000, 16 // Cayley: 4 nodes have 16 trees.
	trees, initiators := map[string]int{}, map[string]int{}
	yoyo, bully := trialtest.Spec(t, election.YoYo(), 4), trialtest.Spec(t, election.Bully(), outcomes, "initiator=random")
	for trialSeed := range draws {
		trees[fmt.Sprint(trial.Neighbours(seeded(t, yoyo, trialSeed).Plan))]++
		initiators[fmt.Sprint(seeded(t, bully, trialSeed).Plan.Initiators)]++
	}
	for _, counts := range []map[string]int{trees, initiators} {
		for outcome, count := range counts {
			// Four standard deviations either side of 250.
			if len(counts) != outcomes || count < 189 || count > 311 {
				t.Errorf("%s came %d times, as one of %d outcomes", outcome, count, len(counts))
			}
		}
	}
}

func layout(workload node.Workload, nodes int, set map[string]string) (node.Plan, error) {
	params, err := trial.Defaults(workload, node.Sweep{Faults: true}, set)
	if err != nil {
		return node.Plan{}, err
	}
	return trial.Layout(workload, node.Setup{Nodes: nodes, Params: params, Faults: true})
}

func TestEdgeListsAsPeopleSaveThem(t *testing.T) {
	want := []node.Link{{A: 1, B: 2}, {A: 2, B: 3}}
	for _, text := range []string{
		"1 2\n2 3", "\ufeff1 2\r\n2 3\r\n\r\n", "1 2\r2 3\r", "# 3 racks\n 1\t2 # uplink\n\n3   2\n", "1 2\n2 1\n2 3\n3 2\n",
		"source,target\n1,2\n2,3\n,\n", "\"from\";\"to\"\n\"1\";\"2\"\n\"2\";\"3\"\n", "1 2 {}\n2 3 {}\n", "1\u00a02\n2 3\n",
		"node1,node2\n1,2\n2,3\n",
	} {
		plan, err := layout(election.YoYo(), 3, map[string]string{"topology": saved(t, text)})
		if err != nil || !slices.Equal(plan.Links, want) {
			t.Errorf("%q gave %v, %v", text, plan.Links, err)
		}
	}
}

func TestBadParametersAreRefusedWithTheCause(t *testing.T) {
	edges := func(text string) map[string]string { return map[string]string{"topology": saved(t, text)} }
	yoyo, ring := election.YoYo(), election.Ring()
	for _, c := range []struct {
		workload node.Workload
		set      map[string]string
		cause    string
	}{
		{yoyo, edges("1 2\n3 4\n"), "disconnected: no path leads from node 1 to node 3"},
		{yoyo, edges("1 2\n2 3\n"), "no link names node 4"},
		{yoyo, edges("0 1\n1 2\n2 3\n3 4\n"), "the graph has 5 nodes, but --nodes is 4: leave out --nodes"},
		{yoyo, edges("1 2\n2 c\n"), `"c" is not a node id`},
		{yoyo, edges("l 3\n1 2\n2 3\n3 4\n"), `"l" is not a node id`},
		{yoyo, edges("1,2\n#REF!,4\n2,3\n3,4\n"), `"#REF!" is not a node id`},
		{yoyo, edges("1-3\n1 2\n2 3\n3 4\n"), "line 1"},
		{yoyo, edges(""), "has no links"},
		{yoyo, map[string]string{"topology": "tre"}, "tree"},
		{yoyo, map[string]string{"topology": "random", "density": "0.3"}, "they need 3, a density of 0.5"},
		{yoyo, map[string]string{"heartbeat": "1s", "suspect-after": "1s"}, "would suspect healthy nodes"},
		{ring, map[string]string{"initiator": "5"}, "not among the nodes 1..4"},
		{ring, map[string]string{"initiator": "0"}, "ids start at 1"},
		{ring, map[string]string{"initiator": "hihgest"}, "highest"},
	} {
		if _, err := layout(c.workload, 4, c.set); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%v: got %v, want %q", c.set, err, c.cause)
		}
	}
}
