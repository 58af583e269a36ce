package load_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/load"
	"github.com/lossybench/lossybench/node/load/internal/testdata/kv"
)

const delay = 10 * time.Millisecond

// The kinds of role. Node 1 is the primary of each, and the first two are Go workloads.
var kinds = []string{"machine", "sockets", "maelstrom", "programs"}

var scratch string

func TestMain(m *testing.M) {
	bench.Init(machineStore(), socketStore(), remoteStore(), misspelt(), mute(), lone())
	var err error
	if scratch, err = os.MkdirTemp("", "load-test"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var buildProgram = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-buildvcs=false", "-o", scratch, "./internal/testdata/kv/program").CombinedOutput()
})

func program(t *testing.T) string {
	t.Helper()
	if output, err := buildProgram(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return filepath.Join(scratch, "program")
}

func scenarioFile(t *testing.T, roles string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kv.yaml")
	if err := os.WriteFile(path, []byte("programs:\n  kv:\n    roles:\n"+roles), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// store returns a trial of three nodes. Each line is KEY=VALUE or a fault.
func store(t *testing.T, kind, bug string, lines ...string) bench.Scenario {
	t.Helper()
	s := bench.Scenario{Network: "virtual", Trials: 1, Link: map[string]string{"delay": delay.String()}, Params: map[string]string{"duration": "1s", "op-timeout": "1s"}}
	for _, line := range lines {
		key, value, isParam := strings.Cut(line, "=")
		if isParam {
			s.Params[key] = value
		} else {
			s.Faults = append(s.Faults, line)
		}
	}
	if runtime.GOOS != "linux" && kind == "maelstrom" {
		s.Network = "auto"
	}
	switch kind {
	case "programs":
		if runtime.GOOS != "linux" {
			t.Skip("programs need Linux")
		}
		s.File = scenarioFile(t, fmt.Sprintf(`
      server: {command: [%[1]q, server, %[2]s], ready: {tcp: 80}, holds: {leader: {command: "true"}}}
      client: {count: 2, after: server, serves: lin-kv, command: [%[1]q, adapter, %[2]s]}`, program(t), bug))
	case "maelstrom":
		s.Workloads, s.Nodes, s.Params["bin"] = []string{"maelstrom-lin-kv"}, []int{3}, fmt.Sprintf("'%s' node %s", program(t), bug)
	default:
		s.Workloads, s.Nodes, s.Params["bug"] = []string{kind}, []int{3}, bug
	}
	return s
}

// expect runs the one trial of a scenario, which must end with a status and some texts in its error.
func expect(t *testing.T, s bench.Scenario, status reports.Status, texts ...string) reports.Trial {
	t.Helper()
	run, err := bench.Run(t.Context(), s)
	if run == nil || len(run.Trials) != 1 {
		t.Fatal(err)
	}
	trial := run.Trials[0]
	if trial.Status != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(trial.Error, text) }) {
		t.Fatalf("%+v: got the status %s and the error %q, want %s and %q", s, trial.Status, trial.Error, status, texts)
	}
	return trial
}

func TestOneCheckerCatchesThePlantedBugsInEachKindOfRole(t *testing.T) {
	for _, kind := range kinds {
		t.Run(kind+"/"+kv.StaleRead, func(t *testing.T) {
			t.Parallel()
			expect(t, store(t, kind, kv.StaleRead), reports.StatusViolation, "not linearizable")
		})
		// The restart comes late, so that it is up to the final reads to find the loss.
		t.Run(kind+"/"+kv.LostWrite, func(t *testing.T) {
			t.Parallel()
			expect(t, store(t, kind, kv.LostWrite, "elected+950ms restart 1"), reports.StatusViolation, "not linearizable")
		})
		t.Run(kind+"/correct", func(t *testing.T) {
			t.Parallel()
			expect(t, store(t, kind, "none", "elected+950ms restart 1"), reports.StatusOK)
		})
	}
}

func TestSoakCorrectStoresPassCrashesAndPartitions(t *testing.T) {
	trials, err := strconv.Atoi(os.Getenv("LOSSYBENCH_SOAK"))
	if err != nil {
		trials = 2
	}
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := store(t, kind, "none", "duration=2s", "op-rate=50")
			s.Trials, s.Chaos, s.ChaosFaults = trials, time.Second, []string{"crash", "kill", "partition"}
			if s.Workloads != nil && kind != "sockets" {
				s.Transports, s.Trials = []string{"tcp", "quic"}, (trials+1)/2
			}
			run, err := bench.Run(t.Context(), s)
			if err != nil {
				t.Fatal(err)
			}
			for _, trial := range run.Trials {
				if trial.Delivered+trial.Undelivered != 100 || len(trial.Faults) == 0 {
					t.Errorf("%s: of 100 operations, %d were served and %d were not, after %v", trial.Name, trial.Delivered, trial.Undelivered, trial.Faults)
				}
			}
		})
	}
}

func TestLatencyIsTheDelayOfTheLinksThatARequestCrosses(t *testing.T) {
	for name, c := range map[string]struct {
		kind, network  string
		nodes, clients int
		roundTrips     time.Duration
	}{
		"a state machine answers itself":           {"machine", "sim", 3, 1, 1},
		"a state machine asks its primary":         {"machine", "sim", 3, 3, 2},
		"the same over TCP":                        {"machine", "virtual", 3, 3, 2},
		"sockets have their clients in the node":   {"sockets", "virtual", 3, 1, 0},
		"sockets dial the primary":                 {"sockets", "virtual", 3, 3, 2},
		"a spared node has the clients of sockets": {"remote", "virtual", 1, 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := store(t, c.kind, "none", "op-rate=30", fmt.Sprint("clients=", c.clients))
			s.Network, s.Nodes = c.network, []int{c.nodes}
			trial := expect(t, s, reports.StatusOK)
			if trial.Latency.Round(time.Microsecond) != c.roundTrips*2*delay || trial.Delivered != 30 || trial.ClosedLoop {
				t.Errorf("got the latency %s and %+v", trial.Latency, trial.Load)
			}
		})
	}
}

func TestAClosedLoopObeysLittlesLaw(t *testing.T) {
	for kind, roundTrips := range map[string]time.Duration{"machine": 1, "remote": 2} {
		s := store(t, kind, "none", "op-rate=max", "clients=4")
		s.Nodes = []int{1}
		trial, want := expect(t, s, reports.StatusOK), 4/(roundTrips*2*delay).Seconds()
		if !trial.ClosedLoop || trial.OfferedRate != 0 || trial.Throughput < 0.98*want || trial.Throughput > 1.02*want {
			t.Errorf("%s: want %g operations a second, got %+v", kind, want, trial.Load)
		}
	}
}

func TestAClosedLoopGoesOnAfterItsNodeRestarts(t *testing.T) {
	s := store(t, "programs", "none", "op-rate=max", "duration=2s", "elected+300ms kill 2", "elected+600ms restart 2", "elected+900ms kill 3")
	trial := expect(t, s, reports.StatusOK)
	last := trial.Timeline.Throughput[len(trial.Timeline.Throughput)*3/4:]
	if slices.Max(last) == 0 {
		t.Errorf("nothing was served at the end: %v", trial.Timeline)
	}
}

// With one node in three dead for half of the load, a sixth of it is not served.
func TestADeadNodesOperationsAreUnserved(t *testing.T) {
	for _, kind := range kinds[:2] {
		trial := expect(t, store(t, kind, "none", "op-rate=300", "elected+500ms crash 3"), reports.StatusOK)
		if trial.Delivered+trial.Undelivered != 300 || trial.Undelivered < 50 || trial.Undelivered > 55 {
			t.Errorf("%s: %d were served and %d were not", kind, trial.Delivered, trial.Undelivered)
		}
	}
}

func TestAFaultCanNameTheLeader(t *testing.T) {
	for _, kind := range []string{"machine", "sockets", "programs"} {
		trial := expect(t, store(t, kind, "none", "elected+200ms crash leader", "elected+500ms restart dead"), reports.StatusOK)
		if !slices.Equal(trial.Faults[0].Nodes, []int{1}) || trial.Election == nil || trial.Outages[0].Length < 200*time.Millisecond {
			t.Errorf("%s: got %+v and %+v after %+v", kind, trial.Election, trial.Outages, trial.Faults)
		}
	}
}

func misspelt() node.Workload {
	w := mute()
	w.Name = "misspelt"
	return load.Serve("lin_kv", w)
}

// mute hides its protocol's method Serve.
func mute() node.Workload {
	return load.Serve("lin-kv", node.Workload{Name: "mute", Params: bugParam, New: func(node.Setup, node.ID) node.Protocol {
		return struct{ node.Protocol }{&machine{}}
	}})
}

func TestMistakesInGoAreExplained(t *testing.T) {
	expect(t, store(t, "mute", "none"), reports.StatusError, "has no method Serve(")
	expect(t, store(t, "machine", "no-json"), reports.StatusError, "the result `five`, which is not JSON")
	expect(t, store(t, "sockets", "panic"), reports.StatusError, "had a panic: planted")
	if _, err := bench.Run(t.Context(), store(t, "misspelt", "none")); err == nil || !strings.Contains(err.Error(), "lin-kv") {
		t.Errorf("a wrong model gave %v", err)
	}
	if !testing.Short() {
		expect(t, store(t, "sockets", "none", "op-rate=max"), reports.StatusError, "the operations take no time")
	}
}

func TestMistakesOfAnAdapterAreExplained(t *testing.T) {
	const greeted = `read line; echo '{"dest":"c0","body":{"type":"init_ok","in_reply_to":1}}'; `
	for script, want := range map[string]string{
		"echo starting; cat >&2": "node 1 (client) printed `starting`, which is not an answer",
		"cat >&2":                "did not answer init within 500ms",
		greeted + "exit 3":       "exited with status 3",
		greeted + "cat >&2":      "no operation succeeded",
		strings.Replace(greeted, "init_ok", "hello", 1) + "cat": "the type must be init_ok",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := store(t, "programs", "none", "duration=50ms", "op-timeout=50ms")
			if script == "cat >&2" {
				s.Params["init-timeout"] = "500ms"
			}
			s.File = scenarioFile(t, fmt.Sprintf("      client: {serves: lin-kv, command: %q}", script))
			expect(t, s, reports.StatusError, want)
		})
	}
}

func TestAScenarioThatCannotServeIsRefused(t *testing.T) {
	for roles, want := range map[string]string{
		"a: {serves: linkv, command: x}":                                      "lin-kv",
		"a: {serves: echo, command: x, ready: event}":                         "leave out ready",
		"a: {serves: echo, command: x, ends-trial: true}":                     "leave out ends-trial",
		"a: {serves: echo, command: x}\n      b: {serves: g-set, command: x}": "a trial has one model",
		"a: {workload: ring}\n      b: {serves: echo, command: x}":            "beside a role that runs a workload",
	} {
		_, err := bench.Run(t.Context(), bench.Scenario{File: scenarioFile(t, "      "+roles)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", roles, err, want)
		}
	}
}
