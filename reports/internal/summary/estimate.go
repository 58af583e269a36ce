package summary

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/montanaflynn/stats"
	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/lossybench/lossybench/reports"
)

const (
	// Confidence is that of every interval but a gate's.
	Confidence = 0.95
	// MinTrials is the least number whose range holds the median with that confidence.
	MinTrials = 6

	// risk is the chance that one end of an interval misses.
	risk = (1 - Confidence) / 2
	// resamples puts the error of a standard error at about 4%.
	resamples = 400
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

func orNaN(value float64, err error) float64 {
	if err != nil {
		return math.NaN()
	}
	return value
}

// Sample returns the metric of each trial that has it, in rising order.
func (c *Cell) Sample(m Metric) Sample {
	sample, d := make(Sample, 0, len(c.Trials)), m.describe()
	for _, t := range c.Trials {
		if value, ok := d.of(t); ok {
			sample = append(sample, value)
		}
	}
	slices.Sort(sample)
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

// TrialsNeeded is the least number of trials that give the metric an interval.
func (c *Cell) TrialsNeeded(m Metric) int {
	if m.IsPercentile() && c.Loads == 0 {
		// The chance that every trial falls on one side of the true percentile must be within the risk.
		return int(math.Ceil(math.Log(risk) / math.Log(max(m.share, 1-m.share))))
	}
	return MinTrials
}

// SamplesNeeded is the least number of latencies that give a percentile a value.
func (m Metric) SamplesNeeded() int { return int(math.Ceil((1 - rankSlack) / (1 - m.share))) }

// An Estimate is a cell's value of a metric, and how sure that is.
type Estimate struct {
	// Value is NaN if the cell lacks the metric, or has too few samples for it.
	Value float64
	// Low and High bound the 95% interval, and are NaN if there is none. High
	// is +Inf when the interval reaches what never finished.
	Low, High float64
	// Trials is the number that the estimate rests on.
	Trials int
	// RelativeError is the standard error over Value, for a mean or a percentile
	// that has a finite interval. Medians are compared by rank instead.
	RelativeError float64
}

// Known says that there is a value, which may be +Inf.
func (e Estimate) Known() bool { return !math.IsNaN(e.Value) }

// HasInterval says that Low and High are set.
func (e Estimate) HasInterval() bool { return !math.IsNaN(e.Low) }

func point(value float64, trials int) Estimate {
	return Estimate{Value: value, Low: math.NaN(), High: math.NaN(), Trials: trials, RelativeError: math.NaN()}
}

// Estimate gives the cell's value of a metric, with an interval from six trials up.
func (c *Cell) Estimate(m Metric) Estimate {
	switch {
	case !c.Has(m):
		return point(math.NaN(), 0)
	case m == Mean:
		return c.Sample(m).EstimateMean()
	case m.IsPercentile() && c.Loads > 0:
		return estimateTailOfMessages(m.share, c.histograms())
	case m.IsPercentile():
		return estimateTailOfTrials(m.share, c.Percentile(m.share), c.Sample(Latency))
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
		return e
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
	return e.within(math.Sqrt(squares*n/(n-1)) / events)
}

// EstimateMedian bounds the median by two of the values, and so assumes
// nothing of their distribution.
func (s Sample) EstimateMedian() Estimate {
	e := point(s.Median(), len(s))
	if len(s) >= MinTrials {
		interval := benchmath.AssumeNothing.Summary(benchmath.NewSample(slices.Clone(s), &benchmath.DefaultThresholds), Confidence)
		e.Low, e.High = interval.Lo, interval.Hi
	}
	return e
}

// EstimateMean uses Student's t on the logarithm of the mean, which keeps the
// interval positive and longer on the side of the stalls.
func (s Sample) EstimateMean() Estimate {
	e := point(s.Mean(), len(s))
	if len(s) < MinTrials || !finite(e.Value) {
		return e
	}
	deviation := orNaN(stats.StandardDeviationSample(stats.Float64Data(s)))
	if s.Max() == slices.Min(s) {
		return e.within(0)
	}
	return e.within(deviation / math.Sqrt(float64(len(s))) / e.Value)
}

func (e Estimate) within(relativeError float64) Estimate {
	factor := math.Exp(StudentT(Confidence, float64(e.Trials-1)) * relativeError)
	e.Low, e.High, e.RelativeError = e.Value/factor, e.Value*factor, relativeError
	return e
}

// StudentT is how many standard errors a two-sided interval reaches each way.
func StudentT(confidence, freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1 + confidence) / 2)
}

// estimateTailOfTrials bounds a percentile by two of the sorted values, which
// takes some hundreds of them for p99.
func estimateTailOfTrials(share, value float64, sorted Sample) Estimate {
	e := point(value, len(sorted))
	if !e.Known() {
		return e
	}
	// The trials below the true percentile are binomial; each end may miss by half the risk.
	below := distuv.Binomial{N: float64(len(sorted)), P: share}
	low := sort.Search(len(sorted), func(k int) bool { return below.CDF(float64(k)) > risk }) - 1
	high := sort.Search(len(sorted), func(k int) bool { return below.CDF(float64(k)) >= 1-risk })
	if low < 0 || high == len(sorted) {
		return e
	}
	e.Low, e.High = sorted[low], sorted[high]
	if reach := max(math.Log(e.High/value), math.Log(value/e.Low)); finite(reach) {
		e.RelativeError = reach / distuv.UnitNormal.Quantile(1-risk)
	}
	return e
}

// estimateTailOfMessages resamples whole trials. One stall delays many
// messages, so treating messages as independent would give far too short an interval.
func estimateTailOfMessages(share float64, trials []Histogram) Estimate {
	merged := merge(trials)
	value, _ := merged.Quantile(share)
	e := point(value, len(trials))
	if len(trials) < MinTrials || !finite(value) || value <= 0 {
		return e
	}
	buckets := make([][]int, len(trials))
	for i, h := range trials {
		for _, latency := range h.Values {
			bucket, _ := slices.BinarySearch(merged.Values, latency)
			buckets[i] = append(buckets[i], bucket)
		}
	}
	random := rand.New(rand.NewPCG(1, 2)) // the same results always give the same report
	var tails Sample
	for range resamples {
		clear(merged.Counts)
		merged.Never = 0
		for range trials {
			pick := random.IntN(len(trials))
			merged.Never += trials[pick].Never
			for i, bucket := range buckets[pick] {
				merged.Counts[bucket] += trials[pick].Counts[i]
			}
		}
		if tail, ok := merged.Quantile(share); ok {
			tails = append(tails, math.Log(tail))
		}
	}
	// Resampling n trials understates their variance by (n-1)/n.
	n := float64(len(trials))
	spread := orNaN(stats.StandardDeviationSample(stats.Float64Data(tails))) * math.Sqrt(n/(n-1))
	if !finite(spread) {
		return e // some resamples end among the undelivered
	}
	return e.within(spread)
}
