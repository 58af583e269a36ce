package cli

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/table"
	"github.com/lossybench/lossybench/internal/transport"
)

func newListCommand(app *app) *cobra.Command {
	var known []string
	for _, w := range app.workloads {
		known = append(known, w.Name)
	}
	known = append(known, transport.Names()...)
	return &cobra.Command{
		Use:       "list [NAME...]",
		Short:     "List the workloads and transports with their parameters, or the metrics",
		Example:   "  lossybench list\n  lossybench list yoyo quic\n  lossybench list metrics",
		ValidArgs: known,
		RunE: func(_ *cobra.Command, names []string) error {
			if len(names) == 0 {
				names = known
			}
			var sections []string
			for _, name := range names {
				i := slices.Index(known, strings.ToLower(name))
				if i < 0 && strings.EqualFold(name, "metrics") {
					sections = append(sections, "built-in metrics, beside any percentile such as p95 or p99.9\n"+describeMetrics("", table.BuiltInMetrics()))
					continue
				}
				if i < 0 {
					return usage(suggest.Unknown("workload or transport", name, known))
				}
				sections = append(sections, app.describe(i, known[i]))
			}
			out := tabwriter.NewWriter(app.stdout, 0, 0, 2, ' ', 0)
			fmt.Fprint(out, strings.Join(sections, "\n"))
			return out.Flush()
		},
	}
}

// describe takes an index into the workloads, beyond which lie the transports.
func (a *app) describe(index int, name string) string {
	var text strings.Builder
	param := func(name, byDefault, help string) {
		fmt.Fprintf(&text, "  %s\t%s (default: %s)\n", name, help, byDefault)
	}
	if index >= len(a.workloads) {
		fmt.Fprintf(&text, "transport %s\n  %s\n", name, transport.Settings{Name: name}.Summary())
		for _, p := range transport.Params(name) {
			param(p.Name, p.Default, p.Help)
		}
		return text.String()
	}
	w := a.workloads[index]
	fmt.Fprintf(&text, "workload %s: %s\n", name, w.Summary)
	for _, p := range w.Params {
		param(p.Name, p.Default, p.Help)
	}
	text.WriteString(describeMetrics("metric ", w.Metrics))
	if w.ToleratesLoss {
		text.WriteString("  tolerates lost, repeated and reordered messages\n")
	} else if w.ToleratesDisorder {
		text.WriteString("  tolerates reordered messages\n")
	}
	if len(w.Roles) > 0 {
		fmt.Fprintf(&text, "  faults may target: %s\n", strings.Join(w.Roles, ", "))
	}
	return text.String()
}

func describeMetrics(prefix string, metrics []reports.Metric) string {
	var text strings.Builder
	for _, m := range metrics {
		direction := "neither direction is better"
		if m.Better != "" {
			direction = string(m.Better) + " is better"
		}
		fmt.Fprintf(&text, "  %s%s\t%s\n", prefix, m.Name, strings.TrimPrefix(m.Unit+", "+direction, ", "))
	}
	return text.String()
}
