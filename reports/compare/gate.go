package compare

import (
	"fmt"
	"math"

	"github.com/aclements/go-moremath/stats"

	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/reports/internal/summary"
)

// A Gate is a comparison's verdict for continuous integration.
type Gate struct {
	// Threshold is the share by which a cell may be worse.
	Threshold float64 `json:"threshold"`
	// Confidence is that of each interval, raised so that 95% holds for all together.
	Confidence float64 `json:"confidence"`
	// Failures gives each cell that is worse, missing or newly failing.
	Failures []string `json:"failures"`
	// Unjudged names the cells for which the gate is inconclusive. The gate
	// passes only if both lists are empty.
	Unjudged []string `json:"unjudged"`
	// Reasons gives the reason for each of Unjudged.
	Reasons []string `json:"reasons"`
}

// FailAbove sets and returns the gate. A cell fails it when its interval, with
// Bonferroni's correction for the number of cells, lies wholly more than
// threshold to the worse side of 1. For a metric without a direction, both sides are worse.
func (c *Comparison) FailAbove(threshold float64) *Gate {
	g := &Gate{
		Threshold:  threshold,
		Confidence: 1 - (1-summary.Confidence)/float64(max(1, len(c.Findings))),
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
		if f.Metric != c.Metric {
			f.Label += " (" + f.Metric + ")"
		}
		g.judge(f, alreadyFailing)
	}
	c.Gate = g
	return g
}

// chanceOfFailures is Fisher's exact test: how likely it is that so many of the
// failures are the other side's, if both sides fail equally often.
func chanceOfFailures(base, other Side) float64 {
	if other.Failed == 0 {
		return 1
	}
	failures := stats.HypergeometicDist{N: base.Trials + other.Trials, K: base.Failed + other.Failed, Draws: other.Trials}
	return 1 - failures.CDF(float64(other.Failed-1))
}

// judgeFailures says whether the other side fails more than the base does.
func (g *Gate) judgeFailures(f Finding) (failing bool) {
	if !f.newlyFailing && chanceOfFailures(f.Base, f.Other) > (1-g.Confidence)/2 {
		return false
	}
	how := fmt.Sprintf("%s failed %d of %d trials, and %s %d of %d",
		f.Other.Name, f.Other.Failed, f.Other.Trials, f.Base.Name, f.Base.Failed, f.Base.Trials)
	if f.Other.Failed == 0 {
		how = f.Other.Name + " left messages undelivered"
	}
	switch {
	case !f.moreErrors && f.changedInput != "":
		g.abstain(f, how+", but "+f.changedInput)
	case !f.moreErrors && f.otherBusy > toleratedBusyShare:
		g.abstain(f, how+", but "+f.Other.Name+" "+hadHostBound)
	default:
		g.Failures = append(g.Failures, f.Label+" is newly failing: "+how)
	}
	return true
}

// judge gives no reason to abstain from a cell that is already listed as failing.
func (g *Gate) judge(f Finding, failing bool) {
	low, high, ok := f.interval(g.Confidence)
	// Ratios from least to most are acceptable.
	least, most, fault := 1-g.Threshold, 1+g.Threshold, "is worse"
	switch f.metric().Better() {
	case reports.Lower:
		least = 0
	case reports.Higher:
		most = math.Inf(1)
	default:
		fault = "has changed"
	}
	worse, acceptable := low > most || high < least, low >= least && high <= most
	switch {
	// A busy host only slows a side down, so a busy base cannot cause a failure.
	case ok && worse && f.changedInput == "" && !f.hostMayDecide(f.otherBusy):
		g.Failures = append(g.Failures, fmt.Sprintf("%s %s: %s has %s to %s times the %s of %s",
			f.Label, fault, f.Other.Name, formatRatio(low), formatRatio(high), f.Metric, f.Base.Name))
	case failing:
	case f.changedInput != "":
		g.abstain(f, f.changedInput)
	case f.negative:
		g.abstain(f, hasNegativeValues)
	case least <= 0 && math.IsInf(most, 1):
		g.abstain(f, fmt.Sprintf("%s cannot fall by more than %.4g%%, so this gate could never fail", f.Metric, g.Threshold*100))
	case f.HostBound:
		g.abstain(f, f.whichSides(f.hostMayDecide(f.baseBusy), f.hostMayDecide(f.otherBusy))+" "+hadHostBound)
	case !ok:
		g.abstain(f, fmt.Sprintf("%s: %s", Undecided, f.shortfall(g.Confidence)))
	case math.IsInf(f.Base.Value, 1) && math.IsInf(f.Other.Value, 1):
		g.abstain(f, "neither side finished, so there is nothing to compare")
	case !acceptable && (low == 0 || math.IsInf(high, 1)):
		g.abstain(f, fmt.Sprintf("its interval, %s to %s, is unbounded: run more trials", formatRatio(low), formatRatio(high)))
	}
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
	lines := []string{fmt.Sprintf("The gate at %.4g%% %s, on intervals of %.6g%% confidence.", g.Threshold*100, outcome, g.Confidence*100)}
	for _, failure := range g.Failures {
		lines = append(lines, "FAILED: "+failure+".")
	}
	for i, reason := range g.Reasons {
		lines = append(lines, "Not judged: "+g.Unjudged[i]+": "+reason+".")
	}
	return lines
}
