package model

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// A rig has a model's own generator make a history with a system on three nodes.
type rig struct {
	settings, bug string
	seed          uint64
	// atOnce operations are under way together. unknown is the share that get no answer, and half of those take effect.
	operations, atOnce int
	unknown            float64
	// gaps leaves some ids unused.
	gaps bool
}

func (r rig) record(t testing.TB) (h *History, err error) {
	settings := settingsOf(t, r.settings)
	settings.Seed = r.seed
	h = NewHistory(settings)
	h.Alive = []node.ID{1, 2, 3}
	random, generator := rand.New(rand.NewPCG(r.seed, 1)), settings.NewGenerator()
	served, now := newSystem(settings.Model.Name, r.bug, random), time.Second
	run := func(batch []*Operation) (more []FinalRead) {
		var taken []*Operation
		for _, op := range batch {
			op.Status, op.Due, op.Ended = Unknown, now-time.Duration(random.IntN(r.atOnce)), now+time.Second
			if op.Final || random.Float64() >= r.unknown/2 {
				taken = append(taken, op)
			}
		}
		random.Shuffle(len(taken), func(i, j int) { taken[i], taken[j] = taken[j], taken[i] })
		for i, answer := range served.serve(taken) {
			now++
			op := taken[i]
			if !op.Final && random.Float64() < r.unknown/(2-r.unknown) {
				continue
			}
			answer.Type = op.Request.Type + "_ok"
			if answer.Code != 0 {
				answer.Type = "error"
			}
			op.SetAnswer(Encode(answer))
			op.Ended = now + time.Duration(random.IntN(r.atOnce))
		}
		for _, op := range batch {
			more = append(more, generator.Ended(op)...)
			err = cmp.Or(err, h.Add(op))
		}
		return more
	}
	id := 0
	for id < r.operations {
		var batch []*Operation
		for len(batch) < r.atOnce && id < r.operations {
			id++
			op := &Operation{Client: "c" + strconv.Itoa(id%3), Node: node.ID(id%3 + 1)}
			op.Request = generator.Next(id, op.Client)
			op.Request.MsgID = id
			if !r.gaps || id%7 != 0 {
				batch = append(batch, op)
			}
		}
		run(batch)
	}
	for reads := generator.FinalReads(h.Alive); len(reads) > 0; {
		var batch []*Operation
		now += time.Minute
		for _, read := range reads {
			id++
			read.Request.MsgID = id
			batch = append(batch, &Operation{Client: "c0", Node: read.Node, Request: read.Request, Final: true})
		}
		reads = run(batch)
	}
	return h, err
}

func (r rig) run(t testing.TB) (*History, error) {
	h, err := r.record(t)
	if err != nil {
		return h, err
	}
	return h, h.Check()
}

const (
	uncommitted, committed = "txn-rw-register consistency=read-uncommitted", "txn-rw-register consistency=read-committed"
	serial, strict         = "txn-rw-register consistency=serializable", "txn-rw-register"
)

func TestCorrectSystemsPass(t *testing.T) {
	seeds := uint64(40)
	if testing.Short() {
		seeds = 2
	}
	for _, settings := range []string{
		"echo", "echo value-size=16", "unique-ids", "broadcast reads=5%", "g-set reads=5% value-size=40", "g-counter", "pn-counter",
		"lin-kv", "lin-kv keys=1", "lin-kv keys=20 key-distribution=zipf value-size=100", "lin-kv reads=0%", "lin-kv keys=5000",
		"kafka", "kafka keys=2 value-size=20", "kafka keys=50 key-distribution=zipf reads=90%",
		uncommitted, committed, serial, strict, strict + " keys=2 value-size=30",
	} {
		for seed := range seeds {
			r := rig{settings: settings, seed: seed, operations: 300, atOnce: 1 + int(seed*3%16), unknown: float64(seed%2) / 5, gaps: seed%2 == 1}
			if _, err := r.run(t); err != nil {
				t.Fatalf("%+v: %v", r, err)
			}
		}
	}
}

func TestPlantedBugsAreFound(t *testing.T) {
	for _, c := range []struct{ settings, bug, want string }{
		{"echo value-size=1kB", "damage", "differs"},
		{"echo", "refuses echo", "?only 1 of 400 echo requests were served"},
		{"g-set reads=5% value-size=20", "lost write", "was lost"},
		{"g-counter", "refuses add", "?add requests"},
		{"g-counter", "refuses read", "?only 0 of"},

		{"lin-kv", "stale read", "not linearizable"},
		{"lin-kv keys=100 key-distribution=zipf", "stale read", "not linearizable"},
		{"lin-kv reads=0%", "lost write", "not linearizable"},
		{"lin-kv", "blind cas", "not linearizable"},
		{"lin-kv", "forgets old keys", "key 1 is not linearizable"},
		{"lin-kv value-size=1kB", "damage", "not linearizable"},
		{"lin-kv reads=0%", "false refusal", "A cas was refused"},
		{"lin-kv", "refuses cas", "A cas was refused"},
		{"lin-kv", "refuses write", "?only 1 of"},
		{"lin-kv", "refuses read", "?only 0 of"},
		{"lin-kv keys=5000 reads=0%", "followers refuse", ""},

		{"kafka", "lost write", "inconsistent offsets"},
		{"kafka", "appends twice", "duplicate"},
		{"kafka", "false abort", "aborted read"},
		{"kafka", "rewind", "nonmonotonic poll"},
		{"kafka", "falling offsets", "nonmonotonic send"},
		{"kafka", "skip", "skip: "},
		{"kafka", "empty polls", "lost write"},
		{"kafka keys=2", "commits too much", "false commit"},
		{"kafka", "ignores commits", "lost commit"},
		{"kafka", "refuses commit_offsets", "?commit_offsets requests"},
		{"kafka", "followers refuse", ""},

		{uncommitted, "stores nothing", "lost write"},
		{uncommitted, "misses own writes", "internal"},
		{uncommitted + " keys=2", "no read locks", "(G0)"},
		{uncommitted, "false abort", ""},
		{committed, "false abort", "(G1a)"},
		{committed, "no isolation", "(G1b)"},
		{committed, "no read locks", "(G1c)"},
		{committed, "snapshots", ""},
		{serial, "snapshots", "lost update"},
		{serial, "snapshot isolation", "(G2-item)"},
		{strict, "stale read", "which strict-serializable forbids"},
		{strict, "refuses txn", "?txn requests"},
	} {
		t.Run(c.settings+" "+c.bug, func(t *testing.T) {
			r := rig{settings: c.settings, bug: c.bug, seed: 1, operations: 400, atOnce: 4}
			switch {
			case c.bug == "false refusal": // A concurrent write would excuse it.
				r.atOnce = 1
			case c.settings == serial: // Two transactions of just the right shape must meet.
				r.operations, r.atOnce = 1500, 8
			case c.want == "(G0)":
				r.operations = 6000
			}
			_, err := r.run(t)
			expect(t, err, c.want)
			wrong, is := errors.AsType[node.WitnessedError](err)
			if is && len(wrong.Witness().Operations) > 5 {
				t.Errorf("the witness is long: %v", err)
			}
		})
	}
}

func TestFewAnswersAreEnoughInOverloadOrBeforeAFault(t *testing.T) {
	for _, c := range []struct {
		answered, faultAt int
		want              string
	}{{5, 0, "?lower op-rate"}, {100, 0, ""}, {5, 8, ""}, {5, 500, "?only 5 of 2000"}} {
		lines := make([]string, 2000)
		for i := range lines {
			lines[i] = fmt.Sprintf("n0 %d %d echo:a -", i, i)
			if i < c.answered {
				lines[i] = strings.Replace(lines[i], "-", `"a"`, 1)
			}
		}
		h := historyOf(t, "echo", strings.Join(lines, ";"))
		h.FirstFault = time.Duration(c.faultAt) * ms
		expect(t, h.Check(), c.want)
	}
}

func TestASmallLoadNeedsEachTypeOfRequestServedToo(t *testing.T) {
	for _, c := range []struct {
		refused int
		faultAt time.Duration
		want    string
	}{{2, 0, ""}, {3, 0, "?only 0 of 3 cas"}, {9, 0, "?only 0 of 9 cas"}, {9, 2 * ms, ""}, {9, 9 * ms, "?only 0 of 9 cas"}} {
		h := historyOf(t, "lin-kv", "n0 1 2 write ok;"+strings.Repeat("n0 3 4 cas:0 !10;", c.refused)+"n0. 10 11 read 0")
		h.FirstFault = c.faultAt
		expect(t, h.Check(), c.want)
	}
}

func TestTheTimeLimitHoldsInVirtualTime(t *testing.T) {
	for _, m := range All() {
		h, _ := rig{settings: m.Name, operations: 100, atOnce: 4}.record(t)
		// A bubble's own clock would never get that far.
		h.checkTimeout = time.Nanosecond
		synctest.Test(t, func(t *testing.T) { expect(t, h.Check(), "?undecided") })
	}
}

func TestRequestsFollowTheirParameters(t *testing.T) {
	const count = 20_000
	generator := settingsOf(t, "lin-kv reads=90% keys=100 key-distribution=zipf value-size=1kB").NewGenerator()
	var reads float64
	uses := map[JSON]float64{}
	for id := 1; id <= count; id++ {
		r := generator.Next(id, "c1")
		uses[r.Key]++
		if r.Type == Read {
			reads++
		} else if len(r.Value+r.To) != 1000+len(`""`) {
			t.Fatalf("got %+v", r)
		}
	}
	// The weights k^-0.99 of 100 keys add up to 5.295.
	for _, share := range [][2]float64{{reads, 0.9}, {uses["0"], 1 / 5.295}, {uses["9"], math.Pow(10, -0.99) / 5.295}} {
		got, want := share[0]/count, share[1]
		if math.Abs(got-want) > 4*math.Sqrt(want*(1-want)/count) {
			t.Errorf("got the share %.4f, want %.4f", got, want)
		}
	}
	first := settingsOf(t, "lin-kv").NewGenerator().Next(1, "c1")
	if got := string(Encode(first)); got != `{"type":"write","msg_id":0,"key":0,"value":0}` {
		t.Errorf("the first request is %s", got)
	}
}

func TestAHistoryKeepsLargeValuesShort(t *testing.T) {
	h, err := rig{settings: "lin-kv value-size=10kB", operations: 100, atOnce: 1}.run(t)
	var stored strings.Builder
	err = cmp.Or(err, h.WriteHistory(&stored))
	largest := 0
	for _, op := range h.Operations {
		largest = max(largest, op.AnswerBytes())
	}
	if err != nil || stored.Len() > 30_000 || largest != 10_000+len(`{"type":"read_ok","value":""}`) {
		t.Errorf("the history has %d bytes, and its largest answer had %d (%v)", stored.Len(), largest, err)
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	for settings, want := range map[string]string{"lin-kv key-distribution=zipf": "keys=1000", "g-set": "lower reads", "g-set reads=0.1%": "<nil>", "lin-kv": "<nil>"} {
		if got := fmt.Sprint(settingsOf(t, settings).Validate(100_000)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", settings, got)
		}
	}
}

// BenchmarkMillion times the check and the storing of a history. Its memory is the most that
// the process has taken, so run one case at a time to see each one's own.
func BenchmarkMillion(b *testing.B) {
	const zipf = " keys=1000 key-distribution=zipf"
	for _, r := range []rig{
		{settings: "echo"}, {settings: "unique-ids"}, {settings: "broadcast reads=0.002%"}, {settings: "g-set reads=0.002%"},
		{settings: "g-counter"}, {settings: "pn-counter"},
		{settings: "lin-kv"}, {settings: "lin-kv" + zipf}, {settings: "lin-kv keys=1"}, {settings: "lin-kv" + zipf, bug: "stale read"},
		{settings: "kafka"}, {settings: "kafka" + zipf}, {settings: strict}, {settings: strict + zipf}, {settings: committed, bug: "no read locks"},
	} {
		r.operations, r.atOnce, r.unknown = 1_000_000, 200, 0.1
		b.Run(strings.TrimSpace(r.settings+" "+r.bug), func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				h, err := r.record(b)
				b.StartTimer()
				err = cmp.Or(err, h.Check(), h.WriteHistory(io.Discard))
				if isViolation(err) != (r.bug != "") || r.bug == "" && err != nil {
					b.Fatal(err)
				}
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/1e6, "MB")
		})
	}
}
