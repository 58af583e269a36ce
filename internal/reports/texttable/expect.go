package texttable

import (
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// addConditions has a row for each cell and condition, and quotes the first misses.
func (d *Document) addConditions(s *summary.Summary) {
	axes := cellLabels(s)
	t := Table{Title: "Expected of each trial", Columns: slices.Concat(axes, []string{"condition", "met", "lowest", "highest", "marks"}), Labels: len(axes) + 1}
	var misses []string
	for _, c := range s.Cells {
		ended := c.Keeping(func(t *reports.Trial) bool { return t.Status == reports.StatusOK })
		for _, condition := range c.Conditions {
			missing, m := c.Missing(condition), condition.Metric
			met := fmt.Sprintf("%d/%d", len(c.Trials)-len(missing), len(c.Trials))
			values := ended.Sample(m)
			t.Rows = append(t.Rows, append(labels(c, axes), condition.Text, met, m.Format(values.Min()), m.Format(values.Max()), marks().text(c)))
			// A search looks for misses.
			if len(missing) > 0 && s.Manifest.Search == nil {
				misses = append(misses, fmt.Sprintf("UNMET %s: %s in %d of %d trials. Trial %d: %s.",
					s.Name(c), condition.Text, len(missing), len(c.Trials), missing[0].Number, condition.Explain(missing[0])))
			}
		}
	}
	d.Add(t)
	if len(misses) > mostFailures {
		misses = append(misses[:mostFailures], fmt.Sprintf("UNMET: the table has %d more like these.", len(misses)-mostFailures))
	}
	d.Notes = append(d.Notes, misses...)
}
