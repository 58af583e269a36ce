package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// A Gate is a comparison's verdict for continuous integration.
type Gate struct {
	// Threshold is the share by which a cell may be worse.
	Threshold float64 `json:"threshold"`
	// Confidence is that of each test, raised so that 95% holds for all together.
	Confidence float64 `json:"confidence"`
	// Failures gives each cell that is worse, missing or newly failing.
	Failures []string `json:"failures"`
	// Unjudged names the cells for which the gate is inconclusive. The gate
	// passes only if both lists are empty.
	Unjudged []string `json:"unjudged"`
	// Reasons gives the reason for each of Unjudged.
	Reasons []string `json:"reasons"`
}

// FailAbove sets and returns the gate. Unless [Options.Metric] chose some, it first replaces
// the findings with those on every result that has a direction.
//
// A figure passes only if its ratio is at most threshold to the worse side of 1. Beyond that, it
// fails if it is significantly worse, with Bonferroni's correction for the number of tests,
// and is otherwise inconclusive. For a metric without a direction, both sides are worse.
func (c *Comparison) FailAbove(threshold float64) *Gate {
	if c.byDefault {
		c.findResults()
	}
	tests := 0
	for _, f := range c.Findings {
		tests += f.tests()
	}
	g := &Gate{
		Threshold:  threshold,
		Confidence: 1 - (1-summary.Confidence)/float64(max(1, tests)),
		Failures:   []string{},
		Unjudged:   []string{},
		Reasons:    []string{},
	}
	for _, label := range c.Missing {
		g.Failures = append(g.Failures, label+" is missing")
	}
	// A pair has a finding for each metric, and the same failed trials in all of them.
	failing := map[[3]string]bool{}
	fails := func(f Finding) bool {
		pair := [3]string{f.Label, f.Base.Name, f.Other.Name}
		if _, judged := failing[pair]; !judged {
			failing[pair] = g.judgeFailures(f)
		}
		return failing[pair]
	}
	for _, f := range c.unmeasured {
		fails(f)
	}
	for _, f := range c.Findings {
		alreadyFailing := fails(f)
		f = f.forGate()
		if f.Metric != c.Metric {
			f.Label += " (" + f.Metric + ")"
		}
		failure, doubt := g.judge(f)
		if !c.byDefault && threshold >= 1 && f.described.Better() == reports.Higher {
			doubt = fmt.Sprintf("%s cannot fall by more than %.4g%%, so this gate could never fail", f.Metric, threshold*100)
		}
		if failure != "" {
			g.Failures = append(g.Failures, f.Label+" "+failure)
		} else if doubt != "" && !alreadyFailing {
			g.abstain(f, doubt)
		}
	}
	c.Gate = g
	return g
}

func (f Finding) forGate() Finding {
	if f.withoutStrays == nil {
		return f
	}
	steady := *f.withoutStrays
	steady.changedInput = f.changedInput
	return steady
}

// isFlat says that all trials of both sides have one value, so that no test can fail them.
func (f Finding) isFlat() bool { return slices.Concat(f.Base.sample, f.Other.sample).Identical() }

// tests counts the finding's tests that chance could fail.
func (f Finding) tests() int {
	switch {
	case f.Exact || f.isFlat():
		return 0
	case f.means != nil && f.described.IsMedian():
		return 2
	default:
		return 1
	}
}

// judgeFailures says whether the other side fails more than the base does, beyond a stray timeout.
func (g *Gate) judgeFailures(f Finding) (failing bool) {
	significant := func(count func(Side) int) bool { return chanceOfExcess(f.Base, f.Other, count) <= (1-g.Confidence)/2 }
	how, sure := f.describeFailures(), f.failsAnew() || significant(failed)
	if !sure && !f.Other.failsMoreThan(f.Base) {
		how, sure = f.describeUndelivered(), significant(undelivering)
		if !sure && (f.Other.undelivering == 0 || f.Base.undelivering > 0) {
			return false
		}
	}
	// A busy host or another input may explain a timeout, but not a wrong result.
	excusable := f.Other.violations+f.Other.errors <= f.Base.violations+f.Base.errors
	switch {
	case excusable && f.changedInput != "":
		g.abstain(f, how+", but "+f.changedInput)
	case excusable && f.Other.busy > toleratedBusyShare:
		g.abstain(f, how+", but "+f.Other.Name+" "+hadHostBound)
	case !sure:
		g.abstain(f, how+mayBeChance)
	default:
		g.Failures = append(g.Failures, f.Label+" is newly failing: "+how)
	}
	return true
}

const mayBeChance = ", which may be chance: run more trials"

// exceeds says that a ratio is worse than the gate allows.
func (g *Gate) exceeds(m summary.Metric, ratio float64) bool {
	limit := g.Threshold + summary.Negligible
	return m.Better() != reports.Higher && ratio > 1+limit || m.Better() != reports.Lower && ratio < 1-limit
}

// judge says why a finding fails the gate, or else why it does not pass. Both are empty if it passes.
func (g *Gate) judge(f Finding) (failure, doubt string) {
	switch {
	case f.changedInput != "":
		return "", f.changedInput
	case f.hasNegative():
		return "", hasNegativeValues
	}
	excess, sure := g.excess(f)
	baseBusy, otherBusy := f.hostMayDecide(f.Base, f.contrast), f.hostMayDecide(f.Other, f.contrast)
	// A busy host only slows a side down, so a busy base cannot cause a failure. A base of survivors can.
	fails := sure && !otherBusy && !f.Base.failsMoreThan(f.Other)
	switch {
	case fails && f.described.Better() == "":
		return "has changed: " + excess, ""
	case fails:
		return "is worse: " + excess, ""
	case f.HostBound:
		return "", f.whichSides(baseBusy, otherBusy) + " " + hadHostBound
	case sure:
		return "", excess + ", but " + f.describeFailures()
	}
	return "", cmp.Or(g.blindness(f), unsure(excess), g.outlier(f))
}

func unsure(excess string) string {
	if excess == "" {
		return ""
	}
	return excess + mayBeChance
}

// excess describes a ratio that is over the limit, and is empty if none is.
// It is sure if that ratio's interval leaves out 1.
func (g *Gate) excess(f Finding) (text string, sure bool) {
	m := f.described
	test := func(c contrast, figure string) {
		if sure || c == nil || !g.exceeds(m, c.ratio()) {
			return
		}
		low, high, ok := c.interval(g.Confidence)
		sure = ok && !holdsOne(low, high)
		text = fmt.Sprintf("%s has %s times the %s of %s", f.Other.Name, formatRatio(c.ratio()), figure, f.Base.Name)
	}
	test(f.contrast, m.Title())
	if m == summary.Mean {
		test(f.means, m.Title())
	} else {
		test(f.means, "mean "+m.Label())
	}
	if text != "" && f.means != nil && m.IsMedian() {
		text += " (" + f.describeWorst() + ")"
	}
	return text, sure
}

func (f Finding) describeWorst() string {
	m := f.described
	return fmt.Sprintf("its worst trial has %s against %s", m.Format(f.worst(f.Other)), m.Format(f.worst(f.Base)))
}

// blindness says why a finding could not have shown a regression, if it could not.
func (g *Gate) blindness(f Finding) string {
	confidence := g.Confidence
	if f.isFlat() {
		confidence = summary.Confidence
	}
	low, high, ok := intervalOf(f.contrast, confidence)
	baseNever, otherNever := math.IsInf(f.Base.Value, 1), math.IsInf(f.Other.Value, 1)
	open := low == 0 || math.IsInf(high, 1)
	switch {
	case baseNever && otherNever:
		return "neither side finished, so there is nothing to compare"
	case baseNever && !math.IsNaN(f.Other.Value):
		return ""
	case !ok:
		return fmt.Sprintf("%s: %s", Undecided, f.shortfall(confidence))
	case open && byRank(f.contrast) && max(f.Base.Failed, f.Other.Failed) > 1 && (g.exceeds(f.described, low) || g.exceeds(f.described, high)):
		return fmt.Sprintf("its interval, %s to %s, is unbounded: run more trials", formatRatio(low), formatRatio(high))
	}
	return ""
}

// outlier describes a trial of a workload's own figure that is worse than the base's worst
// by more than the limit, and by more than the base's trials differ from each other.
func (g *Gate) outlier(f Finding) string {
	base, other := f.worst(f.Base), f.worst(f.Other)
	spread := f.Base.sample.Max() - f.Base.sample.Min()
	if f.described.IsOwn() && g.exceeds(f.described, quotient(other, base)) && math.Abs(other-base) > spread {
		return f.Other.Name + " is within the limit on average, but " + f.describeWorst() + mayBeChance
	}
	return ""
}

func (g *Gate) abstain(f Finding, reason string) {
	g.Unjudged, g.Reasons = append(g.Unjudged, f.Label), append(g.Reasons, reason)
}

func (g *Gate) lines() []string {
	outcome := "passed"
	if len(g.Failures) > 0 {
		outcome = "FAILED"
	} else if len(g.Unjudged) > 0 {
		outcome = "is inconclusive"
	}
	lines := []string{fmt.Sprintf("The gate at %.4g%% %s, with tests at %.6g%% confidence.", g.Threshold*100, outcome, g.Confidence*100)}
	for _, failure := range g.Failures {
		lines = append(lines, "FAILED: "+failure+".")
	}
	for i, reason := range g.Reasons {
		lines = append(lines, "Not judged: "+g.Unjudged[i]+": "+reason+".")
	}
	return lines
}
