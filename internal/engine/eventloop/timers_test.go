package eventloop

import (
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/node"
)

func TestTimersFireByTimeAndThenInTheOrderSet(t *testing.T) {
	all := timers{byID: map[node.TimerID]*timer{}}
	for id, at := range []time.Duration{5, 3, 3, 9, 1} {
		all.set(node.TimerID(id), at)
	}
	all.stop(4)
	all.set(3, 2)
	all.set(1, 3)
	all.set(7, 4)
	var fired []node.TimerID
	for next := all.first(); next != nil; next = all.first() {
		fired = append(fired, next.id)
		all.stop(next.id)
	}
	if want := []node.TimerID{3, 2, 1, 7, 0}; !slices.Equal(fired, want) {
		t.Errorf("fired %v, want %v", fired, want)
	}
}
