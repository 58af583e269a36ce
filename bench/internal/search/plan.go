package search

import (
	"math"
	"slices"
)

const (
	// The first scan has 5 values. If all are on one side, a second brings them to 9.
	firstScan, secondScan = 2, 3
	// leastLooks are enough to bound two medians.
	leastLooks = 2
	// leastPatience is the number of looks that a value gets before others are tried beside it.
	leastPatience = 3
	// nearZero is the share of the range below which a bracket that starts at zero is narrow.
	nearZero = 0.001
)

// A point is a value that has cells.
type point struct {
	value float64
	// looks counts those for which it has all trials, and side is the verdict of the last.
	looks int
	side  side
}

// A plan chooses the value that gets the next look. It has no memory, so
// a search that is resumed goes on as it would have.
type plan struct {
	scale
	within float64
	// points is in rising order.
	points []point
}

// brackets lists the stretches from a point on one side to the next point on the other.
func (p plan) brackets() (all [][]point) {
	last := -1
	for i, at := range p.points {
		if !at.side.isShown() {
			continue
		}
		if last >= 0 && at.side != p.points[last].side {
			all = append(all, p.points[last:i+1])
		}
		last = i
	}
	return all
}

// isClose says that a bracket is as narrow as was asked.
func (p plan) isClose(bracket []point) bool {
	low, high := bracket[0].value, bracket[len(bracket)-1].value
	return high <= rounded(low*(1+p.within), exactDigits) || low == 0 && high <= p.last*nearZero
}

// isNarrow also holds if the range's step leaves nothing to try in a bracket.
func (p plan) isNarrow(bracket []point) bool {
	for i, high := range bracket[1:] {
		_, hasRoom := p.middle(bracket[i].value, high.value)
		if hasRoom || high.side == undecided {
			return p.isClose(bracket)
		}
	}
	return true
}

// next is not ok when no trial could tell more.
func (p plan) next() (value float64, ok bool) {
	for _, at := range p.points {
		if at.side == undecided && at.looks < leastLooks {
			return at.value, true
		}
	}
	brackets := p.brackets()
	switch {
	case len(brackets) == 0:
		return p.scan()
	case p.isNarrow(brackets[0]):
		return 0, false
	default:
		return p.narrow(brackets[0])
	}
}

// scan looks for any two values on different sides.
func (p plan) scan() (value float64, ok bool) {
	open := undecidedOf(p.points)
	// While trials are hard to decide, further values would only spread the budget thinner.
	if len(open) > 1 || len(open) == 1 && open[0].looks < leastPatience {
		return leastTried(open...).value, true
	}
	for _, value := range p.spread(secondScan) {
		if !slices.ContainsFunc(p.points, func(at point) bool { return at.value == value }) {
			return value, true
		}
	}
	if len(open) == 0 {
		return 0, false
	}
	return leastTried(open...).value, true
}

// narrow halves a bracket until a value stays undecided. That value is near the boundary,
// where a verdict may never come, so the search then closes in on it from both sides.
func (p plan) narrow(bracket []point) (value float64, ok bool) {
	open, hasRoom := undecidedOf(bracket), len(p.points) < mostValues
	if len(bracket) == 2 {
		value, ok = p.middle(bracket[0].value, bracket[1].value)
		return value, ok && hasRoom
	}
	patience := leastPatience
	for _, at := range open {
		patience = max(patience, at.looks)
	}
	var outer point
	if len(open) > 0 {
		outer = leastTried(open[0], open[len(open)-1])
		if outer.looks < patience {
			return outer.value, true
		}
	}
	value, ok = p.flank(bracket)
	if ok && hasRoom {
		return value, true
	}
	return outer.value, len(open) > 0
}

// flank finds a value between an end of the bracket and the undecided core. The further
// it is from the core, the fewer trials it takes, so it is no nearer than a narrow bracket needs.
func (p plan) flank(bracket []point) (value float64, ok bool) {
	low, coreLow := bracket[0].value, bracket[1].value
	coreHigh, high := bracket[len(bracket)-2].value, bracket[len(bracket)-1].value
	below, core, above := math.Log(coreLow/low), math.Log(coreHigh/coreLow), math.Log(high/coreHigh)
	spare := math.Log1p(p.within) - core
	distance := func(gap, otherGap float64) (float64, bool) {
		allowed := spare - min(otherGap, spare/2)
		return max(min(gap/2, math.Ln2), 0.95*allowed), gap > max(core, allowed)
	}
	down, isLowFar := distance(below, above)
	up, isHighFar := distance(above, below)
	lower, hasLower := p.pick(low, coreLow, coreLow*math.Exp(-down), down/20)
	higher, hasHigher := p.pick(coreHigh, high, coreHigh*math.Exp(up), up/20)
	hasLower = hasLower && isLowFar && (low > 0 || coreLow > p.last*nearZero)
	hasHigher = hasHigher && isHighFar
	if hasHigher && (above > below || !hasLower) {
		return higher, true
	}
	return lower, hasLower
}

func undecidedOf(points []point) []point {
	return slices.DeleteFunc(slices.Clone(points), func(at point) bool { return at.side != undecided })
}

func leastTried(points ...point) point {
	return slices.MinFunc(points, func(a, b point) int { return a.looks - b.looks })
}
