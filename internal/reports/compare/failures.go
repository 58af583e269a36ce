package compare

import (
	"fmt"
	"math"

	"github.com/aclements/go-moremath/stats"

	"github.com/lossybench/lossybench/internal/reports/summary"
)

// strayShare is the difference between two sides' shares of failed trials that one in twenty makes.
const strayShare = 0.05

// chanceOfExcess is Fisher's exact test: how likely it is that so many of some
// trials are the other side's, if both sides have them equally often.
func chanceOfExcess(base, other Side, count func(Side) int) float64 {
	if count(other) == 0 {
		return 1
	}
	excess := stats.HypergeometicDist{N: base.Trials + other.Trials, K: count(base) + count(other), Draws: other.Trials}
	return 1 - excess.CDF(float64(count(other)-1))
}

func failed(s Side) int       { return s.Failed }
func undelivering(s Side) int { return s.undelivering }

func (s Side) failedShare() float64 { return float64(s.Failed) / float64(max(1, s.Trials)) }

// failsMoreThan allows for a stray failure: one trial, or one in twenty unless that is significant.
func (s Side) failsMoreThan(rival Side) bool {
	stray := math.Max(strayShare, 1/float64(max(1, min(s.Trials, rival.Trials))))
	return s.failedShare()-rival.failedShare() > stray+summary.Negligible ||
		chanceOfExcess(rival, s, failed) <= (1-summary.Confidence)/2
}

func (f Finding) unequalFailures() bool {
	return f.Base.failsMoreThan(f.Other) || f.Other.failsMoreThan(f.Base)
}

// failuresMayDecide says that the side which fails more may look good only because its bad
// trials failed. It may still lose a comparison in which every trial is ranked.
func (f Finding) failuresMayDecide() bool {
	allRanked := len(f.Base.sample) == f.Base.Trials && len(f.Other.sample) == f.Other.Trials
	switch {
	case f.Other.failsMoreThan(f.Base):
		return !allRanked || f.Verdict != Worse
	case f.Base.failsMoreThan(f.Other):
		return !allRanked || f.Verdict != Better
	}
	return false
}

// failsAnew says that the other side has a kind of failure that chance does not excuse, and the base has not.
func (f Finding) failsAnew() bool {
	base, other := f.Base, f.Other
	return other.violations > 0 && base.violations == 0 || other.errors > 0 && base.errors == 0 ||
		other.Failed == other.Trials && base.Failed < base.Trials
}

func (f Finding) describeFailures() string {
	return fmt.Sprintf("%s failed %d of %d trials, and %s %d of %d",
		f.Other.Name, f.Other.Failed, f.Other.Trials, f.Base.Name, f.Base.Failed, f.Base.Trials)
}

func (f Finding) describeUndelivered() string {
	return fmt.Sprintf("%s left messages undelivered in %d of %d trials, and %s in %d of %d",
		f.Other.Name, f.Other.undelivering, f.Other.Trials, f.Base.Name, f.Base.undelivering, f.Base.Trials)
}
