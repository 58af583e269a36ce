package orchestrator

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/reports"
)

func TestAStarvedProgramIsHostBoundWhateverItsLatency(t *testing.T) {
	for wait, want := range map[time.Duration]bool{900 * time.Millisecond: false, 1100 * time.Millisecond: true} {
		result := reports.Result{
			Status: reports.StatusOK, Outcome: reports.Outcome{Latency: new(6 * time.Second), Load: &reports.Load{}},
			Elapsed: 15 * time.Second, Host: &reports.HostLoad{}, HostBound: new(false),
		}
		if (&driver{startUp: 5 * time.Second}).annotatePrograms(&result, wait); *result.HostBound != want {
			t.Errorf("after a wait of %v in ten seconds, host-bound is %v", wait, *result.HostBound)
		}
	}
}
