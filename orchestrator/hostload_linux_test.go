package orchestrator_test

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// contention makes all nodes spin on one core until all are known to spin, and
// then for a while longer. They must wait for each other on any host, idle or busy.
var contention = node.Workload{
	Name: "contention",
	New:  func(node.Setup, node.ID) node.Protocol { return new(spinner) },
	Check: func(trial node.Trial) node.Checker {
		return &spinChecker{trial: trial, everyone: trial.Plan().Initiators}
	},
}

func init() { workloads = append(workloads, contention) }

const spinTime = 200 * time.Millisecond

type spinner struct{}

func (s spinner) Start(env node.Env) {
	runtime.LockOSThread()
	var allowed, first unix.CPUSet
	err := unix.SchedGetaffinity(0, &allowed)
	for core := 0; err == nil && first.Count() == 0; core++ {
		if allowed.IsSet(core) {
			first.Set(core)
			err = unix.SchedSetaffinity(0, &first)
		}
	}
	if err != nil {
		panic(err)
	}
	env.Observe("spinning", nil)
	env.SetTimer(0, 0)
}

func (spinner) Receive(node.Env, node.ID, node.Message) {}

func (spinner) Timer(env node.Env, _ node.TimerID) {
	for began := time.Now(); time.Since(began) < 5*time.Millisecond; { //nolint:revive // Spinning is the point.
	}
	env.Observe("spun", nil)
	env.SetTimer(0, 0)
}

type spinChecker struct {
	trial    node.Trial
	everyone []node.ID
	spinning int
	// began is when the last node began to spin.
	began, latest time.Duration
}

func (c *spinChecker) Observe(o node.Observation) error {
	if c.latest = max(c.latest, o.At); o.Topic == "spinning" {
		c.spinning, c.began = c.spinning+1, c.latest
	}
	return nil
}

func (c *spinChecker) Waiting() []node.ID {
	if c.spinning == len(c.everyone) && c.latest >= c.began+spinTime {
		return nil
	}
	return slices.Clone(c.everyone)
}

func (c *spinChecker) Outcome() (node.Outcome, error) {
	return node.Outcome{Latency: new(spinTime)}, nil
}

func TestNodesThatContendForACoreAreHostBound(t *testing.T) {
	spec := trialtest.Spec(t, contention, 4)
	spec.Plan.Links = nil // without packets, only the wait for a core can earn the mark
	report := startCluster(t, clusterConfig(t, backend.Userspace, "tcp"), spec).Run(t.Context(), spec)
	if report.Status != reports.StatusOK {
		t.Fatal(report.Error)
	}
	if report.Host.CPUWait == nil {
		t.Skip("this kernel keeps no scheduler statistics")
	}
	if *report.Host.CPUWait < spinTime/2 || report.Packets.Sent > 0 || !*report.HostBound {
		t.Errorf("the nodes waited %s and sent %d packets; host-bound is %v", *report.Host.CPUWait, report.Packets.Sent, *report.HostBound)
	}
}
