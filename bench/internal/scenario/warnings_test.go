package scenario_test

import (
	"strings"
	"testing"
)

func TestThousandsCommaIsRefused(t *testing.T) {
	for _, flag := range []string{"nodes=1,000", "set=initiator=16,048", "mtu=1400,9,000", "delay=1,000ms", "rate=1,500,000bit"} {
		if _, err := resolve("", "workload=ring", flag); err == nil || !strings.Contains(err.Error(), "comma inside a number") {
			t.Errorf("%s: got %v", flag, err)
		}
	}
	for _, line := range []string{"nodes: 1,000", "nodes: [1,000]", "queue: 1,000,000", "set: {initiator: [1,002]}"} {
		if _, err := resolve(file(t, "workload: ring\n"+line)); err == nil || !strings.Contains(err.Error(), "comma inside a number") {
			t.Errorf("%s: got %v", line, err)
		}
	}
	if _, err := resolve("", "workload=ring", "mtu=1,500"); err == nil || !strings.Contains(err.Error(), `the comma makes "1,500" a list`) {
		t.Errorf("got %v", err)
	}
	stored := save(t, t.TempDir(), "manifest.json", `{"format": 1, "scenario": {"workload": ["ring"], "nodes": [16, "048"]}}`)
	wantCells(t, mustResolve(t, stored), "ring nodes=16", "ring nodes=48")
}

func TestAmbiguousListsKeepTheirMeaning(t *testing.T) {
	wantCells(t, mustResolve(t, "", "workload=ring", "nodes=2,500", "loss=0,5%"),
		"ring nodes=2 loss=0", "ring nodes=2 loss=5%", "ring nodes=500 loss=0", "ring nodes=500 loss=5%")
}

func TestWarnings(t *testing.T) {
	dir := t.TempDir()
	zeros := "matrix=" + save(t, dir, "zeros.csv", ",a,b\na,0,0\nb,9,0\n")
	for flags, want := range map[string]string{
		"nodes=2,500":                         `--nodes: "2,500" is read as the list 2 and 500. If you mean one number, write 2500.`,
		"nodes=2, 500":                        "",
		"nodes=15,100":                        "",
		"loss=0,5%":                           `the list 0 and 5%. If you mean one number, write 0.5%.`,
		"loss=0%,5%":                          "",
		"loss=0.5":                            "--loss: 0.5 is read as 50%. Write 50% or 0.5%",
		"reorder=0.07":                        "is read as 7%",
		"loss=0":                              "",
		"fault=1s link 1-2 loss=0.5":          "--fault: loss: 0.5 is read as 50%",
		"burst=3":                             "burst has no effect without loss",
		"burst=3;loss=0%,1%":                  "",
		"burst=3;fault=1s link 1-2 loss=5%":   "",
		"fault=1s link 1-2 burst=3":           "burst has no effect",
		"jitter-shape=pareto":                 "jitter-shape has no effect",
		"jitter-shape=pareto;jitter=1ms":      "",
		"queue=1MiB":                          "queue has no effect",
		"queue=1MiB;node-rate=1mbit":          "",
		"matrix=azure;local-rtt=2ms":          "local-rtt has no effect",
		"matrix=azure;local-rtt=2ms;nodes=10": "",
		"matrix=azure;nodes=2;regions=Brazil South,Brazil South,Australia East": "more regions than there are nodes",
		"keep-awake=true;network=virtual":                                       "keep-awake has no effect",
		"keep-awake=true":                                                       "",
		"metrics-linger=1s":                                                     "without metrics-addr",
		"network=sim;transport=quic":                                            "transport has no effect on the sim network",
		"network=sim,auto;mtu=9000":                                             "",
		zeros:                                                                   `has a zero from "a" to "b"`,
	} {
		warnings := mustResolve(t, "", strings.Split("workload=ring;"+flags, ";")...).Warnings
		if got := strings.Join(warnings, "\n"); !strings.Contains(got, want) || len(warnings) != min(len(want), 1) {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
	apart := file(t, "workload: ring\nlinks:\n  - {between: [1, 2], burst: 3}\n  - {between: [3, 4], loss: 1%}\n")
	if got := mustResolve(t, apart).Warnings; len(got) != 1 {
		t.Errorf("with a burst and a loss on different links, got %q", got)
	}
	if got := mustResolve(t, manifest(t, mustResolve(t, "", "workload=ring", "network=sim"))).Warnings; got != nil {
		t.Errorf("the defaults in a manifest gave %q", got)
	}
}

func TestAParameterWithoutEffectAddsNoCells(t *testing.T) {
	s := mustResolve(t, "", "workload=ftps", "set=qos=sv,durable", "set=stores=1,3")
	wantCells(t, s, "ftps nodes=5 qos=sv", "ftps nodes=5 qos=durable stores=1", "ftps nodes=5 qos=durable stores=3")
	if s.Warnings != nil || s.Cells[0].Record().Params["retain"] != "" || s.Cells[1].Record().Params["retain"] == "" {
		t.Errorf("got the warnings %q, and the cells %v and %v", s.Warnings, s.Cells[0].Record(), s.Cells[1].Record())
	}
	if got := mustResolve(t, "", "workload=ftps", "set=stores=5").Warnings; len(got) != 1 || !strings.Contains(got[0], "stores has no effect") {
		t.Errorf("got the warnings %q", got)
	}
}
