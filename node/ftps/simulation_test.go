package ftps_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
	"github.com/lossybench/lossybench/internal/engine/chaos"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/ftps"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

var (
	replay    = flag.Int64("seed", -1, "run only this seed of TestRandomFaults or TestDurableFaults, and print its transcript")
	firstSeed = flag.Uint64("first-seed", 0, "where the random trials start, to go on from an earlier soak")
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// stormy is how long faults usually go on. The load outlasts that.
const stormy = 500

// longOutage is longer than every timeout, and than evict-after of the narrow QoS.
const longOutage = 1200

// A draw is a system, a load and the faults that hit it.
type draw struct {
	spec        trial.Spec
	options     sim.Options
	lines       []string
	traps       []*trap
	bottlenecks []bottleneck
}

func randomTrial(t testing.TB, trialSeed uint64) draw {
	return randomTrialOf(t, trialSeed, "sv", "sv+ot", "sv+ot", "testdata/narrow.xml")
}

func randomTrialOf(t testing.TB, trialSeed uint64, qos ...string) draw {
	random := seed.Rand(trialSeed, "trial")
	clients, servers, topics := 2+random.IntN(5), pick(random, 1, 2, 3, 3, 3, 4, 5), pick(random, 1, 1, 2, 5)
	publishers := 1 + random.IntN(clients)
	churn := random.IntN(clients - publishers%clients)
	size, rate := pick(random, "0", "40", "700"), pick(random, "30", "150")
	// Large messages are costly, but they travel in pieces and congest a stalled link.
	switch random.IntN(60) {
	case 0:
		size, rate = "128KiB", "30"
	case 1:
		size, rate = "1MiB", "3"
	case 2, 3, 4, 5:
		size, rate = "40KiB", "15"
	}
	lines := []string{
		fmt.Sprint("publishers=", publishers), fmt.Sprint("servers=", servers), fmt.Sprint("topics=", topics),
		fmt.Sprint("subscriptions=", 1+random.IntN(topics)), fmt.Sprint("churn=", churn), "groups=3",
		"qos=" + pick(random, qos...), "lookups=" + pick(random, "coordinator", "any"),
		"size=" + size, "publish-rate=" + rate, "duration=700ms",
		"heartbeat=20ms", "suspect-after=" + pick(random, "100ms", "140ms"),
	}
	anchor := pick(random, "", "elected+")
	traps, trapFaults := randomTraps(random, anchor)
	lines = slices.Concat(lines, trapFaults, randomFaults(random, anchor, clients, servers))
	bottlenecks := randomBottlenecks(random, clients+servers)
	spec := trialtest.Spec(t, withTraps(withBottlenecks(ftps.Workload(), bottlenecks), traps), clients, lines...)
	spec.Setup.Seed, spec.Timeout = trialSeed, 10*time.Second
	options := sim.Options{Disorder: pick[time.Duration](random, 0, 3, 8, 15) * time.Millisecond, LoseTails: true}
	spec.Setup.MinRate = pick[int64](random, 0, 100_000)
	return draw{spec, options, lines, traps, bottlenecks}
}

// randomTraps strike in mid-multicast, or in some step of a change of view.
func randomTraps(random *rand.Rand, anchor string) (traps []*trap, lines []string) {
	for i := range random.IntN(4) {
		t := &trap{
			kind:   pick(random, wire.Data, wire.Data, wire.Piece, wire.Order, wire.Repair, wire.Accuse, wire.Suspect, wire.Propose, wire.Report, wire.Cut, wire.Ready, wire.Install, wire.Install),
			spared: random.IntN(5), after: time.Duration(random.IntN(pick(random, 1, 300))) * time.Millisecond,
		}
		// Topics are created during the set-up.
		if t.servers = t.kind != wire.Order && random.IntN(pick(random, 2, 4)) == 0; t.servers && t.kind == wire.Data && anchor == "" {
			t.spared, t.after = random.IntN(40), 0
		}
		traps, lines = append(traps, t), append(lines, t.randomFault(random, anchor, i))
	}
	return traps, lines
}

// randomFault decides what befalls the victim of the trap with an index.
func (t *trap) randomFault(random *rand.Rand, anchor string, index int) (line string) {
	victim, length := trapRole(index), fmt.Sprintf(" for %dms", 1+random.IntN(300))
	action := pick(random, "kill "+victim, "crash "+victim, "restart "+victim, "pause "+victim+length, "partition "+victim+"|rest"+length)
	t.fatal = !strings.HasSuffix(action, length)
	return anchor + "0ms " + action
}

// stormFaults hit the favoured nodes more often than others, and are all undone in the end.
func stormFaults(random *rand.Rand, anchor string, processes int, favoured ...int) []string {
	storm := trialtest.Storm(ftps.Workload(), processes)
	storm.FromStart, storm.Length = anchor == "", pick[time.Duration](random, stormy/4, stormy, stormy, 2*longOutage)*time.Millisecond
	for _, id := range favoured {
		storm.Nodes = append(storm.Nodes, node.ID(id), node.ID(id))
	}
	// This brings back the victims of traps.
	return append(chaos.Lines(storm.Draw(random.Uint64())), fmt.Sprintf("%s%dms restart dead", anchor, stormy+1))
}

// randomFaults may end with one that lasts.
func randomFaults(random *rand.Rand, anchor string, clients, servers int) []string {
	processes := clients + servers + 1
	// The highest client leads its groups.
	lines := stormFaults(random, anchor, processes, clients, 1+random.IntN(clients))
	if random.IntN(2) == 0 {
		target := pick(random, "random", strconv.Itoa(clients), strconv.Itoa(clients+1+random.IntN(servers)))
		lasting := pick(random,
			"kill "+target, "crash "+target, "pause "+target, "partition "+target+"|rest", "partition "+randomSide(random, processes)+"|rest",
			"cut "+target+">random", "cut "+target+"|random", "cut "+target+">rest", "cut rest>"+target,
		)
		lines = append(lines, fmt.Sprintf("elected+%dms %s", stormy+2+random.IntN(150), lasting))
	}
	// A link that never works again may also fail early, and shape all that follows.
	if random.IntN(4) == 0 {
		pair := random.Perm(processes - 1)
		lines = append(lines, fmt.Sprintf("elected+%dms cut %d%s%d", random.IntN(stormy), pair[0]+1, pick(random, ">", "|"), pair[1]+1))
	}
	return lines
}

func randomSide(random *rand.Rand, processes int) string {
	var side []string
	for _, id := range random.Perm(processes)[:1+random.IntN(processes-1)] {
		side = append(side, strconv.Itoa(id+1))
	}
	return strings.Join(side, ",")
}

// schedules are the random trials of one test.
type schedules struct {
	test string
	draw func(testing.TB, uint64) draw
}

func (s schedules) simulate(t *testing.T, trialSeed uint64) (ok bool) {
	d := s.draw(t, trialSeed)
	if *replay >= 0 {
		d.options.Transcript = os.Stdout
	}
	report := sim.Run(t.Context(), d.spec, d.options)
	if report.Status != reports.StatusOK {
		t.Errorf("%s: %s\n%d clients, %q, traps %v, bottlenecks %+v\nreplay: go test ./node/ftps -run '%s$' -seed %d",
			report.Status, report.Error, d.spec.Setup.Nodes, d.lines, d.traps, d.bottlenecks, s.test, trialSeed)
	}
	return report.Status == reports.StatusOK
}

// maxFailures ends a worker's share early.
const maxFailures = 5

func (s schedules) simulateMany(t *testing.T, seeds int) {
	workers := runtime.GOMAXPROCS(0)
	for worker := range workers {
		t.Run(strconv.Itoa(worker), func(t *testing.T) {
			t.Parallel()
			for i, failures := worker, 0; i < seeds && failures < maxFailures; i += workers {
				if !s.simulate(t, *firstSeed+uint64(i)) {
					failures++
				}
			}
		})
	}
}

const quickSeeds = 300

var groupSchedules = schedules{"TestRandomFaults", randomTrial}

func TestRandomFaults(t *testing.T)     { groupSchedules.quick(t, quickSeeds) }
func TestRandomFaultsSoak(t *testing.T) { groupSchedules.soak(t) }

func (s schedules) quick(t *testing.T, seeds int) {
	if *replay >= 0 {
		s.simulate(t, uint64(*replay))
		return
	}
	s.simulateMany(t, trialtest.Seeds(seeds))
}

func (s schedules) soak(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("LOSSYBENCH_SOAK"))
	if err != nil {
		t.Skip("LOSSYBENCH_SOAK gives the number of seeds; `make soak` sets it")
	}
	// A trial keeps so little that the default would collect several times in each.
	previous := debug.SetGCPercent(800)
	t.Cleanup(func() { debug.SetGCPercent(previous) })
	s.simulateMany(t, seeds)
}

func TestTheSeedsKillInMidMulticastAndInEachStepOfAFlush(t *testing.T) {
	if testing.Short() {
		t.Skip("it checks the whole range of seeds")
	}
	missing := []node.Kind{wire.Data, wire.Order, wire.Propose, wire.Report, wire.Cut, wire.Ready, wire.Install}
	for trialSeed := uint64(0); len(missing) > 0; trialSeed++ {
		if trialSeed == quickSeeds {
			t.Fatalf("no process died as it sent the kinds %v", missing)
		}
		d := randomTrial(t, trialSeed)
		sim.Run(t.Context(), d.spec, d.options)
		for _, trap := range d.traps {
			missing = slices.DeleteFunc(missing, func(kind node.Kind) bool { return trap.sprang() && trap.fatal && trap.kind == kind })
		}
	}
}

func TestAPublisherWaitsForACongestedLinkAndNoLonger(t *testing.T) {
	const pause = 100 * time.Millisecond
	spec := trialtest.Spec(t, ftps.Workload(), 2, "size=64KiB", "publish-rate=100", "duration=500ms", "elected+50ms pause 2 for "+pause.String())
	report := sim.Run(t.Context(), spec, sim.Options{})
	trialtest.Expect(t, report, reports.StatusOK)
	if report.Blocked == 0 || report.Blocked > pause || report.Delivered != 50 || report.ViewChanges != 0 {
		t.Errorf("got %+v and %+v", report.Load, report.Groups)
	}
}

// The restarted clients ask for their topics in vain, over links so slow that
// some request is always on its way.
func TestATrialEndsThoughTheServersHaveNoMajority(t *testing.T) {
	lines := []string{
		"topics=3", "lookups=any", "duration=300ms", "publish-rate=30", "heartbeat=20ms", "suspect-after=200ms",
		"elected cut 4|5-6", "elected cut 5|6", "elected link all delay=30ms", "elected+10ms restart 1-6",
	}
	for name, more := range map[string][]string{"ever": nil, "until after the load": {"elected+3s heal"}} {
		t.Run(name, func(t *testing.T) {
			report := sim.Run(t.Context(), trialtest.Spec(t, ftps.Workload(), 3, slices.Concat(lines, more)...), sim.Options{})
			trialtest.Expect(t, report, reports.StatusOK)
		})
	}
}

func TestASeedReplays(t *testing.T) {
	for trialSeed := range uint64(5) {
		var transcripts [2]strings.Builder
		for i := range transcripts {
			d := randomTrial(t, trialSeed)
			d.options.Transcript = &transcripts[i]
			sim.Run(t.Context(), d.spec, d.options)
		}
		if transcripts[0].String() != transcripts[1].String() {
			t.Errorf("seed %d ran differently the second time", trialSeed)
		}
	}
}

// simulateFive runs five clients on links of 5 ms, of which the first publishes 100 messages a second.
func simulateFive(t *testing.T, lines ...string) trial.Report {
	t.Helper()
	lines = append([]string{"publish-rate=100", "0ms link all delay=5ms"}, lines...)
	report := sim.Run(t.Context(), trialtest.Spec(t, ftps.Workload(), 5, lines...), sim.Options{})
	trialtest.Expect(t, report, reports.StatusOK)
	return report
}

func TestAnEvictedPublisherHoldsItsMessagesUntilItHasMergedBack(t *testing.T) {
	for _, qos := range []string{"qos=sv", "qos=sv+ot"} {
		report := simulateFive(t, qos, "duration=5s", "elected+500ms pause publisher for 2s")
		if report.ViewChanges == 0 || report.Delivered != 4*500 {
			t.Errorf("%s: %d of 2000 deliveries, in %d changes of view", qos, report.Delivered, report.ViewChanges)
		}
	}
}

func TestACutThatNeverHealsChangesEachSidesViewOnce(t *testing.T) {
	if report := simulateFive(t, "duration=20s", "elected+500ms cut 2|3"); report.ViewChanges != 2 {
		t.Errorf("%d changes of view", report.ViewChanges)
	}
}
