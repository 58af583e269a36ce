// Package compare pairs cells or benchmarks, estimates their ratios and judges them.
package compare

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
	"github.com/lossybench/lossybench/internal/reports/texttable"
)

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
	// Exact says that more trials would only repeat both values. There is then no interval and no P.
	Exact   bool
	Verdict Verdict
	// Caveats are reasons to doubt the verdict, each a clause.
	Caveats []string
	// Deciding lists the settings that can decide a finding between TCP and QUIC, each with its reason.
	Deciding []string
	// HostBound says that host-bound trials may have decided the ratio, which is then not judged.
	HostBound bool

	described summary.Metric
	contrast  contrast
	// needed is the number of trials a side that would give the ratio an interval, if a side has fewer.
	needed int
	// changedInput says which input file differs between the sides, if one does.
	changedInput string
	// withoutStrays is the finding without the few trials that timed out or were host-bound,
	// for a figure that one such trial decides. It is nil if there are none.
	withoutStrays *Finding
	// means is a gate's test of the means over the trials, if it has one.
	means contrast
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

	// sample has the metric of each trial that measured it, in the order of the trials.
	sample summary.Sample
	// violations and errors are the failures that are no timeouts.
	violations, errors int
	// undelivering counts the trials that left messages undelivered.
	undelivering int
	// busy is the share of the trials that were host-bound.
	busy float64
}

func sideOf(name string, c *summary.Cell, m summary.Metric, value float64) Side {
	s := Side{Name: name, Cell: c.Cell, Value: value, Trials: len(c.Trials), Failed: c.Failed(), sample: c.InOrder(m),
		violations: c.Violations, errors: c.Errors, busy: float64(c.HostBound) / float64(max(1, len(c.Trials)))}
	for _, t := range c.Trials {
		undelivered, _ := summary.Undelivered.Of(t)
		if undelivered > 0 {
			s.undelivering++
		}
	}
	return s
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
	// NotJudged is for sides that failed unequally often, were host-bound, read
	// different input or have no ratio.
	NotJudged Verdict = "not judged"
)

const hasNegativeValues = "some values are negative, so a ratio means nothing"

// judge fills in the figures and the verdict. It alone decides what is not judged.
func (f *Finding) judge(c contrast) {
	f.Ratio, f.Low, f.High, f.P, f.Verdict = math.NaN(), math.NaN(), math.NaN(), math.NaN(), NotJudged
	f.HostBound = f.hostMayDecide(f.Base, c) || f.hostMayDecide(f.Other, c)
	if f.hasNegative() {
		f.Caveats = append(f.Caveats, hasNegativeValues)
		return
	}
	f.contrast = c
	f.Verdict = f.weigh()
	if f.failuresMayDecide() {
		f.Verdict, f.Caveats = NotJudged, append(f.Caveats, f.describeFailures()+", so the trials that remain are not comparable")
	}
	if f.HostBound {
		f.Verdict = NotJudged
	}
}

// weigh fills in the figures. A difference needs both the interval and the test.
func (f *Finding) weigh() Verdict {
	if f.contrast != nil {
		f.Ratio = f.contrast.ratio()
	}
	low, high, ok := intervalOf(f.contrast, summary.Confidence)
	if !ok || f.needed > 0 {
		f.Caveats = append(f.Caveats, f.shortfall(summary.Confidence))
		return Undecided
	}
	p := f.contrast.pValue()
	_, f.Exact = f.contrast.(exactContrast)
	if !f.Exact {
		f.Low, f.High, f.P = low, high, p
	}
	better := f.described.Better()
	switch {
	case p > 1-summary.Confidence || holdsOne(low, high):
		return NoDifference
	case better == "" && low > 1:
		return Higher
	case better == "":
		return Lower
	case (low > 1) == (better == reports.Higher):
		return Better
	default:
		return Worse
	}
}

func holdsOne(low, high float64) bool {
	return low <= 1+summary.Negligible && 1-summary.Negligible <= high
}

func intervalOf(c contrast, confidence float64) (low, high float64, ok bool) {
	if c == nil {
		return 0, 0, false
	}
	return c.interval(confidence)
}

// shortfall says what a finding needs to have an interval of some confidence.
func (f Finding) shortfall(confidence float64) string {
	title, needed := f.described.Title(), f.needed
	switch {
	case f.contrast == nil || byRank(f.contrast):
		needed = trialsForRanks(confidence)
	case needed > 0:
	case math.IsNaN(f.Base.Value + f.Other.Value):
		return "the " + title + " was not measured on both sides"
	case f.Base.Value == 0 || f.Other.Value == 0:
		return "the " + title + " has no ratio, since it is zero on one side"
	default:
		return "the " + title + " has no interval, since it reaches timeouts or undelivered messages"
	}
	return fmt.Sprintf("the %s needs at least %d measured trials a side", title, needed)
}

// toleratedBusyShare is the share of host-bound trials that moves a median little.
const toleratedBusyShare = 0.1

// hostMayDecide is stricter for a mean or a tail, which a single stall can set.
func (f Finding) hostMayDecide(s Side, c contrast) bool {
	m := f.described
	return m.DependsOnHost() && (s.busy > toleratedBusyShare || s.busy > 0 && !m.IsMedian() && !byRank(c))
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
	metric := f.described
	values := fmt.Sprintf("%s %s against %s", metric.Title(), metric.Format(f.Other.Value), metric.Format(f.Base.Value))
	if f.Exact {
		values += "; ratio " + formatRatio(f.Ratio) + ", " + texttable.Exact
	}
	if !math.IsNaN(f.Low) {
		values += fmt.Sprintf("; ratio %s, 95%% interval %s, p %s", formatRatio(f.Ratio), f.formatInterval(), formatP(f.P))
	}
	text := fmt.Sprintf("%s against %s: %s (%s).", f.Other.Name, f.Base.Name, f.Verdict, values)
	if f.Verdict.differs() {
		text = fmt.Sprintf("%s is %s than %s (%s).", f.Other.Name, f.Verdict, f.Base.Name, values)
	}
	if len(f.Deciding) > 0 {
		text += " It can depend on " + strings.Join(f.Deciding, ", and on ") + "."
	}
	if len(f.Caveats) > 0 {
		text += " Caveat: " + strings.Join(f.Caveats, "; ") + "."
	}
	return text
}

func (f Finding) formatInterval() string {
	if f.Exact {
		return texttable.Exact
	}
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
	case math.Abs(ratio-1) < 0.0005 && !holdsOne(ratio, ratio):
		return fmt.Sprintf("%.5f", ratio) // A verdict beside 1.000 would look wrong.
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

func (f Finding) hasNegative() bool { return f.Base.sample.Min() < 0 || f.Other.sample.Min() < 0 }

// worst is the value of a side's worst trial.
func (f Finding) worst(s Side) float64 { return s.sample.Worst(f.described.Better()) }

// ofCells compares two cells, whose names and label the caller chooses.
func ofCells(label string, m summary.Metric, baseName string, base *summary.Cell, otherName string, other *summary.Cell) Finding {
	a, b := base.Estimate(m), other.Estimate(m)
	f := Finding{
		Label:  cmp.Or(label, base.Workload),
		Metric: m.String(),
		Base:   sideOf(baseName, base, m, a.Value),
		Other:  sideOf(otherName, other, m, b.Value),

		described: m,
		needed:    max(a.Needed, b.Needed),
	}
	switch {
	case a.Exact && b.Exact:
		f.judge(exactContrast(quotient(b.Value, a.Value)))
	case m.IsMedian():
		f.judge(medianContrast(m, base, other))
	case m.IsRate():
		f.judge(errorContrast{a, b})
	case m.IsPercentile():
		f.judge(contrastOfPercentiles(a, b))
	default:
		f.judge(contrastOfMeans(a, b))
	}
	if !f.Exact {
		f.means = f.meansForGate()
	}
	f.addCaveats(base, other)
	f.Deciding = decidingSettings(base, other)
	if !m.IsMedian() && !f.unequalFailures() {
		steadyBase, steadyOther := base.Keeping(f.Base.isSteady), other.Keeping(f.Other.isSteady)
		if len(steadyBase.Trials)+len(steadyOther.Trials) < f.Base.Trials+f.Other.Trials {
			f.withoutStrays = new(ofCells(label, m, baseName, steadyBase, otherName, steadyOther))
		}
	}
	return f
}

// isSteady is false for a trial that timed out, and for one of a few that were host-bound.
func (s Side) isSteady(t *reports.Trial) bool {
	hostBound := t.HostBound != nil && *t.HostBound
	return t.Status != reports.StatusTimeout && (!hostBound || s.busy > toleratedBusyShare)
}

// meansForGate is for the mean latency, and for a median that may hide rare events:
// that of a workload's own figure, or of one that is zero in most trials of the base.
func (f Finding) meansForGate() contrast {
	m := f.described
	hidesEvents := m.IsMedian() && (m.IsOwn() || f.Base.Value == 0)
	if hidesEvents || m == summary.Mean {
		return meansOf(f.Base.sample, f.Other.sample)
	}
	return nil
}
