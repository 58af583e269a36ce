package summary_test

import (
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

func TestFailuresAreOfOneKindIfOnlyTheirParticularsDiffer(t *testing.T) {
	kinds := [][]string{
		{"key 0 is not linearizable. No order agrees.\n  n0 got x", "key 17 is not linearizable. A cas was refused."},
		{"nodes 1 and 3 both won term 2", "nodes 2 and 5 both won term 14"},
		{"the value `\"a\"` was lost: the final reads of n4 lack it.", "the value `7` was lost: the final reads of n1, n2 lack it."},
		{"not over after 40s; node 2 still waiting", "not over after 1m10s; nodes 1-3,5 still waiting; fault \"1s kill leader\" still to come"},
		{"node 1 had a panic: tocommit(7) is out of range [lastIndex(3)]", "node 2 had a panic: tocommit(90) is out of range [lastIndex(88)]"},
		{"node 1 had a panic: nil map"},
	}
	kindOf := map[string]int{}
	for i, causes := range kinds {
		for _, cause := range causes {
			kindOf[summary.KindOfFailure(&reports.Trial{Result: reports.Result{Status: reports.StatusViolation, Error: cause}})] = i
		}
	}
	if len(kindOf) != len(kinds) {
		t.Errorf("got %v", kindOf)
	}
}
