package trial_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
)

// A ticker makes an observation every second.
type ticker struct{}

func (ticker) Start(env node.Env)                      { env.SetTimer(0, time.Second) }
func (ticker) Receive(node.Env, node.ID, node.Message) {}

func (k ticker) Timer(env node.Env, _ node.TimerID) {
	env.Observe("tick", nil)
	k.Start(env)
}

// A listener waits for nobody, so that any other trial would end at once.
type listener struct{ hear func(node.Observation) error }

func (l listener) Observe(o node.Observation) error { return l.hear(o) }
func (listener) Waiting() []node.ID                 { return nil }
func (listener) Outcome() (node.Outcome, error)     { return node.Outcome{}, nil }

// An endless is a simulated trial, and what its console has said.
type endless struct {
	*trial.Console
	spec trial.Spec
	news []string
	// lastWord ends the trial when it is said.
	lastWord string
	stop     context.CancelFunc
}

func newEndless(t *testing.T, hear func(node.Observation) error, faults ...string) *endless {
	e := &endless{spec: trialtest.Spec(t, node.Workload{
		New:   func(node.Setup, node.ID) node.Protocol { return ticker{} },
		Check: func(node.Trial) node.Checker { return listener{hear} },
	}, 3, faults...)}
	e.Console = trial.NewConsole(backend.Sim, func(news string) {
		e.news = append(e.news, news)
		if e.lastWord != "" && strings.Contains(news, e.lastWord) {
			e.stop()
		}
	})
	e.spec.Console, e.spec.Setup.Endless = e.Console, true
	return e
}

// run lasts until the last word, or until drive has returned.
func (e *endless) run(t *testing.T, drive func(ctx context.Context)) {
	t.Helper()
	var ctx context.Context
	ctx, e.stop = context.WithTimeout(t.Context(), time.Minute)
	defer e.stop()
	if drive != nil {
		go func() {
			drive(ctx)
			e.stop()
		}()
	}
	report := sim.Run(ctx, e.spec, sim.Options{})
	if report.Error != context.Canceled.Error() {
		t.Fatalf("the trial ended with %q, after %q", report.Error, e.news)
	}
}

func TestAViolationIsToldButEndsNoEndlessTrial(t *testing.T) {
	var e *endless
	violations := 0
	e = newEndless(t, func(o node.Observation) error {
		violations++
		if violations == 1800 {
			e.stop()
		}
		return fmt.Errorf("planted at %v in node %d", o.At, o.Node)
	})
	e.run(t, nil)
	if e.Violation() == nil || !strings.Contains(e.news[1], "violation: "+e.Violation().Error()) {
		t.Errorf("the violation is %v, and the news are %q", e.Violation(), e.news)
	}
	if len(e.news) < 50 || len(e.news) > 56 {
		t.Errorf("1,800 violations in ten minutes made %d lines, want five a minute", len(e.news))
	}
}

func TestACheckerThatKeepsGrowingIsDropped(t *testing.T) {
	var hoard [][]byte
	e := newEndless(t, func(node.Observation) error {
		hoard = append(hoard, make([]byte, 1<<20))
		runtime.GC()
		return nil
	}, "1m kill 1")
	runtime.GC()
	e.LimitHeapGrowth(8 << 20)
	e.lastWord = "kill 1"
	e.run(t, nil)
	if len(hoard) < 6 || len(hoard) > 12 || !strings.Contains(e.news[1], "8 MiB of memory") {
		t.Errorf("the checker took %d MiB, and the news are %q", len(hoard), e.news)
	}
}

func TestAnEndlessTrialHasNoMoreFaultsThanRunAccepts(t *testing.T) {
	e := newEndless(t, func(node.Observation) error { return nil })
	e.run(t, func(ctx context.Context) {
		_, err := e.Fault(ctx, "every 100ms crash random for 50ms")
		for !errors.As(err, new(trial.Refusal)) && ctx.Err() == nil {
			_, err = e.Fault(ctx, "resume 1")
		}
	})
	var schedule []fault.Fault
	for _, line := range e.Schedule() {
		f, err := fault.Parse(line)
		if err != nil {
			t.Fatal(err)
		}
		schedule = append(schedule, f)
	}
	if err := fault.Validate(schedule, 3, nil, fault.Never); err != nil || len(schedule) < fault.MaxFaults-2 {
		t.Errorf("a schedule of %d faults: %v", len(schedule), err)
	}
}
