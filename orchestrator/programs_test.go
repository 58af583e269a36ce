package orchestrator

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

func TestAStarvedProgramIsHostBoundWhateverItsLatency(t *testing.T) {
	for _, c := range []struct {
		load *reports.Load
		wait time.Duration
		want bool
	}{
		{nil, 900 * time.Millisecond, false},
		{nil, 1100 * time.Millisecond, true},
		// The many threads of a healthy etcd wait this long on two idle cores.
		{&reports.Load{}, 5 * time.Second, false},
		{&reports.Load{}, 11 * time.Second, true},
	} {
		result := reports.Result{
			Status: reports.StatusOK, Outcome: reports.Outcome{Latency: new(6 * time.Second), Load: c.load},
			Elapsed: 15 * time.Second, Host: &reports.HostLoad{}, HostBound: new(false),
		}
		if got := (&driver{startUp: 5 * time.Second}).hostSetPrograms(result, c.wait); got != c.want {
			t.Errorf("with the load %v and a wait of %v in ten seconds, host-bound is %v", c.load, c.wait, got)
		}
	}
}
