package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

// A rig is a cluster that only writes down what is done to it.
type rig struct {
	actual, known *link.Graph
	*Timeline
	now    time.Duration
	leader node.ID
	done   []string
}

func newRig(t *testing.T, config Config, lines ...string) *rig {
	t.Helper()
	schedule, err := parseAll(lines...)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{}
	config.Schedule, config.Cluster, config.Processes = schedule, r, 3
	config.Holder = func(string) node.ID { return r.leader }
	config.Applied = func(string, node.Fault) {}
	r.Timeline = NewTimeline(config)
	r.Begin(0)
	return r
}

func (r *rig) note(what ...any) {
	text := fmt.Sprintln(append([]any{r.now}, what...)...)
	r.done = append(r.done, text[:len(text)-1])
}

func (r *rig) Now() time.Duration                              { return r.now }
func (r *rig) SnapshotCounters([]node.ID)                      {}
func (r *rig) Kill(id node.ID, silent bool)                    { r.note("kill", id, silent) }
func (r *rig) Respawn(id node.ID, life int) error              { r.note("revive", id, life); return nil }
func (r *rig) Stop(id node.ID)                                 { r.note("stop", id) }
func (r *rig) Skew(id node.ID, by time.Duration)               { r.note("skew", id, by) }
func (r *rig) Reset(a, b node.ID, port uint16)                 { r.note("reset", a, b, port) }
func (r *rig) CutPort(from, to node.ID, port uint16, cut bool) { r.note("cut", from, to, port, cut) }
func (r *rig) Rejoin(node.ID)                                  {}
func (r *rig) Pause(id node.ID)                                { r.note("pause", id) }
func (r *rig) Resume(id node.ID)                               { r.note("resume", id) }
func (r *rig) Cut(from, to node.ID, cut bool)                  { r.note("cut", from, to, cut) }
func (r *rig) SetGraph(actual, known *link.Graph)              { r.actual, r.known = actual, known }
func (r *rig) SetLink(a, b node.ID, m link.Model)              { r.note("link", a, b, m.Delay, m.Loss) }

// expect runs until nothing more is due.
func (r *rig) expect(t *testing.T, want ...string) {
	t.Helper()
	r.run(t)
	if !slices.Equal(r.done, want) {
		t.Errorf("\n got %q\nwant %q", r.done, want)
	}
	r.done = nil
}

func (r *rig) run(t *testing.T) {
	t.Helper()
	for {
		next, err := r.ApplyDue()
		if err != nil {
			t.Fatal(err)
		}
		if next == Never {
			return
		}
		r.now = next
	}
}

func TestNodeFaultsApplyInOrderOfTime(t *testing.T) {
	r := newRig(t, Config{}, "3s restart 1-2", "1s crash 1", "1s pause all for 500ms")
	r.expect(t, "1s kill 1 true", "1s pause 2", "1s pause 3", "1.5s resume 2", "1.5s resume 3",
		"3s kill 2 false", "3s revive 1 1", "3s revive 2 1")
	if !r.Done() || !r.Alive(1) || r.Incarnation(1) != 1 || r.Incarnation(3) != 0 {
		t.Errorf("the timeline ends as %+v", r.nodes)
	}
}

func TestARoleWaitsForItsHolderAndHoldsUpNothing(t *testing.T) {
	r := newRig(t, Config{}, "1s kill leader", "2s kill 1", "elected+1s kill 2")
	r.expect(t, "2s kill 1 false")
	r.leader = 3
	r.Agreed(r.now)
	r.Agreed(time.Hour)
	r.expect(t, "2s kill 3 false", "3s kill 2 false")
}

func TestOverlappingChangesAreTakenBackOneByOne(t *testing.T) {
	network := link.Network{Model: link.Model{Delay: time.Millisecond}}
	r := newRig(t, Config{Network: network}, "1s cut 1>2 for 2s", "2s partition 1 for 2s",
		"5s link 1>2 delay=9ms for 2s", "6s link 1>2 loss=50%", "8s heal")
	r.expect(t, "1s cut 1 2 true", "2s cut 1 3 true", "2s cut 2 1 true", "2s cut 3 1 true",
		"4s cut 1 2 false", "4s cut 1 3 false", "4s cut 2 1 false", "4s cut 3 1 false",
		"5s link 1 2 9ms 0", "6s link 1 2 9ms 0.5", "7s link 1 2 1ms 0.5", "8s link 1 2 1ms 0")
}

func TestOffsetAndRandomTargetFollowTheSeed(t *testing.T) {
	outcomes := map[string]bool{}
	for seed := range uint64(20) {
		config := Config{Seed: seed, Heartbeat: 100 * time.Millisecond}
		first, second := newRig(t, config, "1s kill random"), newRig(t, config, "1s kill random")
		first.Agreed(0)
		second.Agreed(0)
		first.run(t)
		second.expect(t, first.done...)
		if first.now < time.Second || first.now >= time.Second+config.Heartbeat {
			t.Errorf("seed %d: the fault came at %s", seed, first.now)
		}
		outcomes[first.done[0]] = true
	}
	if len(outcomes) < 20 {
		t.Errorf("20 seeds gave only %d outcomes", len(outcomes))
	}
}

func TestAFaultBeforeTheFirstAgreementHasNoOffset(t *testing.T) {
	r := newRig(t, Config{Seed: 1, Heartbeat: 100 * time.Millisecond}, "0s crash 3", "7ms kill 2")
	r.expect(t, "0s kill 3 true", "7ms kill 2 false")
}

func TestALinkFaultMustFitTheBurstsOfItsLink(t *testing.T) {
	bursty := Config{Network: link.Network{Model: link.Model{Loss: 0.01, Burst: 2}}}
	// The heal takes back the longer bursts first, which is no conflict.
	newRig(t, bursty, "1s link 1-2 burst=20", "2s link 1-2 loss=90%", "3s heal").run(t)

	_, err := newRig(t, bursty, "0s link 1-2 loss=90%").ApplyDue()
	if err == nil || !strings.Contains(err.Error(), "link 1->2: a loss of 90% cannot come in bursts of only 2") {
		t.Errorf("got the error %v", err)
	}
}

func TestADeathWithALengthRestartsOnlyWhatItEnded(t *testing.T) {
	r := newRig(t, Config{}, "1s crash 1 for 3s", "1s stop 2 for 1s", "3s restart 1")
	r.expect(t, "1s kill 1 true", "1s stop 2", "2s revive 2 1", "3s revive 1 1")
}

func TestSkewsAddUpAndPortsAreCutApart(t *testing.T) {
	r := newRig(t, Config{}, "1s skew 1 +2s for 2s", "2s skew 1 -5s", "4s cut 1>2 port 80 for 2s", "5s cut 1>2", "7s heal", "8s reset 2|rest")
	r.expect(t, "1s skew 1 2s", "2s skew 1 -3s", "3s skew 1 -5s", "4s cut 1 2 80 true", "5s cut 1 2 true",
		"6s cut 1 2 80 false", "7s cut 1 2 false", "8s reset 1 2 0", "8s reset 2 3 0")
}

func TestARepeatKeepsItsPeriodAndLeavesOutWhatItMissed(t *testing.T) {
	r := newRig(t, Config{}, "1s every 2s skew leader +1s until 9s")
	r.now, r.leader = 5500*time.Millisecond, 2
	r.expect(t, "5.5s skew 2 1s", "7s skew 2 2s", "9s skew 2 3s")
	if !r.Done() {
		t.Errorf("%q are still to come", r.Pending())
	}
}

func TestRepeatsEndWithTheLoad(t *testing.T) {
	schedule, _ := parseAll("every 3s pause 1 for 1s")
	for plan, want := range map[*node.Plan]time.Duration{
		{LoadLength: 10500 * time.Millisecond}: 10 * time.Second, {LoadLength: 10 * time.Second}: 7 * time.Second, {}: 16 * time.Second,
	} {
		if got := End(Bounded(schedule, *plan)); got != want {
			t.Errorf("with a load of %s, the last pause ends at %s, want %s", plan.LoadLength, got, want)
		}
	}
}

func TestTargetsCombineAndReplayAsIDs(t *testing.T) {
	for seed := range uint64(10) {
		r := newRig(t, Config{Seed: seed}, "1s partition leader,random 1-2|rest for 1s", "3s every 1s kill random 3 until 4s", "5s restart dead 2-3")
		r.leader = 1
		r.run(t)
		var lines []string
		for _, f := range r.Replay() {
			lines = append(lines, f.Text)
		}
		if want := []string{"1s partition 1-2|3 for 1s", "3s kill 3", "5s restart 3"}; !slices.Equal(lines, want) {
			t.Fatalf("seed %d: got %q, want %q", seed, lines, want)
		}
		newRig(t, Config{}, lines...).expect(t, r.done...)
	}
}

func TestAFaultByHandThatCannotApplyChangesNothing(t *testing.T) {
	r := newRig(t, Config{Network: link.Network{Model: link.Model{Loss: 0.01, Burst: 2}}})
	do := func(line string) error {
		f, err := ParseNow(line)
		if err != nil {
			t.Fatal(err)
		}
		return r.Do(f)
	}
	if do("link 1-2 loss=90%") == nil || do("kill leader") == nil {
		t.Error("an impossible fault was accepted")
	}
	if err := errors.Join(do("every 1s pause 1"), do("cut 1>2"), do("heal")); err != nil {
		t.Error(err)
	}
	r.expect(t, "0s cut 1 2 true", "0s cut 1 2 false")
}

func TestAPauseWithALengthEndsOnlyItself(t *testing.T) {
	r := newRig(t, Config{}, "1s pause 1-2 for 5s", "2s restart 1", "2s resume 2", "3s pause 1-2 for 7s")
	r.expect(t, "1s pause 1", "1s pause 2", "2s kill 1 false", "2s revive 1 1", "2s resume 2",
		"3s pause 1", "3s pause 2", "10s resume 1", "10s resume 2")
}

// `lossybench fault` would take such an end for a fault that still waits.
func TestAFaultThatHitsNoNodeLeavesNoEndToCome(t *testing.T) {
	r := newRig(t, Config{}, "0s kill all", "0s crash 1 for 1h", "0s pause random for 1h")
	if _, err := r.ApplyDue(); err != nil || !r.Done() {
		t.Errorf("%q are still to come, %v", r.Pending(), err)
	}
}

func TestAHealWithADelayEndsTheRepeatsToo(t *testing.T) {
	r := newRig(t, Config{})
	for _, line := range []string{"every 1s reset 1-2 until 5s", "2500ms heal"} {
		f, err := ParseNow(line)
		if err = errors.Join(err, r.Do(f)); err != nil {
			t.Fatal(err)
		}
	}
	r.expect(t, "1s reset 1 2 0", "2s reset 1 2 0")
}
