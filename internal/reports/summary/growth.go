package summary

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// minSizes leaves a line one degree of freedom for its error.
const minSizes = 3

// A Fit says that a metric grows as Factor × n^Exponent.
type Fit struct {
	// Series holds the cells that were fitted.
	Series
	Metric           Metric
	Factor, Exponent float64
	// Low and High bound the exponent's 95% interval, which comes from how far
	// the cells lie from the line. They are NaN if a cell has too few stalls or samples for its own.
	Low, High float64
	// Exact says that every cell is. There is then no interval.
	Exact bool
	// HostBound says that the host set some of the trials.
	HostBound bool
}

// Growth fits a line to the logarithms of a metric and of the node count, in
// each series with at least three sizes. A series in which some size never
// finished has no fit, since the rest would understate the growth.
func (s *Summary) Growth(m Metric) []Fit {
	var fits []Fit
	for _, series := range s.Along(Nodes) {
		if fit, ok := fitGrowth(series, m); ok {
			fits = append(fits, fit)
		}
	}
	return fits
}

func fitGrowth(series Series, m Metric) (Fit, bool) {
	fit := Fit{Series: Series{Label: series.Label}, Metric: m, Exact: true}
	var x, y []float64
	bounded := true
	for _, c := range series.Cells {
		e := c.Estimate(m)
		value := e.Value
		if math.IsInf(value, 1) {
			return fit, false
		}
		if value > 0 && c.Nodes > 1 { // a lone node sends nothing, and lies on no such line
			x, y = append(x, math.Log(float64(c.Nodes))), append(y, math.Log(value))
			fit.Cells = append(fit.Cells, c)
			fit.Exact, bounded = fit.Exact && e.Exact, bounded && e.Needed <= MinTrials
			fit.HostBound = fit.HostBound || c.HostBound > 0
		}
	}
	if len(x) < minSizes {
		return fit, false
	}
	intercept, slope := stat.LinearRegression(x, y, nil, false)
	var residual float64
	for i := range x {
		miss := y[i] - intercept - slope*x[i]
		residual += miss * miss
	}
	n := float64(len(x))
	reach := StudentT(Confidence, n-2) * math.Sqrt(residual/(n-2)/(stat.Variance(x, nil)*(n-1)))
	if fit.Exact || !bounded {
		reach = math.NaN()
	}
	fit.Factor, fit.Exponent, fit.Low, fit.High = math.Exp(intercept), slope, slope-reach, slope+reach
	return fit, true
}
