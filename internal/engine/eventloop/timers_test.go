package eventloop

import (
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/timeheap"
	"github.com/lossybench/lossybench/internal/node"
)

func TestTimersFireByTimeAndThenInTheOrderSet(t *testing.T) {
	var all Timers
	for id, at := range []time.Duration{5, 3, 3, 9, 1} {
		all.Set(node.TimerID(id), at)
	}
	all.Stop(4)
	all.Set(3, 2)
	all.Set(1, 3)
	all.Set(7, 4)
	var fired []node.TimerID
	for all.Next() != timeheap.Never {
		fired = append(fired, all.Pop())
	}
	if want := []node.TimerID{3, 2, 1, 7, 0}; !slices.Equal(fired, want) {
		t.Errorf("fired %v, want %v", fired, want)
	}
}
