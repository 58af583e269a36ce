package fault

import (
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

func (r *rig) Now() time.Duration                 { return r.now }
func (r *rig) SnapshotCounters([]node.ID)         {}
func (r *rig) Kill(id node.ID, silent bool)       { r.note("kill", id, silent) }
func (r *rig) Respawn(id node.ID, life int) error { r.note("revive", id, life); return nil }
func (r *rig) Rejoin(node.ID)                     {}
func (r *rig) Pause(id node.ID)                   { r.note("pause", id) }
func (r *rig) Resume(id node.ID)                  { r.note("resume", id) }
func (r *rig) Cut(from, to node.ID, cut bool)     { r.note("cut", from, to, cut) }
func (r *rig) SetLink(a, b node.ID, m link.Model) { r.note("link", a, b, m.Delay, m.Loss) }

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
