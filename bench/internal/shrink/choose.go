package shrink

import (
	"cmp"
	"slices"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// Choose returns the trial that is most worth shrinking, or nil if none has failed or missed a condition.
// Among failures of one status, that has the fewest faults. Among misses, it has the worst figure.
func Choose(trials []*reports.Trial, conditions []summary.Condition) *reports.Trial {
	keeping := func(keep func(*reports.Trial) bool) []*reports.Trial {
		return slices.DeleteFunc(slices.Clone(trials), func(t *reports.Trial) bool { return !keep(t) })
	}
	for _, status := range []reports.Status{reports.StatusViolation, reports.StatusError, reports.StatusTimeout} {
		failed := keeping(func(t *reports.Trial) bool { return t.Status == status })
		if len(failed) > 0 {
			return slices.MinFunc(failed, func(a, b *reports.Trial) int { return len(a.Faults) - len(b.Faults) })
		}
	}
	for _, condition := range conditions {
		missed := keeping(func(t *reports.Trial) bool { return slices.Contains(t.Unmet, condition.Text) })
		if len(missed) > 0 {
			return slices.MaxFunc(missed, func(a, b *reports.Trial) int { return cmp.Compare(condition.Distance(a), condition.Distance(b)) })
		}
	}
	return nil
}
