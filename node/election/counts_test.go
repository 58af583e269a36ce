package election_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/election"
)

// An exact case is a trial without faults whose result theory fixes.
type exact struct {
	name     string
	spec     trial.Spec
	leader   int
	messages map[string]int64
	// hops is the latency in link delays, when computing takes no time.
	hops int
}

func bullyMessages(nodes, lowestInitiator int) map[string]int64 {
	above := int64(nodes - lowestInitiator)
	return map[string]int64{"election": above * (above + 1) / 2, "ok": above * (above + 1) / 2, "leader": int64(nodes - 1)}
}

func ringMessages(nodes, initiators int) map[string]int64 {
	if nodes == 1 {
		return nil
	}
	return map[string]int64{"election": int64(nodes * initiators), "leader": int64(nodes * initiators)}
}

func exactCases(t *testing.T, n int) []exact {
	t.Helper()
	bully, ring := election.Bully(), election.Ring()
	middle := fmt.Sprint("initiator=", n/2)
	return append(yoyoVectors(t),
		exact{"bully lowest", trialtest.Spec(t, bully, n), n, bullyMessages(n, 1), 2},
		exact{"bully middle", trialtest.Spec(t, bully, n, middle), n, bullyMessages(n, n/2), 2},
		exact{"bully highest", trialtest.Spec(t, bully, n, "initiator=highest"), n, bullyMessages(n, n), 1},
		exact{"bully all", trialtest.Spec(t, bully, n, "initiator=all"), n, bullyMessages(n, 1), 1},
		exact{"bully of two", trialtest.Spec(t, bully, 2), 2, bullyMessages(2, 1), 2},
		exact{"bully alone", trialtest.Spec(t, bully, 1), 1, nil, 0},
		exact{"ring lowest", trialtest.Spec(t, ring, n), n, ringMessages(n, 1), 2*n - 1},
		exact{"ring random", trialtest.Spec(t, ring, n, "initiator=random"), n, ringMessages(n, 1), 2*n - 1},
		exact{"ring all", trialtest.Spec(t, ring, n, "initiator=all"), n, ringMessages(n, n), n},
		exact{"ring of two", trialtest.Spec(t, ring, 2), 2, ringMessages(2, 1), 3},
		exact{"ring alone", trialtest.Spec(t, ring, 1), 1, nil, 0},
		exact{"yoyo of two", trialtest.Spec(t, election.YoYo(), 2), 1, map[string]int64{"setup": 2, "yo": 1, "yes": 1, "leader": 1}, 4},
		exact{"yoyo alone", trialtest.Spec(t, election.YoYo(), 1), 1, nil, 0},
	)
}

func yoyoVectors(t *testing.T) []exact {
	t.Helper()
	data, err := os.ReadFile("testdata/yoyo-vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors map[string]struct {
		Edges    [][2]int
		Messages map[string]int64
		Hops     int `json:"ideal_hops"`
	}
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("got %d vectors: %v", len(vectors), err)
	}
	var cases []exact
	for _, name := range slices.Sorted(maps.Keys(vectors)) {
		vector := vectors[name]
		var edges strings.Builder
		nodes := 0
		for _, edge := range vector.Edges {
			fmt.Fprintln(&edges, edge[0], edge[1])
			nodes = max(nodes, edge[0], edge[1])
		}
		spec := trialtest.Spec(t, election.YoYo(), nodes, "topology="+saved(t, edges.String()))
		cases = append(cases, exact{"yoyo " + name, spec, 1, vector.Messages, vector.Hops})
	}
	return cases
}

func saved(t *testing.T, text string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "edges.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func sameCounts(got, want map[string]int64) bool {
	sent := func(counts map[string]int64) map[string]int64 {
		counts = maps.Clone(counts)
		maps.DeleteFunc(counts, func(_ string, count int64) bool { return count == 0 })
		return counts
	}
	return maps.Equal(sent(got), sent(want))
}

func (e exact) ideal() time.Duration { return time.Duration(e.hops) * trialtest.Delay }

func (e exact) expect(t *testing.T, report trial.Report) {
	t.Helper()
	trialtest.Expect(t, report, reports.StatusOK)
	if !sameCounts(report.Messages, e.messages) || !sameCounts(report.Background, nil) {
		t.Errorf("got the messages %v and %v, want %v", report.Messages, report.Background, e.messages)
	}
	if got := *report.Election; got.Leader != e.leader || got.FalseTimeouts+got.LeaderChanges > 0 || got.TwoLeaders+got.Leaderless > 0 {
		t.Errorf("got %+v, want the one leader %d", got, e.leader)
	}
}

func TestCountsAndHopsAreThoseOfTheory(t *testing.T) {
	for _, c := range exactCases(t, 15) {
		t.Run(c.name, func(t *testing.T) {
			report := sim.Run(t.Context(), c.spec, sim.Options{})
			if c.expect(t, report); *report.Latency != c.ideal() || report.Hops != c.hops {
				t.Errorf("got %d hops in %s, want %d in %s", report.Hops, report.Latency, c.hops, c.ideal())
			}
		})
	}
}
