package trialtest

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/chaos"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// Delay is that of every link in a [Spec].
const Delay = 2 * time.Millisecond

// Spec returns a trial of a workload. Each line is KEY=VALUE or a fault.
func Spec(t testing.TB, workload node.Workload, nodes int, lines ...string) trial.Spec {
	t.Helper()
	spec := trial.Spec{Workload: workload, Network: link.Network{Model: link.Model{Delay: Delay}}, Timeout: time.Minute}
	set := map[string]string{}
	for _, line := range lines {
		if key, value, ok := strings.Cut(line, "="); ok && !strings.Contains(key, " ") {
			set[key] = value
			continue
		}
		parsed, err := fault.Parse(line)
		if err != nil {
			t.Fatal(err)
		}
		spec.Faults = append(spec.Faults, parsed)
	}
	params, err := trial.Defaults(workload, node.Sweep{Faults: len(spec.Faults) > 0}, set)
	if err != nil {
		t.Fatal(err)
	}
	spec.Setup = node.Setup{Nodes: nodes, Seed: 1, Params: params, Faults: len(spec.Faults) > 0}
	if spec.Plan, err = trial.Layout(workload, spec.Setup); err != nil {
		t.Fatal(err)
	}
	return spec
}

// Storm has the faults that a workload tolerates, for the nodes 1..n of a [Spec]. The caller gives it a length.
func Storm(workload node.Workload, nodes int) chaos.Storm {
	actions, err := chaos.Actions(workload.ToleratesFaults)
	if err != nil {
		panic(err)
	}
	return chaos.Storm{Actions: actions, Nodes: load.Span(1, nodes), Roles: workload.Roles, Delay: Delay}
}

// Seeds is how many of its seeds a random test tries: all, or a fifth with -short.
func Seeds(all int) int {
	if testing.Short() {
		return all / 5
	}
	return all
}

// Expect fails the test unless a trial has a status, and each text in its error.
func Expect(t testing.TB, report trial.Report, status reports.Status, texts ...string) {
	t.Helper()
	missing := func(text string) bool { return !strings.Contains(report.Error, text) }
	if report.Status != status || slices.ContainsFunc(texts, missing) {
		t.Fatalf("got status %s and error %q, want %s and %q", report.Status, report.Error, status, texts)
	}
	if status != reports.StatusOK && report.Latency != nil {
		t.Fatalf("a failed trial has the latency %s", report.Latency)
	}
}

// ExpectRelayed fails the test unless a relay over n nodes went there and back.
func ExpectRelayed(t testing.TB, report trial.Report, nodes int) {
	t.Helper()
	Expect(t, report, reports.StatusOK)
	hops := int64(nodes - 1)
	if want := map[string]int64{"token": hops, "receipt": hops}; !maps.Equal(report.Messages, want) || report.Bytes != 3*hops {
		t.Errorf("got messages %v of %d bytes, want %v of %d", report.Messages, report.Bytes, want, 3*hops)
	}
	if report.Hops != nodes-1 || *report.Latency < time.Duration(hops)*Delay {
		t.Errorf("%d hops took %s, where %d of %s each are the least", report.Hops, report.Latency, hops, Delay)
	}
}

// A Runner runs a trial in one kind of world.
type Runner func(t *testing.T, spec trial.Spec) trial.Report

// Conform runs the trials that every world must get right.
func Conform(t *testing.T, run Runner) {
	t.Run("one node", func(t *testing.T) { ExpectRelayed(t, run(t, Spec(t, Relay(), 1)), 1) })
	t.Run("counts and trace", func(t *testing.T) { testTrace(t, run) })
	t.Run("dial on demand", func(t *testing.T) {
		spec := Spec(t, Relay(), 3)
		spec.Plan.Links = nil
		report := run(t, spec)
		if ExpectRelayed(t, report, 3); *report.Latency < 2*3*Delay {
			t.Errorf("two hops with their handshakes took only %s", report.Latency)
		}
	})
	t.Run("violation", func(t *testing.T) {
		Expect(t, run(t, Spec(t, Relay(), 3, "mischief=lie")), reports.StatusViolation, `node 2 saw the token as "xyz"`)
	})
	t.Run("panic", func(t *testing.T) {
		Expect(t, run(t, Spec(t, Relay(), 3, "mischief=panic")), reports.StatusError, "panic: node 2 is told to")
	})
	t.Run("too much to save", func(t *testing.T) {
		Expect(t, run(t, Spec(t, Relay(), 3, "mischief=hoard")), reports.StatusError, "node 2 saved 2097153 bytes", "with Append")
	})
	t.Run("timeout", func(t *testing.T) {
		spec := Spec(t, Relay(), 3, "elected kill 1")
		spec.Workload.Check = func(node.Trial) node.Checker { return neverOver{} }
		spec.Timeout = time.Second
		Expect(t, run(t, spec), reports.StatusTimeout, "nodes 2-3 still waiting", `"elected kill 1" still to come`)
	})
	t.Run("faults", func(t *testing.T) { testFaults(t, run) })
	t.Run("churn", func(t *testing.T) { testChurn(t, run) })
}

type neverOver struct{ node.Checker }

func (neverOver) Observe(node.Observation) error { return nil }
func (neverOver) Waiting() []node.ID             { return []node.ID{3, 2} }

func testTrace(t *testing.T, run Runner) {
	spec := Spec(t, Relay(), 4)
	spec.Trace = true
	report := run(t, spec)
	ExpectRelayed(t, report, 4)
	if len(report.Trace.Messages) != 6 || !slices.Equal(report.Trace.Marks, []reports.Mark{{Node: 4, At: *report.Latency, Label: "arrived"}}) {
		t.Fatalf("got the trace %+v", report.Trace)
	}
	for i, m := range report.Trace.Messages {
		if m.Critical != (m.Type == "token") || m.Sent < time.Duration(i)*Delay || m.Received == nil || *m.Received < m.Sent+Delay {
			t.Errorf("message %d is %+v", i, m)
		}
	}
}

func testFaults(t *testing.T, run Runner) {
	report := run(t, Spec(t, Chatter(), 5,
		"elected kill lowest", "elected+20ms crash 2", "elected+40ms restart dead",
		"elected+60ms pause 3 for 30ms", "elected+60ms partition 4 for 30ms", "elected+200ms pause 5"))
	Expect(t, report, reports.StatusOK)
	var actions []string
	for i, f := range report.Faults {
		actions = append(actions, f.Action)
		if i > 0 && f.At < report.Faults[i-1].At {
			t.Errorf("the faults are out of order: %+v", report.Faults)
		}
	}
	slices.Sort(actions)
	if want := []string{"crash", "heal", "kill", "partition", "pause", "pause", "restart", "resume"}; !slices.Equal(actions, want) {
		t.Errorf("got the faults %+v", report.Faults)
	}
	if !slices.Equal(report.Faults[0].Nodes, []int{1}) || report.Extra["starts"] != 7 {
		t.Errorf("the first fault hit %v, and nodes started %v times; want node 1, and 7", report.Faults[0].Nodes, report.Extra["starts"])
	}
	if report.Background["number"] == 0 || len(report.Messages) > 0 || report.BrokenLinks == 0 {
		t.Errorf("got the traffic %+v", report.Traffic)
	}
}

func testChurn(t *testing.T, run Runner) {
	report := run(t, Spec(t, Chatter(), 3, "elected stop 3 for 10ms", "every 20ms crash random 1-2 for 10ms until 60ms"))
	Expect(t, report, reports.StatusOK)
	// A slow host may leave out a repeat.
	deaths := len(slices.DeleteFunc(report.Faults, func(f reports.Fault) bool { return f.Action == string(node.FaultRestart) }))
	if deaths < 2 || deaths > 4 || report.Extra["starts"] != float64(3+deaths) {
		t.Errorf("nodes started %v times after %d deaths", report.Extra["starts"], deaths)
	}
}

// ExpectReset fails the test unless a reset breaks one link at both ends, and the link comes back.
func ExpectReset(t *testing.T, run Runner) {
	report := run(t, Spec(t, Chatter(), 3, "elected reset 1-2", "elected+50ms pause 3 for 10ms"))
	Expect(t, report, reports.StatusOK)
	if report.BrokenLinks != 2 {
		t.Errorf("%d ends lost their link, want 2", report.BrokenLinks)
	}
}
