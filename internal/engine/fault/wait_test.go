package fault

import (
	"testing"
	"time"
)

func TestANewHolderIsHitOnlyOnceTheRoleHasChangedHands(t *testing.T) {
	r := newRig(t, Config{}, "1s pause new leader")
	r.leader = 1
	r.expect(t)
	r.now, r.leader = 2*time.Second, 3
	r.expect(t, "2s pause 3")
}

func TestANodeThatTakesARoleAgainIsNew(t *testing.T) {
	r := newRig(t, Config{}, "1s pause new leader")
	r.leader = 1
	r.expect(t)
	r.leader = 0
	r.expect(t)
	r.leader = 1
	r.expect(t, "1s pause 1")
}

func TestAFaultWaitsForARoleOnlyUntilItsEnd(t *testing.T) {
	r := newRig(t, Config{}, "1s pause new leader for 1s until 3s", "2s kill leader until 4s")
	r.expect(t)
	if !r.Done() || r.now.Round(time.Millisecond) != 4*time.Second || End(r.config.Schedule) != 4*time.Second {
		t.Errorf("at %s, %q are still to come", r.now, r.Pending())
	}
}
