package sim_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/chaos"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

func TestConformance(t *testing.T) {
	run := func(t *testing.T, spec trial.Spec) trial.Report { return sim.Run(t.Context(), spec, sim.Options{}) }
	trialtest.Conform(t, run)
	trialtest.ExpectReset(t, run)
}

func TestIdealHasDelayOnly(t *testing.T) {
	spec := trialtest.Spec(t, trialtest.Relay(), 5)
	if err := sim.Check(spec); err != nil {
		t.Error(err)
	}
	spec.Network.Loss, spec.Network.Jitter = 0.5, time.Millisecond
	if ideal := sim.Ideal(t.Context(), spec, nil); ideal == nil || *ideal != 4*trialtest.Delay {
		t.Errorf("got %v for four hops of %s", ideal, trialtest.Delay)
	}
	if sim.Check(spec) == nil || sim.Check(trialtest.Spec(t, trialtest.Relay(), 2, "1s link 1-2 loss=1%")) == nil {
		t.Error("the simulator takes loss, which it would ignore")
	}
}

func TestLinksKeepTheirPromisesUnderRandomFaults(t *testing.T) {
	workload := trialtest.Chatter()
	workload.ToleratesFaults = []string{"crash", "kill", "restart", "pause", "partition", "cut", "link"}
	storm := trialtest.Storm(workload, 4)
	storm.FromStart, storm.Length = true, 300*time.Millisecond
	for trialSeed := range uint64(300) {
		spec := trialtest.Spec(t, workload, 4, chaos.Lines(storm.Draw(trialSeed))...)
		spec.Setup.Seed = trialSeed
		var transcripts [2]strings.Builder
		for i := range transcripts {
			report := sim.Run(t.Context(), spec, sim.Options{Disorder: 4 * time.Millisecond, LoseTails: true, Transcript: &transcripts[i]})
			if report.Status != reports.StatusOK {
				t.Fatalf("seed %d: %s\n%s", trialSeed, report.Error, &transcripts[i])
			}
		}
		if transcripts[0].String() != transcripts[1].String() {
			t.Fatalf("seed %d does not replay", trialSeed)
		}
	}
}

// A flood sends while it may, and observes when it is released.
type flood struct{}

func (flood) Start(env node.Env) {
	if env.Self() == 1 {
		env.SetTimer(0, 10*time.Millisecond)
	}
}

func (flood) Timer(env node.Env, _ node.TimerID) {
	for !env.Congested(2) {
		env.Send(2, node.Message{Data: make([]byte, 64<<10)})
	}
}

func (flood) Writable(env node.Env, _ node.ID)        { env.Observe("arrived", []byte("abc")) }
func (flood) Receive(node.Env, node.ID, node.Message) {}

func TestAPausedReceiverCongestsItsSender(t *testing.T) {
	spec := trialtest.Spec(t, trialtest.Relay(), 2, "1ms pause 2 for 1s")
	spec.Workload.New = func(node.Setup, node.ID) node.Protocol { return flood{} }
	report := sim.Run(t.Context(), spec, sim.Options{})
	if trialtest.Expect(t, report, reports.StatusOK); *report.Latency != 1001*time.Millisecond {
		t.Errorf("the sender was released after %s, not when the pause ended", report.Latency)
	}
}

type spinner struct{ flood }

func (spinner) Timer(env node.Env, id node.TimerID) { env.SetTimer(id, 0) }

func TestAProtocolThatStopsTimeIsAnError(t *testing.T) {
	spec := trialtest.Spec(t, trialtest.Relay(), 2)
	spec.Workload.New = func(node.Setup, node.ID) node.Protocol { return spinner{} }
	trialtest.Expect(t, sim.Run(t.Context(), spec, sim.Options{}), reports.StatusError, "simulated time stands still")
}

// A reporter makes an observation with each event, so the simulator never runs many in a row.
type reporter struct{ flood }

func (reporter) Timer(env node.Env, id node.TimerID) {
	env.Observe("tick", nil)
	env.SetTimer(id, time.Millisecond)
}

// A canceller cancels a context at its first observation, and counts them all.
type canceller struct {
	node.Checker
	cancel   context.CancelFunc
	observed int
}

func (c *canceller) Waiting() []node.ID { return []node.ID{1} }

func (c *canceller) Observe(node.Observation) error {
	c.cancel()
	c.observed++
	return nil
}

func TestACancelledTrialStopsAtOnce(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	checker := &canceller{cancel: cancel}
	spec := trialtest.Spec(t, trialtest.Relay(), 2)
	spec.Workload.New = func(node.Setup, node.ID) node.Protocol { return reporter{} }
	spec.Workload.Check = func(node.Trial) node.Checker { return checker }
	if trialtest.Expect(t, sim.Run(ctx, spec, sim.Options{}), reports.StatusError, "canceled"); checker.observed != 1 {
		t.Errorf("the checker got %d observations, want only the one at which it cancelled", checker.observed)
	}
}
