package node_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

const settle = time.Second

// A cue is a line such as "10ms 13 follow 3": at 10 ms, nodes 1 and 3 report 3.
type cue struct {
	at          time.Duration
	nodes, verb string
	subject     node.ID
}

// An actor reports what its cues say, right or wrong, and sends nothing.
type actor struct {
	cues []cue
	// origin is shared, so that a restarted actor keeps to the script's times.
	origin *time.Duration
}

func (a actor) Start(env node.Env) {
	if *a.origin == 0 {
		*a.origin = env.Now()
	}
	for i, c := range a.cues {
		if wait := *a.origin + c.at - env.Now(); wait >= 0 && strings.Contains(c.nodes, fmt.Sprint(env.Self())) {
			env.SetTimer(node.TimerID(i), wait)
		}
	}
}

func (actor) Receive(node.Env, node.ID, node.Message) {}

func (a actor) Timer(env node.Env, id node.TimerID) {
	switch c := a.cues[id]; c.verb {
	case "follow":
		node.ReportLeader(env, c.subject)
	case "suspect":
		node.ReportSuspicion(env, c.subject)
	case "await":
		node.ReportTimeout(env, 50*time.Millisecond, c.subject)
	default:
		env.Observe(c.verb, nil)
	}
}

// perform runs a script, with cues between semicolons, on the path 1-2-3.
func perform(t *testing.T, rule node.LeaderRule, script string, faults ...string) trial.Report {
	t.Helper()
	performer := actor{origin: new(time.Duration)}
	for line := range strings.SplitSeq(script, ";") {
		var c cue
		var at string
		if _, err := fmt.Sscan(line, &at, &c.nodes, &c.verb, &c.subject); err != nil {
			t.Fatalf("cue %q: %v", line, err)
		}
		c.at, _ = time.ParseDuration(at)
		performer.cues = append(performer.cues, c)
	}
	rule.Settle = settle
	return sim.Run(t.Context(), trialtest.Spec(t, node.Workload{
		Name: "script", Roles: []string{node.RoleLeader},
		Plan: func(node.Setup) (node.Plan, error) {
			return node.Plan{Links: []node.Link{{A: 1, B: 2}, {A: 2, B: 3}}}, nil
		},
		New:   func(node.Setup, node.ID) node.Protocol { return performer },
		Check: func(trial node.Trial) node.Checker { return node.NewLeaderChecker(trial, rule) },
	}, 3, faults...), sim.Options{})
}

var (
	highest = node.LeaderRule{Winner: node.HighestID}
	lowest  = node.LeaderRule{Winner: node.LowestID}
	anyone  = node.LeaderRule{}
)

func TestWrongElectionsFail(t *testing.T) {
	const violation, timeout = reports.StatusViolation, reports.StatusTimeout
	for _, c := range []struct {
		name          string
		rule          node.LeaderRule
		script, fault string
		status        reports.Status
		cause         string
	}{
		{"not the highest", highest, "1ms 123 follow 2", "", violation, "node 1 follows 2, but the leader should be 3"},
		{"not the lowest", lowest, "1ms 123 follow 3", "", violation, "the leader should be 1"},
		{"one dissenter", highest, "1ms 13 follow 3; 1ms 2 follow 2", "", violation, "1 of 3 nodes ended with the wrong leader: node 2"},
		{"two leaders", anyone, "1ms 12 follow 1; 1ms 3 follow 3", "", violation, "node 3 follows 3"},
		{"nobody accepts", anyone, "1ms 13 follow 2; 1ms 2 follow 1", "", violation, "none of them considers itself"},
		{"no such node", anyone, "1ms 1 follow 4", "", violation, "node 1 named 4"},
		{"a borrowed topic", anyone, "1ms 1 leader 0", "", violation, "belongs to node.ReportLeader"},
		{"wrong survivor", highest, "1ms 123 follow 3; 200ms 12 follow 1", "100ms crash leader", violation, "should be 2"},
		{"wrong soon after a fault", highest, "1ms 123 follow 3; 900ms 23 follow 2", "100ms crash 1", violation, "should be 3"},
		{"one never knows", highest, "1ms 13 follow 3", "", timeout, "node 2 still waiting"},
		{"a dead leader", anyone, "1ms 123 follow 3", "100ms crash leader", timeout, "nodes 1-2 still waiting"},
		{"a paused leader", highest, "1ms 123 follow 3", "100ms pause leader", timeout, "nodes 1-2 still waiting"},
		{"a leader across a split", highest, "1ms 123 follow 3", "100ms partition 1", timeout, "node 1 still waiting"},
		{"a restart forgets", highest, "1ms 123 follow 3", "100ms restart 2", timeout, "node 2 still waiting"},
		{"a split outlasts its healing", highest, "1ms 123 follow 3; 150ms 1 follow 1", "100ms partition 1 for 100ms", timeout, "node 1 still"},
		{"nobody is left", highest, "1ms 123 follow 3", "100ms crash all", timeout, "the faults left no node running"},
		{"no majority", node.LeaderRule{Majority: true}, "1ms 123 follow 3", "100ms crash 1-2", timeout, "node 3 still waiting"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var faults []string
			if c.fault != "" {
				faults = []string{c.fault}
			}
			trialtest.Expect(t, perform(t, c.rule, c.script, faults...), c.status, c.cause)
		})
	}
}

func ms(n time.Duration) *time.Duration { return new(n * time.Millisecond) }

func TestRightElectionsAreMeasured(t *testing.T) {
	type election = reports.Election
	for _, c := range []struct {
		name   string
		rule   node.LeaderRule
		script string
		faults []string
		want   node.Outcome
	}{{
		"the last to know sets the latency", highest, "3ms 3 follow 3; 5ms 2 follow 3; 6ms 2 follow 3; 9ms 1 follow 3", nil,
		node.Outcome{Latency: ms(9), Election: &election{Leader: 3}},
	}, {
		"a false timeout makes two leaders", highest, "60ms 1 await 3; 60ms 1 follow 1; 70ms 3 follow 3; 85ms 12 follow 3", nil,
		node.Outcome{Latency: ms(85), Election: &election{Leader: 3, TwoLeaders: *ms(15), LeaderChanges: 1, FalseTimeouts: 1}},
	}, {
		"failover", highest,
		"1ms 123 follow 3; 120ms 1 suspect 2; 140ms 2 suspect 3; 150ms 1 suspect 3; 190ms 2 await 3; 190ms 2 follow 2; 195ms 1 follow 2",
		[]string{"100ms crash leader"},
		node.Outcome{Latency: ms(95), Failover: ms(95), Detection: ms(40), FalseSuspicions: new(1), Election: &election{
			Leader: 2, Reelection: ms(55), Leaderless: *ms(90), LeaderChanges: 1,
		}},
	}, {
		"a follower's death is no failover", highest, "1ms 123 follow 3; 130ms 2 suspect 1", []string{"100ms kill 1"},
		node.Outcome{Detection: ms(30), Election: &election{Leader: 3}},
	}, {
		"a late reaction is not missed", highest, "1ms 123 follow 3; 800ms 2 follow 0; 850ms 2 follow 3", []string{"100ms kill 1"},
		node.Outcome{Latency: ms(750), Failover: ms(750), Election: &election{Leader: 3}},
	}, {
		"a paused leader wakes up leading", anyone, "1ms 123 follow 3; 150ms 12 follow 2; 320ms 3 follow 2", []string{"100ms pause leader for 200ms"},
		node.Outcome{Latency: ms(20), Failover: ms(20), Election: &election{
			Leader: 2, Leaderless: *ms(50), TwoLeaders: *ms(20), LeaderChanges: 2,
		}},
	}, {
		"each side of a split", highest, "1ms 123 follow 3; 150ms 2 follow 2; 160ms 1 follow 2", []string{"100ms partition 3"},
		node.Outcome{Latency: ms(60), Failover: ms(60), Election: &election{Leader: 2, Leaders: []int{2, 3}, TwoLeaders: *ms(10), LeaderChanges: 1}},
	}, {
		"a death splits a path", node.LeaderRule{Winner: node.LowestID, OverLinks: true}, "1ms 123 follow 1; 150ms 3 follow 3", []string{"100ms kill 2"},
		node.Outcome{Latency: ms(50), Failover: ms(50), Election: &election{Leader: 1, Leaders: []int{1, 3}, LeaderChanges: 1}},
	}, {
		"a minority needs no leader", node.LeaderRule{Majority: true}, "1ms 123 follow 1; 120ms 1 follow 0; 150ms 23 follow 3", []string{"100ms partition leader"},
		node.Outcome{Latency: ms(50), Failover: ms(50), Election: &election{Leader: 3, Leaderless: *ms(30), LeaderChanges: 1}},
	}} {
		t.Run(c.name, func(t *testing.T) {
			report := perform(t, c.rule, c.script, c.faults...)
			report.Outages = nil // They have a test of their own.
			if c.want.FalseSuspicions == nil {
				c.want.FalseSuspicions = new(0)
			}
			if trialtest.Expect(t, report, reports.StatusOK); !reflect.DeepEqual(report.Outcome, c.want) {
				t.Errorf("got  %s\nwant %s", describe(report.Outcome), describe(c.want))
			}
		})
	}
}

// A trial that outlasts Settle hears the last cue, which turns its verdict.
func TestSettleEndsWithoutAHeartbeat(t *testing.T) {
	trialtest.Expect(t, perform(t, highest, "1ms 123 follow 3; 1200ms 23 follow 2", "100ms kill 1"), reports.StatusOK)
	trialtest.Expect(t, perform(t, highest, "1ms 123 follow 3; 900ms 23 follow 2; 2s 23 follow 3", "100ms kill 1"), reports.StatusViolation)
}

func TestEachFaultHasItsOwnOutage(t *testing.T) {
	outage := func(action string, at, length time.Duration, unrecovered bool) reports.Outage {
		return reports.Outage{Action: action, At: *ms(at), Length: *ms(length), Unrecovered: unrecovered}
	}
	for _, c := range []struct {
		name, script string
		faults       []string
		want         []reports.Outage
	}{
		{"a follower's death", "1ms 123 follow 3", []string{"100ms kill 1"}, []reports.Outage{outage("kill", 100, 0, false)}},
		{
			"a pause counts from its start, and so does the split at its end", "1ms 123 follow 3; 150ms 12 follow 2; 320ms 3 follow 2",
			[]string{"100ms pause leader for 200ms"}, []reports.Outage{outage("pause", 100, 50+20, false)},
		},
		{
			"two deaths", "1ms 123 follow 3; 130ms 12 follow 2; 570ms 1 follow 1", []string{"100ms crash 3", "500ms kill 2"},
			[]reports.Outage{outage("crash", 100, 30, false), outage("kill", 500, 70, false)},
		},
		{
			"a second death before the recovery", "1ms 123 follow 3; 190ms 1 follow 1", []string{"100ms crash 3", "120ms crash 2"},
			[]reports.Outage{outage("crash", 100, 20, true), outage("crash", 120, 70, false)},
		},
		{"a restart is one fault", "1ms 123 follow 3; 140ms 3 follow 3", []string{"100ms restart 3"}, []reports.Outage{outage("restart", 100, 40, false)}},
		{"nobody runs for a while", "1ms 123 follow 3", []string{"100ms pause all for 60ms"}, []reports.Outage{outage("pause", 100, 60, false)}},
	} {
		t.Run(c.name, func(t *testing.T) {
			report := perform(t, anyone, c.script, c.faults...)
			if trialtest.Expect(t, report, reports.StatusOK); !reflect.DeepEqual(report.Outages, c.want) {
				t.Errorf("got %+v, want %+v", report.Outages, c.want)
			}
		})
	}
}

func describe(o node.Outcome) string {
	return fmt.Sprintf("latency %v, failover %v, detection %v, %+v", o.Latency, o.Failover, o.Detection, *o.Election)
}
