package ftps_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/node/ftps"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

var durableSchedules = schedules{"TestDurableFaults", randomDurableTrial}

func TestDurableFaults(t *testing.T)     { durableSchedules.quick(t, quickSeeds/4) }
func TestDurableFaultsSoak(t *testing.T) { durableSchedules.soak(t) }

func randomDurableTrial(t testing.TB, trialSeed uint64) draw {
	random := seed.Rand(trialSeed, "durable trial")
	clients, servers, topics := 2+random.IntN(3), pick(random, 1, 1, 1, 3), pick(random, 1, 1, 2, 3)
	publishers, stores := 1+random.IntN(clients), pick(random, 1, 2, 3, 3, 3, 3, 3, 4, 5, 5)
	size, rate := pick(random, "0", "40", "700"), pick(random, "30", "100")
	// Large messages are costly, but they fill the windows and congest a stalled link.
	switch random.IntN(200) {
	case 0:
		size, rate = "1MiB", "8"
	case 1, 2, 3:
		size, rate = "40KiB", "30"
	}
	lines := []string{
		"qos=durable", fmt.Sprint("stores=", stores), fmt.Sprint("publishers=", publishers), fmt.Sprint("servers=", servers),
		fmt.Sprint("topics=", topics), fmt.Sprint("subscriptions=", 1+random.IntN(topics)),
		fmt.Sprint("churn=", random.IntN(clients-publishers%clients)), "groups=3",
		"retain=" + pick(random, "64MiB", "64MiB", "8KiB", "1KiB"), "resume=" + pick(random, "name", "name", "position", "start"),
		"sync-time=" + pick(random, "0s", "1ms", "8ms", "25ms"), "size=" + size, "publish-rate=" + rate, "duration=700ms",
		"heartbeat=20ms", "suspect-after=" + pick(random, "100ms", "140ms"),
	}
	anchor := pick(random, "", "elected+", "elected+", "elected+")
	traps, trapFaults := randomStoreTraps(random, anchor)
	lines = slices.Concat(lines, trapFaults, randomStoreFaults(random, anchor, clients+servers+1, stores))
	spec := trialtest.Spec(t, withTraps(ftps.Workload(), traps), clients, lines...)
	spec.Setup.Seed, spec.Timeout = trialSeed, 10*time.Second
	options := sim.Options{Disorder: pick[time.Duration](random, 0, 3, 8, 15) * time.Millisecond, LoseTails: true}
	spec.Setup.MinRate = pick[int64](random, 0, 100_000)
	return draw{spec: spec, options: options, lines: lines, traps: traps}
}

// randomStoreTraps strike between two sends of a replication, an election or an answer.
func randomStoreTraps(random *rand.Rand, anchor string) (traps []*trap, lines []string) {
	for i := range random.IntN(4) {
		t := &trap{
			kind:   pick(random, wire.Append, wire.Append, wire.Vote, wire.Vote, wire.Stored, wire.Stored, wire.Feed, wire.Write, wire.Hello),
			spared: random.IntN(8), after: time.Duration(random.IntN(pick(random, 1, 300))) * time.Millisecond,
		}
		traps, lines = append(traps, t), append(lines, t.randomFault(random, anchor, i))
	}
	return traps, lines
}

// randomStoreFaults fall mostly on the stores, which follow the node gossip. All are
// undone in the end, and then there may be one that lasts.
func randomStoreFaults(random *rand.Rand, anchor string, gossip, stores int) []string {
	someStore := func() string { return strconv.Itoa(gossip + 1 + random.IntN(stores)) }
	var allStores []int
	for i := range stores {
		allStores = append(allStores, gossip+1+i)
	}
	lines := stormFaults(random, anchor, gossip+stores, allStores...)
	if random.IntN(3) == 0 {
		target := pick(random, "random", someStore(), someStore())
		lines = append(lines, fmt.Sprintf("elected+%dms %s", stormy+2+random.IntN(150), pick(random,
			"kill "+target, "crash "+target, "pause "+target, "partition "+randomSide(random, gossip+stores)+"|rest",
			"cut "+target+">random", "cut "+target+"|random", "cut "+target+">rest", "cut rest>"+target,
		)))
	}
	return lines
}
