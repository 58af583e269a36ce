package explanation

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// Slower orders trials by how much they need explaining. One that failed is the slowest.
func Slower(a, b *reports.Trial) int {
	slowness := func(t *reports.Trial) time.Duration {
		if t.Status != reports.StatusOK {
			return math.MaxInt64
		}
		return *cmp.Or(t.Latency, new(time.Duration))
	}
	return cmp.Compare(slowness(a), slowness(b))
}

// Heading says which trial of a run this is, and how it ended.
func Heading(run *reports.Run, name string, t *reports.Trial) string {
	text := fmt.Sprintf("%s: %s, %s, transport %s, network %s", cmp.Or(name, fmt.Sprint("trial ", t.Number)), t.Workload, summary.Plural(t.Nodes, "node"), t.Transport, t.Network)
	if others := summary.Of(run).Label(t.Cell, summary.Workload, summary.Nodes, summary.Transport, summary.Network); others != "" {
		text += ", " + summary.OneLine(others)
	}
	switch {
	case t.Status != reports.StatusOK:
		cause, _, _ := strings.Cut(t.Error, "\n")
		return fmt.Sprintf("%s: %s (%s)", text, t.Status, cause)
	case t.Latency == nil:
		return text + ": no latency"
	case t.HostBound != nil && *t.HostBound:
		return fmt.Sprintf("%s: latency %s, host-bound", text, Millis(*t.Latency))
	}
	return text + ": latency " + Millis(*t.Latency)
}
