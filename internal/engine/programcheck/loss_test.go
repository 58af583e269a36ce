package programcheck_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/node"
)

func TestLossStartsAfterSetUpAndBeforeAnyMeasurement(t *testing.T) {
	probe, afterServer, figures := &role.Probe{}, []string{"server"}, []role.Figure{{Metric: node.Metric{Name: "x"}}}
	ready, metric := program.Event{Kind: program.Ready}, program.Event{Kind: program.Metric, Text: "x"}
	operation := program.Event{Kind: program.Operation, Text: "write"}
	// The servers are ready at 1s, and the client exits at 9s.
	for name, c := range map[string]struct {
		client  role.Command
		events  map[time.Duration]program.Event
		want    time.Duration
		refused bool
	}{
		"all are ready":          {role.Command{After: afterServer, Ready: probe}, map[time.Duration]program.Event{3000 * ms: ready, 8000 * ms: metric}, 3000 * ms, false},
		"no probe":               {role.Command{After: afterServer}, map[time.Duration]program.Event{1001 * ms: ready, 1002 * ms: metric}, 1000 * ms, false},
		"no probe and no wait":   {role.Command{}, map[time.Duration]program.Event{ms: ready}, 0, false},
		"an early client":        {role.Command{Ready: probe}, map[time.Duration]program.Event{500 * ms: ready}, 1000 * ms, false},
		"early, with figures":    {role.Command{Ready: probe, Figures: figures}, map[time.Duration]program.Event{500 * ms: ready}, 500 * ms, false},
		"figures and a late log": {role.Command{After: afterServer, Ready: &role.Probe{Log: "connected"}, Figures: figures}, map[time.Duration]program.Event{2000 * ms: ready, 8000 * ms: metric}, 1000 * ms, false},
		"an early operation":     {role.Command{Ready: probe}, map[time.Duration]program.Event{500 * ms: operation, 600 * ms: ready, 2000 * ms: operation}, 500 * ms, false},
		"a buffered ready":       {role.Command{After: afterServer, Ready: probe}, map[time.Duration]program.Event{8990 * ms: ready, 8991 * ms: metric}, 8990 * ms, true},
		"ready when done":        {role.Command{Ready: probe}, map[time.Duration]program.Event{2000 * ms: metric, 3000 * ms: ready}, 3000 * ms, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := &replay{now: epoch}
			r.add(1, 200*ms, ready).add(2, 300*ms, ready).add(3, 1000*ms, ready).add(client, 9000*ms, program.Event{Kind: program.Exit})
			for at, event := range c.events {
				r.add(client, at, event)
			}
			r.sort()
			c.client.EndsTrial = true
			spec, err := trial.NewSpec(node.Workload{}, node.Setup{}, role.Layout{
				{Name: "server", Runtime: role.Program, Count: 3, Command: role.Command{Ready: probe}},
				{Name: "client", Runtime: role.Program, Count: 1, Command: c.client},
			})
			if err != nil {
				t.Fatal(err)
			}
			spec.Timeout, spec.Network.Loss = time.Minute, 0.01
			report := trial.Run(t.Context(), r, spec)
			if !slices.Equal(r.impaired, []time.Duration{c.want}) {
				t.Errorf("loss started at %v, want %v", r.impaired, c.want)
			}
			if c.refused != strings.Contains(report.Error, "had only its delay") || !c.refused && report.Error != "" {
				t.Errorf("the trial's error is %q", report.Error)
			}
		})
	}
}
