// Package compare says whether two cells differ, by how much and how surely,
// within a run, between runs, or between files of Go benchmark output.
package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/reports/internal/summary"
)

// Options chooses what is compared.
type Options struct {
	// Metric is a list, with commas, of built-in metrics, percentiles such as p95, and
	// the workloads' own figures. The default is latency.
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

	// unmeasured holds the pairs that lack the metric, whose failures still close a gate.
	unmeasured []Finding
}

func (c *Comparison) add(f Finding, measured bool) {
	if measured {
		c.Findings = append(c.Findings, f)
	} else {
		c.unmeasured = append(c.unmeasured, f)
	}
}

// checkMeasured refuses a metric that no pair has. With no pair at all, the missing cells say more.
func (c *Comparison) checkMeasured(chosen summary.Selection, refusal func(summary.Metric) error) error {
	for _, m := range chosen {
		has := slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.described == m })
		if !has && (len(c.Missing) == 0 || len(c.Findings) > 0) {
			return refusal(m)
		}
	}
	return nil
}

func (c *Comparison) noteDifference(setting, base, head string) {
	if note := fmt.Sprintf("%s is %s in base and %s in head", setting, base, head); !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}

// A Finding compares two cells.
type Finding struct {
	// Label names what both have in common.
	Label       string
	Metric      string
	Base, Other Side
	// Ratio is Other over Base, with its 95% interval from Low to High. For a
	// median it is the median ratio over pairs of trials. These and P are NaN
	// where the samples cannot give them.
	Ratio, Low, High float64
	P                float64
	Verdict          Verdict
	// Caveats are reasons to doubt the verdict, each a clause.
	Caveats []string
	// Deciding lists the transport parameters that the verdict depends on.
	Deciding []string
	// HostBound says that host-bound trials may have decided the verdict.
	HostBound bool

	described summary.Metric
	contrast  contrast
	// negative says that a side has values below zero, of which a ratio means nothing.
	negative bool
	// newlyFailing says that Other fails in a way that Base does not.
	newlyFailing bool
	// moreErrors says that Other has more violations and errors than Base. A busy
	// host is no excuse for those, as it is for timeouts.
	moreErrors bool
	// baseBusy and otherBusy are the shares of each side's trials that were host-bound.
	baseBusy, otherBusy float64
	// needed is the number of trials a side that give the metric an interval.
	needed int
	// changedInput says which input file differs between the sides, if one does.
	changedInput string
}

// metric also serves a finding that a program put together from its exported fields.
func (f Finding) metric() summary.Metric {
	if f.described != (summary.Metric{}) {
		return f.described
	}
	return summary.Named(f.Metric)
}

// A Side is one of the cells of a [Finding].
type Side struct {
	// Name is its value of the compared axis, or the name of its run or file.
	Name string
	// Cell is zero for Go benchmark output.
	Cell reports.Cell
	// Value is in seconds for a time, and otherwise in the metric's unit. It is +Inf for what
	// never finished, and NaN if unknown.
	Value          float64
	Trials, Failed int
}

// A Verdict is how the other side stands to the base.
type Verdict string

// The verdicts. NoDifference does not say that the two are equal.
const (
	Better       Verdict = "better"
	Worse        Verdict = "worse"
	NoDifference Verdict = "no difference shown"
	Undecided    Verdict = "too few measurements"
	// Higher and Lower are for a metric of which neither direction is better.
	Higher Verdict = "higher"
	Lower  Verdict = "lower"
	// NotJudged is for two sides that did not measure the same thing, or that have no ratio.
	NotJudged Verdict = "not judged"
)

// negligible is the least difference that gets a verdict. In virtual time, equal
// latencies can differ by a few nanoseconds in every trial.
const negligible = 1e-5

const hasNegativeValues = "some values are negative, so a ratio means nothing"

// judge fills in the figures and the verdict, which needs both the interval and the test.
func (f *Finding) judge(c contrast) {
	f.Ratio, f.Low, f.High, f.P, f.Verdict = math.NaN(), math.NaN(), math.NaN(), math.NaN(), Undecided
	f.HostBound = f.hostMayDecide(f.baseBusy) || f.hostMayDecide(f.otherBusy)
	if f.negative {
		f.Verdict, f.Caveats = NotJudged, append(f.Caveats, hasNegativeValues)
		return
	}
	if f.contrast = c; c != nil {
		f.Ratio = c.ratio()
	}
	low, high, ok := f.interval(summary.Confidence)
	if !ok {
		f.Caveats = append(f.Caveats, f.shortfall(summary.Confidence))
		return
	}
	f.Low, f.High, f.P = low, high, c.pValue()
	switch {
	case f.P > 1-summary.Confidence || low <= 1+negligible && 1-negligible <= high:
		f.Verdict = NoDifference
	case f.metric().Better() == "" && low > 1:
		f.Verdict = Higher
	case f.metric().Better() == "":
		f.Verdict = Lower
	case (low > 1) == (f.metric().Better() == reports.Higher):
		f.Verdict = Better
	default:
		f.Verdict = Worse
	}
}

func (f Finding) interval(confidence float64) (low, high float64, ok bool) {
	if f.contrast == nil {
		return 0, 0, false
	}
	return f.contrast.interval(confidence)
}

// shortfall says what a finding needs to have an interval of some confidence.
func (f Finding) shortfall(confidence float64) string {
	title, needed := f.metric().Title(), max(f.needed, summary.MinTrials)
	byError, usesErrors := f.contrast.(errorContrast)
	switch {
	case !usesErrors:
		needed = trialsForRanks(confidence)
	case min(byError.base.Trials, byError.other.Trials) < needed:
	case !byError.base.Known() || !byError.other.Known():
		return fmt.Sprintf("the %s needs at least %d messages a side", title, f.metric().SamplesNeeded())
	case byError.base.Value == 0 || byError.other.Value == 0:
		return "the " + title + " has no ratio, since it is zero on one side"
	default:
		return "the " + title + " has no interval, since it reaches timeouts or undelivered messages"
	}
	return fmt.Sprintf("the %s needs at least %d measured trials a side", title, needed)
}

// toleratedBusyShare is the share of host-bound trials that moves a median little.
const toleratedBusyShare = 0.1

// hostMayDecide takes the share of a side's trials that were host-bound. A
// single stall can set a mean or a tail.
func (f Finding) hostMayDecide(share float64) bool {
	m := f.metric()
	return m.DependsOnHost() && (share > toleratedBusyShare || share > 0 && !m.IsMedian())
}

// inputChanged withdraws the verdict, since the file may be the whole difference.
func (f *Finding) inputChanged(note string) {
	f.Verdict, f.changedInput, f.Caveats = NotJudged, note, append(f.Caveats, note)
}

// bySeed says that trials were paired by their seeds.
func (f Finding) bySeed() bool {
	_, paired := f.contrast.(seedContrast)
	return paired
}

// differs says that a difference was shown, be it better, worse or neither.
func (v Verdict) differs() bool { return v == Better || v == Worse || v == Higher || v == Lower }

// Winner names the better side, and is empty if neither was shown to be.
func (f Finding) Winner() string {
	switch f.Verdict {
	case Better:
		return f.Other.Name
	case Worse:
		return f.Base.Name
	default:
		return ""
	}
}

// String states the finding in a sentence or two, without its label.
func (f Finding) String() string {
	metric := f.metric()
	values := fmt.Sprintf("%s %s against %s", metric.Title(), metric.Format(f.Other.Value), metric.Format(f.Base.Value))
	if !math.IsNaN(f.Low) {
		values += fmt.Sprintf("; ratio %s, 95%% interval %s, p %s", formatRatio(f.Ratio), f.formatInterval(), formatP(f.P))
	}
	text := fmt.Sprintf("%s against %s: %s (%s).", f.Other.Name, f.Base.Name, f.Verdict, values)
	if f.Verdict.differs() {
		text = fmt.Sprintf("%s is %s than %s (%s).", f.Other.Name, f.Verdict, f.Base.Name, values)
	}
	if len(f.Deciding) > 0 {
		text += " With " + strings.Join(f.Deciding, ", ") + "."
	}
	if len(f.Caveats) > 0 {
		text += " Caveat: " + strings.Join(f.Caveats, "; ") + "."
	}
	return text
}

func (f Finding) formatInterval() string {
	if math.IsNaN(f.Low) {
		return "-"
	}
	return formatRatio(f.Low) + " to " + formatRatio(f.High)
}

func formatRatio(ratio float64) string {
	switch {
	case math.IsNaN(ratio):
		return "-"
	case math.IsInf(ratio, 1):
		return "inf"
	case ratio >= 100 || ratio == 0:
		return fmt.Sprintf("%.0f", ratio)
	case ratio < 0.01:
		return fmt.Sprintf("%.2g", ratio)
	default:
		return fmt.Sprintf("%.3f", ratio)
	}
}

func formatP(p float64) string {
	switch {
	case math.IsNaN(p):
		return "-"
	case p < 0.001:
		return "<0.001"
	default:
		return fmt.Sprintf("%.3f", p)
	}
}

// hasNegative takes sorted samples.
func hasNegative(samples ...summary.Sample) bool {
	return slices.ContainsFunc(samples, func(s summary.Sample) bool { return len(s) > 0 && s[0] < 0 })
}

// ofCells compares two cells, whose names and label the caller chooses.
func ofCells(label string, m summary.Metric, baseName string, base *summary.Cell, otherName string, other *summary.Cell) Finding {
	a, b := base.Estimate(m), other.Estimate(m)
	f := Finding{
		Label:  cmp.Or(label, base.Workload),
		Metric: m.String(),
		Base:   Side{Name: baseName, Cell: base.Cell, Value: a.Value, Trials: len(base.Trials), Failed: base.Failed()},
		Other:  Side{Name: otherName, Cell: other.Cell, Value: b.Value, Trials: len(other.Trials), Failed: other.Failed()},

		described:  m,
		negative:   hasNegative(base.Sample(m), other.Sample(m)),
		moreErrors: other.Violations+other.Errors > base.Violations+base.Errors,
		baseBusy:   float64(base.HostBound) / float64(max(1, len(base.Trials))),
		otherBusy:  float64(other.HostBound) / float64(max(1, len(other.Trials))),
		needed:     max(base.TrialsNeeded(m), other.TrialsNeeded(m)),
	}
	if m.IsMedian() {
		f.judge(medianContrast(m, base, other))
	} else {
		f.judge(errorContrast{a, b})
	}
	f.addCaveats(base, other)
	f.Deciding = transportParams(base, other)
	f.newlyFailing = other.Timeouts > 0 && base.Timeouts == 0 || other.Violations > 0 && base.Violations == 0 ||
		other.Errors > 0 && base.Errors == 0 || other.Undelivered > 0 && base.Undelivered == 0 || other.OK == 0 && base.OK > 0
	return f
}
