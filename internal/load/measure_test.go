package load

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

const ms = time.Millisecond

// steadyLoad is one second of updates by two clients. end gives each its end and its answer.
func steadyLoad(t *testing.T, end func(due int) (int, string)) *Checker {
	t.Helper()
	c := NewChecker(Config{Settings: model.Named("lin-kv").With(1, node.Params{}), Servers: Span(1, 2), Clients: 2, Rate: 100, Duration: time.Second}, nil, nil)
	for i := range 100 {
		at, answer := end(10 * i)
		op := &model.Operation{Client: ClientName(i%2 + 1), Node: node.ID(i%2 + 1), Request: model.Request{Type: "cas", MsgID: i + 1, Key: "1"}, Status: model.Unknown, Due: time.Duration(10*i) * ms, Ended: time.Duration(at) * ms}
		switch answer[0] {
		case '!':
			op.SetAnswer(fmt.Appendf(nil, `{"type":"error","code":%s}`, answer[1:]))
		case 'o':
			op.SetAnswer([]byte(`{"type":"cas_ok"}`))
		}
		c.History.Operations = append(c.History.Operations, op)
	}
	return c
}

// damage is a cluster in which one node, or none, is dead.
type damage struct{ dead node.ID }

func (d damage) Alive(id node.ID) bool       { return id != d.dead }
func (damage) Paused(node.ID) bool           { return false }
func (damage) Incarnation(node.ID) int       { return 0 }
func (damage) Reaches(node.ID, node.ID) bool { return true }

func TestUnservedOperationsRankSlowest(t *testing.T) {
	c := steadyLoad(t, func(due int) (int, string) {
		if due < 400 {
			return due + 1, []string{"-", "!11", "!13", "!22"}[due/100]
		}
		return due + due/100, "ok"
	})
	got := c.measure(0)
	// Ten took 1 ms, and ten each took 4 to 9 ms, so the fiftieth took 7 ms.
	if got.Latency.Round(ms/10) != 7*ms || got.P99 != nil || got.Undelivered != 30 || got.Throughput != 70 {
		t.Errorf("got the latency %s and the load %+v", got.Latency, got.Load)
	}
	if x := got.Extra; x[metricAvailability] != 0.7 || x[metricFailed] != 10 || x[metricUnknown] != 20 {
		t.Errorf("got the figures %v", x)
	}
}

func TestOnlyAGrowingBacklogSaturates(t *testing.T) {
	growing := steadyLoad(t, func(due int) (int, string) { return due + due/5 + 1, "ok" })
	stalled := steadyLoad(t, func(due int) (int, string) { return due + 1 + 300*min(due/500, 1), "ok" })
	if a, b := growing.measure(0).Saturated, stalled.measure(0).Saturated; !a || b {
		t.Errorf("a growing backlog is saturated: %t; a stall is: %t", a, b)
	}
}

func TestOutages(t *testing.T) {
	// From 200 ms on, the second client's operations end at resumed, or never.
	stalledUntil := func(resumed int) func(int) (int, string) {
		return func(due int) (int, string) {
			switch {
			case due < 200 || due%20 == 0:
				return due + 4, "ok"
			case resumed == 0:
				return due + 5000, "-"
			}
			return max(due+4, resumed), "ok"
		}
	}
	for name, c := range map[string]struct {
		resumed int
		dead    node.ID
		want    reports.Outage
	}{
		"no interruption":       {resumed: 1},
		"an interruption":       {resumed: 514, want: reports.Outage{Length: 300 * ms}},
		"no recovery":           {want: reports.Outage{Length: 800 * ms, Unrecovered: true}},
		"the client's own node": {dead: 2},
	} {
		checker := steadyLoad(t, stalledUntil(c.resumed))
		checker.eras = checker.eras.After("crash", false, 200*ms, damage{c.dead})
		c.want.Action, c.want.At = "crash", 200*ms
		if got := checker.measure(0).Outages; !slices.Equal(got, []reports.Outage{c.want}) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
