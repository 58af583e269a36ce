package bench_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

var allTransports = []string{"tcp", "tls", "quic"}

func TestWithoutLossVirtualElectionsTakeTheirIdeal(t *testing.T) {
	run, err := bench.Run(t.Context(), bench.Scenario{
		Workloads: []string{"bully", "ring", "yoyo"}, Nodes: []int{7}, Transports: allTransports, Network: "virtual",
		Link: map[string]string{"delay": "5ms"}, Trials: 1,
	})
	if err != nil || len(run.Trials) != 9 {
		t.Fatal(run, err)
	}
	for _, trial := range run.Trials {
		if *trial.Latency != *trial.Ideal || trial.Retransmits > 0 {
			t.Errorf("%s over %s took %s with %d retransmissions; the ideal is %s", trial.Workload, trial.Transport, trial.Latency, trial.Retransmits, trial.Ideal)
		}
	}
}

func TestVirtualResultsDoNotDependOnTheJobs(t *testing.T) {
	var results [2][]string
	for i, jobs := range []int{1, 3} {
		run, err := bench.Run(t.Context(), bench.Scenario{
			Workloads: []string{"ring"}, Nodes: []int{4}, Network: "virtual", Jobs: jobs,
			Link: map[string]string{"delay": "7ms", "loss": "10%"}, Trials: 8,
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, trial := range run.Trials {
			results[i] = append(results[i], fmt.Sprint(trial.Number, ":", trial.Latency))
		}
	}
	if one, three := fmt.Sprint(results[0]), fmt.Sprint(results[1]); one != three || !strings.Contains(one, ":263ms") {
		t.Errorf("one job gave %s, and three gave %s; one loss should make 263ms", one, three)
	}
}

// mishap does what its parameter says, in the one node that it has.
func mishap() node.Workload {
	return node.Workload{
		Name: "mishap", Params: []node.Param{{Name: "how", Default: "none"}},
		New:   func(setup node.Setup, _ node.ID) node.Protocol { return mishapNode(setup.Params.String("how")) },
		Check: func(trial node.Trial) node.Checker { return node.NewLeaderChecker(trial, node.LeaderRule{}) },
	}
}

type mishapNode string

func (how mishapNode) Start(env node.Env) {
	switch how {
	case "panic":
		panic("in the protocol")
	case "crash":
		go panic("in a goroutine")
	case "exit":
		os.Exit(7)
	case "leak":
		go time.Sleep(time.Hour)
	case "lock":
		var mu sync.Mutex
		mu.Lock()
		mu.Lock() // This is the mishap.
	}
	node.ReportLeader(env, 1)
}

func (mishapNode) Receive(node.Env, node.ID, node.Message) {}

func TestAWorkerThatFailsSpoilsOnlyItsTrial(t *testing.T) {
	t.Parallel()
	want := map[string][]string{
		"panic": {"node 1 died", "panic: in the protocol"}, "crash": {"the worker died", "panic: in a goroutine"}, "exit": {"exit status 7"},
		"lock": {"waits for something real", "mishapNode.Start"}, "leak": nil, "none": nil,
	}
	run, _ := bench.Run(t.Context(), bench.Scenario{
		Workloads: []string{"mishap"}, Nodes: []int{1}, Network: "virtual", Jobs: 1, Trials: 1,
		Params: map[string]string{"how": "panic,crash,exit,lock,leak,none"},
	})
	if run == nil || len(run.Trials) != len(want) {
		t.Fatalf("got %+v", run)
	}
	for _, trial := range run.Trials {
		texts := want[trial.Params["how"]]
		if (trial.Status == reports.StatusOK) != (texts == nil) {
			t.Errorf("%s: got %s: %s", trial.Params["how"], trial.Status, trial.Error)
		}
		for _, text := range texts {
			if !strings.Contains(trial.Error, text) {
				t.Errorf("%s: the error lacks %q: %s", trial.Params["how"], text, trial.Error)
			}
		}
	}
}

func TestSoakOverRealTransports(t *testing.T) {
	seeds := 12
	if testing.Short() {
		seeds = 4
	}
	if asked, err := strconv.Atoi(os.Getenv("LOSSYBENCH_SOAK")); err == nil {
		seeds = asked
	}
	for seed := 1; seed <= seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			s := bench.Scenario{
				Workloads: []string{[]string{"bully", "ring", "yoyo", "ftps"}[seed%4]}, Transports: []string{allTransports[seed%3]},
				Nodes: []int{3 + random.IntN(4)}, Network: "virtual", Seed: uint64(seed), Trials: 1, Timeout: 5 * time.Minute,
				Link: map[string]string{"delay": fmt.Sprint(1+random.IntN(20), "ms"), "loss": fmt.Sprint(random.IntN(4), "%")},
			}
			s.Chaos = 6 * time.Second
			if s.Workloads[0] == "ftps" {
				s.Params = map[string]string{"publish-rate": "20", "qos": []string{"sv", "sv+ot"}[random.IntN(2)]}
			}
			if _, err := bench.Run(t.Context(), s); err != nil {
				t.Errorf("%+v: %v\nreplay: LOSSYBENCH_SOAK=%d go test ./bench -run '%s$'", s, err, seed, t.Name())
			}
		})
	}
}

func TestHeavyLossNeverClosesCubicsWindow(t *testing.T) {
	t.Parallel()
	_, err := bench.Run(t.Context(), bench.Scenario{
		Workloads: []string{"stream"}, Nodes: []int{2}, Transports: []string{"tcp"}, Network: "virtual", Trials: 2, Timeout: time.Minute,
		Link: map[string]string{"delay": "10ms", "loss": "5%"}, Params: map[string]string{"bytes": "4MiB", "tcp-congestion": "cubic"},
	})
	if err != nil {
		t.Error(err)
	}
}

// Node 2 dies after its half of a handshake, so node 1 says hello to nobody.
func TestANodeThatRestartsInMidHandshakeIsSoonConnectedAgain(t *testing.T) {
	t.Parallel()
	_, err := bench.Run(t.Context(), bench.Scenario{
		Workloads: []string{"bully"}, Nodes: []int{2}, Transports: []string{"tls", "quic"}, Network: "virtual", Trials: 1,
		Link: map[string]string{"delay": "10ms"}, Faults: []string{"ready restart 1", "ready+15ms crash 2 for 40ms"}, Expect: []string{"failover < 2s"},
	})
	if err != nil {
		t.Error(err)
	}
}
