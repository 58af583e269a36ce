package main

import (
	"maps"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
)

const delay = 5 * time.Millisecond

// asCommand makes the test binary act as lossybench, with the planted bugs among its workloads.
const asCommand = "RAFT_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		bench.Main(workloads()...)
	}
	bench.Init(workloads()...)
	m.Run()
}

func simulated(nodes int, faults ...string) bench.Scenario {
	return bench.Scenario{
		Workloads: []string{"raft"}, Nodes: []int{nodes}, Network: "sim",
		Link: map[string]string{"delay": delay.String()}, Faults: faults,
	}
}

func run(t *testing.T, s bench.Scenario) []reports.Trial {
	t.Helper()
	results, err := bench.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return results.Trials
}

func TestTheFirstElectionIsPreVoteVoteAndAppend(t *testing.T) {
	// The new leader appends an empty entry, and then says that it is committed.
	want := map[string]int64{"prevote": 4, "prevote-reply": 4, "vote": 4, "vote-reply": 4, "append": 8, "append-reply": 8, "forward": 0}
	for _, trial := range run(t, simulated(5)) {
		if trial.Leader != int(firstCandidate) || *trial.Latency != 5*delay || !maps.Equal(trial.Messages, want) {
			t.Errorf("node %d won in %s with %v", trial.Leader, trial.Latency, trial.Messages)
		}
	}
	if alone := run(t, simulated(1))[0]; alone.Leader != 1 || alone.TotalMessages() != 0 {
		t.Errorf("alone, got %+v and %v", alone.Election, alone.Messages)
	}
}

func TestAMajorityReplacesItsLeader(t *testing.T) {
	for name, faults := range map[string][]string{
		"crash":     {"elected+200ms crash leader"},
		"pause":     {"elected pause leader for 5s"},
		"restart":   {"elected+200ms crash leader", "elected+5s restart dead"},
		"partition": {"elected partition 1-2|3-5"},
		"healed":    {"elected partition 1-2|3-5 for 5s"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, trial := range run(t, simulated(5, faults...)) {
				if trial.Leader == int(firstCandidate) || trial.Leaders != nil || trial.Failover == nil {
					t.Errorf("trial %d: got %+v and the failover %v", trial.Number, trial.Election, trial.Failover)
				}
			}
		})
	}
}

// Without the saved log, the leader's next heartbeat would panic the follower.
func TestAFollowerRestartsWithItsLog(t *testing.T) {
	for _, trial := range run(t, simulated(3, "elected+1s restart 2")) {
		if trial.Leader != int(firstCandidate) || trial.LeaderChanges > 0 {
			t.Errorf("trial %d: got %+v", trial.Number, trial.Election)
		}
	}
}

func TestAMinorityElectsNoOne(t *testing.T) {
	s := simulated(5, "elected crash 1-3")
	s.Trials = 1
	results, err := bench.Run(t.Context(), s)
	if err == nil || results == nil || results.Trials[0].Status != reports.StatusTimeout {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestASeedReplaysAFailover(t *testing.T) {
	s := simulated(7, "elected crash leader")
	first, again := run(t, s), run(t, s)
	winners := map[int]bool{}
	for i := range first {
		if winners[first[i].Leader] = true; !reflect.DeepEqual(first[i].Outcome, again[i].Outcome) {
			t.Errorf("trial %d gave %+v, then %+v", i, first[i].Election, again[i].Election)
		}
	}
	if len(winners) < 2 {
		t.Errorf("every seed elected %v", winners)
	}
}

func TestTwoWinnersOfATermAreAViolation(t *testing.T) {
	c := checker{winners: map[string]node.ID{}}
	win := func(id node.ID, term string) error {
		return c.Observe(node.Observation{Node: id, Topic: topicTerm, Data: []byte(term)})
	}
	if win(1, "1") != nil || win(2, "2") != nil || win(3, "2") == nil {
		t.Error("only the second winner of term 2 should be refused")
	}
}

func TestProcessesFailOverBesideBully(t *testing.T) {
	trials := run(t, bench.Scenario{
		Workloads: []string{"raft", "bully"}, Nodes: []int{3}, Transports: []string{"tcp", "quic"},
		Link: map[string]string{"delay": delay.String()}, Params: map[string]string{paramSuspectAfter: "500ms"},
		Faults: []string{"elected crash leader"}, Trials: 1,
	})
	if len(trials) != 4 {
		t.Fatalf("got %d trials", len(trials))
	}
	for _, trial := range trials {
		if trial.Failover == nil || trial.Leader == trial.Faults[0].Nodes[0] {
			t.Errorf("%s on %s: got %+v after %v", trial.Workload, trial.Transport, trial.Election, trial.Faults)
		}
	}
}

func BenchmarkElection(b *testing.B) {
	bench.Benchmark(b, bench.Scenario{
		Workloads: []string{"raft", "bully"}, Transports: []string{"tcp", "quic"},
		Link: map[string]string{"delay": delay.String()},
	})
}
