package scenario_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/reports"
)

func wantRefusal(t *testing.T, what string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want an error with %q", what, err, want)
	}
}

func TestAmbiguousFlagsAreRefused(t *testing.T) {
	for flags, want := range map[string]string{
		"loss=0.5":                                `--loss: "0.5" could mean 0.5% or 50%`,
		"reorder=0%,0.07":                         "0.07% or 7%",
		"duplicate=1e-3":                          "or 0.1%",
		"workload=maelstrom-echo;set=drop=0.5":    `--set drop: "0.5" could mean`,
		"rate=10mbps":                             "write 10mbit or 80mbit",
		"node-rate-in=1.5 gbps":                   "write 1.5gbit or 12gbit",
		"node-rate=10MBPS":                        "is in bytes",
		"fault=1s link 1-2 loss=0.5":              "0.5% or 50%",
		"fault=1s link 1-2 delay=1ms rate=10mbps": "10mbit or 80mbit",
		"fault=1s link 1-2 rate = 10 MB/s for 1s": "is in bytes",
		"loss=0,5%":                               "write 0.5%. If you mean a list, put a space",
		"loss=0,1%,0,5%":                          "write 0.1%.",
		"loss=1%;burst=1,5":                       "write 1.5.",
		"nodes=2,500":                             "write 2500.",
		"nodes=1,000":                             "write 1000.",
		"mtu=1400,9,000":                          "write 9000.",
		"delay=1,000ms":                           "write 1000ms.",
		"rate=1,500,000bit":                       "write 1500000bit.",
		"set=initiator=16,048":                    "write 16048.",
		"workload=ftps;set=size=12,5KiB":          "write 12.5KiB.",
		"workload=ftps;set=publish-rate=2,5":      "write 2.5.",
		"workload=maelstrom-echo;set=bin=./node --peers a,b": `write \, for it`,
		"workload=yoyo;set=density=0.3,0.6":                  "density has several values, but no effect",
		"workload=ftps;set=stores=1,3":                       "stores has several values",
		"set=heartbeat=10ms,50ms":                            "heartbeat has several values",
		"workload=ftps;set=popularity=uniform,zipf":          "popularity has several values",
		"burst=2,10":                "burst has several values, but no effect without loss",
		"queue=64KiB,1MiB":          "queue has several values",
		"network=sim;mtu=1400,1500": "mtu has several values",
	} {
		_, err := resolve("", strings.Split("workload=ring;"+flags, ";")...)
		wantRefusal(t, flags, err, want)
	}
}

func TestAmbiguousLinesAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"loss: [0,1%, 0,5%]":                            `s.yaml:2: loss: "0,1%" could be one number or a list`,
		"loss: [0%, 0,5 %]":                             "write 0.5 %.",
		"loss: 0.01":                                    "0.01% or 1%",
		"nodes: 1,000":                                  "write 1000.",
		"nodes: [1,000]":                                "write 1000.",
		"queue: 1,000,000":                              "write 1000000.",
		"set: {initiator: [1,002]}":                     "write 1002.",
		"links: [{from: 1, loss: 0.5}]":                 "0.5% or 50%",
		"links: [{from: 1, burst: [2, 3]}]":             "burst has several values",
		"networks: {a: {rate: 1mbps}}":                  "1mbit or 8mbit",
		"networks: {a: {links: {to: 1, loss: [0,5%]}}}": "write 0.5%.",
		"faults: [1s link 1-2 reorder=0.1]":             "0.1% or 10%",
	} {
		_, err := resolve(file(t, "workload: ring\n"+line))
		wantRefusal(t, line, err, want)
	}
}

func TestClearListsAreRead(t *testing.T) {
	for flags, cells := range map[string]int{
		"nodes=2, 500": 2, "nodes=15,100": 2, "nodes=4,8": 2, "loss=0%,5%": 2, "loss=0, 5%": 2, "loss=0": 1, "rate=10Mbps,1 Gbit/s": 2,
		"workload=ftps;set=size=64,1KiB,1MiB": 4, "workload=ftps;set=publish-rate=1,10,100": 4, "workload=ftps;set=servers=1,3": 3,
		"workload=maelstrom-echo;set=bin=python3 node.py,./node": 3, "matrix=azure;regions=East US,West Europe": 1,
	} {
		if s := mustResolve(t, "", strings.Split("workload=ring;"+flags, ";")...); len(s.Cells) != cells || s.Remarks != nil {
			t.Errorf("%s: got %v, with the warnings %q", flags, s.Cells, s.Remarks)
		}
	}
	for _, text := range []string{
		"workload: ring\nloss: [0, 5%]", "workload: ring\nloss: [0,\n  5%]", "workload: ring\nloss: ['0','5%']",
		`{"workload":["ring"],"nodes":[2,500]}`, "workload: ring\nlinks: {between: [1,2], delay: [1ms,2ms]}",
	} {
		if s := mustResolve(t, file(t, text)); len(s.Cells) != 2 {
			t.Errorf("%q: got %v", text, s.Cells)
		}
	}
}

func TestABackslashQuotesAComma(t *testing.T) {
	s := mustResolve(t, "", "workload=maelstrom-echo", `set=bin=./node --peers a\,b,./other \d`)
	for _, s := range []*scenario.Scenario{s, mustResolve(t, manifest(t, s))} {
		wantCells(t, s, "maelstrom-echo nodes=5 bin=./node --peers a,b", `maelstrom-echo nodes=5 bin=./other \d`)
	}
}

func TestDensityMakesCellsOnlyForRandomGraphs(t *testing.T) {
	wantCells(t, mustResolve(t, "", "workload=yoyo", "set=topology=tree,random", "set=density=0.6,0.9"),
		"yoyo nodes=5 topology=tree", "yoyo nodes=5 topology=random density=0.6", "yoyo nodes=5 topology=random density=0.9")
}

func TestAMatrixSaysItsUnitOrIsRefused(t *testing.T) {
	matrix := func(text string) string { return "matrix=" + save(t, t.TempDir(), "m.csv", text) }
	s := mustResolve(t, "", "workload=ring", matrix("src,dst,rtt_us\nA,B,62000\n"))
	spec, err := s.Cells[0].Spec(1)
	if err != nil || spec.Network.Between(1, 2).Delay != 31*time.Millisecond || len(s.Remarks) != 1 || !strings.Contains(s.Remarks[0], "round trips in us") {
		t.Errorf("got %+v and the notes %q, %v", spec.Network, s.Remarks, err)
	}
	_, err = resolve("", "workload=ring", matrix("src,dst,rttMicros\nA,B,62000\n"))
	wantRefusal(t, "an unknown heading", err, `"rttMicros" is not understood`)
	_, err = mustResolve(t, "", "workload=ring", matrix(",a,b\na,0,0\nb,9,0\n")).Cells[0].Spec(1)
	wantRefusal(t, "a zero", err, `the 0 from "a" to "b"`)
}

// The release wrote this manifest, less its host and metrics. Its scenario has each spelling that a new run refuses.
func TestAStoredRunKeepsItsMeaning(t *testing.T) {
	const folder = "testdata/spellings"
	stored, err := reports.ReadManifest(folder)
	if err != nil {
		t.Fatal(err)
	}
	asFile := save(t, t.TempDir(), "s.json", string(stored.Scenario))
	_, err = resolve(asFile)
	wantRefusal(t, "a new run", err, "could mean")
	_, err = resolve(asFile, "resume=true", "out="+t.TempDir())
	wantRefusal(t, "resuming nothing", err, "could mean")
	_, err = resolve(folder, "loss=0.02")
	wantRefusal(t, "a new flag", err, "0.02% or 2%")
	for _, s := range []*scenario.Scenario{mustResolve(t, folder), mustResolve(t, asFile, "resume=true", "out="+folder)} {
		if len(s.Cells) != len(stored.Cells) {
			t.Fatalf("got the cells %v", s.Cells)
		}
		for i, c := range s.Cells {
			got, want := c.Record(), stored.Cells[i]
			if got.Link != want.Link || got.Params["density"] != want.Params["density"] || !slices.Equal(got.Schedule, want.Schedule) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
		spec, err := s.Cells[0].Spec(1)
		if err != nil || spec.Network.Between(1, 2).Delay != 31*time.Millisecond || len(spec.Plan.Links) != 2 {
			t.Errorf("got %+v, %v", spec, err)
		}
	}
}

func TestAFirstLineThatCouldBeCountsIsRefusedUnlessStored(t *testing.T) {
	const text = `{"workload": "yoyo", "set": {"topology": "g"}, "files": {"g": "4 3\n1 2\n2 3\n1 4\n"}}`
	_, err := resolve(file(t, text))
	wantRefusal(t, "a new run", err, "line 1 could be the numbers of nodes and links")
	s := mustResolve(t, save(t, t.TempDir(), "manifest.json", `{"format": 1, "scenario": `+text+`}`))
	spec, err := s.Cells[0].Spec(1)
	if err != nil || len(spec.Plan.Links) != 4 {
		t.Errorf("got the links %v, %v", spec.Plan.Links, err)
	}
}
