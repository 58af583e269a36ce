package chart

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

const (
	// logSpan is the ratio of largest to smallest value from which small ones
	// would be lost on a linear axis.
	logSpan = 25
	// margin keeps markers off the edges, as a share of the axis.
	margin = 0.05
)

// apply gives a gonum axis its scale, range and ticks for these values. A tick's
// label needs labelRoom, as a share of the axis.
func (a Axis) apply(to *plot.Axis, values []float64, labelRoom vg.Length) {
	values = slices.DeleteFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
	low, high := 0.0, 0.0
	if len(values) > 0 {
		low, high = slices.Min(values), slices.Max(values)
	}
	to.Label.Text = a.Label
	var ticks []Tick
	switch {
	case a.Share:
		to.Min, to.Max = 0, 1+margin/2
		ticks = a.named(0, 0.25, 0.5, 0.75, 1)
	case a.Tail:
		const leastDepth = 0.1
		low = min(cmp.Or(low, leastDepth), leastDepth)
		room := math.Pow(1/low, margin)
		to.Min, to.Max, to.Scale = low/room, room, plot.LogScale{}
		ticks = a.named(logTicks(to.Min, to.Max)...)
	case !a.Linear && low > 0 && high >= logSpan*low:
		room := math.Pow(high/low, margin)
		to.Min, to.Max, to.Scale = low/room, high*room, plot.LogScale{}
		to.Label.Text += " (log scale)"
		if a.Ticks == nil {
			ticks = a.named(logTicks(to.Min, to.Max)...)
		}
	case a.Ticks != nil:
		room := (high - low) * margin
		to.Min, to.Max = low-room, high+room
	case low < 0:
		high = max(high, 0)
		room := (high - low) * margin
		to.Min, to.Max = low-room, high+room
		ticks = a.named(linearTicks(to.Min, to.Max)...)
	case high <= 0:
		to.Min, to.Max = 0, 1
		ticks = a.named(0)
	default:
		to.Min, to.Max = 0, high*(1+margin)
		ticks = a.named(linearTicks(0, to.Max)...)
	}
	if a.Ticks != nil {
		ticks = a.Ticks
	}
	to.Tick.Marker = spaced(to, ticks, float64(labelRoom))
}

func (a Axis) named(values ...float64) []Tick {
	ticks := make([]Tick, len(values))
	for i, v := range values {
		ticks[i] = Tick{v, a.Format(v)}
	}
	return ticks
}

// spaced leaves without a label each tick that is too close to the one before.
func spaced(axis *plot.Axis, ticks []Tick, labelRoom float64) plot.ConstantTicks {
	var marks plot.ConstantTicks
	last := math.Inf(-1)
	for _, t := range ticks {
		mark := plot.Tick{Value: t.Value}
		if at := axis.Norm(t.Value); at-last >= labelRoom {
			mark.Label, last = t.Label, at
		}
		marks = append(marks, mark)
	}
	return marks
}

// RoundStep is the least of 1, 2 or 5 times a power of ten that cuts a span
// into no more than the given number of parts.
func RoundStep(span float64, parts int) float64 {
	least := span / float64(parts)
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}

func linearTicks(low, high float64) []float64 {
	var values []float64
	step := RoundStep(high-low, 7)
	for i := math.Ceil(low / step); i*step <= high; i++ {
		values = append(values, i*step)
	}
	return values
}

func logTicks(low, high float64) []float64 {
	factors := []float64{1}
	if high/low < 1000 {
		factors = []float64{1, 3}
	}
	var values []float64
	for exponent := math.Floor(math.Log10(low)); exponent <= math.Log10(high); exponent++ {
		for _, factor := range factors {
			if v := factor * math.Pow(10, exponent); low <= v && v <= high {
				values = append(values, v)
			}
		}
	}
	return values
}
