package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// Options chooses what is compared.
type Options struct {
	// Metric is a list, with commas, of built-in metrics, percentiles such as p95, and
	// the workloads' own figures. The default is latency. For a gate, or if nothing
	// has a latency, the default is every result that has a direction.
	Metric string
	// By is the axis that [Within] compares along. The default is transport.
	By string
	// Baseline is the value of that axis which the others are compared with.
	// By default two or three values are all compared with each other, and
	// more with the first.
	Baseline string
}

// A Comparison is the findings on one metric, or on a list of them.
type Comparison struct {
	Metric string
	// Findings holds one for each pair of cells and each metric.
	Findings []Finding
	// Missing names the base's cells that have no partner, and Added the other's.
	Missing, Added []string
	// Notes says what else differs between two runs.
	Notes []string
	// Gate is set by [Comparison.FailAbove].
	Gate *Gate

	pairs []pair
	// byDefault says that no metric was asked for.
	byDefault bool
	// unmeasured holds the pairs that lack a metric, whose failures still close a gate.
	unmeasured []Finding
}

// A pair is two cells or two benchmarks.
type pair struct {
	// headline is what is compared by default, and results is what a gate compares.
	headline summary.Metric
	results  []summary.Metric
	// compare is not measured if the metric means nothing for the pair.
	compare func(summary.Metric) (f Finding, measured bool)
}

func resultsOf(c *summary.Cell) []summary.Metric {
	results := slices.DeleteFunc(c.Metrics(), func(m summary.Metric) bool {
		return !m.IsResult() || m.IsPercentile() && !c.CanBound(m) || m.IsRate() // A rate repeats its count.
	})
	return orRunTime(results, c.Has(summary.RunTime))
}

// headlineOf is the latency, unless that leaves out the time that a fault lasted.
func headlineOf(base, other *summary.Cell) summary.Metric {
	if base.CountsFromRepair(summary.Latency) || other.CountsFromRepair(summary.Latency) {
		return summary.Outage
	}
	return summary.Latency
}

// orRunTime lets the run time stand in where a program reports no result.
func orRunTime(results []summary.Metric, hasRunTime bool) []summary.Metric {
	if len(results) == 0 && hasRunTime {
		return []summary.Metric{summary.RunTime}
	}
	return results
}

// find compares the pairs by the chosen metrics. It refuses a metric that no pair has,
// unless there is no pair at all: the missing cells then say more.
func (c *Comparison) find(o Options, declared []reports.Metric, refusal func(summary.Metric) error) error {
	chosen, err := summary.Select(o.Metric, declared)
	if err != nil {
		return err
	}
	c.Metric, c.byDefault = chosen.String(), strings.TrimSpace(o.Metric) == ""
	for _, p := range c.pairs {
		metrics := chosen
		if c.byDefault {
			metrics = summary.Selection{p.headline}
		}
		for _, m := range metrics {
			c.add(p.compare(m))
		}
	}
	if c.byDefault && len(c.Findings) == 0 {
		c.findResults()
	}
	if c.byDefault && len(c.Findings) > 0 {
		c.nameMetrics()
		return nil
	}
	for _, m := range chosen {
		has := slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.described == m })
		if !has && (len(c.Missing) == 0 || len(c.Findings) > 0) {
			return refusal(m)
		}
	}
	return nil
}

// findResults replaces the findings with those on all results of each pair.
func (c *Comparison) findResults() {
	c.Findings, c.unmeasured = nil, nil
	for _, p := range c.pairs {
		latency, measured := p.compare(summary.Latency)
		c.add(latency, measured)
		for _, m := range p.results {
			if m != summary.Latency {
				f, measured := p.compare(m)
				c.add(f, measured && !f.saysNothing())
			}
		}
	}
	c.nameMetrics()
}

// nameMetrics lists those that the findings have.
func (c *Comparison) nameMetrics() {
	var compared summary.Selection
	for _, f := range c.Findings {
		if !slices.Contains(compared, f.described) {
			compared = append(compared, f.described)
		}
	}
	if len(compared) > 0 {
		c.Metric = compared.String()
	}
}

// saysNothing is true of a built-in figure that is zero in every trial, or that neither side reached.
func (f Finding) saysNothing() bool {
	if f.withoutStrays != nil {
		f = *f.withoutStrays
	}
	never := math.IsInf(f.Base.Value, 1) && math.IsInf(f.Other.Value, 1)
	return !f.described.IsOwn() && (never || isZero(f.Base.sample) && isZero(f.Other.sample))
}

// isZero ignores the trials that timed out.
func isZero(s summary.Sample) bool {
	return s.Median() == 0 && !slices.ContainsFunc(s, func(value float64) bool { return value != 0 && !math.IsInf(value, 1) })
}

func (c *Comparison) add(f Finding, measured bool) {
	if measured {
		c.Findings = append(c.Findings, f)
	} else {
		c.unmeasured = append(c.unmeasured, f)
	}
}

func (c *Comparison) noteDifference(setting, base, head string) {
	note := fmt.Sprintf("%s is %s in base and %s in head", setting, base, head)
	if !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}
