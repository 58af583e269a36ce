package search

import (
	"fmt"
	"math"
	"strconv"

	"github.com/lossybench/lossybench/internal/base/units"
)

// A scale is the values that a search may try, in the unit in which the range was written.
type scale struct {
	first, last float64
	// step is 0 if any value will do.
	step float64
	unit string
}

func parseScale(text string) (scale, error) {
	r, err := units.ParseRange(text)
	if err != nil {
		return scale{}, err
	}
	s := scale{unit: r.Unit}
	s.first, _ = r.First.Float64()
	s.last, _ = r.Last.Float64()
	sizes, _ := units.Scales(r.Unit)
	if r.Step != nil {
		s.step, _ = r.Step.Float64()
	} else if sizes[r.Unit] == 1 {
		s.step = 1 // There is no half of a byte.
	}
	if s.first < 0 || s.first == s.last {
		return s, fmt.Errorf("the range %.60q must start at 0 or above, and end above its start", text)
	}
	return s, nil
}

func (s scale) text(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) + s.unit }

// exactDigits are fewer than a float has, so rounding to them undoes the noise of binary arithmetic.
const exactDigits = 12

func rounded(value float64, digits int) float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return value
}

// pick returns the roundest value that lies strictly between low and high, and within
// a share of the target. Failing that, it takes the nearest step.
func (s scale) pick(low, high, target, slack float64) (value float64, ok bool) {
	for digits := 1; digits <= exactDigits; digits++ {
		value = s.snap(low, high, rounded(target, digits))
		ok = low < value && value < high
		if ok && math.Abs(value-target) <= slack*target {
			break
		}
	}
	return value, ok
}

// snap moves a value to the nearest step between low and high, if there is one.
func (s scale) snap(low, high, value float64) float64 {
	if s.step == 0 {
		return value
	}
	steps := func(value float64) float64 { return rounded((value-s.first)/s.step, exactDigits) }
	nearest := min(max(math.Round(steps(value)), math.Floor(steps(low))+1), math.Ceil(steps(high))-1)
	return rounded(s.first+nearest*s.step, exactDigits)
}

// middle is geometric, since a bracket's width is a ratio. Zero has no ratio.
func (s scale) middle(low, high float64) (value float64, ok bool) {
	if low == 0 {
		return s.pick(low, high, high/2, 0.2)
	}
	return s.pick(low, high, math.Sqrt(low*high), min(0.2, math.Log(high/low)/10))
}

// spread returns the ends of the range and values between them, each pass halving every gap.
func (s scale) spread(passes int) []float64 {
	values := []float64{s.first, s.last}
	for range passes {
		finer := []float64{s.first}
		for i, high := range values[1:] {
			middle, ok := s.middle(values[i], high)
			if ok {
				finer = append(finer, middle)
			}
			finer = append(finer, high)
		}
		values = finer
	}
	return values
}
