package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
)

func loaded(network string, nodes int, params map[string]string, faults ...string) bench.Scenario {
	s := simulated(nodes, faults...)
	s.Workloads, s.Network, s.Params, s.Trials = []string{"raft-kv"}, network, params, 1
	return s
}

// The first client asks the leader. The other two ask followers, which must also hear of the commit.
func TestAnOperationTakesTwoRoundTripsAtTheLeaderAndThreeAtAFollower(t *testing.T) {
	for _, network := range []string{"sim", "virtual"} {
		for clients, roundTrips := range map[string]time.Duration{"1": 2, "3": 3} {
			trial := run(t, loaded(network, 3, map[string]string{"clients": clients, "op-rate": "20", "duration": "1s"}))[0]
			if trial.Latency.Round(time.Microsecond) != roundTrips*2*delay || trial.Delivered != 20 {
				t.Errorf("%s, %s clients: %d operations took %s", network, clients, trial.Delivered, trial.Latency)
			}
		}
	}
}

func TestTheStoreSurvivesTheRestartOfAllNodesWithMoreThanSaveHolds(t *testing.T) {
	params := map[string]string{"op-rate": "400", "value-size": "16KiB", "duration": "4s"}
	trial := run(t, loaded("sim", 3, params, "elected+1500ms restart all"))[0]
	if trial.Outages[0].Unrecovered || trial.Delivered < 600 {
		t.Errorf("%d operations were served, with the outages %+v", trial.Delivered, trial.Outages)
	}
}

func TestTheCurveSaturates(t *testing.T) {
	for _, trial := range run(t, bench.Scenario{File: "curve.yaml", Params: map[string]string{"op-rate": "100, 800"}, Trials: 1}) {
		if trial.Saturated != (trial.OfferedRate > 100) {
			t.Errorf("%s: at %g operations a second, saturated is %t", trial.Transport, trial.OfferedRate, trial.Saturated)
		}
	}
}

// randomFaults strikes four times, and the faults may overlap.
func randomFaults(random *rand.Rand, nodes int) (faults []string) {
	for i := range 4 {
		at, length, victim := 500*i+random.IntN(500), 50+random.IntN(900), strconv.Itoa(1+random.IntN(nodes))
		if random.IntN(2) == 0 {
			victim = "leader"
		}
		switch random.IntN(4) {
		case 0:
			faults = append(faults, fmt.Sprintf("elected+%dms restart %s", at, victim))
		case 1:
			faults = append(faults, fmt.Sprintf("elected+%dms crash random", at), fmt.Sprintf("elected+%dms restart dead", at+length/2))
		default:
			faults = append(faults, fmt.Sprintf("elected+%dms partition %d|rest for %dms", at, 1+random.IntN(nodes), length))
		}
	}
	return faults
}

func TestSoakTheStoreStaysLinearizable(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("LOSSYBENCH_LOAD_SOAK"))
	if err != nil {
		seeds = 6
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed=", seed+1), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			nodes := 3 + 2*random.IntN(2)
			params := map[string]string{"heartbeat": "50ms", "suspect-after": "200ms", "op-rate": "50", "op-timeout": "1s", "duration": "4s"}
			s := loaded("virtual", nodes, params, randomFaults(random, nodes)...)
			s.Seed, s.Transports, s.Link["loss"] = seed+1, []string{[]string{"tcp", "quic"}[seed%2]}, fmt.Sprint(random.IntN(3), "%")
			if _, err := bench.Run(t.Context(), s); err != nil {
				t.Errorf("%+v: %v", s, err)
			}
		})
	}
}
