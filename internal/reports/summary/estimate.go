package summary

import (
	"math"
	"slices"

	"github.com/montanaflynn/stats"
	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/lossybench/lossybench/internal/reports"
)

const (
	// Confidence is that of every interval but a gate's.
	Confidence = 0.95
	// MinTrials is the least number whose range holds the median with that confidence.
	MinTrials = 6

	// risk is the chance that one end of an interval misses.
	risk = (1 - Confidence) / 2

	// Negligible is the share by which equal values may differ. In virtual time,
	// equal latencies can differ by a few nanoseconds.
	Negligible = 1e-5
)

// A Sample holds a value for each trial. Its figures are NaN if it is empty.
type Sample []float64

// Median is the middle value, or the mean of the middle two.
func (s Sample) Median() float64 { return orNaN(stats.Median(stats.Float64Data(s))) }

// Mean is the average, which rounding must not lift above the largest value.
func (s Sample) Mean() float64 { return min(orNaN(stats.Mean(stats.Float64Data(s))), s.Max()) }

// Sum adds the values up.
func (s Sample) Sum() float64 { return orNaN(stats.Sum(stats.Float64Data(s))) }

// Max is the largest value.
func (s Sample) Max() float64 { return orNaN(stats.Max(stats.Float64Data(s))) }

// Min is the smallest value.
func (s Sample) Min() float64 { return orNaN(stats.Min(stats.Float64Data(s))) }

// Worst is the lowest value where higher is better, and otherwise the highest.
func (s Sample) Worst(better reports.Direction) float64 {
	if better == reports.Higher {
		return s.Min()
	}
	return s.Max()
}

// Identical says that all values are the same finite number.
func (s Sample) Identical() bool {
	return finite(s.Min()) && s.Max()-s.Min() <= Negligible*math.Abs(s.Min())
}

// StandardError is that of the mean.
func (s Sample) StandardError() float64 {
	return orNaN(stats.StandardDeviationSample(stats.Float64Data(s))) / math.Sqrt(float64(len(s)))
}

func orNaN(value float64, err error) float64 {
	if err != nil {
		return math.NaN()
	}
	return value
}

// Sample returns the metric of each trial that has it, in rising order.
func (c *Cell) Sample(m Metric) Sample { return c.InOrder(m).Sorted() }

// Sorted returns the values in rising order.
func (s Sample) Sorted() Sample { return slices.Sorted(slices.Values(s)) }

// InOrder is like [Cell.Sample], but keeps the order of the trials.
func (c *Cell) InOrder(m Metric) Sample {
	sample, d := make(Sample, 0, len(c.Trials)), m.describe()
	for _, t := range c.Trials {
		if value, ok := d.of(t); ok {
			sample = append(sample, value)
		}
	}
	return sample
}

// Has says that the metric means something for the cell. Timeouts show that
// only in the metric's scope, and only while no trial has ended well.
func (c *Cell) Has(m Metric) bool {
	if m.IsPercentile() {
		m = Mean // a sample too small for a percentile still has latencies
	}
	d := m.describe()
	timeoutsShow := d.timeout == measuredAnyway || d.timeout == keptIfStored || d.scope != someWorkloads && c.OK == 0
	return slices.ContainsFunc(c.Trials, func(t *reports.Trial) bool {
		_, ok := d.of(t)
		return ok && (t.Status != reports.StatusTimeout || timeoutsShow)
	})
}

// An Estimate is a cell's value of a metric, and how sure that is.
type Estimate struct {
	// Value is NaN if the cell lacks the metric, or has too few samples for it.
	Value float64
	// Low and High bound the 95% interval, and are NaN if there is none. High
	// is +Inf when the interval reaches what never finished.
	Low, High float64
	// Exact says that every trial gave this value, and that no chance was at work
	// on the link. There is then no interval.
	Exact bool
	// Trials is the number that the estimate rests on. Needed is the number that
	// would give it an interval, and is 0 unless more trials are what it lacks.
	Trials, Needed int
	// RelativeError is the standard error over Value, for a mean or a rate.
	RelativeError float64
	// Bounds gives the interval of a mean or a percentile at any confidence, and is otherwise nil.
	// Like RelativeError, it also serves to test two cells that have too few stalls for an interval.
	Bounds func(confidence float64) (low, high float64)
}

// Known says that there is a value, which may be +Inf.
func (e Estimate) Known() bool { return !math.IsNaN(e.Value) }

// HasInterval says that Low and High are set.
func (e Estimate) HasInterval() bool { return !math.IsNaN(e.Low) }

func point(value float64, trials int) Estimate {
	return Estimate{Value: value, Low: math.NaN(), High: math.NaN(), Trials: trials, RelativeError: math.NaN()}
}

// needing withholds the interval of an estimate that rests on fewer trials.
func (e Estimate) needing(trials int) Estimate {
	if e.Trials < trials {
		e.Low, e.High, e.Needed = math.NaN(), math.NaN(), max(e.Needed, trials)
	}
	return e
}

// Estimate gives the cell's value of a metric, with an interval where the trials support one.
func (c *Cell) Estimate(m Metric) Estimate {
	if !c.Has(m) {
		return point(math.NaN(), 0)
	}
	e := c.estimate(m)
	if e.Known() && c.IsExact(m) {
		e.Low, e.High, e.Needed, e.Exact = math.NaN(), math.NaN(), 0, true
		e.Bounds = func(float64) (low, high float64) { return e.Value, e.Value }
	}
	return e
}

func (c *Cell) estimate(m Metric) Estimate {
	switch {
	case m == Mean:
		sample := c.Sample(m)
		return sample.EstimateMean().needing(max(c.trialsToMeetLoss(sample), c.trialsToMeetEachNode(sample)))
	case m.IsPercentile() && c.Loads > 0:
		return estimateTailOfMessages(m.share, c.histograms()).needing(c.trialsToMeetLoss(c.Sample(Mean)))
	case m.IsPercentile():
		return estimateTailOfTrials(m.share, c.Histogram())
	case m.IsRate():
		return c.estimateRate(m.describe())
	default:
		return c.Sample(m).EstimateMedian()
	}
}

// Value is that of [Cell.Estimate], without the work of a percentile's interval.
func (c *Cell) Value(m Metric) float64 {
	if m.IsPercentile() {
		return c.Percentile(m.share)
	}
	return c.Estimate(m).Value
}

// estimateRate divides all events by all time. A median would be zero for events
// that most trials lack. Events come in bursts, so the error is taken over trials.
func (c *Cell) estimateRate(d *description) Estimate {
	var rates, times Sample
	var events float64
	for _, t := range c.Trials {
		if rate, ok := d.of(t); ok {
			rates, times, events = append(rates, rate), append(times, d.exposure(t)), events+rate*d.exposure(t)
		}
	}
	e := point(events/times.Sum(), len(rates))
	if len(rates) < MinTrials {
		return e.needing(MinTrials)
	}
	if events == 0 {
		e.Low, e.High = 0, -math.Log(risk)/times.Sum() // the highest Poisson rate that may well give no event
		return e
	}
	var squares float64
	for i, rate := range rates {
		excess := (rate - e.Value) * times[i]
		squares += excess * excess
	}
	n := float64(len(rates))
	e.RelativeError = math.Sqrt(squares*n/(n-1)) / events
	factor := math.Exp(StudentT(Confidence, n-1) * e.RelativeError)
	e.Low, e.High = e.Value/factor, e.Value*factor
	return e
}

// EstimateMedian bounds the median by two of the values, and so assumes
// nothing of their distribution.
func (s Sample) EstimateMedian() Estimate {
	e := point(s.Median(), len(s))
	if len(s) < MinTrials {
		return e.needing(MinTrials)
	}
	interval := benchmath.AssumeNothing.Summary(benchmath.NewSample(slices.Clone(s), &benchmath.DefaultThresholds), Confidence)
	e.Low, e.High = interval.Lo, interval.Hi
	return e
}

// EstimateMean uses Student's t. A sample that is short of stalls has both a low mean and
// a small error, so each end of the interval counts the most extreme value on its side twice.
func (s Sample) EstimateMean() Estimate {
	e := point(s.Mean(), len(s))
	if !finite(e.Value) {
		return e
	}
	if len(s) < MinTrials {
		return e.needing(MinTrials)
	}
	lower, upper := s.with(s.Min()), s.with(s.Max())
	least, lowError, highError := s.Min(), lower.StandardError(), upper.StandardError()
	lowMean, highMean := lower.Mean(), upper.Mean()
	e.Bounds = func(confidence float64) (low, high float64) {
		t := StudentT(confidence, float64(len(s)-1))
		return max(least, lowMean-t*lowError), highMean + t*highError
	}
	e.Low, e.High = e.Bounds(Confidence)
	e.RelativeError = 0
	if s.Max() > s.Min() {
		e.RelativeError = s.StandardError() / e.Value
	}
	return e
}

func (s Sample) with(value float64) Sample { return append(slices.Clip(s), value) }

// StudentT is how many standard errors a two-sided interval reaches each way.
func StudentT(confidence, freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1 + confidence) / 2)
}
