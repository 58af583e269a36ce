package compare

import (
	"fmt"
	"slices"

	"github.com/aclements/go-moremath/stats"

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
	// Unjudged names the cells whose samples could not have failed the gate,
	// however bad. The gate passes only if both lists are empty.
	Unjudged []string `json:"unjudged"`
}

// FailAbove sets and returns the gate. A cell fails it when its interval, with
// Bonferroni's correction for the number of cells, lies wholly more than
// threshold to the worse side of 1.
func (c *Comparison) FailAbove(threshold float64) *Gate {
	g := &Gate{
		Threshold:  threshold,
		Confidence: 1 - (1-summary.Confidence)/float64(max(1, len(c.Findings))),
		Failures:   []string{},
		Unjudged:   []string{},
	}
	for _, label := range c.Missing {
		g.Failures = append(g.Failures, label+" is missing")
	}
	for _, f := range slices.Concat(c.Findings, c.unmeasured) {
		if !f.newlyFailing && chanceOfFailures(f.Base, f.Other) > (1-g.Confidence)/2 {
			continue
		}
		how := fmt.Sprintf("%s failed %d of %d trials, and %s %d of %d",
			f.Other.Name, f.Other.Failed, f.Other.Trials, f.Base.Name, f.Base.Failed, f.Base.Trials)
		if f.Other.Failed == 0 {
			how = f.Other.Name + " left messages undelivered"
		}
		g.Failures = append(g.Failures, f.Label+" is newly failing: "+how)
	}
	for _, f := range c.Findings {
		g.judge(f)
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

func (g *Gate) judge(f Finding) {
	var low, high float64
	ok := f.contrast != nil
	if ok {
		low, high, ok = f.contrast.interval(g.Confidence)
	}
	worse := low > 1+g.Threshold
	if summary.Metric(f.Metric).HigherIsBetter() {
		worse = high < 1-g.Threshold
	}
	switch {
	case !ok && !f.newlyFailing:
		g.Unjudged = append(g.Unjudged, f.Label)
	case ok && worse:
		g.Failures = append(g.Failures, fmt.Sprintf("%s is worse: %s has %s to %s times the %s of %s",
			f.Label, f.Other.Name, formatRatio(low), formatRatio(high), f.Metric, f.Base.Name))
	}
}

func (g *Gate) lines() []string {
	outcome := "passed"
	if len(g.Failures) > 0 {
		outcome = "FAILED"
	} else if len(g.Unjudged) > 0 {
		outcome = "could not judge"
	}
	lines := []string{fmt.Sprintf("The gate at %.4g%% %s, on intervals of %.6g%% confidence.", g.Threshold*100, outcome, g.Confidence*100)}
	for _, failure := range g.Failures {
		lines = append(lines, "FAILED: "+failure+".")
	}
	for _, label := range g.Unjudged {
		lines = append(lines, "Not judged: "+label+" has too few measurements for that confidence.")
	}
	return lines
}
