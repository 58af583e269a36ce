package chaos

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/node"
)

func TestEveryScheduleCanBeWrittenDownAndEndsInTime(t *testing.T) {
	for _, storm := range []Storm{
		{Length: 10 * time.Second, Actions: drawable, Nodes: []node.ID{1, 2, 3, 4, 5}, Roles: []string{"leader"}},
		{Length: 10 * time.Millisecond, Actions: drawable, Nodes: []node.ID{1, 2, 2}, Roles: []string{"a", "b"}, FromStart: true},
		{Length: 24 * time.Hour, Actions: []node.FaultAction{node.FaultCrash}, Nodes: []node.ID{1}},
	} {
		for seed := range uint64(300) {
			schedule := storm.Draw(seed)
			if len(schedule) == 0 || fault.End(schedule) > storm.Length || !reflect.DeepEqual(schedule, storm.Draw(seed)) {
				t.Fatalf("seed %d of %+v gave %q", seed, storm, Lines(schedule))
			}
			if err := fault.Validate(schedule, len(inOrder(storm.Nodes)), storm.Roles, fault.Never); err != nil {
				t.Fatal(err)
			}
			for _, f := range schedule {
				read, err := fault.Parse(f.Text)
				instant := f.Action == node.FaultRestart || f.Action == node.FaultReset
				if err != nil || !reflect.DeepEqual(read, f) || (f.For == 0) != instant || !slices.Contains(storm.Actions, f.Action) {
					t.Fatalf("%+v reads back as %+v, %v", f, read, err)
				}
			}
		}
	}
}

func TestSchedulesHaveEveryShapeOfFault(t *testing.T) {
	storm := Storm{Length: 10 * time.Second, Actions: drawable, Nodes: []node.ID{1, 2, 3}, Roles: []string{"leader"}}
	var all []string
	for seed := range uint64(200) {
		all = append(all, Lines(storm.Draw(seed))...)
	}
	for _, shape := range []string{"crash new leader", "pause leader", "restart 1-3", "partition 1,3|rest", "cut rest>2", "cut 1|3", "link all|all delay=", "loss=", "rate=", "skew 2 -"} {
		if !strings.Contains(strings.Join(all, "\n"), shape) {
			t.Errorf("no schedule has %q", shape)
		}
	}
}

func TestActionsAreReadInAnyOrder(t *testing.T) {
	one, _ := Actions([]string{"cut", "crash", "cut"})
	other, _ := Actions([]string{"crash", "cut"})
	_, err := Actions([]string{"heal"})
	if len(one) != 2 || !slices.Equal(one, other) || err == nil {
		t.Errorf("got %v, %v and %v", one, other, err)
	}
}
