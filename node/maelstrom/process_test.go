package maelstrom_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/node/bare"
	"github.com/lossybench/lossybench/node/maelstrom"
	"github.com/lossybench/lossybench/orchestrator"
)

// nodeArgument makes this binary a Maelstrom node.
const nodeArgument = "maelstrom-node"

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == nodeArgument {
		if os.Args[2] == "bounce" {
			runBouncer(os.Args[3])
		}
		runTestNode(os.Args[2], os.Args[3] == "buggy")
	}
	orchestrator.Init(append(maelstrom.Workloads(), bare.Workloads()...))
	m.Run()
}

// goNode returns the setting that runs the test node.
func goNode(workload, variant string) string {
	return fmt.Sprintf("bin='%s' %s %s %s", os.Args[0], nodeArgument, workload, variant)
}

// specOf returns a short trial. Each line is KEY=VALUE or a fault.
func specOf(t testing.TB, workload string, nodes int, lines ...string) trial.Spec {
	t.Helper()
	all := maelstrom.Workloads()
	w := all[slices.IndexFunc(all, func(w node.Workload) bool { return w.Name == "maelstrom-"+workload })]
	defaults := []string{"duration=200ms", "op-rate=200", "init-timeout=40s", "op-timeout=20s"}
	if slices.ContainsFunc(w.Params, func(p node.Param) bool { return p.Name == "settle" }) {
		defaults = append(defaults, "settle=0s")
	}
	return trialtest.Spec(t, w, nodes, append(defaults, lines...)...)
}

// A setting says where a trial runs. Its zero value is TCP on the best backend.
type setting struct {
	backend         backend.Backend
	transport, logs string
}

func (s setting) run(t testing.TB, spec trial.Spec) trial.Report {
	t.Helper()
	chosen, _, err := orchestrator.ChooseBackend(cmp.Or(s.backend, backend.Auto))
	if err != nil {
		t.Fatal(err)
	}
	settings, err := transport.Configure(cmp.Or(s.transport, "tcp"), nil)
	if err != nil {
		t.Fatal(err)
	}
	cluster, err := orchestrator.Start(t.Context(), orchestrator.Config{Backend: chosen, Transport: settings, LogDir: cmp.Or(s.logs, t.TempDir())}, spec)
	if err != nil {
		t.Fatal(err)
	}
	report := cluster.Run(t.Context(), spec)
	if err := cluster.Close(); err != nil {
		t.Error(err)
	}
	return report
}

// evidence is what each workload must show of its planted bugs.
var evidence = map[string]string{
	"echo":            `^an echo differs from its request.\n  n\d got \{.*"Please echo \d+"\} at .*, and returned .(.Please echo 1|.PLEASE ECHO \d+)"`,
	"unique-ids":      `^the id .* was handed out twice.\n  n\d got .*"generate".*\n  n\d got .*"generate".*$`,
	"broadcast":       `^the value \d+ was lost: the final reads of n\d.* lack it.*op-rate.*\n  n\d got .*"broadcast".* acknowledged it .*\n  n\d got .*"read"`,
	"g-set":           `^the value \d+ was lost: the final reads of n\d.* lack it.*\n  n\d got .*"add".* acknowledged it .*\n  n\d got .*"read"`,
	"g-counter":       `^the final read of n\d \(node \d\) returned .\d+., but the acknowledged deltas add up to \d+|allow only whole numbers from 0 to`,
	"pn-counter":      `^the final read of n\d \(node \d\) returned .-?\d+., but the acknowledged deltas add up to -?\d+|allow only whole numbers from`,
	"lin-kv":          `^key \d+ is not linearizable.*(\n  n\d got .*){1,8}$`,
	"kafka":           `^(inconsistent offsets|duplicate|lost write): .*(\n  n\d got .*){2}$`,
	"txn-rw-register": `(which strict-serializable forbids|^lost write).*(\n  n\d got .*"txn".*){2,8}$`,
}

func expectVerdict(t *testing.T, report trial.Report, workload, variant string) {
	t.Helper()
	if variant == "correct" {
		trialtest.Expect(t, report, reports.StatusOK)
		return
	}
	if trialtest.Expect(t, report, reports.StatusViolation); !regexp.MustCompile(evidence[workload]).MatchString(report.Error) {
		t.Errorf("the evidence does not match %s:\n%s", evidence[workload], report.Error)
	}
	t.Log(report.Error)
}

func TestEachWorkloadJudgesGoNodes(t *testing.T) {
	for workload := range evidence {
		for _, variant := range []string{"correct", "buggy"} {
			t.Run(workload+"/"+variant, func(t *testing.T) {
				t.Parallel()
				lines := []string{goNode(workload, variant)}
				if !slices.Contains([]string{"lin-kv", "kafka", "txn-rw-register"}, workload) {
					lines = append(lines, "drop=30%")
				}
				report := setting{}.run(t, specOf(t, workload, 2, lines...))
				if expectVerdict(t, report, workload, variant); variant == "correct" && report.Extra["availability"] != 1 {
					t.Errorf("got the figures %v", report.Extra)
				}
			})
		}
	}
}

func TestBroadcastAgreesWithTheory(t *testing.T) {
	t.Parallel()
	const delay = 10 * time.Millisecond
	spec, logs := specOf(t, "broadcast", 3, goNode("broadcast", "buggy"), "topology=line", "clients=1", "settle=2s"), t.TempDir()
	spec.Network.Delay, spec.Trace = delay, true
	// A node that never sends again is correct here, since the transport repairs all loss.
	report := setting{backend: "userspace", transport: "quic", logs: logs}.run(t, spec)
	trialtest.Expect(t, report, reports.StatusOK)

	var history bytes.Buffer
	if err := report.History.WriteHistory(&history); err != nil {
		t.Fatal(err)
	}
	values := strings.Count(history.String(), `"type":"broadcast",`)
	if lines := strings.Count(history.String(), "\n"); lines < 40+3 || values == 0 || report.Published != 40 {
		t.Fatalf("the history of %d operations has %d lines and %d broadcasts", report.Published, lines, values)
	}
	// Each value crosses two links, and is acknowledged on each.
	if want := float64(4*values) / float64(strings.Count(history.String(), "\n")); report.Extra["messages_per_op"] != want || report.Messages["peer"] != int64(4*values) {
		t.Errorf("got %v and %v, want %v messages for each operation", report.Extra, report.Messages, want)
	}
	if visible := time.Duration(report.Extra["visible_ns"]); visible < 2*delay || *report.Latency < 2*delay {
		t.Errorf("two hops made a value visible in %s, and an operation took %s", visible, report.Latency)
	}
	types := map[string]int{}
	for _, m := range report.Trace.Messages {
		types[m.Type]++
	}
	if types["spread"] != 2*values || types["spread_ok"] != 2*values || types["broadcast_ok"] != values {
		t.Errorf("the trace of %d broadcasts has %v", values, types)
	}
	if log, err := os.ReadFile(filepath.Join(logs, "node-2.log")); !bytes.Contains(log, []byte("I am n1")) {
		t.Errorf("node 2 logged %q (%v)", log, err)
	}
}

func TestPartitionDropsMessagesUntilTheLoadEnds(t *testing.T) {
	for _, variant := range []string{"correct", "buggy"} {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			report := setting{transport: "tls"}.run(t, specOf(t, "broadcast", 2, goNode("broadcast", variant), "0s partition 1|2"))
			if expectVerdict(t, report, "broadcast", variant); variant == "buggy" {
				return
			}
			if len(report.Faults) != 2 || report.Faults[1].Action != "heal" || len(report.Outages) != 1 {
				t.Errorf("got the faults %+v and the outages %+v", report.Faults, report.Outages)
			}
			if report.Extra["messages_cut"] == 0 || report.Extra["messages_dropped"] != 0 {
				t.Errorf("got the figures %v", report.Extra)
			}
		})
	}
}

func TestTheManualShowsTheExampleNode(t *testing.T) {
	example, err := os.ReadFile("../../bench/examples/maelstrom/broadcast.py")
	if err != nil {
		t.Fatal(err)
	}
	if page, err := os.ReadFile("../../docs/maelstrom.md"); !bytes.Contains(page, example) {
		t.Errorf("docs/maelstrom.md does not hold broadcast.py (%v)", err)
	}
}

// greeted is the start of a shell script that has answered init as n0.
const greeted = `read line; echo '{"src":"n0","dest":"c2","body":{"type":"init_ok","in_reply_to":1}}'; `

func TestMisbehaviourIsExplained(t *testing.T) {
	for name, c := range map[string]struct {
		script, setting string
		want            []string
	}{
		"no such command": {script: "./absent", want: []string{"n0 (node 1) ended (exit status 127)", "./absent"}},
		"exit":            {script: greeted + "read line; echo oops >&2; exit 3", want: []string{"ended (exit status 3)", "standard error ends with:\noops"}},
		"log on stdout":   {script: "echo starting up; cat >&2", want: []string{"printed `starting up`", "print your logs to standard error"}},
		"no body":         {script: `echo '{"src":"n0","dest":"c2"}'; cat >&2`, want: []string{`the object "body"`}},
		"unknown dest":    {script: `echo '{"src":"n0","dest":"n1","body":{}}'; cat >&2`, want: []string{`"n1" is not one of the nodes n0 to n0`}},
		"silence":         {script: "cat >&2", setting: "init-timeout=50ms", want: []string{"did not answer init within 50ms", "flush"}},
		"wrong init":      {script: strings.Replace(greeted, "init_ok", "hello", 1) + "cat >&2", want: []string{"the type must be init_ok"}},
		"endless line":    {script: "cat /dev/zero", want: []string{"a line of more than 2000000 bytes"}},
		"flood":           {script: greeted + `yes '{"src":"n0","dest":"lin-tso","body":{"type":"ts"}}'`, want: []string{"floods its output"}},
		"empty lines":     {script: greeted + "yes ''", want: []string{"floods its output"}},
		"no success":      {script: greeted + "cat >&2", setting: "op-timeout=50ms", want: []string{"no operation succeeded, out of 40", "in_reply_to"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report := setting{}.run(t, specOf(t, "echo", 1, "bin="+c.script, cmp.Or(c.setting, "clients=1")))
			trialtest.Expect(t, report, reports.StatusError, c.want...)
		})
	}
}
