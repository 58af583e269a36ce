package scenario_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/election"
	"github.com/lossybench/lossybench/node/ftps"
	"github.com/lossybench/lossybench/node/maelstrom"
)

// resolve takes a file, unless path is empty, and flags written as NAME=VALUE.
func resolve(path string, flags ...string) (*scenario.Scenario, error) {
	var draft scenario.Draft
	for _, flag := range flags {
		name, text, _ := strings.Cut(flag, "=")
		draft.Flag(name, text)
	}
	if path != "" {
		if err := draft.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return draft.Resolve(append(slices.Concat(maelstrom.Workloads(), election.Workloads()), ftps.Workload()))
}

func mustResolve(t *testing.T, path string, flags ...string) *scenario.Scenario {
	t.Helper()
	s, err := resolve(path, flags...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func save(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func file(t *testing.T, text string) string {
	t.Helper()
	return save(t, t.TempDir(), "s.yaml", text)
}

func manifest(t *testing.T, s *scenario.Scenario) string {
	t.Helper()
	text, err := json.MarshalIndent(reports.Manifest{Format: reports.Format, Scenario: s.Record}, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return save(t, t.TempDir(), "manifest.json", string(text))
}

func keys(s *scenario.Scenario) []string {
	var keys []string
	for _, c := range s.Cells {
		keys = append(keys, c.Record().Key())
	}
	return keys
}

func wantCells(t *testing.T, s *scenario.Scenario, want ...string) {
	t.Helper()
	var got []string
	for _, c := range s.Cells {
		got = append(got, c.String())
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the cells\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestParameterDoublesOnlyItsOwners(t *testing.T) {
	wantCells(t, mustResolve(t, "", "workload=ring,yoyo", "transport=tcp,quic", "set=topology=star,path", "set=tcp-rto-min=10ms,200ms"),
		"ring nodes=5 transport=tcp tcp-rto-min=10ms",
		"ring nodes=5 transport=tcp tcp-rto-min=200ms",
		"ring nodes=5 transport=quic",
		"yoyo nodes=5 topology=star transport=tcp tcp-rto-min=10ms",
		"yoyo nodes=5 topology=star transport=tcp tcp-rto-min=200ms",
		"yoyo nodes=5 topology=star transport=quic",
		"yoyo nodes=5 topology=path transport=tcp tcp-rto-min=10ms",
		"yoyo nodes=5 topology=path transport=tcp tcp-rto-min=200ms",
		"yoyo nodes=5 topology=path transport=quic")
}

func TestRangesAndRepeats(t *testing.T) {
	wantCells(t, mustResolve(t, "", "workload=ring,Ring", "nodes=5..17:5,10,2", "loss=1%,1.0%", "network=sim", "transport=tcp,quic"),
		"ring nodes=5", "ring nodes=10", "ring nodes=15", "ring nodes=2")
}

func TestEachCellHasItsOwnTimeouts(t *testing.T) {
	timeouts := func(flags ...string) []string {
		var all []string
		for _, c := range mustResolve(t, "", append(flags, "workload=bully")...).Cells {
			all = append(all, c.Record().Params["answer-timeout"])
		}
		return slices.Compact(all)
	}
	sweep := timeouts("nodes=5,60", "delay=1ms,200ms", "loss=0%,5%")
	best, worst := timeouts("nodes=5", "delay=1ms"), timeouts("nodes=60", "delay=200ms", "loss=5%")
	if len(sweep) != 8 || sweep[0] != best[0] || sweep[7] != worst[0] {
		t.Errorf("the sweep has %v, its best cell alone %v, and its worst %v", sweep, best, worst)
	}
}

func TestFlagsOverrideTheFile(t *testing.T) {
	path := file(t, `
workload: [ring, yoyo]
trials: 3
set: {topology: star}
networks:
  near: {delay: 1ms, loss: 1%}
  far: {delay: 50ms}
`)
	s := mustResolve(t, path, "workload=ring", "loss=2%", "trials=7")
	wantCells(t, s, "ring nodes=5 link=near delay=1ms", "ring nodes=5 link=far delay=50ms")
	if loss := s.Cells[0].Record().Link.Loss; s.Trials != 7 || loss != 0.02 {
		t.Errorf("got %d trials and a loss of %g", s.Trials, loss)
	}
}

func TestOverridesReachTheirLinks(t *testing.T) {
	s := mustResolve(t, file(t, `
workload: ring
delay: 1ms
links:
  - {between: [1, 2], delay: 20ms}
  - {from: 3, to: 4-5, delay: [30ms, 40ms]}
`))
	wantCells(t, s, "ring nodes=5 links.2.delay=30ms", "ring nodes=5 links.2.delay=40ms")
	spec, err := s.Cells[1].Spec(1)
	if err != nil {
		t.Fatal(err)
	}
	for ends, want := range map[[2]int]time.Duration{{1, 2}: 20, {2, 1}: 20, {1, 3}: 1, {3, 4}: 40, {3, 5}: 40, {4, 3}: 1} {
		if got := spec.Network.Between(ends[0], ends[1]).Delay; got != want*time.Millisecond {
			t.Errorf("link %v has a delay of %s, want %dms", ends, got, want)
		}
	}
}

func TestFaultsAreOneScheduleOrAnAxis(t *testing.T) {
	one := mustResolve(t, file(t, "workload: ring\nfaults:\n  - 1s kill 1,2\n  - 2s restart 1\n"))
	if flags := mustResolve(t, "", "workload=ring", "fault=1s kill 1,2", "fault=2s restart 1"); !slices.Equal(keys(one), keys(flags)) {
		t.Errorf("the file gives %s, and the flags %s", keys(one), keys(flags))
	}
	wantCells(t, mustResolve(t, file(t, "workload: ring\nfaults:\n  - []\n  - [1s kill 1, 2s restart 1]\n")),
		"ring nodes=5 faults=none", "ring nodes=5 faults=1s kill 1; 2s restart 1")
}

func TestManifestNeedsNoOtherFile(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "edges.txt", "# \"é\" <b>\t\\\r\n1 2\r\n2 3\r\n")
	save(t, dir, "rtt.csv", ",a,b\na,,10\nb,10,\n")
	first := mustResolve(t, save(t, dir, "s.yaml", "workload: yoyo\nnodes: 3\nmatrix: rtt.csv\nset: {topology: edges.txt}\n"))
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	again := mustResolve(t, filepath.Dir(manifest(t, first)))
	spec, err := again.Cells[0].Spec(1)
	if err != nil || len(spec.Plan.Links) != 2 || spec.Network.Between(1, 2).Delay != 5*time.Millisecond {
		t.Errorf("got %+v, %v", spec, err)
	}
	if string(again.Record) != string(first.Record) {
		t.Errorf("the record changed from\n%s\nto\n%s", first.Record, again.Record)
	}
}

func TestManifestKeepsItsDefaultsUntilTheSweepChanges(t *testing.T) {
	path := file(t, "workload: ring\ndefaults: {ring: {lap-timeout: 7s, initiator: highest}}\n")
	if params := mustResolve(t, path).Cells[0].Record().Params; params["lap-timeout"] != "7s" {
		t.Errorf("got %v", params)
	}
	if params := mustResolve(t, path, "delay=1s").Cells[0].Record().Params; params["lap-timeout"] == "7s" || params["initiator"] != "highest" {
		t.Errorf("with another delay, got %v", params)
	}
}

func TestManifestRunsTheSameSweep(t *testing.T) {
	path := file(t, `
workload: [bully, yoyo]
links: {between: 1, and: all, jitter: [1ms, 2ms]}
networks:
  "a: b": {loss: 1%}
  Far: {delay: 50ms, links: [{from: 2, loss: 5%}]}
`)
	offered := []string{
		"nodes=3..7:2", "transport=TCP,quic", "delay=5 ms,1s", "loss=0.5 %", "rate=100Mbit/s", "seed=18446744073709551615", "trials=007",
		"warmup=2", "timeout=1m", "reuse=yes", "trace=off", "set=initiator=random,2", "fault=1s partition 1|rest", "fault=2s kill 1,2", "out=x",
	}
	random := rand.New(rand.NewPCG(1, 2))
	rounds := 8
	if testing.Short() {
		rounds = 2
	}
	for _, name := range []string{"null", "1e3", "true", "<b> & \"'\\n", "a\tb\nc\x01\u2028d", "日本 🙂", "# a, b: [c]"} {
		for range rounds {
			flags := slices.DeleteFunc(slices.Clone(offered), func(string) bool { return random.IntN(2) == 0 })
			first := mustResolve(t, path, append(flags, "name="+name)...)
			again := mustResolve(t, manifest(t, first))
			if string(again.Record) != string(first.Record) || !slices.Equal(keys(again), keys(first)) || again.Name != name || again.Out != "" {
				t.Fatalf("the sweep changed from\n%s\nto\n%s", first.Record, again.Record)
			}
		}
	}
}

func TestTimeoutsAllowForLinkFaults(t *testing.T) {
	lapTimeout := func(flag string) string {
		return mustResolve(t, "", "workload=ring", "delay=5ms", flag).Cells[0].Record().Params["lap-timeout"]
	}
	plain := lapTimeout("fault=1s cut 1|2")
	for key, value := range map[string]string{"delay": "400ms", "jitter": "50ms", "rate": "64kbit"} {
		got := lapTimeout("fault=1s link all " + key + "=" + value)
		want := mustResolve(t, file(t, "workload: ring\ndelay: 5ms\nlinks: {between: all, "+key+": "+value+"}")).Cells[0].Record().Params["lap-timeout"]
		if got != want || got == plain {
			t.Errorf("%s=%s: got %s from a fault, %s from the start, and %s without", key, value, got, want, plain)
		}
	}
	if got := lapTimeout("fault=1s link 1-2 loss=5%"); got != plain {
		t.Errorf("a lossy link gives %s, and a cut %s", got, plain)
	}
}

func checkFaults(c scenario.Cell) error {
	c.Timeout = time.Minute
	spec, err := c.Spec(0)
	if err != nil {
		return err
	}
	return c.CheckFaults(spec)
}

func TestImpossibleFaultNamesItsLine(t *testing.T) {
	s := mustResolve(t, file(t, "workload: ring\nfaults:\n  - 2s resume 1\n  - 1s pause 1\n  - 3s kill 9\n  - 4s kill 2\n"))
	if err := checkFaults(s.Cells[0]); err == nil || !strings.Contains(err.Error(), "s.yaml:5:") {
		t.Errorf("got %v", err)
	}
}
