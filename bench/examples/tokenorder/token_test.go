package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/reports"
)

const delay = 5 * time.Millisecond

func TestMain(m *testing.M) {
	bench.Init()
	m.Run()
}

// run returns trials that the checker has held to total order.
func run(t *testing.T, s bench.Scenario) []reports.Trial {
	t.Helper()
	results, err := bench.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	for _, trial := range results.Trials {
		if trial.Status != reports.StatusOK {
			t.Fatalf("%s: %s", trial.Status, trial.Error)
		}
	}
	return results.Trials
}

// With p busy publishers, a lap of the token takes p hops. A message waits half a lap
// for its sender's turn. It is then delivered with the arrival of the note that began
// that turn, or with its own arrival.
func TestTheTokenWinsWithOnePublisherAndLosesWithMany(t *testing.T) {
	hops := func(qos string, publishers int) float64 {
		params := map[string]string{"qos": qos, "publishers": fmt.Sprint(publishers)}
		return float64(*run(t, bench.Scenario{File: "publishers.yaml", Trials: 1, Params: params})[0].Latency) / float64(delay)
	}
	for _, c := range []struct {
		qos        string
		publishers int
		want       float64
	}{{"sv+ot", 1, 2}, {"sv+ot", 8, 2}, {"token.xml", 1, 1}, {"token.xml", 8, 4}} {
		if got := hops(c.qos, c.publishers); got < 0.9*c.want || got > 1.1*c.want {
			t.Errorf("%s with %d publishers takes %.2f hops, want about %g", c.qos, c.publishers, got, c.want)
		}
	}
}

func TestTheOrderSurvivesFaults(t *testing.T) {
	for name, faults := range map[string][]string{
		"crashes":   {"elected+100ms crash publisher", "elected+103ms crash random"},
		"cut":       {"elected+100ms cut 1>random", "elected+120ms kill 1"},
		"partition": {"elected+100ms partition 1-2|rest for 400ms"},
		"pause":     {"elected+100ms pause publisher for 400ms"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, bench.Scenario{
				Workloads: []string{"ftps"}, Nodes: []int{6}, Network: "sim", Trials: 25, Faults: faults, Link: map[string]string{"delay": delay.String()},
				Params: map[string]string{"qos": "token.xml", "publishers": "4", "publish-rate": "200", "duration": "700ms", "heartbeat": "20ms", "suspect-after": "150ms"},
			})
		})
	}
}

func TestTheLayerRunsInRealProcesses(t *testing.T) {
	trial := run(t, bench.Scenario{
		Workloads: []string{"ftps"}, Nodes: []int{3}, Network: "userspace", Trials: 1,
		Params: map[string]string{"qos": "token.xml", "publishers": "2", "servers": "1", "duration": "200ms", "suspect-after": "1m"},
	})[0]
	if trial.Delivered != 400 || trial.Messages["order"] == 0 {
		t.Errorf("delivered %d, with %v", trial.Delivered, trial.Messages)
	}
}
