package scenario_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/bench/internal/scenario"
)

func resolvePrograms(t *testing.T, text string) (*scenario.Scenario, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var draft scenario.Draft
	if err := draft.ReadFile(path); err != nil {
		return nil, err
	}
	return draft.Resolve(nil)
}

func TestProgramsSurviveTheManifest(t *testing.T) {
	first, err := resolvePrograms(t, `
programs:
  Key_Value:
    params: {empty: "", size: 1}
    roles:
      b: {count: 2, command: [run, "", " <a> ", 007, true, "\\d\n"], ready: {http: 80/up}}
      a: {command: "one\ntwo", after: b, holds: {leader: event}}
set: {size: [1, 2]}
faults: [ready+1s crash b]
`)
	if err != nil {
		t.Fatal(err)
	}
	second, err := resolvePrograms(t, string(first.Record))
	if err != nil || string(first.Record) != string(second.Record) {
		t.Fatalf("the record %s did not resolve to itself: %v", first.Record, err)
	}
	spec, err := second.Cells[1].Spec(0)
	if err != nil {
		t.Fatal(err)
	}
	b, a := spec.Programs[0], spec.Programs[1]
	if strings.Join(b.Args, "|") != "run|| <a> |007|true|\\d\n" || b.Ready.URL != "http://localhost:80/up" || a.Args[2] != "one\ntwo" {
		t.Errorf("the roles are %+v", spec.Programs)
	}
	if c := second.Cells[1]; c.Nodes != 3 || c.Workload.Name != "key-value" || len(spec.Faults[0].Targets[0].IDs) != 2 {
		t.Errorf("the cell is %+v, with the faults %+v", c.Record(), spec.Faults)
	}
}

func TestMistakesInProgramsAreNamed(t *testing.T) {
	role := func(fields string) string { return "programs:\n  p:\n    roles:\n      a: {" + fields + "}\n" }
	for text, want := range map[string]string{
		role("count: 2"):                                       "s.yaml:4: the role a has no command",
		role("comand: x"):                                      `did you mean "command"`,
		role("command: []"):                                    "must start with a program",
		role("command: x, count: 0"):                           "from 1 to 1000",
		role("command: x, after: b"):                           `unknown role "b"`,
		role("command: x, after: a"):                           "in a circle",
		role("command: x, ready: soon"):                        "exactly one of",
		role("command: x, ready: {tcp: 1, log: up}"):           "exactly one of",
		role("command: x, ready: {tcp: 70000}"):                "not a port",
		role("command: x, ready: {log: '('}"):                  "missing closing )",
		role("command: x, ready: {http: 'https://a.test:1/'}"): "asks its own node",
		role("command: x, holds: {leader: {metric: m}}"):       "needs the url",
		role("command: x, holds: {a: event}"):                  "already has a meaning",
		role("command: x, figures: {f: {regex: x}}"):           "exactly one group",
		role("command: x, figures: {f: {better: more}}"):       "unknown direction",
		role("command: x") + "      b: {workload: ring}":       "only the first role",
		role("workload: ring") + "      b: {command: x}":       `unknown workload "ring"`,
		role("workload: ring, count: 2"):                       "the key nodes sets the size",
		role("command: x") + "    dir: absent":                 "does not exist here",
		role("command: x") + "    params: {n: [1, 2]}":         "list them under set",
		role("command: x") + "    params: {tcp-rto-min: 1s}":   "a parameter of tcp",
		role("command: x") + "set: {n: 1}":                     "unknown parameter",
		"programs: {../p: {}}":                                 "must start with a letter",
		"programs: {p: {}}":                                    "needs roles",
	} {
		if _, err := resolvePrograms(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}
