package link

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestEveryKeyReachesTheRecord(t *testing.T) {
	values := map[string]string{
		"delay": "5ms", "jitter": "1 ms", "jitter-shape": "Pareto", "loss": "1%", "burst": "2.5", "duplicate": "2%",
		"reorder": "0.03", "rate": "10mbit", "queue": "64KiB", "node-rate": "1gbit", "mtu": "9000", "local-rtt": "2ms",
		"rate-trace": "LTE.down", "node-rate-in": "2gbit",
	}
	n := Network{Matrix: &Matrix{Name: "m", Regions: []string{"A"}, RTT: [][]time.Duration{{Blank}}}}
	for name := range values {
		key, _ := Find(name)
		if err := n.Set(key.Name, values[key.Name]); err != nil {
			t.Error(err)
		}
		if err := new(Model).Set(key.Name, values[key.Name]); (err == nil) != (key.Scope == PerLink) {
			t.Errorf("%+v on one link: %v", key, err)
		}
	}
	n.Overrides = []Override{{From: []int{1, 2}, OneWay: true, Settings: []Setting{{"loss", "5%"}}}}
	want := Record{
		Model: Model{Delay: 5 * ms, Jitter: ms, JitterShape: "pareto", Loss: 0.01, Burst: 2.5, Duplicate: 0.02, Reorder: 0.03,
			Rate: 10e6, RateTrace: "LTE.down", Queue: 65536},
		Shared: Shared{NodeRate: 1e9, NodeRateIn: 2e9, MTU: 9000, LocalRTT: 2 * ms},
		Matrix: "m", Overrides: "1,2->all loss=5%",
	}
	if got := n.Record(); got != want {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	var again Network
	if text, err := json.Marshal(n); err != nil || json.Unmarshal(text, &again) != nil || !reflect.DeepEqual(again, n) {
		t.Errorf("through JSON it becomes %+v, %v", again, err)
	}
}

func TestSetRefusals(t *testing.T) {
	for setting, want := range map[Setting]string{
		{"dealy", "5ms"}: `did you mean "delay"`, {"delay", "5"}: "no unit", {"delay", "2h"}: "one hour",
		{"loss", "1"}: "1% or all", {"burst", "0.5"}: "mean number", {"burst", "nan"}: "mean number",
		{"jitter-shape", "gauss"}: "unknown shape", {"rate", "10bit"}: "1kbit", {"queue", "100"}: "from 1280",
		{"mtu", "576"}: "from 1280 to 9000", {"local-rtt", "0"}: "diagonal",
	} {
		var n Network
		wantError(t, setting.Key, n.Set(setting.Key, setting.Value), want)
		if !reflect.DeepEqual(n, Network{}) {
			t.Errorf("the refused %v left %+v", setting, n)
		}
	}
}

func TestValidateRefusals(t *testing.T) {
	azure, _ := LoadMatrix("azure")
	override := func(from int, key, value string) []Override {
		return []Override{{From: []int{from}, Settings: []Setting{{key, value}}}}
	}
	for want, n := range map[string]Network{
		"give only one":          {Model: Model{Delay: ms}, Matrix: azure},
		"regions need a matrix":  {Regions: []string{"East US"}},
		"local-rtt needs":        {Shared: Shared{LocalRTT: ms}},
		`did you mean "East US"`: {Matrix: azure, Regions: []string{"EastUS"}},
		"no node 4":              {Overrides: override(4, "delay", "1ms")},
		"whole network":          {Overrides: override(1, "mtu", "1400")},
		"raise burst to 4":       {Model: Model{Burst: 2}, Overrides: override(3, "loss", "78%")},
		"cannot hold one packet": {Model: Model{Queue: 2000}, Shared: Shared{MTU: 9000}},
	} {
		wantError(t, want, n.Validate(3), want)
	}
}

func TestOverridesApplyInOrderAndDirection(t *testing.T) {
	n := Network{Model: Model{Delay: ms, Loss: 0.5}, Shared: Shared{NodeRate: 1e6}, Overrides: []Override{
		{From: []int{1}, Settings: []Setting{{"delay", "2ms"}, {"rate", "1mbit"}}},
		{From: []int{1}, To: []int{3}, OneWay: true, Settings: []Setting{{"delay", "3ms"}}},
	}}
	plain := n.DelayOnly()
	for ends, want := range map[[2]int]time.Duration{{2, 3}: ms, {1, 2}: 2 * ms, {3, 1}: 2 * ms, {1, 3}: 3 * ms} {
		if got := plain.Between(ends[0], ends[1]); got != (Model{Delay: want}) {
			t.Errorf("with delay only, link %v is %+v", ends, got)
		}
	}
	if got, want := n.Between(1, 3), (Model{Delay: 3 * ms, Loss: 0.5, Rate: 1e6}); got != want || plain.NodeRate != 0 {
		t.Errorf("link 1->3 is %+v, want %+v", got, want)
	}
}

func TestWorstAgreesWithVisitingEveryLink(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.IntRange(2, 12).Draw(t, "nodes")
		some := rapid.SliceOfN(rapid.IntRange(1, nodes), 0, 4)
		n := Network{Model: Model{Delay: 5 * ms}}
		for range rapid.IntRange(0, 4).Draw(t, "overrides") {
			n.Overrides = append(n.Overrides, Override{
				From: some.Draw(t, "from"), To: some.Draw(t, "to"), OneWay: rapid.Bool().Draw(t, "one way"),
				Settings: []Setting{{"delay", rapid.StringMatching(`[1-9]ms`).Draw(t, "delay")}},
			})
		}
		var want time.Duration
		for from := 1; from <= nodes; from++ {
			for to := 1; to <= nodes; to++ {
				if from != to {
					want = max(want, n.Between(from, to).Delay)
				}
			}
		}
		if got := n.Worst(nodes).Delay; got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
