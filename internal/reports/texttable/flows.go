package texttable

import (
	"slices"

	"github.com/lossybench/lossybench/internal/reports/summary"
)

// addFlows shows what the flows got together, what each got, and what they did to the ping.
func (d *Document) addFlows(s *summary.Summary) {
	hasFlows := having(s, summary.Goodput)
	d.addCells(s, "All flows together (medians)", hasFlows,
		slices.Concat([]column{median(summary.Goodput), interval(summary.Goodput)}, declaredFor("flows"), []column{packetsLost(), failed(), marks()})...)

	axes := cellLabels(s)
	t := Table{Title: "Each flow", Labels: len(axes) + 1, Columns: slices.Concat(axes, []string{"flow", "goodput", IntervalHeading, "marks"})}
	for _, c := range s.Cells {
		for i, m := range c.FlowMetrics() {
			t.Rows = append(t.Rows, append(labels(c, axes), summary.FlowLabel(c.FirstFlows(), i), median(m).text(c), interval(m).text(c), marks().text(c)))
		}
	}
	d.Add(t)

	lost := unlessZero(summary.Undelivered, summary.Sample.Sum)
	lost.heading = "pings lost"
	d.addCells(s, "Round trip of the ping beside the flows", hasFlows,
		estimate("median", summary.Latency), interval(summary.Latency), percentile("p99", 0.99), median(summary.PingWait), lost, marks())
}
