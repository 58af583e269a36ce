package main

import (
	"fmt"
	"strings"
)

// No query uses rate(): a run that `lossybench serve` exposes would read zero.

// ofRun selects a metric of the whole run.
func ofRun(metric string, matchers ...string) string {
	return fmt.Sprintf("lossybench_%s{%s}", metric, strings.Join(append([]string{`run="$run"`}, matchers...), ", "))
}

// ofCells selects a metric of the cells that the variables pick.
func ofCells(metric string, matchers ...string) string {
	picked := []string{`network="$network"`, `workload=~"$workload"`, `nodes=~"$nodes"`, `transport=~"$transport"`}
	return ofRun(metric, append(picked, matchers...)...)
}

// once counts a run once, even if it was scraped at two addresses.
func once(expr string) string { return fmt.Sprintf("max without (instance, job) (%s)", expr) }

// last is a selector's last value in the dashboard's time range, so that
// results stay on show after the run's process has gone.
func last(selector string) string {
	return once(fmt.Sprintf("last_over_time(%s[$__range])", selector))
}

// result is the last value of a metric in each picked cell.
func result(metric string, matchers ...string) string { return last(ofCells(metric, matchers...)) }

func sumBy(labels, expr string) string { return fmt.Sprintf("sum by (%s) (%s)", labels, expr) }

// share divides two counters cell by cell, and leaves out cells that have not begun.
func share(part, whole string) string {
	const cell = "workload, nodes, transport, cell"
	return fmt.Sprintf("%s / (%s > 0)", sumBy(cell, part), sumBy(cell, whole))
}

// withN adds the label n, such as "n=15": Grafana would give a bare number the panel's unit.
func withN(expr string) string {
	return fmt.Sprintf(`label_replace(%s, "n", "n=$1", "nodes", "(.*)")`, expr)
}

// joined adds a label made of others.
func joined(expr, name string, labels ...string) string {
	return fmt.Sprintf(`label_join(%s, %q, " ", "%s")`, expr, name, strings.Join(labels, `", "`))
}

// withShared adds the label shared: the cell label without the parameters of its
// transport, which come last. Cells of two transports can be paired by it.
func withShared(expr string) string {
	return fmt.Sprintf(`label_replace(%s, "shared", "$1", "cell", "(.*?)( (tcp|tls|quic)-[^ =]+=.*)?")`, expr)
}

// runsNewestFirst has one series for each run, in order of their latest activity.
func runsNewestFirst() string {
	return "sort_desc(max by (run) (last_over_time(lossybench_last_trial_timestamp_seconds[$__range])))"
}
