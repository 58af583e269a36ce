package units

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Range is written FIRST..LAST or FIRST..LAST:STEP. Its numbers are exact, and share one unit.
type Range struct {
	First, Last *big.Rat
	// Step is 1 for whole numbers that have neither a step nor a unit. Otherwise it is nil unless given.
	Step *big.Rat
	Unit string
}

// rangeForm captures a number and a unit for each of the three parts.
var rangeForm = sync.OnceValue(func() *regexp.Regexp {
	const part = `[\s\p{Zs}]*(-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,2})?)[\s\p{Zs}]*([\pL%][\pL/]*)?[\s\p{Zs}]*`
	return regexp.MustCompile(`^` + part + `\.\.` + part + `(?::` + part + `)?$`)
})

// IsRange says that a text has the form of a range, and so is no single value.
func IsRange(text string) bool { return rangeForm().MatchString(text) }

// An amount is one part of a range.
type amount struct {
	number *big.Rat
	unit   string
}

// ParseRange reads a range such as 5..8, 0%..5%:1% or 500us..2ms:500us.
func ParseRange(text string) (Range, error) {
	match := rangeForm().FindStringSubmatch(text)
	if match == nil {
		return Range{}, fmt.Errorf("%.60q is not a range such as 5..60:5, 0%%..5%%:1%% or 1ms..10ms:3ms", text)
	}
	var parts []amount
	for written := range slices.Chunk(match[1:], 2) {
		number, given := new(big.Rat).SetString(written[0])
		if given {
			parts = append(parts, amount{number, written[1]})
		}
	}
	unit, err := shareUnit(parts)
	if err != nil {
		return Range{}, fmt.Errorf("the range %.60q %w", text, err)
	}
	r := Range{First: parts[0].number, Last: parts[1].number, Unit: unit}
	hasPoint := strings.Contains(match[1]+match[3], ".")
	switch {
	case len(parts) == 3:
		r.Step = parts[2].number
	case unit == "" && !hasPoint && r.First.IsInt() && r.Last.IsInt():
		r.Step = big.NewRat(1, 1)
	}
	if r.Last.Cmp(r.First) < 0 || r.Step != nil && r.Step.Sign() <= 0 {
		return Range{}, fmt.Errorf("the range %.60q must increase, in steps above zero", text)
	}
	return r, nil
}

// shareUnit converts the parts to the smallest of their units. A zero needs no unit.
func shareUnit(parts []amount) (string, error) {
	var written []string
	for _, part := range parts {
		if part.unit != "" || part.number.Sign() != 0 {
			written = append(written, part.unit)
		}
	}
	written = slices.Compact(written)
	switch {
	case len(written) <= 1:
		return strings.Join(written, ""), nil
	case slices.Contains(written, ""):
		return "", fmt.Errorf("needs a unit on each of its numbers")
	}
	scales, ok := Scales(written...)
	if !ok {
		return "", fmt.Errorf("mixes the units %s", strings.Join(written, " and "))
	}
	smallest := slices.MinFunc(written, func(a, b string) int { return int(scales[a] - scales[b]) })
	for _, part := range parts {
		part.number.Mul(part.number, big.NewRat(scales[part.unit], scales[smallest]))
	}
	return smallest, nil
}

// Scales gives each unit in nanoseconds, bits a second or bytes. It is not ok unless all are of one kind.
func Scales(names ...string) (scales map[string]int64, ok bool) {
	for _, scalesOfKind := range []func([]string) (map[string]int64, bool){scalesBy(ParseDuration), scalesBy(ParseRate), scalesBy(ParseBytes)} {
		scales, ok = scalesOfKind(names)
		if ok {
			break
		}
	}
	return scales, ok
}

func scalesBy[T ~int | ~int64](parse func(string) (T, error)) func([]string) (map[string]int64, bool) {
	return func(names []string) (map[string]int64, bool) {
		scales := map[string]int64{}
		for _, name := range names {
			scale, err := parse("1" + name)
			if err != nil || name == "" {
				return nil, false
			}
			scales[name] = int64(scale)
		}
		return scales, true
	}
}

// Values writes out a range that has a step. The last value is the last that does not exceed Last.
func (r Range) Values(most int) ([]string, error) {
	if r.Step == nil {
		return nil, fmt.Errorf("the range needs a step, as in %s..%s:%s", r.text(r.First), r.text(r.Last), r.text(r.fifth()))
	}
	var values []string
	for n := new(big.Rat).Set(r.First); n.Cmp(r.Last) <= 0; n.Add(n, r.Step) {
		if len(values) == most {
			return nil, fmt.Errorf("the range has more than the limit of %d values: give it a longer step", most)
		}
		values = append(values, r.text(n))
	}
	return values, nil
}

func (r Range) fifth() *big.Rat {
	span := new(big.Rat).Sub(r.Last, r.First)
	return span.Quo(span, big.NewRat(5, 1))
}

func (r Range) text(number *big.Rat) string {
	decimals, _ := number.FloatPrec() // Each unit is a whole number of the smaller ones, or a power of two and five.
	return number.FloatString(decimals) + r.Unit
}
