package election_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/engine/chaos"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/election"
)

var replay = flag.Int("replay", -1, "run the random fault schedule of this seed only, and print its transcript")

func workloads() []node.Workload {
	return []node.Workload{election.Bully(), election.Ring(), election.YoYo()}
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomLayout(random *rand.Rand, workload string) []string {
	if workload == "yoyo" {
		return []string{"topology=" + pick(random, "tree", "path", "ring", "star", "grid", "complete", "random"), "density=0.7"}
	}
	return []string{"initiator=" + pick(random, "lowest", "highest", "random", "all")}
}

// lastingCuts never heal. Yo-Yo uses whatever links work. Ring needs the nodes of a
// component to reach each other, and Bully also needs a cut to stop both directions.
var lastingCuts = map[string][]string{
	"bully": {"cut random|rest"},
	"ring":  {"cut random|rest", "cut random>rest", "cut rest>random"},
	"yoyo":  {"cut random>rest", "cut rest>random", "cut random>random", "cut random|random"},
}

// randomFaults fall within the first election, or outlast the timeouts. Some of the damage then
// stays for good, but fewer such faults than nodes leave a node running.
func randomFaults(random *rand.Rand, workload node.Workload, nodes int) []string {
	storm := trialtest.Storm(workload, nodes)
	storm.FromStart, storm.Length = true, []time.Duration{20, 300, 3000, 20000}[random.IntN(4)]*time.Millisecond
	lines := chaos.Lines(storm.Draw(random.Uint64()))
	for range random.IntN(nodes - 1) {
		side := fmt.Sprintf("1-%d", 1+random.IntN(nodes-1))
		slow := fmt.Sprintf("link %s delay=%dms", pick(random, "all", "random|rest", "random>rest", "random|random"), 50+random.IntN(1500))
		// This node runs only for moments, since computing takes no virtual time.
		at, pause := random.IntN(int(storm.Length.Milliseconds())), 100+random.IntN(900)
		sluggish := fmt.Sprintf("every %dms pause %d for %dms until %dms", pause+1+random.IntN(20), 1+random.IntN(nodes), pause, at+6*pause)
		lines = append(lines, fmt.Sprintf("%dms %s", at, pick(random,
			"kill random", "crash random", "crash leader", "pause random", "partition "+side, pick(random, lastingCuts[workload.Name]...), slow, sluggish,
		)))
	}
	return lines
}

func converge(t *testing.T, workload node.Workload, trialSeed int) (transcript string) {
	t.Helper()
	random := seed.Rand(uint64(trialSeed), "schedule")
	nodes := 3 + random.IntN(7)
	lines := slices.Concat(randomLayout(random, workload.Name), randomFaults(random, workload, nodes))
	spec := seeded(t, trialtest.Spec(t, workload, nodes, lines...), trialSeed)
	spec.Timeout = 10 * time.Minute
	options := sim.Options{Disorder: time.Duration(random.IntN(20)) * time.Millisecond, LoseTails: true}
	var written strings.Builder
	if *replay >= 0 {
		options.Transcript = &written
	}
	if report := sim.Run(t.Context(), spec, options); report.Status != reports.StatusOK {
		t.Errorf("%d nodes, %q: %s: %s\nreplay: go test ./node/election -v -run RandomFaultsConverge/%s -replay %d",
			nodes, lines, report.Status, report.Error, workload.Name, trialSeed)
	}
	return written.String()
}

func convergeAll(t *testing.T, seeds int) {
	t.Helper()
	for _, workload := range workloads() {
		t.Run(workload.Name, func(t *testing.T) {
			if *replay >= 0 {
				t.Log("\n" + converge(t, workload, *replay))
				return
			}
			t.Parallel()
			for trialSeed := range seeds {
				converge(t, workload, trialSeed)
			}
		})
	}
}

func TestRandomFaultsConverge(t *testing.T) { convergeAll(t, trialtest.Seeds(150)) }

// Node 2 used to claim each term before node 3's slow ok came, and node 1 to start
// the next term before node 3's even slower announcement.
func TestBullyEndsThoughEveryAnswerIsLate(t *testing.T) {
	spec := trialtest.Spec(t, election.Bully(), 3, "initiator=highest", "100ms link 2|3 delay=462ms", "174ms link 1|3 delay=1462ms")
	spec.Timeout = time.Minute
	if report := sim.Run(t.Context(), spec, sim.Options{}); report.Status != reports.StatusOK {
		t.Errorf("%s: %s", report.Status, report.Error)
	}
}

func TestRandomFaultsSoak(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("LOSSYBENCH_SOAK"))
	if err != nil {
		t.Skip("set LOSSYBENCH_SOAK to a number of seeds")
	}
	convergeAll(t, seeds)
}
