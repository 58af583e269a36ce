package summary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/reports"
)

// ownPrefix starts the JSON key of a workload's own figure. With it, --metric
// reaches such a figure whatever its name.
const ownPrefix = "extra_"

// mostMetrics bounds a list of metrics.
const mostMetrics = 20

// A Selection is the metrics that a user asked for. It is never empty.
type Selection []Metric

// IsDefault says that only latency was asked for, which stands for all that was measured.
func (s Selection) IsDefault() bool { return len(s) == 1 && s[0] == Latency }

func (s Selection) String() string {
	names := make([]string, len(s))
	for i, m := range s {
		names[i] = m.String()
	}
	return strings.Join(names, ",")
}

// BuiltIn lists the built-in metrics, the most used first.
func BuiltIn() []Metric {
	all := reserved()
	for _, d := range descriptions() {
		if !slices.Contains(all, d.metric) {
			all = append(all, d.metric)
		}
	}
	return all
}

// reserved lists the metrics whose names, like those of percentiles, never mean a
// workload's own figure. Any other name does, so a new built-in metric breaks no command.
func reserved() []Metric {
	return []Metric{Latency, Mean, P99, Throughput, Messages, Outage, Failover}
}

func isReserved(name string) bool {
	_, isPercentile := percentileNamed(name)
	return isPercentile || slices.ContainsFunc(reserved(), func(m Metric) bool { return m.answersTo(name) })
}

// normalName ignores case, the mark between words, and the suffix of a time.
func normalName(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(" \t_-", r) })
	return strings.TrimSuffix(strings.Join(words, "-"), "-ns")
}

func (m Metric) answersTo(name string) bool {
	return slices.Contains([]string{normalName(m.Name()), normalName(m.Key())}, normalName(name))
}

// percentileNamed reads a name such as p95 or p99.9.
func percentileNamed(name string) (m Metric, ok bool) {
	number, isP := strings.CutPrefix(normalName(name), "p")
	if !isP || strings.Trim(number, "0123456789.") != "" {
		return m, false
	}
	percent, err := strconv.ParseFloat(number, 64)
	return Percentile(percent), err == nil
}

// Declared lists the metrics that the runs' manifests describe, and then the
// figures that their trials hold without a description.
func Declared(runs ...*reports.Run) []reports.Metric {
	var all []reports.Metric
	undescribed := map[string]bool{}
	for _, run := range runs {
		for _, m := range run.Manifests {
			all = append(all, m.Metrics...)
		}
		for i := range run.Trials {
			for key := range run.Trials[i].Extra {
				undescribed[key] = true
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(undescribed)) {
		all = append(all, reports.Metric{Name: key})
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(m reports.Metric) bool {
		repeated := seen[m.Name]
		seen[m.Name] = true
		return repeated
	})
}

// Select reads the value of --metric: a list with commas, or nothing for latency.
func Select(list string, declared []reports.Metric) (Selection, error) {
	names := strings.Split(cmp.Or(strings.TrimSpace(list), Latency.name), ",")
	if len(names) > mostMetrics {
		return nil, fmt.Errorf("--metric lists %d metrics, and the limit is %d", len(names), mostMetrics)
	}
	var selection Selection
	for _, name := range names {
		m, err := lookUp(strings.TrimSpace(name), declared)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(selection, m) {
			selection = append(selection, m)
		}
	}
	return selection, nil
}

func lookUp(name string, declared []reports.Metric) (Metric, error) {
	if m, ok := percentileNamed(name); ok {
		const rarest = 1e-7
		if m.share < rarest || m.share > 1-rarest {
			return m, fmt.Errorf("the percentile %.20q must lie between p0.0001 and p99.9999, as p95 and p99.9 do", name)
		}
		return m, nil
	}
	var own []Metric
	for _, d := range declared {
		if own = append(own, Own(d)); name == ownPrefix+d.Name || name == d.Name && !isReserved(name) {
			return Own(d), nil
		}
	}
	var known []string
	for _, m := range slices.Concat(reserved(), own, BuiltIn()) {
		if m.answersTo(name) {
			return m, nil
		}
		if !slices.Contains(known, m.String()) {
			known = append(known, m.String())
		}
	}
	if normalName(name) == "median" {
		return Latency, nil // That is the heading of its column.
	}
	if m, ok := flowNamed(name); ok {
		return m, nil
	}
	if key, ok := strings.CutPrefix(name, ownPrefix); ok && key != "" {
		return Own(reports.Metric{Name: key}), nil
	}
	return Metric{}, suggest.Unknown("metric", name, known)
}

// Keyed finds a built-in metric by its key.
func Keyed(key string) Metric {
	all := descriptions()
	return all[slices.IndexFunc(all, func(d description) bool { return d.key == key })].metric
}
