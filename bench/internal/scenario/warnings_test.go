package scenario_test

import (
	"strings"
	"testing"
)

func TestWarnings(t *testing.T) {
	for flags, want := range map[string]string{
		"set=heartbeat=50ms":                  "heartbeat has no effect in this run (time between",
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
	} {
		warnings := mustResolve(t, "", strings.Split("workload=ring;"+flags, ";")...).Remarks
		if got := strings.Join(warnings, "\n"); !strings.Contains(got, want) || len(warnings) != min(len(want), 1) {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
	apart := file(t, "workload: ring\nlinks:\n  - {between: [1, 2], burst: 3}\n  - {between: [3, 4], loss: 1%}\n")
	if got := mustResolve(t, apart).Remarks; len(got) != 1 {
		t.Errorf("with a burst and a loss on different links, got %q", got)
	}
	if got := mustResolve(t, manifest(t, mustResolve(t, "", "workload=ring", "network=sim"))).Remarks; got != nil {
		t.Errorf("the defaults in a manifest gave %q", got)
	}
}

func TestAParameterWithoutEffectAddsNoCells(t *testing.T) {
	s := mustResolve(t, "", "workload=ftps", "set=qos=sv,durable", "set=stores=1,3")
	wantCells(t, s, "ftps nodes=5 qos=sv", "ftps nodes=5 qos=durable stores=1", "ftps nodes=5 qos=durable stores=3")
	if s.Remarks != nil || s.Cells[0].Record().Params["retain"] != "" || s.Cells[1].Record().Params["retain"] == "" {
		t.Errorf("got the warnings %q, and the cells %v and %v", s.Remarks, s.Cells[0].Record(), s.Cells[1].Record())
	}
	if got := mustResolve(t, "", "workload=ftps", "set=stores=5").Remarks; len(got) != 1 || !strings.Contains(got[0], "stores has no effect") {
		t.Errorf("got the warnings %q", got)
	}
}
