package shrink

import (
	"cmp"
	"slices"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const (
	// FewEnough is a number of faults that a reader can follow. If more are left, another trial is worth shrinking.
	FewEnough  = 3
	mostChosen = 5
)

// Choose returns the trials that are most worth shrinking, the best first. They are a few that failed in
// one way, with the fewest faults. If none failed, it is the one that missed a condition by the most, if any.
func Choose(trials []*reports.Trial, conditions []summary.Condition) []*reports.Trial {
	for _, status := range []reports.Status{reports.StatusViolation, reports.StatusError, reports.StatusTimeout} {
		failed := keeping(trials, func(t *reports.Trial) bool { return t.Status == status })
		if len(failed) == 0 {
			continue
		}
		slices.SortStableFunc(failed, func(a, b *reports.Trial) int { return len(a.Faults) - len(b.Faults) })
		kind := summary.KindOfFailure(failed[0])
		alike := keeping(failed, func(t *reports.Trial) bool { return summary.KindOfFailure(t) == kind })
		return alike[:min(len(alike), mostChosen)]
	}
	for _, condition := range conditions {
		missed := keeping(trials, func(t *reports.Trial) bool { return slices.Contains(t.Unmet, condition.Text) })
		if len(missed) > 0 {
			worst := slices.MaxFunc(missed, func(a, b *reports.Trial) int { return cmp.Compare(condition.Distance(a), condition.Distance(b)) })
			return []*reports.Trial{worst}
		}
	}
	return nil
}

func keeping(trials []*reports.Trial, keep func(*reports.Trial) bool) []*reports.Trial {
	return slices.DeleteFunc(slices.Clone(trials), func(t *reports.Trial) bool { return !keep(t) })
}
